package stripe

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	sdk "github.com/stripe/stripe-go/v85"

	"github.com/refundgate/refundgate/internal/providers"
)

// codeApprovalRequired means that Stripe's own approval rules hold the refund.
// Stripe may pay it later by itself.
const codeApprovalRequired sdk.ErrorCode = "approval_required"

// rejection is an answer other than 200. All but status and words is empty if
// the answer is not Stripe's own, such as a proxy's page.
type rejection struct {
	status int
	kind   sdk.ErrorType
	code   sdk.ErrorCode
	words  string
}

func (r *rejection) Error() string { return r.words }

func readRejection(resp *http.Response) *rejection {
	body, _ := io.ReadAll(resp.Body) // already in memory
	var envelope struct {
		Error struct {
			Type    sdk.ErrorType `json:"type"`
			Code    sdk.ErrorCode `json:"code"`
			Message string        `json:"message"`
		} `json:"error"`
	}
	_ = json.Unmarshal(body, &envelope)
	e := envelope.Error
	words := strings.TrimPrefix(string(e.Code)+": "+e.Message, ": ")
	return &rejection{resp.StatusCode, e.Type, e.Code, providers.Excerpt(cmp.Or(words, string(body)))}
}

// refuses reports whether Stripe itself said that it will not make the refund.
// An idempotency error does not: it says that the key has run before.
func (r *rejection) refuses() bool {
	switch r.status {
	case http.StatusBadRequest, http.StatusPaymentRequired:
		return (r.kind == sdk.ErrorTypeInvalidRequest || r.kind == sdk.ErrorTypeCard) && r.code != sdk.ErrorCodeIdempotencyKeyInUse
	default:
		return r.missing()
	}
}

func (r *rejection) missing() bool {
	return r.status == http.StatusNotFound && r.code == sdk.ErrorCodeResourceMissing
}

// sendError decides what a failed send proves. Unless it is sure, nothing.
func sendError(err error) error {
	r, ok := errors.AsType[*rejection](err)
	switch {
	case !ok:
		return callError("refund", err)
	case r.code == codeApprovalRequired:
		return &providers.Failure{Phrase: "held for approval at Stripe", Detail: r.words}
	case r.refuses():
		return &providers.Refusal{Reason: r.words}
	case r.status == http.StatusUnauthorized, r.status == http.StatusForbidden, r.status == http.StatusTooManyRequests:
		return providers.Answered(r.status, r.words, providers.ErrNotSent)
	default:
		return callError("refund", err)
	}
}

// callError puts an error from the SDK into the gate's terms.
func callError(thing string, err error) error {
	if r, ok := errors.AsType[*rejection](err); ok {
		return providers.Answered(r.status, r.words, nil)
	}
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err
	}
	return providers.Nonsense(thing, err)
}
