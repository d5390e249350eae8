package gate_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// TestAnyOrderOfEventsKeepsThePromises plays seeded random histories against a
// shop that checks nothing, and judges each step from the shop's ledger.
func TestAnyOrderOfEventsKeepsThePromises(t *testing.T) {
	t.Parallel()
	paid := 0
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := &machine{t: t, g: gatetest.New(t), random: rand.New(rand.NewPCG(seed, 0)), approved: map[refund.Fingerprint]bool{}}
			m.g.SetPolicy(machinePolicy)
			m.g.Check(m.g.Shop.Put(order("Z0", "100", "USD"), order("Z1", "100", "USD"), order("Z2", "100", "USD")))
			m.g.Shop.Fail(careless)
			m.submit()
			for range 250 {
				m.move()
				m.judge()
			}
			paid += len(must(m.g.Shop.Refunds(""))(t))
		})
	}
	if paid < 24 {
		t.Errorf("only %d refunds were paid, too few to prove anything", paid)
	}
}

const machinePolicy = small + "limits: [{id: cap, per: tenant, window: 8760h, amount: 220.00 USD, then: deny}]"

type machine struct {
	t        *testing.T
	g        *gatetest.Gate
	random   *rand.Rand
	requests []store.Request
	approved map[refund.Fingerprint]bool
}

func (m *machine) submit() {
	request := gatetest.Ask(fmt.Sprint("Z", m.random.IntN(3)), fmt.Sprint(1+m.random.IntN(45), " USD"))
	if r, isNew, _ := m.g.Admit(m.t.Context(), m.g.App, fmt.Sprint(m.random.Uint64()), request); isNew {
		m.requests = append(m.requests, r)
	}
}

// move ignores refusals: any step may be tried at any time.
func (m *machine) move() {
	ctx, g := m.t.Context(), m.g
	r := m.requests[len(m.requests)-1-m.random.IntN(min(len(m.requests), 3))]
	switch n := m.random.IntN(100); {
	case n < 8:
		m.submit()
	case n < 26:
		_, _ = g.Assess(ctx, gatetest.RunOf(r))
	case n < 56:
		_, _ = g.Pay(ctx, gatetest.RunOf(r))
	case n < 76:
		m.approved[r.Fingerprint] = decide(m.t, g, r, "dana", yes) == nil || m.approved[r.Fingerprint]
	case n < 78:
		_ = decide(m.t, g, r, "lee", no)
	case n < 81:
		_ = decide(m.t, g, r, "lee", refund.Decision{Choice: refund.Amend, Amount: "7", Reason: "less"})
	case n < 83:
		_, _ = g.Cancel(ctx, g.App, r.ID)
	case n < 86:
		g.Check(g.Shop.Edit(r.Asked.OrderID, func(o *refund.OrderDocument) { o.Status = fmt.Sprint(n) }))
	case n < 88:
		g.Advance(time.Duration(m.random.IntN(40)) * time.Hour)
		_, _ = g.Look(ctx, gatetest.RunOf(r))
	default:
		faults := []sandbox.Fault{
			once(sandbox.Send, sandbox.DropAfter), once(sandbox.Send, sandbox.DropBefore), once(sandbox.Send, sandbox.Refuse),
			once(sandbox.Lookup, sandbox.Answer), once(sandbox.ReadOrder, sandbox.Answer), lagging(sandbox.ReadOrder),
		}
		g.Shop.Fail(careless, faults[m.random.IntN(len(faults))])
	}
}

func (m *machine) judge() {
	refunds, totals := map[refund.ID]sandbox.Refund{}, map[string]int64{}
	for _, paid := range must(m.g.Shop.Refunds(""))(m.t) {
		if _, twice := refunds[paid.RequestID]; twice {
			m.t.Fatalf("%s was paid twice", paid.RequestID)
		}
		refunds[paid.RequestID] = paid
		totals[paid.Terms.OrderID] += paid.Terms.Amount.Minor()
		totals[""] += paid.Terms.Amount.Minor()
		if totals[paid.Terms.OrderID] > 100_00 || totals[""] > 220_00 {
			m.t.Fatalf("past an order or the limit: %v", totals)
		}
		r := m.g.Load(store.Request{ID: paid.RequestID})
		if !m.approved[r.Fingerprint] && totals[paid.Terms.OrderID] > 20_00 || r.Terms.Amount != paid.Terms.Amount {
			m.t.Fatalf("%s was paid without matching authority", r.ID)
		}
	}
	for i, before := range m.requests {
		r := m.g.Load(before)
		_, paid := refunds[r.ID]
		if before.Status.Final() && r.Status != before.Status || r.Round < before.Round {
			m.t.Fatalf("%s went from %s in round %d to %s in round %d", r.ID, before.Status, before.Round, r.Status, r.Round)
		}
		if r.Status != refund.Unknown && paid != (r.Status == refund.Succeeded) {
			m.t.Fatalf("%s is %s, and paid is %t", r.ID, r.Status, paid)
		}
		m.requests[i] = r
	}
}
