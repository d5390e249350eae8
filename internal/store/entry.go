package store

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/refundgate/refundgate/refund"
)

// Actor is who did something: "gate", "app:NAME", "session:ID", "reviewer:ID"
// or "admin:LOGIN". It holds no address and no customer id.
type Actor string

// TheGate is the actor of every step that no caller asked for.
const TheGate Actor = "gate"

// Event is what an audit entry records.
type Event string

// The events in a request's life. Each change of status is one of these.
const (
	RequestAdmitted    Event = "request.admitted"
	RequestRepeated    Event = "request.repeated" // a new key was bound to it
	EvidenceUnreadable Event = "evidence.unreadable"
	RoundOpened        Event = "round.opened"
	RoundVoided        Event = "round.voided"
	DecisionRecorded   Event = "decision.recorded"
	SendRecorded       Event = "send.recorded"
	SendDidNothing     Event = "send.did_nothing"
	PayoutUnknown      Event = "payout.unknown"
	PayoutAccepted     Event = "payout.accepted" // and is pending at the provider
	RequestEnded       Event = "request.ended"
	OutcomeChanged     Event = "outcome.changed" // the provider's later word overturned the ending
	WorkflowRestarted  Event = "workflow.restarted"
)

// The other events.
const (
	Refused         Event = "refused" // Facts.Attempt and Facts.Code say what and why
	PolicyPublished Event = "policy.published"
	PayoutsPaused   Event = "payouts.paused"
	PayoutsResumed  Event = "payouts.resumed"
	AppAdded        Event = "app.added"
	AppRotated      Event = "app.rotated"
	AppRemoved      Event = "app.removed"
	SessionOpened   Event = "session.opened"
	SessionStaged   Event = "session.staged"
	SessionStopped  Event = "session.stopped"
	ReviewerAdded   Event = "reviewer.added"
	ReviewerRemoved Event = "reviewer.removed"
	SecretIssued    Event = "reviewer.secret_issued"
	SignedIn        Event = "reviewer.signed_in"
	SignedOut       Event = "reviewer.signed_out"
	CustomerErased  Event = "customer.erased"        // Facts.Erased says which private parts went
	RestoreAccepted Event = "audit.restore_accepted" // Facts.Subject is the checkpoint that was given up
)

// Entry is one line of the audit log.
type Entry struct {
	At        time.Time
	Tenant    string
	RequestID refund.ID // empty if it concerns no request
	Event     Event
	Actor     Actor
	Facts     Facts
	// Private is kept outside the log, behind a salted digest, and is erased
	// with CustomerID's data.
	Private    Private
	CustomerID string
}

// Facts are the part of an entry that stays for good: no personal data and no
// free text.
type Facts struct {
	Action         refund.Action      `json:"action,omitempty"`
	App            string             `json:"app,omitempty"`
	Status         refund.Status      `json:"status,omitempty"`
	Round          int                `json:"round,omitempty"`
	Route          refund.Route       `json:"route,omitempty"`
	Amount         refund.Money       `json:"amount,omitzero"`
	Fingerprint    refund.Fingerprint `json:"fingerprint,omitempty"`
	PolicyRevision string             `json:"policy_revision,omitempty"`
	Rules          []string           `json:"rules,omitempty"`
	Evidence       []refund.Digest    `json:"evidence,omitempty"`
	Cause          Cause              `json:"cause,omitempty"`
	Choice         refund.Choice      `json:"decision,omitempty"`
	Send           int                `json:"send,omitempty"`
	Key            string             `json:"idempotency_key,omitempty"`
	ReceiptID      string             `json:"receipt_id,omitempty"`
	Attempt        string             `json:"attempt,omitempty"`
	Code           string             `json:"code,omitempty"`
	Subject        string             `json:"subject,omitempty"` // the app, session, reviewer or request acted on
	Stage          refund.Stage       `json:"stage,omitempty"`
	Roles          []refund.Role      `json:"roles,omitempty"`
	Erased         []int64            `json:"erased,omitempty"` // ids of entries
}

// Private is the personal data and free text of an entry.
type Private struct {
	OrderID  string `json:"order_id,omitempty"`
	Email    string `json:"email,omitempty"`
	Asked    *Asked `json:"asked,omitempty"`
	Reason   string `json:"reason,omitempty"`
	Note     string `json:"note,omitempty"`
	Provider string `json:"provider,omitempty"` // the provider's own words
}

// Record appends an entry to the audit log. It takes no lock: entries get their
// place in the sealed log a moment later.
func (tx *Tx) Record(e Entry) error {
	r, err := rowOf(e)
	if err != nil {
		return err
	}
	id, err := scalar[int64](tx.Queries, `
		INSERT INTO audit_entries (at, tenant, request_id, event, actor, facts, private_digest, checksum)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8) RETURNING id`,
		micros{&e.At}, r.Tenant, r.RequestID, r.Event, r.Actor, r.Facts, r.PrivateDigest, r.Checksum)
	if err != nil || !r.HasPrivate {
		return err
	}
	return tx.exec(`INSERT INTO audit_private (entry_id, customer_id, salt, content) VALUES ($1, $2, $3, $4)`,
		id, r.CustomerID, r.Salt, r.Private)
}

func rowOf(e Entry) (EntryRow, error) {
	facts, err := json.Marshal(e.Facts)
	if err != nil {
		return EntryRow{}, err
	}
	r := EntryRow{At: e.At.UnixMicro(), Tenant: e.Tenant, RequestID: e.RequestID, Event: e.Event, Actor: e.Actor, Facts: string(facts)}
	if e.Private != (Private{}) || e.CustomerID != "" {
		private, err := json.Marshal(e.Private)
		if err != nil {
			return EntryRow{}, err
		}
		r.HasPrivate, r.CustomerID, r.Salt, r.Private = true, e.CustomerID, rand.Text(), string(private)
		r.PrivateDigest = PrivateDigest(r.Salt, r.CustomerID, r.Private)
	}
	r.Checksum = r.checksum(rand.Text()[:nonceLength])
	return r, nil
}

// PrivateDigest binds an entry to its private part. The salt goes when that
// part is erased, so the digest cannot then be matched by guessing.
func PrivateDigest(salt, customerID, content string) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(salt+"\n"+customerID+"\n"+content)))
}

// Entries lists a request's audit entries in the order they were written. For
// the empty id it lists those that concern no request.
func (q Queries) Entries(tenant string, id refund.ID) ([]Entry, error) {
	targets := func(e *Entry) []any {
		return []any{micros{&e.At}, &e.Tenant, &e.RequestID, &e.Event, &e.Actor, asJSON{&e.Facts}, &e.CustomerID, asJSON{&e.Private}}
	}
	return all(q, targets, `
		SELECT e.at, e.tenant, e.request_id, e.event, e.actor, e.facts, COALESCE(p.customer_id, ''), COALESCE(p.content, '{}')
		FROM audit_entries e LEFT JOIN audit_private p ON p.entry_id = e.id
		WHERE e.request_id = $2 AND e.tenant = $1 ORDER BY e.id`, tenant, id)
}
