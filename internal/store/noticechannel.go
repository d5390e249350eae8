package store

import "time"

// Channel names one of a tenant's ways of telling someone, such as "slack.desk".
type Channel struct {
	Tenant string
	Name   string
}

// Cursor is how far a channel has followed the sealed log.
type Cursor struct {
	Channel
	// Since keeps out history that was still unsealed when the channel opened.
	Since   time.Time
	NextSeq int64
}

// OpenChannel starts a new channel at the end of the log. One that is already
// open keeps its place.
func (tx *Tx) OpenChannel(c Channel, now time.Time) error {
	return tx.exec(`
		INSERT INTO notice_channels (tenant, name, since, next_seq, quiet_until)
		VALUES ($1, $2, $3, (SELECT COALESCE(MAX(seq) + 1, 0) FROM audit_entries WHERE seq IS NOT NULL), 0)
		ON CONFLICT DO NOTHING`, c.Tenant, c.Name, micros{&now})
}

// CloseChannel forgets a channel's place. Its notices stay until they are pruned.
func (tx *Tx) CloseChannel(c Channel) error {
	return tx.exec(`DELETE FROM notice_channels WHERE tenant = $1 AND name = $2`, c.Tenant, c.Name)
}

// Cursors lists every open channel's cursor, always in the same order.
func (q Queries) Cursors() ([]Cursor, error) {
	return all(q, func(c *Cursor) []any { return []any{&c.Tenant, &c.Name, micros{&c.Since}, &c.NextSeq} },
		`SELECT tenant, name, since, next_seq FROM notice_channels ORDER BY tenant, name`)
}

// MoveCursor reports false if another process has moved c since it was read.
func (tx *Tx) MoveCursor(c Cursor, nextSeq int64) (bool, error) {
	n, err := tx.changed(`UPDATE notice_channels SET next_seq = $4 WHERE tenant = $1 AND name = $2 AND next_seq = $3`,
		c.Tenant, c.Name, c.NextSeq, nextSeq)
	return n == 1, err
}

// TakeTurn keeps a channel quiet until a time, in every process. It reports
// false, and does nothing, if the channel is quiet now.
func (tx *Tx) TakeTurn(c Channel, now, until time.Time) (bool, error) {
	n, err := tx.changed(`UPDATE notice_channels SET quiet_until = $4 WHERE tenant = $1 AND name = $2 AND quiet_until <= $3`,
		c.Tenant, c.Name, micros{&now}, micros{&until})
	return n == 1, err
}

// QuietChannel keeps a channel quiet until a time at least.
func (tx *Tx) QuietChannel(c Channel, until time.Time) error {
	return tx.exec(`UPDATE notice_channels SET quiet_until = $3 WHERE tenant = $1 AND name = $2 AND quiet_until < $3`,
		c.Tenant, c.Name, micros{&until})
}
