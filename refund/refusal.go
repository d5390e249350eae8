package refund

import "fmt"

// Code is the stable name of a refusal. It is an error itself, so that
// errors.Is(err, refund.Stale) works on a [*Refusal].
type Code string

func (c Code) Error() string { return string(c) }

// The codes that any call may be refused with.
const (
	Malformed    Code = "malformed"
	InvalidField Code = "invalid"
	TooLarge     Code = "too_large"
	Unauthorized Code = "unauthorized"
	NotFound     Code = "not_found"
	RateLimited  Code = "rate_limited"
	Overloaded   Code = "overloaded"
	Unavailable  Code = "unavailable"
)

// The codes that an agent may be refused with.
const (
	AppKeyRequired      Code = "app_key_required"
	SessionRequired     Code = "session_required"
	CustomerMismatch    Code = "customer_mismatch"
	StageForbids        Code = "stage_forbids"
	KeyRequired         Code = "idempotency_key_required"
	KeyReused           Code = "idempotency_key_reused"
	OrderNotFound       Code = "order_not_found"
	EvidenceUnavailable Code = "evidence_unavailable"
	TooManyOpen         Code = "too_many_open_requests"
	BudgetExhausted     Code = "budget_exhausted"
	SessionStopped      Code = "session_stopped"
	SessionExpired      Code = "session_expired"
	AlreadySent         Code = "already_sent"
	WrongRoute          Code = "wrong_route"
)

// The codes that a decision may be refused with.
const (
	Stale          Code = "stale"
	AlreadyDecided Code = "already_decided"
	TooLate        Code = "expired"
	AlreadyVoted   Code = "already_voted"
	RoleRequired   Code = "role_required"
	OwnRequest     Code = "own_request"
	WrongStatus    Code = "wrong_status"
)

// Refusal is the gate's no to one call. The call changed nothing but the record.
type Refusal struct {
	Code   Code
	Detail string
}

// Refuse returns a [Refusal].
func Refuse(code Code, format string, args ...any) error {
	return &Refusal{code, fmt.Sprintf(format, args...)}
}

func (r *Refusal) Error() string { return r.Detail }
func (r *Refusal) Unwrap() error { return r.Code }

// Problem is a refusal on the wire, as RFC 9457 problem details.
type Problem struct {
	Status    int    `json:"status"`
	Title     string `json:"title"`
	Code      Code   `json:"code" doc:"Stable; branch on this."`
	Detail    string `json:"detail" doc:"Why the call was refused."`
	Field     string `json:"field,omitempty" doc:"The field at fault."`
	Retryable bool   `json:"retryable" doc:"Whether the same call may work later."`
	NextStep  string `json:"next_step" doc:"What to do instead."`
}

func (p *Problem) Error() string { return fmt.Sprintf("%s: %s", string(p.Code), p.Detail) }
func (p *Problem) Unwrap() error { return p.Code }
