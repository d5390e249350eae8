package gate

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

const (
	drawBatch = 1000 // audit entries
	// drawAfter lets transactions commit before the draw passes their entries:
	// on PostgreSQL, ids do not become visible in order.
	drawAfter = 10 * time.Second
)

// DrawSecondLooks queues the policy's share of newly paid refunds for an auditor,
// and reports whether there may be more. It follows the audit log, so paying
// costs nothing extra, and any number of processes may call it.
func (g *Gate) DrawSecondLooks(ctx context.Context) (more bool, err error) {
	for tenant := range g.tenants {
		behind, failure := g.drawFor(ctx, tenant)
		more, err = more || behind, errors.Join(err, failure)
	}
	return more, err
}

func (g *Gate) drawFor(ctx context.Context, tenant string) (more bool, err error) {
	entries, err := g.store.Read(ctx).Undrawn(tenant, drawBatch)
	if young := slices.IndexFunc(entries, func(e store.EntryHead) bool { return g.Now().Sub(e.At) < drawAfter }); young >= 0 {
		entries = entries[:young]
	}
	if err != nil || len(entries) == 0 {
		return false, err
	}
	drawn, err := g.drawnAmong(ctx, tenant, entries)
	if err != nil {
		return false, err
	}
	return len(entries) == drawBatch, g.store.Write(ctx, func(tx *store.Tx) error {
		for _, r := range drawn {
			if err := (&change{Request: &r, gate: g, tx: tx, now: g.Now(), by: store.TheGate}).queueSecondLook(); err != nil {
				return err
			}
		}
		return tx.NoteDrawn(tenant, entries[len(entries)-1].ID)
	})
}

func (g *Gate) drawnAmong(ctx context.Context, tenant string, entries []store.EntryHead) (drawn []store.Request, err error) {
	policy, err := g.Policy(ctx, tenant)
	if err != nil || policy.SecondLook == (policies.SecondLook{}) {
		return nil, err
	}
	for _, e := range entries {
		if e.Tenant != tenant || e.Event != store.RequestEnded && e.Event != store.OutcomeChanged {
			continue
		}
		r, err := g.store.Read(ctx).Request(e.RequestID)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		if IsDrawn(r, policy.SecondLook) {
			drawn = append(drawn, r)
		}
	}
	return drawn, nil
}

// IsDrawn says whether a request falls in the share that gets a second look. An
// agent chooses a request's id, by its key, so the lot also hashes the
// microsecond at which the gate learned of the payment.
func IsDrawn(r store.Request, shares policies.SecondLook) bool {
	share := shares.Auto
	if r.Route == refund.Review {
		share = shares.Approved
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d", r.ID, r.PaidAt.UnixMicro()))
	lot := float64(binary.BigEndian.Uint32(sum[:])) / (1 << 32)
	return r.Action == refund.IssueRefund && r.Status == refund.Succeeded && lot < share
}

// queueSecondLook writes its entry at once: the request itself does not change.
func (c *change) queueSecondLook() error {
	if isNew, err := c.tx.AddSecondLook(*c.Request, c.now); err != nil || !isNew {
		return err
	}
	return c.tx.Record(c.entry(store.SecondLookDrawn))
}

// MarkSecondLook records an auditor's finding, once. It moves no money, and
// leaves the request as it is.
func (g *Gate) MarkSecondLook(ctx context.Context, by store.Reviewer, id refund.ID, finding store.Finding, note string) error {
	note = strings.TrimSpace(note)
	_, err := g.change(ctx, caller{actor: by.Actor(), attempt: "mark_second_look", sees: InTenant(by.Tenant)}, id, func(c *change) error {
		if err := checkFinding(finding, note); err != nil {
			return err
		}
		return c.markSecondLook(by, finding, note)
	})
	return err
}

func checkFinding(finding store.Finding, note string) error {
	switch {
	case finding != store.Right && finding != store.Wrong:
		return refund.Invalid("finding", "must be right or wrong")
	case finding == store.Wrong && note == "":
		return refund.Invalid("note", "is required: say what was wrong")
	}
	return refund.CheckText("note", note, refund.MaxTextBytes)
}

func (c *change) markSecondLook(by store.Reviewer, finding store.Finding, note string) error {
	decisions, err := c.tx.Decisions(c.ID)
	if err != nil {
		return err
	}
	if err := MayMark(by, *c.Request, decisions); err != nil {
		return err
	}
	switch look, err := c.tx.SecondLook(c.ID); {
	case errors.Is(err, store.ErrNotFound):
		return refund.Refuse(refund.WrongStatus, "This request was not drawn for a second look.")
	case err != nil, look.Finding == finding && look.ReviewerID == by.ID:
		return err
	case look.Finding != store.Unmarked:
		return refund.Refuse(refund.AlreadyDecided, "It has already been marked %s.", look.Finding)
	}
	if err := c.tx.MarkSecondLook(c.ID, by, finding, c.now); err != nil {
		return err
	}
	e := c.entry(store.SecondLookMarked)
	e.Facts.Code = string(finding)
	c.tell(&e, store.Private{Email: by.Email, Note: note})
	return c.tx.Record(e)
}

// MayMark says why a person may not give a request its second look, or returns nil.
func MayMark(person store.Reviewer, r store.Request, decisions []store.Decision) error {
	switch {
	case !person.Holds(refund.Auditor):
		return refund.Refuse(refund.RoleRequired, "Only an auditor can give a second look.")
	case person.Email == r.Asked.RequestedBy, person.ID == r.Asked.ReopenedBy,
		slices.ContainsFunc(decisions, func(d store.Decision) bool { return d.By.ID == person.ID }):
		return refund.Refuse(refund.OwnRequest, "You had a hand in this refund, so another auditor must look at it.")
	}
	return nil
}
