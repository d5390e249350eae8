package store

import (
	"encoding/json"
	"time"

	"github.com/refundgate/refundgate/refund"
)

// ToolPinned records that an upstream tool's definition was accepted. Subject is
// the upstream and the tool, and Evidence the definition's digest.
const ToolPinned Event = "tool.pinned"

// PinKey names a tool as its upstream does.
type PinKey struct {
	Tenant, Upstream, Tool string
}

// Pin is the definition that an upstream tool was accepted with.
type Pin struct {
	Digest     refund.Digest
	Definition json.RawMessage
}

// Pin finds a tool's accepted definition.
func (q Queries) Pin(k PinKey) (Pin, error) {
	return one(q, func(p *Pin) []any { return []any{&p.Digest, asJSON{&p.Definition}} },
		`SELECT digest, definition FROM tool_pins WHERE tenant = $1 AND upstream = $2 AND tool = $3`, k.Tenant, k.Upstream, k.Tool)
}

// MovePin pins a tool whose pin has the digest from, or which has none. It
// reports false if another process came first.
func (tx *Tx) MovePin(k PinKey, from refund.Digest, to Pin) (bool, error) {
	n, err := tx.changed(`
		INSERT INTO tool_pins (tenant, upstream, tool, digest, definition) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (tenant, upstream, tool) DO UPDATE SET digest = $4, definition = $5 WHERE tool_pins.digest = $6`,
		k.Tenant, k.Upstream, k.Tool, to.Digest, asJSON{&to.Definition}, from)
	return n == 1, err
}

// AddSessionCall makes the tool call r part of a session's past, if it is not yet.
func (tx *Tx) AddSessionCall(session string, r Request, tags []string) error {
	return tx.exec(`INSERT INTO session_calls (session_id, request_id, tool, tags) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
		session, r.ID, r.Asked.Call.Tool, asJSON{&tags})
}

// PastCalls are some of a session's calls of one tool.
type PastCalls struct {
	Tool    string
	Tags    []string // as the policy gave them at the time
	Count   int
	Running int // sent, and neither answered nor given up on
}

// SessionCalls counts the other calls of r's session that bear on r: those that
// ran or perhaps ran, and earlier ones that still may.
func (q Queries) SessionCalls(r Request) ([]PastCalls, error) {
	return all(q, func(c *PastCalls) []any { return []any{&c.Tool, asJSON{&c.Tags}, &c.Count, &c.Running} }, `
		SELECT c.tool, c.tags, COUNT(*), COUNT(CASE WHEN r.status = 'paying' THEN r.sent_at END)
		FROM session_calls c JOIN requests r ON r.id = c.request_id
		WHERE c.session_id = $1 AND c.request_id <> $2
			AND (r.sent_at IS NOT NULL OR r.status = 'failed' OR (r.ended_at IS NULL AND r.seq < $3))
		GROUP BY c.tool, c.tags`, r.SessionID, r.ID, r.Seq)
}

// PutOffWake moves the time from which a request is owed its workflow, if it
// still is.
func (tx *Tx) PutOffWake(id refund.ID, until time.Time) error {
	return tx.exec(`UPDATE requests SET wake_at = $2 WHERE id = $1 AND wake_at IS NOT NULL`, id, micros{&until})
}

// Opinion finds the answer that is kept for a question.
func (q Queries) Opinion(question refund.Digest) (json.RawMessage, error) {
	return one(q, func(o *json.RawMessage) []any { return []any{asJSON{o}} }, `SELECT opinion FROM tool_opinions WHERE question = $1`, question)
}

// AddOpinion keeps an answer about r, unless the question already has one.
func (tx *Tx) AddOpinion(question refund.Digest, r Request, at time.Time, opinion any) error {
	return tx.exec(`INSERT INTO tool_opinions (question, tenant, customer_id, at, opinion) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
		question, r.Tenant, r.CustomerID, micros{&at}, asJSON{opinion})
}

// ForgetOpinions deletes the opinions that were given before a time.
func (tx *Tx) ForgetOpinions(before time.Time) error {
	return tx.exec(`DELETE FROM tool_opinions WHERE at < $1`, micros{&before})
}
