// Package learntest generates histories, by running made-up returns through a
// test gate with made-up decisions.
package learntest

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// Return is one item of an order of its own.
type Return struct {
	Order, Customer, Product string
	Cents                    int64
	Opened                   bool
}

var products = []string{"Cable", "Kettle", "Lamp", "Mug", "Scarf", "Towel", "Drone"}

// Draw makes up the nth return. Half cost 20.00 USD or less.
func Draw(random *rand.Rand, n int) Return {
	r := Return{
		Order: fmt.Sprint("R", n), Customer: fmt.Sprint("c", n), Product: products[random.IntN(len(products))],
		Cents: 300 + random.Int64N(1700), Opened: random.IntN(3) == 0,
	}
	if random.IntN(2) == 0 {
		r.Cents = 2001 + random.Int64N(6000)
	}
	return r
}

// Document is the return's order, with three units of its item.
func (r Return) Document(delivered time.Time) refund.OrderDocument {
	price := refund.Minor(r.Cents, "USD")
	return refund.OrderDocument{
		ID: r.Order, CustomerID: r.Customer, Status: "delivered", Currency: "USD", Paid: price.Times(3).Decimal(), Refunded: "0", DeliveredAt: delivered,
		Items:          []refund.LineDocument{{ID: "i1", Name: r.Product, Quantity: 3, UnitPrice: price.Decimal(), Attributes: map[string]any{"opened": r.Opened}}},
		PaymentMethods: []refund.PaymentMethodDocument{{ID: "pm_1", Kind: "card", Original: true}},
	}
}

// Request asks for one unit.
func (r Return) Request() refund.Request {
	return refund.Request{CustomerID: r.Customer, OrderID: r.Order, Items: []refund.Item{{ID: "i1", Quantity: 1}}, Reason: "changed mind"}
}

// Submit adds the order to the shop, and routes its request.
func (r Return) Submit(g *gatetest.Gate) store.Request {
	g.Check(g.Shop.Put(r.Document(g.Now().Add(-72 * time.Hour))))
	return g.SubmitRequest(r.Request())
}

// Settle has dana decide a waiting request, and pays what may be paid.
func Settle(t testing.TB, g *gatetest.Gate, r store.Request, approve bool) store.Request {
	t.Helper()
	switch {
	case r.Status == refund.Pending && approve:
		r = g.Approve(r, "dana")
	case r.Status == refund.Pending:
		no := refund.Decision{Choice: refund.Reject, Fingerprint: r.Fingerprint, Reason: "Not returned."}
		return gatetest.Must(g.Decide(t.Context(), g.Person("dana"), r.ID, no))(t)
	}
	if r.Status == refund.Paying {
		_ = gatetest.Must(g.Pay(t.Context(), gatetest.RunOf(r)))(t)
	}
	return g.Load(r)
}

// Multiply stores n copies of requests that have ended, each with a customer and
// an order of its own, spread over the 25 days before now. It writes no audit entries.
func Multiply(t testing.TB, g *gatetest.Gate, originals []store.Request, n int) {
	t.Helper()
	q, step := g.Store.Read(t.Context()), 25*24*time.Hour/time.Duration(n)
	rounds, decisions := make([]store.Round, len(originals)), make([][]store.Decision, len(originals))
	for i, r := range originals {
		rounds[i], decisions[i] = gatetest.Must(q.Round(r.ID, 1))(t), gatetest.Must(q.Decisions(r.ID))(t)
	}
	g.Check(g.Store.Write(t.Context(), func(tx *store.Tx) error {
		for i := range n {
			k := i % len(originals)
			if err := storeCopy(tx, i, originals[k], rounds[k], decisions[k], time.Duration(i-n)*step); err != nil {
				return err
			}
		}
		return nil
	}))
}

func storeCopy(tx *store.Tx, i int, r store.Request, round store.Round, decisions []store.Decision, shift time.Duration) error {
	for _, at := range []*time.Time{&r.CreatedAt, &r.Asked.RequestedAt, &r.ApprovedAt, &r.SentAt, &r.PaidAt, &r.EndedAt, &round.ReadAt} {
		if !at.IsZero() {
			*at = at.Add(shift)
		}
	}
	order, err := round.Package.Order()
	if err != nil {
		return err
	}
	order.ID, order.CustomerID = fmt.Sprint("copy-", i), fmt.Sprint("copier-", i)
	evidence, err := refund.NewEvidence(refund.OrderEvidence, "copy", order.Document())
	if err != nil {
		return err
	}
	r.ID, r.Version, r.WakeAt, r.WatchAt = refund.NewID(r.Tenant, order.CustomerID, "copy"), 0, time.Time{}, time.Time{}
	r.CustomerID, r.Asked.CustomerID, r.Terms.OrderID, r.Asked.OrderID = order.CustomerID, order.CustomerID, order.ID, order.ID
	round.Package.RequestID, round.Package.Evidence = r.ID, []refund.Evidence{evidence}
	err = cmp.Or(tx.AddRequest(&r), tx.SaveRequest(&r), tx.AddRound(round))
	for _, d := range decisions {
		d.At = d.At.Add(shift)
		err = cmp.Or(err, tx.AddDecision(r.ID, d))
	}
	return err
}
