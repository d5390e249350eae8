package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/refundgate/refundgate/internal/learn"
	"github.com/refundgate/refundgate/internal/server"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

type policyPublish struct {
	tenantFlags
	File      string     `arg:"" optional:"" help:"The policy file."`
	Revision  string     `help:"Publish a revision from the history again, in place of a file." placeholder:"NAME@DIGEST"`
	Effective policyTime `help:"When it takes effect, as 2027-03-01 (UTC) or 2027-03-01T09:00:00+01:00; at once by default." placeholder:"TIME"`
	DryRun    bool       `help:"Show the difference and what it would void, and publish nothing."`
}

func (c policyPublish) Run(ctx context.Context) (err error) {
	if (c.File == "") == (c.Revision == "") {
		return errors.New("give either a policy file or --revision")
	}
	var p *policies.Policy
	if c.File != "" {
		if p, err = (policyFile{File: c.File}).parse(); err != nil {
			return err
		}
	}
	return c.with(ctx, func(core *server.Core) (err error) {
		if p == nil {
			if p, err = publishedPolicy(core.Store.Read(ctx), c.Tenant, c.Revision); err != nil {
				return err
			}
		}
		return c.publish(ctx, core, p)
	})
}

func (c policyPublish) publish(ctx context.Context, core *server.Core, p *policies.Policy) error {
	if err := c.preview(ctx, core, p); err != nil {
		return err
	}
	if c.DryRun {
		say("Nothing was published.")
	} else if _, err := core.Gate.Publish(ctx, admin(), c.Tenant, p, c.Effective.Time); err != nil {
		return err
	}
	fmt.Println(p.Revision)
	return nil
}

// preview says what publishing changes, and asks nothing: scripts publish too.
func (c policyPublish) preview(ctx context.Context, core *server.Core, p *policies.Policy) error {
	current, err := core.Gate.Policy(ctx, c.Tenant)
	if err != nil {
		return err
	}
	q, now := core.Store.Read(ctx), core.Gate.Now()
	changes, err := learn.Difference(current.Policy, p)
	if err != nil {
		return err
	}
	stakes, err := q.StakesOf(c.Tenant, p.Revision)
	if err != nil {
		return err
	}
	sayDifference(current.Revision, p.Revision, changes)
	toll := fmt.Sprintf("%s and voids %s", counted(stakes.Waiting, "waiting request"), counted(stakes.Approvals, "approval"))
	if c.Effective.After(now) {
		say("It takes effect at %s. As things stand, it then reroutes %s.", c.Effective.UTC().Format(time.RFC3339), toll)
	} else {
		say("It takes effect at once. It reroutes %s.", toll)
	}
	return c.warnOfScheduled(q, p, now)
}

func (c policyPublish) warnOfScheduled(q store.Queries, p *policies.Policy, now time.Time) error {
	published, err := q.Publications(c.Tenant)
	for _, later := range published {
		if later.EffectiveAt.After(now) && later.EffectiveAt.After(c.Effective.Time) && later.Revision != p.Revision && !superseded(later, published) {
			say("%s is scheduled to replace it at %s. To prevent that, publish again with that time as --effective.",
				printable(later.Revision), later.EffectiveAt.Format(time.RFC3339))
		}
	}
	return err
}

func sayDifference(before, after string, changes []refund.Change) {
	if before == after {
		say("No difference: %s is already in force.", printable(after))
		return
	}
	say("From %s to %s:", printable(before), printable(after))
	for _, change := range changes {
		if change.Before != nil {
			say("- %s", printable(change.Path+": "+settingText(change.Before)))
		}
		if change.After != nil {
			say("+ %s", printable(change.Path+": "+settingText(change.After)))
		}
	}
}

// settingText writes a value on one line, much as the file would.
func settingText(value any) string {
	switch v := value.(type) {
	case string:
		return strings.Join(strings.Fields(v), " ")
	case map[string]any:
		var fields []string
		for key, child := range v {
			if key != "id" { // it is in the path
				fields = append(fields, key+": "+settingText(child))
			}
		}
		slices.Sort(fields)
		return "{" + strings.Join(fields, ", ") + "}"
	default:
		text, _ := json.Marshal(v) // plain values, which cannot fail
		return string(text)
	}
}

// publishedPolicy finds a revision in the tenant's history.
func publishedPolicy(q store.Queries, tenant, revision string) (*policies.Policy, error) {
	published, err := q.Publications(tenant)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(published, func(p store.Publication) bool { return p.Revision == revision })
	if i < 0 && revision == policies.Default().Revision {
		return policies.Default(), nil
	}
	if i < 0 {
		return nil, fmt.Errorf("tenant %s has never published %.300q; `refundgate policy history` lists its revisions", tenant, revision)
	}
	source, err := q.PolicySource(published[i].ID)
	if err != nil {
		return nil, err
	}
	return policies.Parse([]byte(source))
}

// superseded reports whether a later publication took p's very time.
func superseded(p store.Publication, all []store.Publication) bool {
	return slices.ContainsFunc(all, func(other store.Publication) bool { return other.ID > p.ID && other.EffectiveAt.Equal(p.EffectiveAt) })
}

type policyHistory struct{ tenantFlags }

func (c policyHistory) Run(ctx context.Context) error {
	return c.reading(ctx, func(core *server.Core) error {
		current, err := core.Gate.Policy(ctx, c.Tenant)
		if err != nil {
			return err
		}
		published, err := core.Store.Read(ctx).Publications(c.Tenant)
		if err != nil {
			return err
		}
		if current.Publication.ID == 0 {
			say("%s is in force: a person reviews every refund.", current.Revision)
		}
		return printTable([]string{"REVISION", "PUBLISHED", "BY", "EFFECTIVE", "STATE"}, published, func(p store.Publication) []string {
			state := "replaced"
			if p.ID == current.Publication.ID {
				state = "in force"
			} else if p.EffectiveAt.After(core.Gate.Now()) && !superseded(p, published) {
				state = "scheduled"
			}
			return []string{p.Revision, p.PublishedAt.Format(time.RFC3339), string(p.PublishedBy), p.EffectiveAt.Format(time.RFC3339), state}
		})
	})
}

// policyTime is a flag's date or time.
type policyTime struct{ time.Time }

func (t *policyTime) UnmarshalText(text []byte) (err error) {
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if t.Time, err = time.Parse(layout, string(text)); err == nil {
			return nil
		}
	}
	return fmt.Errorf("%.40q is not a time; write it as 2027-03-01 or 2027-03-01T09:00:00+01:00", text)
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
