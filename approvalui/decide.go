package approvalui

import (
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// claimFor outlasts a few of the script's renewals, which come each minute.
const claimFor = 5 * time.Minute

func (d *Desk) takeDecision(v *visit) error {
	decision, err := decisionOf(v)
	if err == nil {
		_, err = d.decide(v.Context(), v.person, v.requestID(), decision)
	}
	if err != nil {
		return d.refuseForm(v, "decide", err)
	}
	if v.PostForm.Get("then") != "next" {
		return v.redirect(requestPath(v.requestID()))
	}
	next, err := d.nextPath(v, v.requestID())
	if err != nil {
		return err
	}
	return v.redirect(next + "?decided=" + string(v.requestID()))
}

func decisionOf(v *visit) (refund.Decision, error) {
	d := refund.Decision{
		Choice: refund.Choice(v.PostForm.Get("decision")), Fingerprint: refund.Fingerprint(v.PostForm.Get("fingerprint")),
		Reason: v.typed("reason"), Note: v.typed("note"), Amount: refund.Decimal(v.typed("amount")),
	}
	if until := v.PostForm.Get("hold_until"); until != "" && d.HoldUntil.UnmarshalText([]byte(until)) != nil {
		return d, refund.Invalid("hold_until", "must be a time such as 2027-01-31T12:00:00Z")
	}
	return d, nil
}

// typed is a field as it was typed: browsers send a line break as CRLF.
func (v *visit) typed(field string) string {
	return strings.TrimSpace(strings.ReplaceAll(v.PostForm.Get(field), "\r\n", "\n"))
}

// refuseForm records a refusal, and shows it above the request as that now stands.
func (d *Desk) refuseForm(v *visit, attempt string, err error) error {
	if err = d.audited(v.Context(), v.person, attempt, err); !isRefusal(err) {
		return err
	}
	return d.showRequestAfter(v, err)
}

func (d *Desk) reopen(v *visit) error {
	reopened, err := d.Gate.Reopen(v.Context(), v.person, v.requestID())
	if err != nil {
		return d.refuseForm(v, "reopen", err)
	}
	d.Workflows.Start(v.Context(), reopened)
	return v.redirect(requestPath(reopened.ID))
}

// claim is sent by the script while a person who can decide has the page in view.
func (d *Desk) claim(v *visit) error {
	return d.changeClaim(v, func(tx *store.Tx, r store.Request) error {
		if gate.MayDecide(v.person, r, refund.Reject) != nil {
			return refund.Refuse(refund.RoleRequired, "Only someone who can decide on a request can claim it.")
		}
		return tx.PutClaim(v.person, r.ID, d.Gate.Now().Add(claimFor))
	})
}

func (d *Desk) release(v *visit) error {
	return d.changeClaim(v, func(tx *store.Tx, r store.Request) error { return tx.DropClaim(v.person, r.ID) })
}

func (d *Desk) changeClaim(v *visit, change func(*store.Tx, store.Request) error) error {
	r, err := d.Gate.Request(v.lasting(), v.requestID(), gate.InTenant(v.person.Tenant))
	if err == nil {
		err = d.Store.Write(v.lasting(), func(tx *store.Tx) error { return change(tx, r) })
	}
	if err == nil {
		v.w.WriteHeader(http.StatusNoContent)
	}
	return err
}

// fillChoices finds what the viewer can do, beyond what a row knows.
func (d *Desk) fillChoices(v *visit, p *requestPage) error {
	if p.MayObject() {
		policy, err := d.Gate.Policy(v.Context(), p.Tenant)
		if err != nil {
			return err
		}
		p.Holds = holdOptions(p.now, gate.LastHold(p.Request, policy.MaxHold, p.now))
	}
	if p.Status != refund.Rejected && p.Status != refund.Expired {
		return nil
	}
	reopened, err := d.Store.Read(v.Context()).Request(gate.ReopenedID(p.Request))
	if errors.Is(err, store.ErrNotFound) {
		p.MayReopen = v.person.Holds(refund.Supervisor) && !p.Erased()
		return nil
	}
	p.ReopenedAs = requestPath(reopened.ID)
	return err
}

// holdOption names an instant, so that a form sent twice is the same decision.
type holdOption struct{ Until, Label string }

func holdOptions(now, last time.Time) (options []holdOption) {
	for _, days := range []int{1, 3, 7, 14, 30} {
		if until := now.Add(time.Duration(days) * day); until.Before(last) {
			options = append(options, holdOption{until.Format(time.RFC3339), count(days, "day")})
		}
	}
	if last.Sub(now) >= time.Minute {
		options = append(options, holdOption{last.Format(time.RFC3339), "As long as the policy allows (" + timeLeft(last.Sub(now)) + ")"})
	}
	return options
}

// form is one decision's form on the request page.
type form struct {
	Page   *requestPage
	Choice refund.Choice
}

// Form is the form for a choice.
func (p *requestPage) Form(choice refund.Choice) form { return form{p, choice} }

// WasSent reports whether this is the form that has just been refused.
func (f form) WasSent() bool { return f.Page.Sent.Get("decision") == string(f.Choice) }

// Typed is what a field held when this form was refused.
func (f form) Typed(field string) string {
	if !f.WasSent() {
		return ""
	}
	return f.Page.Sent.Get(field)
}
