package audit

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// trailsAtOnce is small because a trail holds whole orders.
const trailsAtOnce = 100

// records compares every request, round and decision in the store with the log.
func (v *verifier) records() error {
	lost, err := v.q.LostAdmissions()
	if len(lost) > 0 {
		return damagedRow(lost[0], fmt.Sprintf("it admits the request %q, which is not in the store", lost[0].RequestID))
	}
	for after := refund.ID(""); err == nil; {
		var ids []refund.ID
		if ids, err = v.q.RequestIDs(after, trailsAtOnce); len(ids) == 0 {
			break
		}
		err = checkRequests(v.q, ids)
		v.Requests, after = v.Requests+int64(len(ids)), ids[len(ids)-1]
	}
	return err
}

// checkRequests reads a page at once. If that does not add up, it may have been
// read in the middle of a change, so each request is read again by itself.
func checkRequests(q store.Queries, ids []refund.ID) error {
	trails, err := q.Trails(ids[0], ids[len(ids)-1])
	if err == nil && !slices.ContainsFunc(trails, func(t store.Trail) bool { return checkTrail(t) != nil }) {
		return nil
	}
	for _, id := range ids {
		t, err := q.Trail(id)
		if err != nil {
			return fmt.Errorf("request %q: %w", id, err)
		}
		if err := checkTrail(t); err != nil {
			return err
		}
	}
	return nil
}

// account is what the log says of one request.
type account struct {
	admissions []store.Entry
	rounds     []store.Entry
	decisions  []store.Entry
	latest     store.Facts // of the last change
	sends      int
	receiptID  string
	paidAt     time.Time
	reversedAt time.Time
}

func (a *account) add(e store.Entry) {
	switch e.Event {
	case store.Refused, store.RequestRepeated:
		return // they change nothing, and may have seen an older state
	case store.RequestAdmitted:
		a.admissions = append(a.admissions, e)
	case store.RoundOpened:
		a.rounds = append(a.rounds, e)
	case store.DecisionRecorded:
		a.decisions = append(a.decisions, e)
	case store.SendRecorded:
		a.sends++
	default:
	}
	if e.Facts.Action == "" || e.Facts.Status == "" {
		return
	}
	if was, is := a.latest.Status, e.Facts.Status; was != refund.Succeeded && is == refund.Succeeded {
		a.paidAt = e.At
	} else if was == refund.Succeeded && is == refund.Failed {
		a.reversedAt = e.At
	}
	a.latest, a.receiptID = e.Facts, cmp.Or(e.Facts.ReceiptID, a.receiptID)
}

// checkTrail takes the entries as they are; the tree vouches for those.
func checkTrail(t store.Trail) error {
	var a account
	for _, r := range t.Rows {
		e, err := r.Entry()
		if err != nil {
			return damagedRow(r, "it cannot be read")
		}
		a.add(e)
	}
	what := "admission"
	if len(a.admissions) == 1 {
		what = cmp.Or(a.admissionDiffers(t), a.stateDiffers(t), a.roundsDiffer(t), a.decisionsDiffer(t))
	}
	if what == "" {
		return nil
	}
	return &Damage{fmt.Sprintf("request %q", t.ID), "the store and the log differ on its " + what}
}

// unless names a thing that differs, and is empty for one that agrees.
func unless(agrees bool, thing string) string {
	if agrees {
		return ""
	}
	return thing
}

func (a *account) admissionDiffers(t store.Trail) string {
	e := a.admissions[0]
	return cmp.Or(
		unless(e.Tenant == t.Tenant, "tenant"),
		unless(e.Facts.App == t.App, "app"),
		unless(e.Facts.Action == t.Action, "action"),
		unless(e.At.Equal(t.CreatedAt), "time of admission"),
		unless(strings.HasSuffix(t.WorkflowID, "/"+string(t.ID)), "workflow id"),
		unless(e.CustomerID == t.CustomerID, "customer"), // so only a recorded erasure makes it Erased
		unless(t.Erased() || reflect.DeepEqual(e.Private.Asked, &t.Asked), "wording as it was asked"),
	)
}

func (a *account) stateDiffers(t store.Trail) string {
	f := a.latest
	return cmp.Or(
		unless(f.Status == t.Status && f.Status.Final() != t.EndedAt.IsZero(), "status"),
		unless(f.Round == t.Round, "round"),
		unless(f.Route == t.Route, "route"),
		unless(f.Amount == t.Terms.Amount && f.Amount == refund.Minor(t.AmountColumn, t.CurrencyColumn), "amount"),
		unless(t.OrderColumn == t.Terms.OrderID, "order"),
		unless(f.Fingerprint == t.Fingerprint, "fingerprint"),
		unless(f.PolicyRevision == t.PolicyRevision, "policy"),
		unless(a.sends == t.Sends && (f.Status != refund.Succeeded || !t.SentAt.IsZero()), "sends"),
		unless(a.receiptID == cmp.Or(t.Receipt, &refund.Receipt{}).ID, "receipt"),
		unless(a.paidAt.Equal(t.PaidAt) && a.reversedAt.Equal(t.ReversedAt), "time of payment"),
	)
}

func (a *account) roundsDiffer(t store.Trail) string {
	if len(a.rounds) != len(t.Rounds) {
		return "number of rounds"
	}
	for i, round := range t.Rounds {
		if !isPackage(round.Package, a.rounds[i].Facts.Fingerprint, t.Erased()) {
			return fmt.Sprintf("package of round %d", i+1)
		}
	}
	if len(t.Rounds) == 0 || t.Erased() || t.Action != refund.IssueRefund {
		return ""
	}
	last := t.Rounds[len(t.Rounds)-1].Package
	terms, err := last.Terms()
	return cmp.Or(
		unless(err == nil && terms.OrderID == t.Terms.OrderID && slices.Equal(terms.Items, t.Terms.Items), "order"),
		unless(terms.Destination == t.Terms.Destination, "destination"),
		unless(slices.Equal(last.Needs, t.Needs), "needed approvals"),
	)
}

func isPackage(p refund.Package, logged refund.Fingerprint, erased bool) bool {
	if p.Fingerprint != logged || erased {
		return p.Fingerprint == logged
	}
	again, err := p.Sealed()
	return err == nil && again.Fingerprint == logged
}

func (a *account) decisionsDiffer(t store.Trail) string {
	if len(a.decisions) != len(t.Decisions) {
		return "number of decisions"
	}
	for _, e := range a.decisions {
		if !slices.ContainsFunc(t.Decisions, func(d store.Decision) bool { return isDecision(d, e) }) {
			return fmt.Sprintf("decision in round %d", e.Facts.Round)
		}
	}
	return ""
}

func isDecision(d store.Decision, e store.Entry) bool {
	by := d.By.Actor() == e.Actor || d.By.ID == "" && e.Facts.Route == refund.Confirm
	return by && d.At.Equal(e.At) && d.Round == e.Facts.Round && d.Choice == e.Facts.Choice &&
		d.Fingerprint == e.Facts.Fingerprint && d.Reason == e.Private.Reason && d.Note == e.Private.Note
}
