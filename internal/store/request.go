package store

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/refundgate/refundgate/refund"
)

// Request is all that the gate holds on one request.
type Request struct {
	// These never change.
	Seq        int64 // counts up with each admission
	ID         refund.ID
	Tenant     string
	Action     refund.Action
	App        string
	SessionID  string // empty if the app asked with its own key
	CustomerID string
	WorkflowID string
	CreatedAt  time.Time
	Asked      Asked

	Version   int64 // counts the saves
	Status    refund.Status
	Round     int // 0 until the evidence has been read
	Route     refund.Route
	UpdatedAt time.Time
	ExpiresAt time.Time // the round's deadline
	// SentAt is set exactly while the request is paid or perhaps paid, and so
	// takes up room in its order and in the limits.
	SentAt     time.Time
	PaidAt     time.Time // when the provider first called it paid
	ReversedAt time.Time // when the provider failed it after that
	EndedAt    time.Time // zero while it is open
	WakeAt     time.Time // since when the workflow is owed a signal, or a start
	WatchAt    time.Time // when to ask the provider about it next
	Progress
}

// Asked is what was asked for, as it was admitted.
type Asked struct {
	refund.Request
	// Call is what a tool call asks for. Of Request, it uses only the customer,
	// the rationale, who asked and the metadata.
	Call *refund.ToolCall `json:"call,omitempty"`
	// RequestedAt is the time that rules see. A reopened request keeps the
	// first one's.
	RequestedAt time.Time `json:"requested_at"`
	Reopens     refund.ID `json:"reopens,omitempty"`
	ReopenedBy  string    `json:"reopened_by,omitempty"` // a reviewer's id
}

// Progress is the state that no query filters on.
type Progress struct {
	// Terms are as asked until the first round, and then as assessed.
	Terms       refund.Terms `json:"terms"`
	ProviderRef string       `json:"provider_ref,omitempty"`
	Defaults    Defaults     `json:"defaults,omitzero"`
	Amended     refund.Money `json:"amended,omitzero"`
	Unamended   refund.Money `json:"unamended,omitzero"` // the amount before the first amendment

	StatusSince    time.Time          `json:"status_since,omitzero"`
	Fingerprint    refund.Fingerprint `json:"fingerprint,omitempty"`
	PolicyRevision string             `json:"policy_revision,omitempty"`
	Reasons        []refund.Reason    `json:"reasons,omitempty"` // for the round's route
	Needs          refund.Needs       `json:"needs,omitempty"`
	Floor          refund.Needs       `json:"floor,omitempty"`     // what earlier rounds needed
	Cause          Cause              `json:"cause,omitempty"`     // of this round or, while checking, the next
	Changes        int                `json:"changes,omitempty"`   // rounds caused by changed evidence
	Remark         refund.Reason      `json:"remark,omitzero"`     // why it was amended or ended
	HeldSince      time.Time          `json:"held_since,omitzero"` // the first hold
	HeldUntil      time.Time          `json:"held_until,omitzero"`
	ApprovedAt     time.Time          `json:"approved_at,omitzero"`  // when the round's route was satisfied
	UnreadSince    time.Time          `json:"unread_since,omitzero"` // since when the evidence cannot be read

	// Restored says that it came from a backup, and the provider has not yet
	// been asked whether it was sent after that was taken.
	Restored bool `json:"restored,omitempty"`
	Sends    int  `json:"sends,omitempty"`
	// Unanswered numbers the sends that may have moved money. While there are
	// any, the request holds its order's turn.
	Unanswered []int           `json:"unanswered,omitempty"`
	Outside    refund.Money    `json:"outside,omitzero"` // refunded outside the gate, as of the last send
	Receipt    *refund.Receipt `json:"receipt,omitempty"`
	Result     json.RawMessage `json:"result,omitempty"`  // a tool's answer
	Trouble    string          `json:"trouble,omitempty"` // the provider's last error, in its own words
}

// Defaults are what a request for the same items would mean by leaving out its
// amount or its destination, and the other ids that it might give the order.
type Defaults struct {
	OrderAliases []string     `json:"order_aliases,omitempty"`
	Amount       refund.Money `json:"amount,omitzero"`
	Destination  string       `json:"destination,omitempty"`
}

// Cause is why a round was opened. The first round has none.
type Cause string

// The causes of a round.
const (
	EvidenceChanged Cause = "evidence_changed"
	PolicyChanged   Cause = "policy_changed"
	ApproverChanged Cause = "approver_changed"
	ApprovalLapsed  Cause = "approval_lapsed"
	Amended         Cause = "amended"
	Escalated       Cause = "escalated"
	Held            Cause = "held"
	Restored        Cause = "restored"
)

// Events that correct what the gate knew of a request.
const (
	Reconciled       Event = "request.reconciled" // the provider has no refund for a restored request
	EvidenceReadable Event = "evidence.readable"
	ReceiptCorrected Event = "receipt.corrected" // the provider's id replaced an operator's
)

// summaryColumns leave out `asked`, which can be large.
const (
	summaryColumns = `seq, id, tenant, action, app, session_id, customer_id, workflow_id, created_at, version,
		status, round, route, updated_at, expires_at, sent_at, paid_at, reversed_at, ended_at, wake_at, watch_at, progress`
	requestColumns = summaryColumns + `, asked`
)

func (r *Request) summaryTargets() []any {
	return []any{
		&r.Seq, &r.ID, &r.Tenant, &r.Action, &r.App, &r.SessionID, &r.CustomerID, &r.WorkflowID, micros{&r.CreatedAt}, &r.Version,
		&r.Status, &r.Round, &r.Route, micros{&r.UpdatedAt}, micros{&r.ExpiresAt}, micros{&r.SentAt}, micros{&r.PaidAt},
		micros{&r.ReversedAt}, micros{&r.EndedAt}, micros{&r.WakeAt}, micros{&r.WatchAt}, asJSON{&r.Progress},
	}
}

func (r *Request) targets() []any { return append(r.summaryTargets(), asJSON{&r.Asked}) }

// Request finds a request by id, in any tenant.
func (q Queries) Request(id refund.ID) (Request, error) {
	return one(q, (*Request).targets, `SELECT `+requestColumns+` FROM requests WHERE id = $1`, id)
}

// RequestSince is [Queries.Request] if the request has been saved since a
// version, and otherwise [ErrNotFound], at a fraction of the cost.
func (q Queries) RequestSince(id refund.ID, version int64) (Request, error) {
	return one(q, (*Request).targets, `SELECT `+requestColumns+` FROM requests WHERE id = $1 AND version > $2`, id, version)
}

// LockRequest is [Queries.Request] for a transaction that may change it.
func (tx *Tx) LockRequest(id refund.ID) (Request, error) {
	return one(tx.Queries, (*Request).targets, `SELECT `+requestColumns+` FROM requests WHERE id = $1`+tx.forUpdate(), id)
}

// AddRequest stores a request that has just been admitted, and sets its Seq.
func (tx *Tx) AddRequest(r *Request) (err error) {
	r.Seq, err = scalar[int64](tx.Queries, `
		INSERT INTO requests (id, tenant, action, app, session_id, customer_id, workflow_id, created_at, version,
			order_id, status, round, route, amount, currency, updated_at, wake_at, progress, asked)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, 0, $9, $10, 0, '', $11, $12, $8, $13, $14, $15) RETURNING seq`,
		r.ID, r.Tenant, r.Action, r.App, r.SessionID, r.CustomerID, r.WorkflowID, micros{&r.CreatedAt},
		r.Terms.OrderID, r.Status, r.Terms.Amount.Minor(), r.Terms.Amount.Currency(), micros{&r.WakeAt},
		asJSON{&r.Progress}, asJSON{&r.Asked})
	return err
}

// ErrConflict means that a request changed between its read and its save.
var ErrConflict = errors.New("store: the request has changed since it was read")

// SaveRequest is a compare-and-set on the version that was read.
func (tx *Tx) SaveRequest(r *Request) error {
	err := tx.execOne(`
		UPDATE requests SET version = version + 1, order_id = $3, status = $4, round = $5, route = $6, amount = $7,
			currency = $8, updated_at = $9, expires_at = $10, sent_at = $11, paid_at = $12, reversed_at = $13,
			ended_at = $14, wake_at = $15, watch_at = $16, progress = $17
		WHERE seq = $1 AND version = $2`,
		r.Seq, r.Version, r.Terms.OrderID, r.Status, r.Round, r.Route, r.Terms.Amount.Minor(),
		r.Terms.Amount.Currency(), micros{&r.UpdatedAt}, micros{&r.ExpiresAt}, micros{&r.SentAt}, micros{&r.PaidAt},
		micros{&r.ReversedAt}, micros{&r.EndedAt}, micros{&r.WakeAt}, micros{&r.WatchAt}, asJSON{&r.Progress})
	if errors.Is(err, ErrNotFound) {
		return ErrConflict
	}
	r.Version++
	return err
}

// Key binds one idempotency key to a request, for good.
type Key struct {
	ID        refund.ID // derived from the caller's key, which is not stored
	RequestID refund.ID
	Digest    refund.Digest // of what was asked under the key
}

// Key finds what an idempotency key was used for.
func (q Queries) Key(id refund.ID) (Key, error) {
	return one(q, func(k *Key) []any { return []any{&k.ID, &k.RequestID, &k.Digest} },
		`SELECT id, request_id, digest FROM request_keys WHERE id = $1`, id)
}

// AddKey remembers a key.
func (tx *Tx) AddKey(k Key) error {
	return tx.exec(`INSERT INTO request_keys (id, request_id, digest) VALUES ($1, $2, $3)`, k.ID, k.RequestID, k.Digest)
}
