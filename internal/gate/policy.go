package gate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

// Policy is a tenant's policy in force.
type Policy struct {
	*policies.Policy
	// Publication is the zero value for the default policy.
	Publication store.Publication
}

// Policy returns the policy in force. Every call asks the store which that is,
// so a new one holds for every process at once.
func (g *Gate) Policy(ctx context.Context, tenant string) (Policy, error) {
	return g.policy(g.store.Read(ctx), tenant)
}

func (c *change) policy() (*policies.Policy, error) {
	p, err := c.gate.policy(c.tx.Queries, c.Tenant)
	return p.Policy, err
}

func (g *Gate) policy(q store.Queries, tenant string) (Policy, error) {
	current, err := q.CurrentPublication(tenant, g.Now())
	if errors.Is(err, store.ErrNotFound) {
		return Policy{Policy: policies.Default()}, nil
	}
	if err != nil {
		return Policy{}, err
	}
	if compiled, ok := g.policies.Load(tenant); ok && compiled.(Policy).Publication == current {
		return compiled.(Policy), nil
	}
	source, err := q.PolicySource(current.ID)
	if err != nil {
		return Policy{}, err
	}
	parsed, err := policies.Parse([]byte(source))
	if err != nil {
		return Policy{}, fmt.Errorf("the published policy %s: %w", current.Revision, err)
	}
	g.policies.Store(tenant, Policy{parsed, current})
	return Policy{parsed, current}, nil
}

// Publish makes p the tenant's policy, from effectiveAt or at once if that has
// passed. Waiting requests then get a new round under it.
func (g *Gate) Publish(ctx context.Context, by store.Actor, tenant string, p *policies.Policy, effectiveAt time.Time) (store.Publication, error) {
	now := g.Now()
	pub := store.Publication{Tenant: tenant, Revision: p.Revision, PublishedBy: by, PublishedAt: now, EffectiveAt: latest(now, effectiveAt.UTC())}
	err := g.store.Write(ctx, func(tx *store.Tx) error {
		before, err := tx.CurrentPublication(tenant, now)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		if pub.EffectiveAt.Equal(now) {
			// Sort after the policy in force, even if this clock is behind its publisher's.
			pub.PublishedAt = latest(now, before.EffectiveAt)
			pub.EffectiveAt = pub.PublishedAt
		}
		if err := tx.AddPublication(&pub, p.Source); err != nil {
			return err
		}
		if before.Revision != p.Revision {
			if err := tx.WakeAll(tenant, refund.Pending, pub.EffectiveAt); err != nil {
				return err
			}
		}
		return tx.Record(store.Entry{At: now, Tenant: tenant, Event: store.PolicyPublished, Actor: by, Facts: store.Facts{PolicyRevision: p.Revision}})
	})
	return pub, err
}
