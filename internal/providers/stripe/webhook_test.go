package stripe_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/providers/stripe"
	"github.com/refundgate/refundgate/internal/providers/stripe/stripetest"
	"github.com/refundgate/refundgate/refund"
)

func TestOnlyASignedEventPromptsARead(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	p := a.fifty()
	check(t, a.send(p))
	check(t, a.RefundOutside(p.ProviderRef, 1))
	event := func(kind string, nth int) string {
		body, err := a.Event(kind, a.Refunds("")[nth].ID)
		check(t, err)
		return body
	}
	const secret = "whsec_sample"
	ours := event("refund.updated", 0)
	for name, c := range map[string]struct {
		secret, signedWith, body string
		age                      time.Duration
		promptErr                error
		status, prompts          int
	}{
		"a refund":        {secret, secret, ours, 0, nil, 200, 1},
		"a charge":        {secret, secret, event("charge.refunded", 0), 0, nil, 200, 1},
		"made outside":    {secret, secret, event("refund.created", 1), 0, nil, 200, 0},
		"another shape":   {secret, secret, `{"data":{"object":[]}}`, 0, nil, 200, 0},
		"edited metadata": {secret, secret, strings.Replace(ours, string(p.RequestID), "other", 1), 0, nil, 200, 0},
		"another gate's":  {secret, secret, ours, 0, providers.ErrNotFound, 200, 1},
		"store down":      {secret, secret, ours, 0, errors.New("down"), 503, 1},
		"wrong secret":    {secret, "whsec_other", ours, 0, nil, 400, 0},
		"no secret":       {"", "", ours, 0, nil, 400, 0},
		"old":             {secret, secret, ours, 6 * time.Minute, nil, 400, 0},
		"too large":       {secret, secret, ours + strings.Repeat(" ", 1<<20), 0, nil, 413, 0},
	} {
		var prompted []refund.ID
		r, w := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(c.body)), httptest.NewRecorder()
		r.Header.Set("Stripe-Signature", stripetest.Sign(c.body, c.signedWith, time.Now().Add(-c.age)))
		stripe.WebhookHandler(c.secret, func(_ context.Context, id refund.ID) error {
			prompted = append(prompted, id)
			return c.promptErr
		}).ServeHTTP(w, r)
		if w.Code != c.status || !slices.Equal(prompted, slices.Repeat([]refund.ID{p.RequestID}, c.prompts)) {
			t.Errorf("%s: answered %d, and prompted %v", name, w.Code, prompted)
		}
	}
}
