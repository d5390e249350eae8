package stripe

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/google/uuid"
	sdk "github.com/stripe/stripe-go/v85"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/refund"
)

const maxEventBytes = 1 << 20

// WebhookHandler takes Stripe's events, and calls prompt with the request that
// each signed one concerns. Events repeat and come out of order, so nothing else
// in them is believed: prompt should only cause a lookup. If it fails, other than
// with [providers.ErrNotFound], Stripe is told to send the event again.
func WebhookHandler(secret string, prompt func(context.Context, refund.ID) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxEventBytes))
		if err != nil {
			http.Error(w, "the event must arrive whole, and be at most 1 MiB", http.StatusRequestEntityTooLarge)
			return
		}
		// Anyone can sign with an empty secret.
		if secret == "" || sdk.ValidatePayload(body, r.Header.Get("Stripe-Signature"), secret) != nil {
			http.Error(w, "the Stripe-Signature header is missing, wrong or more than 5 minutes old", http.StatusBadRequest)
			return
		}
		for _, id := range requestsIn(body) {
			if err := prompt(r.Context(), id); err != nil && !errors.Is(err, providers.ErrNotFound) {
				http.Error(w, "try again later", http.StatusServiceUnavailable)
				return
			}
		}
	})
}

// eventObject is the little that every API version's refunds and charges share.
type eventObject struct {
	Metadata map[string]string `json:"metadata"`
	Refunds  struct {
		Data []eventObject `json:"data"`
	} `json:"refunds"` // on the charges of older versions
}

// requestsIn finds nothing in an event of another shape, which is not about us.
func requestsIn(body []byte) (ids []refund.ID) {
	var event struct {
		Data struct {
			Object eventObject `json:"object"`
		} `json:"data"`
	}
	_ = json.Unmarshal(body, &event)
	for _, object := range append(event.Data.Object.Refunds.Data, event.Data.Object) {
		if id, err := uuid.Parse(object.Metadata[RequestIDKey]); err == nil {
			ids = append(ids, refund.ID(id.String()))
		}
	}
	return ids
}
