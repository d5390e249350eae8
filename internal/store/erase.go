package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/refundgate/refundgate/refund"
)

// Erased reports whether the customer's data has been taken from a stored
// request. Such a request is final, and its packages hold no evidence.
func (r Request) Erased() bool { return r.CustomerID == "" }

// LockCustomersRequests locks all that a customer has ever asked, and lists the ids.
func (tx *Tx) LockCustomersRequests(tenant, customer string) ([]refund.ID, error) {
	return all(tx.Queries, itself[refund.ID], `SELECT id FROM requests WHERE tenant = $1 AND customer_id = $2 ORDER BY seq`+tx.forUpdate(), tenant, customer)
}

// EraseRequest takes the personal data and free text from an ended request and
// from all that hangs on it. It returns the ids of the audit entries that lost
// their private parts, which the caller must put on record.
func (tx *Tx) EraseRequest(id refund.ID) (entryIDs []int64, err error) {
	t, err := tx.Trail(id)
	if err != nil {
		return nil, err
	}
	r := t.erased()
	err = tx.exec(`UPDATE requests SET version = version + 1, customer_id = '', order_id = $2, progress = $3, asked = $4 WHERE id = $1`,
		id, r.Terms.OrderID, asJSON{&r.Progress}, asJSON{&r.Asked})
	if err = cmp.Or(err, tx.eraseRounds(t), tx.eraseDecisions(t)); err != nil {
		return nil, err
	}
	return all(tx.Queries, itself[int64], `DELETE FROM audit_private
		WHERE entry_id IN (SELECT id FROM audit_entries WHERE request_id = $1) RETURNING entry_id`, id)
}

func (tx *Tx) eraseRounds(t Trail) error {
	for _, round := range t.Rounds {
		err := tx.exec(`UPDATE rounds SET package = $3 WHERE request_id = $1 AND round = $2`,
			t.ID, round.Package.Round, asJSON{erasedPackage(round.Package)})
		if err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) eraseDecisions(t Trail) error {
	for _, d := range t.Decisions {
		d.Reason, d.Note = "", ""
		err := tx.exec(`UPDATE decisions SET decision = $4 WHERE request_id = $1 AND round = $2 AND reviewer_id = $3`,
			t.ID, d.Round, d.By.ID, asJSON{&d.Decision})
		if err != nil {
			return err
		}
	}
	return nil
}

// EraseCustomer deletes what is kept of a customer apart from their requests.
// entryIDs are as for [Tx.EraseRequest].
func (tx *Tx) EraseCustomer(tenant, customer string) (sessions int64, entryIDs []int64, err error) {
	if sessions, err = tx.changed(`DELETE FROM sessions WHERE tenant = $1 AND customer_id = $2`, tenant, customer); err != nil {
		return 0, nil, err
	}
	if err := tx.exec(`DELETE FROM tool_opinions WHERE tenant = $1 AND customer_id = $2`, tenant, customer); err != nil {
		return 0, nil, err
	}
	entryIDs, err = all(tx.Queries, itself[int64], `DELETE FROM audit_private WHERE customer_id = $2
		AND (SELECT e.tenant FROM audit_entries e WHERE e.id = audit_private.entry_id) = $1 RETURNING entry_id`, tenant, customer)
	return sessions, entryIDs, err
}

// erased names what stays, so that a field added later goes unless it is listed
// here. A refund that was sent keeps its references at the shop and the provider:
// it is looked up by them, and the order must go on counting it.
func (r Request) erased() Request {
	p, asked := r.Progress, r.Asked
	r.Progress = Progress{
		Terms: refund.Terms{Amount: p.Terms.Amount}, Amended: p.Amended, Unamended: p.Unamended, Outside: p.Outside, Sends: p.Sends,
		Fingerprint: p.Fingerprint, PolicyRevision: p.PolicyRevision, Needs: p.Needs, Floor: p.Floor, Cause: p.Cause, Changes: p.Changes,
		Reasons: erasedReasons(p.Reasons), Remark: erasedReason(p.Remark), HeldSince: p.HeldSince, HeldUntil: p.HeldUntil, ApprovedAt: p.ApprovedAt,
		StatusSince: p.StatusSince, Restored: p.Restored,
	}
	if p.Receipt != nil {
		r.Receipt = &refund.Receipt{ID: p.Receipt.ID, Status: p.Receipt.Status}
	}
	if r.WasSent() {
		r.Terms, r.ProviderRef = p.Terms, p.ProviderRef
		r.Terms.Reason = ""
	}
	r.Asked = Asked{
		Request:     refund.Request{Amount: asked.Amount, Currency: asked.Currency},
		RequestedAt: asked.RequestedAt, Reopens: asked.Reopens, ReopenedBy: asked.ReopenedBy,
	}
	if asked.Call != nil {
		r.Asked.Call = &refund.ToolCall{Tool: asked.Call.Tool, Arguments: json.RawMessage(`{}`)}
	}
	return r
}

// erasedPackage keeps its fingerprint, which can no longer be recomputed.
func erasedPackage(p refund.Package) refund.Package {
	arguments := json.RawMessage(`{}`)
	if terms, err := p.Terms(); err == nil && p.Action == refund.IssueRefund {
		arguments, _ = refund.Terms{Amount: terms.Amount}.MarshalJSON() // of strings alone
	}
	return refund.Package{
		RequestID: p.RequestID, Round: p.Round, Action: p.Action, Arguments: arguments, Evidence: []refund.Evidence{},
		Target:  refund.Target{Tenant: p.Target.Tenant, System: p.Target.System},
		AskedBy: refund.Asker{App: p.AskedBy.App, Session: p.AskedBy.Session},
		Rules:   erasedReasons(p.Rules), Unverified: erasedReasons(p.Unverified), Needs: p.Needs, Risk: p.Risk, Route: p.Route,
		PolicyRevision: p.PolicyRevision, ExpiresAt: p.ExpiresAt, OnReject: p.OnReject, Fingerprint: p.Fingerprint,
	}
}

func erasedReasons(reasons []refund.Reason) []refund.Reason {
	reasons = slices.Clone(reasons)
	for i, r := range reasons {
		reasons[i] = erasedReason(r)
	}
	return reasons
}

func erasedReason(r refund.Reason) refund.Reason {
	if r.Message != "" {
		r.Message = "Erased."
	}
	return r
}

// Scrub removes what has been deleted from SQLite's files, by writing the database
// anew; writers wait meanwhile. secure_delete alone leaves the copies of a row
// that were made when it moved between pages. On PostgreSQL it does nothing.
func (s *Store) Scrub(ctx context.Context) error {
	engine, ok := s.engine.(*sqlite)
	if !ok {
		return nil
	}
	conn, err := engine.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	// The new database is built in the temporary store, and may not fit in memory.
	if _, err := conn.ExecContext(ctx, `PRAGMA temp_store = FILE; VACUUM; PRAGMA temp_store = MEMORY`); err != nil {
		return err
	}
	busy, err := one(Queries{ctx, conn}, func(busy *bool) []any { return []any{busy, new(int), new(int)} }, `PRAGMA wal_checkpoint(TRUNCATE)`)
	if busy {
		return errors.New("another process is still reading the write-ahead log")
	}
	return err
}
