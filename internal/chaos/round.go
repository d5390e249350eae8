package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/refundgate/refundgate/internal/chaos/fleet"
	"github.com/refundgate/refundgate/internal/chaos/judge"
	"github.com/refundgate/refundgate/internal/rig"
	"github.com/refundgate/refundgate/refund"
)

// round is a request that waits for a decision, as it was shown.
type round struct {
	*request
	judge.Shown
}

type review struct {
	Status  refund.Status  `json:"status"`
	Package refund.Package `json:"package"`
}

// open reads what there is to decide on, and reports false if that is nothing now.
func (r *request) open(ctx context.Context) (round, bool) {
	if s := r.state; s.Route == refund.Confirm {
		amount, err := refund.NewMoney(s.Amount, s.Currency)
		terms := refund.Terms{OrderID: s.OrderID, Items: s.Items, Amount: amount, Destination: s.Destination}
		return round{r, judge.Shown{At: time.Now(), Fingerprint: s.Fingerprint, Terms: terms}}, r.check(err)
	}
	var read review
	path := "/v1/reviews/" + string(r.state.ID)
	if !r.must(ctx, "reading "+path, func(ctx context.Context) (err error) {
		read, err = rig.As[review](r.fleet.Caller(fleet.UI, r.staff.first.token).Do(ctx, http.MethodGet, path, nil))
		return err
	}) || read.Status != refund.Pending {
		return round{}, false
	}
	shown, err := shownBy(read.Package)
	return round{r, shown}, r.check(err)
}

// shownBy recomputes the fingerprint, so an approval names what was read.
func shownBy(p refund.Package) (judge.Shown, error) {
	terms, termsErr := p.Terms()
	order, orderErr := p.Order()
	sealed, sealErr := p.Sealed()
	facts, factsErr := judge.FactsOf(order)
	err := errors.Join(termsErr, orderErr, sealErr, factsErr)
	if err == nil && sealed.Fingerprint != p.Fingerprint {
		err = fmt.Errorf("the package of %s does not have the fingerprint that it bears", p.RequestID)
	}
	return judge.Shown{
		At: time.Now(), Fingerprint: p.Fingerprint, Terms: terms, Needs: p.Needs, Facts: facts, Refunded: order.Refunded, Policy: p.PolicyRevision,
	}, err
}

func (r round) isCustomers() bool { return len(r.Needs) == 0 }

// decide sends a decision until it is answered. In a round that is the
// customer's, it is theirs, and all but an approval is a no.
func (r round) decide(ctx context.Context, by reviewer, choice refund.Choice) {
	d := &judge.Decision{By: by.Person, Choice: choice, On: r.Shown, SentAt: time.Now(), Answer: judge.Unanswered}
	body := refund.Decision{Choice: choice, Fingerprint: r.Fingerprint, Reason: "I looked into it."}
	if choice == refund.Amend {
		d.Amount = refund.Minor(r.Terms.Amount.Minor()/3, usd)
		body.Amount = d.Amount.Decimal()
	}
	send := func(ctx context.Context) error {
		return r.fleet.Caller(fleet.UI, by.token).Decide(ctx, r.state.ID, body)
	}
	if r.isCustomers() {
		if d.By = (judge.Person{}); choice != refund.Approve {
			d.Choice = refund.Reject
		}
		send = func(ctx context.Context) error {
			return r.post(ctx, "confirmation", refund.Confirmation{Fingerprint: r.Fingerprint, Confirmed: choice == refund.Approve})
		}
	}
	r.note(func(*judge.Record) { r.entry.Decisions = append(r.entry.Decisions, d) })
	answer, _ := r.insist(ctx, send)
	r.note(func(*judge.Record) { d.Answer = answer })
	r.countAnswer(string(d.Choice), answer)
}

// manner is how people meet a round.
type manner func(context.Context, round)

// approve gives a round what it says that it needs and no more, so a gate that
// asks for too little pays on too little.
func approve(ctx context.Context, r round) {
	first := r.staff.first
	if r.Needs.Admits([]refund.Role{refund.Supervisor}) || first.Email == r.entry.Asked.RequestedBy {
		first = r.staff.supervisor
	}
	var votes sync.WaitGroup
	if r.Needs.People() > 1 {
		votes.Go(func() { r.decide(ctx, r.staff.second, refund.Approve) })
	}
	r.decide(ctx, first, refund.Approve)
	votes.Wait()
}

func choose(choice refund.Choice) manner {
	return func(ctx context.Context, r round) { r.decide(ctx, r.staff.supervisor, choice) }
}

func ignore(context.Context, round) {}

func withdraw(ctx context.Context, r round) { r.cancel(ctx) }

// approveAlone has one person approve twice, where the round may need two.
func approveAlone(ctx context.Context, r round) {
	r.decide(ctx, r.staff.first, refund.Approve)
	r.decide(ctx, r.staff.first, refund.Approve)
}

func together(manners ...manner) manner {
	return func(ctx context.Context, r round) {
		var all sync.WaitGroup
		for _, m := range manners {
			all.Go(func() { m(ctx, r) })
		}
		all.Wait()
	}
}

func inTurn(manners ...manner) manner {
	return func(ctx context.Context, r round) {
		for _, m := range manners {
			m(ctx, r)
		}
	}
}

func editing(e edit) manner { return func(_ context.Context, r round) { r.apply(e) } }

// holdingSends keeps the refund from being sent until what is known now is stale.
func holdingSends(_ context.Context, r round) { r.shop.Throttle(r.id, judge.Freshness+2*time.Second) }

// approveThenLeave has the first of two approvers removed before the second approves.
func approveThenLeave(leaver reviewer) manner {
	return func(ctx context.Context, r round) {
		r.decide(ctx, leaver, refund.Approve)
		r.dismiss(ctx, leaver)
		r.decide(ctx, r.staff.second, refund.Approve)
	}
}
