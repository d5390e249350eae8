package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/refundgate/refundgate/refund"
)

// maxWebhookBytes has room for a request of [refund.MaxLines] items.
const maxWebhookBytes = 8 << 20

// ErrBadSignature means that a webhook is not the gate's, was changed on the
// way, or was signed more than five minutes from now.
var ErrBadSignature = errors.New("the webhook's signature does not hold")

// Webhook is an event that the gate is known to have sent.
type Webhook struct {
	// ID is the same for every delivery of one event.
	ID string
	refund.Event
}

// VerifyWebhook reads r's body, and checks its signature against the endpoint's
// secret, which starts with whsec_.
func VerifyWebhook(secret string, r *http.Request) (Webhook, error) {
	verifier, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		return Webhook{}, fmt.Errorf("the webhook secret: %w", err)
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxWebhookBytes))
	if err != nil {
		return Webhook{}, fmt.Errorf("reading the webhook: %w", err)
	}
	if err := verifier.Verify(body, r.Header); err != nil {
		return Webhook{}, fmt.Errorf("%w: %w", ErrBadSignature, err)
	}
	hook := Webhook{ID: r.Header.Get(standardwebhooks.HeaderWebhookID)}
	err = json.Unmarshal(body, &hook.Event)
	return hook, err
}
