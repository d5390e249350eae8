package store

import (
	"time"

	"github.com/refundgate/refundgate/refund"
)

// WasSent reports whether the provider has, or may have, heard of a request.
func (r Request) WasSent() bool { return r.Sends > 0 || r.Receipt != nil }

// Movement is money leaving, or coming back because the provider failed a
// refund that it had called paid. Its Request has no Asked.
type Movement struct {
	Request
	At        time.Time
	Reversal  bool
	Approvers string // of the round that was paid: addresses, with spaces between
}

// Movements lists a tenant's movements in order of time, after one and before a
// time. To begin at a time, give a Movement with only its At.
func (q Queries) Movements(tenant string, after Movement, before time.Time, limit int) ([]Movement, error) {
	branch := func(column, reversal, afterSeq string) string {
		return `SELECT * FROM (SELECT ` + column + ` AS at, ` + reversal + ` AS reversal, ` + summaryColumns + ` FROM requests
			WHERE tenant = $1 AND (` + column + `, seq) > ($2, ` + afterSeq + `) AND ` + column + ` < $3 AND action = 'issue_refund'
			ORDER BY ` + column + `, seq LIMIT $4) AS ` + column
	}
	reversedAfter := after.Seq
	if !after.Reversal {
		reversedAfter-- // its own reversal may have the same time
	}
	targets := func(m *Movement) []any {
		return append([]any{&m.Approvers, micros{&m.At}, &m.Reversal}, m.summaryTargets()...)
	}
	return all(q, targets, `
		SELECT (SELECT COALESCE(string_agg(COALESCE(p.email, 'customer'), ' ' ORDER BY d.at), '')
			FROM decisions d LEFT JOIN reviewers p ON p.id = d.reviewer_id
			WHERE d.request_id = m.id AND d.round = m.round AND d.choice = 'approve'), m.*
		FROM (`+branch("paid_at", "FALSE", "$5")+` UNION ALL `+branch("reversed_at", "TRUE", "$6")+`) AS m
		ORDER BY m.at, m.seq, m.reversal LIMIT $4`,
		tenant, after.At.UnixMicro(), before.UnixMicro(), limit, after.Seq, reversedAfter)
}

// RefundsBetween lists, without their Asked and after a seq, a tenant's refund
// requests that were paid in a period or, if they never were, sent or ended in it.
func (q Queries) RefundsBetween(tenant string, since, before time.Time, afterSeq int64, limit int) ([]Request, error) {
	return all(q, (*Request).summaryTargets, `SELECT `+summaryColumns+` FROM requests
		WHERE tenant = $1 AND seq > $2 AND action = $3
			AND COALESCE(paid_at, sent_at, ended_at) >= $4 AND COALESCE(paid_at, sent_at, ended_at) < $5
		ORDER BY seq LIMIT $6`, tenant, afterSeq, refund.IssueRefund, since.UnixMicro(), before.UnixMicro(), limit)
}
