package notify

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/refundgate/refundgate/internal/config"
	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/refund"
)

// minKeyBytes is the least that Standard Webhooks allows.
const minKeyBytes = 24

var webhookManner = manner{atOnce: 16}

type webhook struct {
	endpoint
	// signers has more than one entry while a secret is being replaced.
	signers []*standardwebhooks.Webhook
}

func newWebhook(cfg config.Webhook, timeout time.Duration) (sender, error) {
	secrets, err := cfg.SecretEnv.Read("secret_env")
	if err != nil {
		return nil, err
	}
	var w webhook
	for secret := range strings.FieldsSeq(secrets) {
		key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
		if err != nil || len(key) < minKeyBytes {
			return nil, fmt.Errorf("secret_env: must hold whsec_ and %d or more bytes in base64; make one with: echo whsec_$(openssl rand -base64 32)", minKeyBytes)
		}
		signer, _ := standardwebhooks.NewWebhookRaw(key) // fails only for an empty key
		w.signers = append(w.signers, signer)
	}
	w.endpoint, err = newEndpoint(cfg.URL, cfg.URLEnv, timeout)
	return w, err
}

// send signs each try afresh, since receivers refuse an old timestamp.
func (w webhook) send(ctx context.Context, m message) error {
	body, err := json.Marshal(refund.Event{Type: m.Event, Timestamp: m.At, Data: gate.StateOf(m.request)})
	if err != nil {
		return err
	}
	now, signatures := time.Now(), make([]string, len(w.signers))
	for i, signer := range w.signers {
		if signatures[i], err = signer.Sign(m.ID, now, body); err != nil {
			return err
		}
	}
	header := http.Header{}
	header.Set(standardwebhooks.HeaderWebhookID, m.ID)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(standardwebhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	return w.post(ctx, header, body)
}
