package store

import (
	"time"

	"github.com/refundgate/refundgate/refund"
)

// What an operator may do with the notices that were given up on.
const (
	NoticesRetried   Event = "notices.retried"
	NoticesDiscarded Event = "notices.discarded"
)

// Notice is one message that a channel is owed. It holds no personal data: the
// message is made from the request when it is sent.
type Notice struct {
	ID         string // the same on every try
	Channel    Channel
	Event      refund.EventType
	RequestID  refund.ID
	Round      int
	ReviewerID string    // whom an e-mail is for; empty until it has been addressed
	At         time.Time // when it first fell due
	DueAt      time.Time // the next try; zero once it has been given up on
	Tries      int
	Trouble    string // why the last try failed, in words fit for a log
}

const noticeColumns = `id, tenant, channel, event, request_id, round, reviewer_id, at, due_at, tries, trouble`

func (n *Notice) targets() []any {
	return []any{
		&n.ID, &n.Channel.Tenant, &n.Channel.Name, &n.Event, &n.RequestID, &n.Round, &n.ReviewerID,
		micros{&n.At}, micros{&n.DueAt}, &n.Tries, &n.Trouble,
	}
}

// AddNotices stores notices, each due at its At.
func (tx *Tx) AddNotices(notices []Notice) error {
	for _, n := range notices {
		err := tx.exec(`INSERT INTO notices (`+noticeColumns+`) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $8, 0, '') ON CONFLICT DO NOTHING`,
			n.ID, n.Channel.Tenant, n.Channel.Name, n.Event, n.RequestID, n.Round, n.ReviewerID, micros{&n.At})
		if err != nil {
			return err
		}
	}
	return nil
}

// DueNotices lists what a channel should be sent now, longest due first. For a
// quiet channel that is nothing.
func (q Queries) DueNotices(c Channel, now time.Time, limit int) ([]Notice, error) {
	return all(q, (*Notice).targets, `SELECT `+noticeColumns+` FROM notices
		WHERE tenant = $1 AND channel = $2 AND due_at <= $3
		AND EXISTS (SELECT 1 FROM notice_channels WHERE tenant = $1 AND name = $2 AND quiet_until <= $3)
		ORDER BY due_at LIMIT $4`, c.Tenant, c.Name, micros{&now}, limit)
}

// MoveNotice saves next's due time, tries and trouble. It reports false if
// another process has moved the notice since it was due at from.
func (tx *Tx) MoveNotice(next Notice, from time.Time) (bool, error) {
	n, err := tx.changed(`UPDATE notices SET due_at = $3, tries = $4, trouble = $5 WHERE id = $1 AND due_at = $2`,
		next.ID, micros{&from}, micros{&next.DueAt}, next.Tries, next.Trouble)
	return n == 1, err
}

// RemoveNotice reports false if another process has removed it first.
func (tx *Tx) RemoveNotice(id string) (bool, error) {
	n, err := tx.changed(`DELETE FROM notices WHERE id = $1`, id)
	return n == 1, err
}

// UndeliveredNotices lists a tenant's notices that should have gone by now,
// oldest first.
func (q Queries) UndeliveredNotices(tenant string, now time.Time, limit int) ([]Notice, error) {
	return all(q, (*Notice).targets, `SELECT `+noticeColumns+` FROM notices WHERE tenant = $1 AND at <= $2 ORDER BY at, id LIMIT $3`,
		tenant, micros{&now}, limit)
}

// RetryNotices gives a tenant's failed notices, those given up on too, all
// their tries again, starting now. The empty channel name stands for all.
func (tx *Tx) RetryNotices(c Channel, now time.Time) (int64, error) {
	return tx.changed(`UPDATE notices SET due_at = $3, tries = 0 WHERE tenant = $1 AND $2 IN ('', channel) AND trouble <> ''`,
		c.Tenant, c.Name, micros{&now})
}

// DiscardNotices deletes a tenant's notices that were given up on. The empty
// channel name stands for all.
func (tx *Tx) DiscardNotices(c Channel) (int64, error) {
	return tx.changed(`DELETE FROM notices WHERE tenant = $1 AND $2 IN ('', channel) AND due_at IS NULL`, c.Tenant, c.Name)
}

// PruneNotices deletes up to limit notices that first fell due before a time.
func (tx *Tx) PruneNotices(before time.Time, limit int) (int64, error) {
	return tx.changed(`DELETE FROM notices WHERE id IN (SELECT id FROM notices WHERE at < $1 LIMIT $2)`, micros{&before}, limit)
}

// NoticeBacklog counts what one channel has not been told.
type NoticeBacklog struct {
	Channel
	Overdue   int // still being tried
	Abandoned int // given up on
}

// NoticeBacklogs has a row for every open channel. A notice is overdue if it
// first fell due before the given time.
func (q Queries) NoticeBacklogs(overdueBefore time.Time) ([]NoticeBacklog, error) {
	return all(q, func(b *NoticeBacklog) []any { return []any{&b.Tenant, &b.Name, &b.Overdue, &b.Abandoned} }, `
		SELECT c.tenant, c.name, COUNT(n.due_at), COUNT(n.id) - COUNT(n.due_at)
		FROM notice_channels c
		LEFT JOIN notices n ON n.tenant = c.tenant AND n.channel = c.name AND (n.due_at IS NULL OR n.at < $1)
		GROUP BY c.tenant, c.name ORDER BY c.tenant, c.name`, micros{&overdueBefore})
}
