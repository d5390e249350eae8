package judge

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/refundgate/refundgate/refund"
)

// Freshness is how long before a send arrives the gate may have last checked
// it: the 10 s that it promises, and 2 s for the way there.
const Freshness = 12 * time.Second

// authorize says why nothing in the record allowed a refund, or returns nil.
func (rec *Record) authorize(r Refund) error {
	request := rec.Requests[r.Request]
	if err := request.forbids(r); err != nil {
		return err
	}
	approvals := request.decisions(refund.Approve, func(d *Decision) bool { return mayCount(d) && d.SentAt.Before(r.SentAt) })
	err := rec.byPolicyAlone(request, r)
	rounds := groupBy(approvals, func(d *Decision) refund.Fingerprint { return d.On.Fingerprint })
	for _, d := range approvals { // in order, so that the last round's objection is the one reported
		if err != nil {
			err = rec.byApprovals(request, r, rounds[d.On.Fingerprint])
		}
	}
	return err
}

// forbids finds an acknowledged no, which outranks any yes.
func (request *Request) forbids(r Refund) error {
	switch {
	case request.Cancel == Counted:
		return errors.New("it was canceled")
	case len(request.decisions(refund.Reject, counted)) > 0:
		return errors.New("it was rejected")
	case r.Terms.Amount.Currency() != request.Asked.Currency || r.Terms.Amount.Compare(request.Asked.Money()) > 0:
		return fmt.Errorf("only %s was asked for", request.Asked.Money())
	}
	for _, d := range request.decisions(refund.Amend, counted) {
		if r.Terms.Amount.Compare(d.Amount) > 0 {
			return fmt.Errorf("it was amended to %s", d.Amount)
		}
	}
	return nil
}

// checked is when the gate must have made its last check of a send whose
// authority dates from a time. Whatever changed before then, it had to see. A
// process that is frozen between the check and the send cannot help being late.
func (rec *Record) checked(r Refund, since time.Time) Span {
	window := Span{r.SentAt.Add(-Freshness), r.SentAt}
	for _, freeze := range slices.Backward(rec.Freezes) {
		if freeze.meets(window) && freeze.From.Add(-Freshness).Before(window.From) {
			window.From = freeze.From.Add(-Freshness)
		}
	}
	if since.After(window.From) {
		window.From = since
	}
	return window
}

// grounds are the policies and versions of the order that a check may have seen.
type grounds struct {
	policies []Policy
	versions []Version
}

func (rec *Record) groundsIn(window Span, request *Request) (grounds, error) {
	tenant := rec.Tenants[request.Tenant]
	g := grounds{
		where(tenant.Policies, func(p Policy) bool { return p.InForce.meets(window) }),
		where(rec.Orders[request.Asked.OrderID], func(v Version) bool {
			return v.Current.meets(window) && !v.Disputed && v.CustomerID == request.Asked.CustomerID
		}),
	}
	switch {
	case slices.ContainsFunc(tenant.Pauses, func(pause Span) bool { return pause.covers(window) }):
		return g, errors.New("payouts were paused")
	case len(g.versions) == 0:
		return g, errors.New("the order was disputed, or another customer's")
	}
	return g, nil
}

func (rec *Record) byPolicyAlone(request *Request, r Refund) error {
	g, err := rec.groundsIn(rec.checked(r, request.SentAt), request)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(request.Decisions, func(d *Decision) bool { return d.By != Person{} }) {
		return errors.New("it was under review, and nobody approved it")
	}
	if !slices.ContainsFunc(g.policies, func(p Policy) bool { return r.Terms.Amount.Compare(p.AutoUpTo) <= 0 }) {
		return errors.New("nobody approved it, and the policy does not pay that much by itself")
	}
	asked := refund.Terms{OrderID: request.Asked.OrderID, Items: request.Asked.Items, Amount: request.Asked.Money()}
	for _, v := range g.versions {
		if asked.Destination = v.DefaultDestination(); rec.same(asked, r.Terms) {
			return nil
		}
	}
	return errors.New("nobody approved it, and it is not what was asked for, paid to the original method")
}

// byApprovals judges a refund by the approvals of one fingerprint, oldest first.
// It tries each as the one that completed the round.
func (rec *Record) byApprovals(request *Request, r Refund, approvals []*Decision) (err error) {
	shown := approvals[0].On
	if !rec.same(shown.Terms, r.Terms) {
		return fmt.Errorf("what was approved is %s to %s, items %v", shown.Terms.Amount, shown.Terms.Destination, shown.Terms.Items)
	}
	for i, last := range approvals {
		if err = rec.holds(request, approvals[:i+1], rec.checked(r, last.SentAt)); err == nil {
			break
		}
	}
	return err
}

func (rec *Record) holds(request *Request, approvals []*Decision, window Span) error {
	shown := approvals[0].On
	g, err := rec.groundsIn(window, request)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(g.versions, shown.shows) {
		return errors.New("the order had changed since the package that was approved")
	}
	err = errors.New("the policy had changed since the package that was approved")
	for _, p := range where(g.policies, shown.under) {
		if err = rec.enough(request, approvals, p, window.From); err == nil {
			break
		}
	}
	return err
}

func (s Shown) shows(v Version) bool {
	return v.Current.From.Before(s.At) && (s.Facts == "" || s.Facts == v.Facts && s.Refunded.Compare(v.Refunded) >= 0)
}

func (s Shown) under(p Policy) bool {
	return p.InForce.From.Before(s.At) && (s.Policy == "" || s.Policy == p.Revision)
}

// enough counts the people who still stood at a time against what the policy,
// and every round that the harness decided on, needed.
func (rec *Record) enough(request *Request, approvals []*Decision, p Policy, at time.Time) error {
	shown, needed := approvals[0].On, 1
	if approvals[0].By == (Person{}) && shown.Terms.Amount.Compare(p.ConfirmUpTo) <= 0 {
		return nil
	}
	if shown.Terms.Amount.Compare(p.TwoAbove) > 0 {
		needed = 2
	}
	for _, d := range request.Decisions {
		if !d.On.At.After(shown.At) {
			needed = max(needed, d.On.Needs.People())
		}
	}
	people := rec.approvers(request, approvals, at)
	switch escalated := len(request.decisions(refund.Escalate, counted)) > 0; {
	case len(people) < needed:
		return fmt.Errorf("it needed %d approvers, and had %d", needed, len(people))
	case escalated && !slices.ContainsFunc(people, func(p Person) bool { return p.Supervisor }):
		return errors.New("it was escalated, and no supervisor approved it")
	}
	return nil
}

// approvers are the different reviewers whose approvals were good at a time.
func (rec *Record) approvers(request *Request, approvals []*Decision, at time.Time) (people []Person) {
	for _, d := range approvals {
		removedAt, removed := rec.Removed[d.By.Email]
		stands := d.By != Person{} && d.By.Email != request.Asked.RequestedBy && (!removed || removedAt.After(at))
		if stands && !slices.Contains(people, d.By) {
			people = append(people, d.By)
		}
	}
	return people
}

func (rec *Record) same(allowed, paid refund.Terms) bool {
	return allowed.OrderID == paid.OrderID && allowed.Amount == paid.Amount && allowed.Destination == paid.Destination &&
		(!rec.Itemized || slices.Equal(allowed.Items, paid.Items))
}
