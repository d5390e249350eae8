package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/refundgate/refundgate/internal/chaos/shop"
	"github.com/refundgate/refundgate/refund"
)

// story is one customer's dealings with the shop.
type story struct {
	*harness
	customer string
	dice     *rand.Rand // only for the goroutine that tells the story
	orders   int
}

func (h *harness) newStory(n int) *story {
	customer := fmt.Sprint("c", n)
	return &story{harness: h, customer: customer, dice: h.random(customer)}
}

type storyKind struct {
	name     string
	requests int // that are sure to be new ones
	tell     func(context.Context, *story)
}

const rushSize = 6

var storyKinds = []weighted[storyKind]{
	{250, storyKind{"small", 1, small}},
	{180, storyKind{"decided", 1, decided}},
	{60, storyKind{"repeated", 1, repeated}},
	{40, storyKind{"canceled at once", 1, canceledAtOnce}},
	{90, storyKind{"edited before approval", 1, editedBefore}},
	{25, storyKind{"edited after approval", 1, editedAfter}},
	{50, storyKind{"reply lost by a lagging shop", 1, replyLost}},
	{12, storyKind{"left to an operator", 1, leftToAnOperator}},
	{10, storyKind{"own request", 1, ownRequest}},
	{5, storyKind{"approver removed", 1, approverRemoved}},
	{10, storyKind{"disputed", 1, disputed}},
	{15, storyKind{"split", 3, split}},
	{25, storyKind{"rush at an order", 3, rushAtAnOrder}},
	{25, storyKind{"rush at a customer's limit", rushSize, rushAtALimit}},
	{6, storyKind{"rush at a tenant's or app's limit", rushSize, rushAtASharedLimit}},
}

// amount is from least dollars to just under most.
func (s *story) amount(least, most int) refund.Money {
	return refund.Minor(int64(least*100+s.dice.IntN((most-least)*100)), usd)
}

// buy makes an order, whose sends the shop will more likely than not leave unchecked.
func (s *story) buy(tenant string, paid refund.Money, temper shop.Temper) order {
	s.orders++
	temper.Careless = temper.Careless || s.dice.IntN(10) < 7
	return s.sell(tenant, s.customer, fmt.Sprintf("%s-%d", s.customer, s.orders), paid, temper)
}

// simply tells of one request for an amount of a new order.
func (s *story) simply(ctx context.Context, amount refund.Money, temper shop.Temper, meet manner) {
	o := s.buy(mainTenant, dollars(400), temper)
	o.pursue(ctx, o.id, o.ask(amount), meet)
}

func small(ctx context.Context, s *story) { s.simply(ctx, s.amount(1, 30), shop.Temper{}, approve) }

func decided(ctx context.Context, s *story) {
	s.simply(ctx, s.amount(20, 300), shop.Temper{}, pick(s.dice, []weighted[manner]{
		{8, approve}, {2, choose(refund.Reject)}, {1, ignore}, {1, withdraw}, {1, approveAlone},
		{2, inTurn(choose(refund.Amend), approve)}, {1, inTurn(choose(refund.Escalate), approve)},
		{2, together(approve, choose(refund.Reject))}, {2, together(approve, withdraw)}, {1, together(approve, choose(refund.Amend))},
		{1, inTurn(approve, withdraw)},
	}))
}

// repeated asks under one key twice at once, again under a new key, and under
// the first key once more when it is all over.
func repeated(ctx context.Context, s *story) {
	o := s.buy(mainTenant, dollars(400), shop.Temper{})
	asked := o.ask(s.amount(1, 60))
	var first, twin *request
	var both sync.WaitGroup
	both.Go(func() { twin = o.submit(ctx, o.id, asked) })
	first = o.submit(ctx, o.id, asked)
	both.Wait()
	renamed := o.submit(ctx, o.id+" again", asked)
	if first == nil || twin == nil || renamed == nil {
		return
	}
	if renamed.entry != first.entry {
		both.Go(func() { renamed.follow(ctx, approve) })
	}
	first.follow(ctx, approve)
	both.Wait()
	if late := o.submit(ctx, o.id, asked); late != nil && (late.entry != first.entry || twin.entry != first.entry) {
		s.fail(fmt.Errorf("the key %s was answered with %s, %s and %s", o.id, first.state.ID, twin.state.ID, late.state.ID))
	}
}

// canceledAtOnce races a cancellation with the send.
func canceledAtOnce(ctx context.Context, s *story) {
	o := s.buy(mainTenant, dollars(400), shop.Temper{})
	if r := o.submit(ctx, o.id, o.ask(s.amount(1, 12))); r != nil {
		r.cancel(ctx)
		r.follow(ctx, approve)
	}
}

func editedBefore(ctx context.Context, s *story) {
	s.simply(ctx, s.amount(21, 350), shop.Temper{}, inTurn(editing(pick(s.dice, edits)), approve))
}

func editedAfter(ctx context.Context, s *story) {
	s.simply(ctx, s.amount(31, 250), shop.Temper{}, inTurn(holdingSends, approve, editing(pick(s.dice, edits))))
}

// replyLost leaves only the lookup to show that the refund was made.
func replyLost(ctx context.Context, s *story) {
	s.simply(ctx, s.amount(1, 60), shop.Temper{FirstSend: shop.DropReply, Lag: time.Hour}, approve)
}

func leftToAnOperator(ctx context.Context, s *story) {
	fault := pick(s.dice, []weighted[shop.Fault]{{1, shop.DropCall}, {1, shop.DropReply}, {1, shop.LandLater}})
	s.simply(ctx, s.amount(1, 12), shop.Temper{FirstSend: fault, Blind: 4}, approve)
}

func ownRequest(ctx context.Context, s *story) {
	o := s.buy(mainTenant, dollars(400), shop.Temper{})
	asked := o.ask(s.amount(31, 100))
	asked.RequestedBy = s.staff.first.Email
	o.pursue(ctx, o.id, asked, approveAlone)
}

func approverRemoved(ctx context.Context, s *story) {
	s.simply(ctx, s.amount(201, 300), shop.Temper{}, approveThenLeave(s.hire(ctx, "temp-"+s.customer, false)))
}

func disputed(ctx context.Context, s *story) {
	o := s.buy(mainTenant, dollars(400), shop.Temper{Careless: true})
	o.apply(dispute)
	o.pursue(ctx, o.id, o.ask(s.amount(1, 12)), approve)
}

// lag is short, since a shop that checks versions pays nothing more meanwhile.
const lag = 4 * time.Second

// split asks for small amounts in turn, faster than the shop shows them.
func split(ctx context.Context, s *story) {
	o := s.buy(mainTenant, dollars(400), shop.Temper{Lag: lag})
	for i := range 3 {
		o.pursue(ctx, fmt.Sprint(o.id, " ", i), o.ask(dollars(9+i)), approve)
	}
}

// rushAtAnOrder asks at once for more money, or more units, than an order has.
func rushAtAnOrder(ctx context.Context, s *story) {
	o := s.buy(mainTenant, dollars(100), shop.Temper{Careless: true, Lag: time.Duration(s.dice.IntN(2)) * lag})
	byUnit := s.dice.IntN(2) == 0
	var rush sync.WaitGroup
	for i := range 3 {
		asked := o.ask(dollars(40 + i))
		if byUnit {
			asked = o.ask(dollars(31 + i))
			asked.Items = []refund.Item{{ID: item, Quantity: 1}}
		}
		rush.Go(func() { o.pursue(ctx, fmt.Sprint(o.id, " ", i), asked, approve) })
	}
	rush.Wait()
}

// rush asks at once for a refund of each of several orders, whose evidence the
// shop then gives at one instant. Each fits a limit, and together they do not.
func (s *story) rush(ctx context.Context, tenant string, least, most int, meet manner) {
	var rush sync.WaitGroup
	crowd := &shop.Crowd{Size: rushSize}
	for range rushSize {
		o := s.buy(tenant, dollars(400), shop.Temper{Crowd: crowd})
		asked := o.ask(s.amount(least, most))
		rush.Go(func() { o.pursue(ctx, o.id, asked, meet) })
	}
	rush.Wait()
}

func rushAtALimit(ctx context.Context, s *story) {
	type prices struct{ least, most int }
	byCount, byUnreviewed, byAmount := prices{1, 10}, prices{16, 20}, prices{130, 200}
	p := pick(s.dice, []weighted[prices]{{3, byCount}, {1, byUnreviewed}, {1, byAmount}})
	s.rush(ctx, mainTenant, p.least, p.most, approve)
}

func rushAtASharedLimit(ctx context.Context, s *story) {
	s.rush(ctx, pick(s.dice, []weighted[string]{{1, cappedByApp}, {1, cappedWholly}}), 7, 10, ignore)
}
