package stripetest

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"time"
)

// Event returns the body of a webhook about a refund as it now stands. The kind
// is refund.created, refund.updated, refund.failed or charge.refunded. The caller
// delivers it: late, twice or never. Its API version is not the SDK's.
func (s *Server) Event(kind, refundID string) (string, error) {
	s.lock()
	defer s.mu.Unlock()
	r := s.refund(refundID)
	if r == nil {
		return "", fmt.Errorf("no refund %q", refundID)
	}
	subject := s.refundObject(r)
	if kind == "charge.refunded" {
		charge := s.chargeObject(s.payments[r.Charge])
		charge["refunds"] = object{"object": "list", "data": []object{subject}}
		subject = charge
	}
	event := object{"id": "evt_" + rand.Text(), "object": "event", "api_version": "2020-08-27", "type": kind, "data": object{"object": subject}}
	return event.answer(http.StatusOK).body, nil
}

// Sign returns the Stripe-Signature header for a body.
func Sign(body, secret string, at time.Time) string {
	mac := hmac.New(sha256.New, []byte(secret))
	_, _ = fmt.Fprintf(mac, "%d.%s", at.Unix(), body)
	return fmt.Sprintf("t=%d,v1=%x", at.Unix(), mac.Sum(nil))
}
