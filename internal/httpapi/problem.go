package httpapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/refundgate/refundgate/refund"
)

type answer struct {
	status    int
	retryable bool
	nextStep  string
}

// answers is the one place where refusals become HTTP statuses and advice.
var answers = map[refund.Code]answer{
	refund.Malformed:    {400, false, "Send one JSON object in UTF-8, with each key once."},
	refund.InvalidField: {422, false, "Correct the field and send the call again."},
	refund.TooLarge:     {413, false, "Send less."},
	refund.Unauthorized: {401, false, "Get a current credential of the right kind, and send it as a bearer."},
	refund.NotFound:     {404, false, "Check the id. Do not guess at others."},
	refund.RateLimited:  {429, true, "Wait for the next minute, then send the same call again."},
	refund.Overloaded:   {503, true, "Wait a moment, then send the same call again, with the same Idempotency-Key."},
	refund.Unavailable:  {503, true, "Wait a moment, then send the same call again, with the same Idempotency-Key."},

	refund.AppKeyRequired:      {403, false, "Leave this to the host application."},
	refund.SessionRequired:     {403, false, "Open a session for the customer, and use its token."},
	refund.CustomerMismatch:    {403, false, "Leave out customer_id and requested_by: the session carries them."},
	refund.StageForbids:        {403, false, "Tell the customer what you found. The host application decides when requests may be made."},
	refund.KeyRequired:         {400, false, "Send an Idempotency-Key header: a new value for each request, and the same one for a retry."},
	refund.KeyReused:           {422, false, "Repeat the first request exactly, or use a new key for a new request."},
	refund.OrderNotFound:       {404, false, "Ask the customer to check the order number. Do not guess at others."},
	refund.EvidenceUnavailable: {503, true, "Tell the customer that the order cannot be checked right now, and try again later. Do not guess."},
	refund.TooManyOpen:         {429, true, "Wait until some of the customer's requests have ended, or cancel one."},
	refund.BudgetExhausted:     {429, false, "Stop, and hand the customer over to a person. Requests already made go on, and their status can still be read."},
	refund.SessionStopped:      {429, false, "Stop, and hand the customer over to a person."},
	refund.SessionExpired:      {401, false, "Stop. The host application can open a new session."},
	refund.AlreadySent:         {409, false, "Read the request to learn its outcome."},
	refund.WrongRoute:          {409, false, "Read the request: its route says who decides."},

	refund.Stale:          {409, false, "Read the request again, and decide on what it shows now."},
	refund.AlreadyDecided: {409, false, "Read the request to see how it stands."},
	refund.TooLate:        {409, false, "A supervisor can reopen it, or a new request can be made."},
	refund.AlreadyVoted:   {409, false, "Leave the rest to a colleague."},
	refund.RoleRequired:   {403, false, "Leave it to someone who holds the role."},
	refund.OwnRequest:     {403, false, "Leave it to a colleague."},
	refund.WrongStatus:    {409, false, "Read the request to see how it stands."},
}

// ProblemOf puts an error as a caller may see it. Anything but a refusal is the
// gate's own failure, and its text is not shown.
func ProblemOf(err error) refund.Problem {
	code, refused := errors.AsType[refund.Code](err)
	a, known := answers[code]
	if !refused || !known {
		return ProblemOf(refund.Refuse(refund.Unavailable, "The gate could not finish the call. It may or may not have taken effect."))
	}
	p := refund.Problem{Status: a.status, Title: http.StatusText(a.status), Code: code, Detail: err.Error(), Retryable: a.retryable, NextStep: a.nextStep}
	if field, ok := errors.AsType[*refund.FieldError](err); ok {
		p.Field = field.Field
	}
	return p
}

// WriteProblem answers a request with an error.
func WriteProblem(w http.ResponseWriter, err error) {
	p := ProblemOf(err)
	w.Header().Set("Content-Type", ProblemType)
	setHeaders(p, w.Header().Set)
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // the caller has gone
}

// ProblemType is the media type of a refusal.
const ProblemType = "application/problem+json"

func setHeaders(p refund.Problem, set func(name, value string)) {
	switch {
	case p.Status == http.StatusUnauthorized:
		set("WWW-Authenticate", "Bearer")
	case p.Code == refund.RateLimited:
		set("Retry-After", strconv.Itoa(60-time.Now().Second()))
	case p.Code == refund.TooManyOpen:
		set("Retry-After", "60")
	case p.Retryable:
		set("Retry-After", "1")
	}
}

// Problem is a [refund.Problem] as huma needs it.
type Problem struct {
	refund.Problem
	cause error
}

func newProblem(err error) *Problem { return &Problem{ProblemOf(err), err} }

// GetStatus implements [huma.StatusError].
func (p *Problem) GetStatus() int { return p.Status }

// ContentType implements [huma.ContentTypeFilter].
func (p *Problem) ContentType(string) string { return ProblemType }

func fromHuma(status int, message string, errs ...error) huma.StatusError {
	return newProblem(refusalOf(status, message, errs))
}

// refusalOf turns huma's own complaints about a request into a refusal. It keeps
// the first, and never quotes a value back.
func refusalOf(status int, message string, errs []error) error {
	detail := &huma.ErrorDetail{Location: "body", Message: message}
	for i, err := range errs {
		// A misspelt field explains a missing one, so it comes first.
		if d, ok := errors.AsType[*huma.ErrorDetail](err); ok && (i == 0 || d.Message == unknownField) {
			detail = d
		}
	}
	switch status {
	case http.StatusUnprocessableEntity:
		return invalid(detail)
	case http.StatusRequestEntityTooLarge:
		return ErrTooLarge
	case http.StatusInternalServerError:
		return errors.Join(append(errs, errors.New(message))...)
	default:
		return malformed(detail.Message)
	}
}

// ErrTooLarge refuses a body of more than [MaxBodyBytes].
var ErrTooLarge = refund.Refuse(refund.TooLarge, "The body is larger than the limit of %d bytes.", MaxBodyBytes)

func malformed(why string) error {
	return refund.Refuse(refund.Malformed, "The body could not be read: %.200s.", why)
}

const unknownField = "unexpected property"

func invalid(d *huma.ErrorDetail) error {
	_, field, nested := strings.Cut(d.Location, ".")
	var missing string
	switch _, err := fmt.Sscanf(d.Message, "expected required property %s to be present", &missing); {
	case err == nil:
		return refund.Invalid(strings.TrimPrefix(field+"."+missing, "."), "is required")
	case d.Message == unknownField:
		return refund.Invalid(fmt.Sprintf("%.80s", field), "is not a field of this call")
	case strings.HasSuffix(d.Message, notPlain):
		return refund.Invalid(strings.TrimSuffix(d.Message, notPlain), "%s", notPlain[1:])
	case !nested:
		field = d.Location
	}
	return refund.Invalid(field, "%.200s", d.Message)
}
