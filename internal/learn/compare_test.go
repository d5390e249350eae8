package learn

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/audit"
	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/learn/learntest"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

const (
	strict = `
name: strict
rules:
  - {id: tiny, when: 'refund.amount <= money("10.00 USD")', then: auto}
  - {id: lamps, when: 'refund.items.exists(i, i.name == "Lamp")', then: deny}
`
	generous = `
name: generous
expires_after: 5h
rules:
  - {id: modest, when: 'refund.amount <= money("60.00 USD")', then: auto}
  - {id: mugs, when: 'refund.items.exists(i, i.name == "Mug")', then: deny}
  - {id: regular, when: 'customer.paid_count >= 9', then: review}
limits:
  - {id: each, per: customer, window: 24h, amount: 50.00 USD, then: review}
  - {id: app, per: app, window: 6h, amount: 90.00 USD, then: review}
  - {id: all, per: tenant, window: 12h, count: 4, then: deny}
`
)

func under(t testing.TB, source string) gate.Replay {
	return gate.Replay{Tenant: gatetest.Tenant, Policy: gatetest.Must(policies.Parse([]byte(source)))(t)}
}

func shifts(t *testing.T, g *gatetest.Gate, how gate.Replay) (all []Shift, c Comparison) {
	t.Helper()
	c = gatetest.Must(Compare(t.Context(), g.Gate, how, func(s Shift) error { all = append(all, s); return nil }))(t)
	return all, c
}

// live runs one seeded stream of requests, in which customers and orders come
// back. Reviewers answer request n only if asked(n); the rest expire.
func live(t *testing.T, g *gatetest.Gate, seed uint64, policy string, asked func(n int) bool) (routed []store.Request) {
	g.SetPolicy(policy)
	random := rand.New(rand.NewPCG(seed, 1))
	var returns []learntest.Return
	for n := range 70 {
		g.Advance(time.Duration(30+random.IntN(120))*time.Minute + 7*time.Second)
		for _, r := range routed {
			if r.Status == refund.Pending && r.ExpiresAt.Before(g.Now()) {
				gatetest.Must(g.Look(t.Context(), gatetest.RunOf(r)))(t)
			}
		}
		if n == 0 || random.IntN(3) > 0 {
			returns = append(returns, learntest.Draw(random, n))
			returns[len(returns)-1].Customer = fmt.Sprint("c", random.IntN(3))
			g.Check(g.Shop.Put(returns[len(returns)-1].Document(g.Now())))
		}
		recent := returns[max(0, len(returns)-1-random.IntN(2))]
		request := recent.Request()
		request.Amount, request.Currency = refund.Minor(recent.Cents-int64(n), "USD").Decimal(), "USD" // never a repeat
		r, approve := g.SubmitRequest(request), random.IntN(4) > 0
		if routed = append(routed, r); r.Status != refund.Pending || asked(n) {
			learntest.Settle(t, g, r, approve)
		}
	}
	return routed
}

func TestReplayAgreesWithRunningTheRequestsForReal(t *testing.T) {
	t.Parallel()
	for seed, pair := range [][2]string{{strict, generous}, {generous, strict}, {"name: manual", generous}} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
				past := live(t, g, uint64(seed), pair[0], func(int) bool { return true })
				rerun := live(t, gatetest.New(t), uint64(seed), pair[1], func(n int) bool { return past[n].Route == refund.Review })
				var got, want []string
				for n, r := range rerun {
					if r.Route != past[n].Route {
						want = append(want, fmt.Sprint(past[n].ID, past[n].Route, r.Route, codes(r.Reasons)))
					}
				}
				changed, _ := shifts(t, g, under(t, pair[1]))
				for _, s := range changed {
					got = append(got, fmt.Sprint(s.ID, s.Was, s.Would, s.Reasons))
				}
				if len(want) < 15 || !slices.Equal(got, want) {
					t.Errorf("the replay changed\n%q\nand running them changed\n%q", got, want)
				}
				if same, c := shifts(t, g, under(t, pair[0])); len(same) > 0 || c.Judged != len(past) {
					t.Errorf("the policy that was in force judged %d and changed %v", c.Judged, same)
				}
			})
		})
	}
}

const payAll = "name: lax\nrules: [{id: all, when: 'true', then: auto}]\n"

func TestReplayUsesTheEvidenceAsItWasAndChangesNothing(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		paid := learntest.Settle(t, g, g.Submit("A123", "50.00 USD"), true)
		yen := gatetest.Ask("G135", "1200 JPY")
		yen.CustomerID = "u13"
		rejected := learntest.Settle(t, g, g.SubmitRequest(yen), false)
		g.Submit("B456", "5.00 USD") // another customer's order
		g.Check(g.Shop.Edit("A123", func(d *refund.OrderDocument) { d.Disputed = true }))
		g.Check(g.Mark(t.Context(), g.Person("sue", refund.Supervisor), paid.ID, store.ShouldHaveStopped, ""))
		entries := len(g.Entries(paid.ID)) + len(g.Entries(""))

		changed, c := shifts(t, g, under(t, payAll))
		if len(changed) != 2 || changed[0].Concern != PaysRegretted || changed[1].Concern != PaysRejected || changed[1].ID != rejected.ID {
			t.Fatalf("changed %+v", changed)
		}
		if got := fmt.Sprint(c.Judged, c.Flows); got != "3 [{review auto 1 1200 JPY} {review auto 1 50.00 USD}]" {
			t.Errorf("judged and flows: %s", got)
		}
		if g.Load(paid).Version != paid.Version || len(g.Entries(paid.ID))+len(g.Entries("")) != entries {
			t.Error("the replay wrote to the store")
		}
		g.ExpectPaid("", "50.00 USD")
	})
}

func TestRefundsBeforeThePeriodCountTowardsItsLimits(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		g.SetPolicy(payAll)
		g.Expect(g.Submit("A123", "10.00 USD"), refund.Succeeded)
		g.Advance(time.Hour)
		how := under(t, payAll+"limits: [{id: one, per: tenant, window: 2h, count: 1, then: deny}]")
		how.Since = g.Now()
		inside := g.Expect(g.Submit("A123", "11.00 USD"), refund.Succeeded)
		g.Advance(90 * time.Minute)
		g.Expect(g.Submit("A123", "12.00 USD"), refund.Succeeded) // fits only because the second would not be paid

		if changed, c := shifts(t, g, how); c.Judged != 2 || len(changed) != 1 || changed[0].ID != inside.ID {
			t.Fatalf("judged %d and changed %+v", c.Judged, changed)
		}
	})
}

func TestReplayTellsAnOldRulesDoubtFromAConflict(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	g.SetPolicy("name: doubting\nrules: [{id: fragile, when: order.attributes.fragile, then: deny}]")
	g.Expect(g.Submit("A123", "10.00 USD"), refund.Pending)
	if changed, _ := shifts(t, g, under(t, payAll)); len(changed) != 1 || changed[0].Would != refund.Auto {
		t.Fatalf("changed %+v", changed)
	}
}

func TestReplaySkipsWhatWasNeverRoutedAndOtherTenants(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	_, _, err := g.Admit(t.Context(), g.App, "key", gatetest.Ask("A123", "10.00 USD"))
	g.Check(err)
	how := under(t, payAll)
	if _, c := shifts(t, g, how); c.Judged != 0 || c.Skipped[gate.SkipUnrouted] != 1 {
		t.Errorf("got %+v", c)
	}
	how.Tenant = gatetest.OtherTenant
	if _, c := shifts(t, g, how); c.Judged+len(c.Skipped) != 0 {
		t.Errorf("another tenant got %+v", c)
	}
}

func TestAnErasedRefundIsSkippedAndStillCountsTowardsLimits(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		g.SetPolicy(payAll)
		g.Expect(g.Submit("A123", "10.00 USD"), refund.Succeeded)
		learntest.Settle(t, g, learntest.Return{Order: "R", Customer: "c", Cents: 500}.Submit(g), true)
		gatetest.Must(audit.New(g.Store, audit.Options{}).Erase(t.Context(), gatetest.Admin, gatetest.Tenant, "u7"))(t)

		changed, c := shifts(t, g, under(t, payAll+"limits: [{id: one, per: tenant, window: 2h, count: 1, then: deny}]"))
		if c.Judged != 1 || c.Skipped[gate.SkipErased] != 1 || len(changed) != 1 {
			t.Fatalf("got %+v", c)
		}
	})
}

// BenchmarkReplay reports the most memory that is live during a replay.
func BenchmarkReplay(b *testing.B) {
	for _, size := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			g := gatetest.New(b)
			learntest.Multiply(b, g, planted(b, g, 200), size)
			how, most := under(b, string(policies.Example())), uint64(0)
			how.Progress = func(done, _ int) {
				if done%3200 == 0 {
					var m runtime.MemStats
					runtime.GC()
					runtime.ReadMemStats(&m)
					most = max(most, m.HeapAlloc)
				}
			}
			for b.Loop() {
				gatetest.Must(Compare(b.Context(), g.Gate, how, func(Shift) error { return nil }))(b)
			}
			b.ReportMetric(float64(most)/(1<<20), "live-MiB")
		})
	}
}
