package store

import "time"

// Publication is one publishing of a tenant's policy.
type Publication struct {
	ID          int64
	Tenant      string
	Revision    string
	PublishedBy Actor
	PublishedAt time.Time
	EffectiveAt time.Time // PublishedAt, unless a later date was given
}

const publicationColumns = `id, tenant, revision, published_by, published_at, effective_at`

func (p *Publication) targets() []any {
	return []any{&p.ID, &p.Tenant, &p.Revision, &p.PublishedBy, micros{&p.PublishedAt}, micros{&p.EffectiveAt}}
}

// AddPublication stores a policy's text, and sets p's ID.
func (tx *Tx) AddPublication(p *Publication, source string) (err error) {
	p.ID, err = scalar[int64](tx.Queries, `
		INSERT INTO policies (tenant, revision, source, published_by, published_at, effective_at)
		VALUES ($1, $2, $3, $4, $5, $6) RETURNING id`,
		p.Tenant, p.Revision, source, p.PublishedBy, micros{&p.PublishedAt}, micros{&p.EffectiveAt})
	return err
}

// CurrentPublication finds the policy in force. One published with no date is
// in force at once, even for a process whose clock is behind.
func (q Queries) CurrentPublication(tenant string, now time.Time) (Publication, error) {
	return one(q, (*Publication).targets, `SELECT `+publicationColumns+` FROM policies
		WHERE tenant = $1 AND (effective_at <= $2 OR effective_at = published_at)
		ORDER BY effective_at DESC, id DESC LIMIT 1`, tenant, micros{&now})
}

// Publications lists all that a tenant has published, newest first.
func (q Queries) Publications(tenant string) ([]Publication, error) {
	return all(q, (*Publication).targets, `SELECT `+publicationColumns+` FROM policies WHERE tenant = $1 ORDER BY id DESC`, tenant)
}

// PolicySource is the text that was published.
func (q Queries) PolicySource(publication int64) (string, error) {
	return scalar[string](q, `SELECT source FROM policies WHERE id = $1`, publication)
}

// Paused reports whether a tenant's sending is stopped.
func (q Queries) Paused(tenant string) (bool, error) {
	n, err := scalar[int](q, `SELECT COUNT(*) FROM pauses WHERE tenant = $1`, tenant)
	return n > 0, err
}

// SetPaused stops or restarts a tenant's sending.
func (tx *Tx) SetPaused(tenant string, paused bool, now time.Time) error {
	if paused {
		return tx.exec(`INSERT INTO pauses (tenant, since) VALUES ($1, $2) ON CONFLICT DO NOTHING`, tenant, micros{&now})
	}
	return tx.exec(`DELETE FROM pauses WHERE tenant = $1`, tenant)
}
