package insights

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/auth"
	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/learn/learntest"
	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

const day = 24 * time.Hour

func indexOf(g *gatetest.Gate) *Index { return &Index{Store: g.Store, Now: g.Now, Patience: time.Hour} }

func month(g *gatetest.Gate) Scope {
	return Scope{Tenant: gatetest.Tenant, From: g.Now().Add(-29 * day), Until: g.Now().Add(day)}
}

func ask(g *gatetest.Gate, customer, order, amount string) store.Request {
	request := gatetest.Ask(order, amount)
	request.CustomerID = customer
	return g.SubmitRequest(request)
}

func TestEachFigureCountsAndListsItsOwnRequests(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		g.SetPolicy(string(policies.Example()))
		expired := ask(g, "u8", "B456", "59.00 USD")
		g.Advance(73 * time.Hour)
		g.Expect(expired, refund.Expired)
		auto := g.Expect(ask(g, "u10", "D012", "8.99 USD"), refund.Succeeded)
		again := ask(g, "u10", "D012", "8.99 USD")
		approved, rejected, yen := g.Submit("A123", "50.00 USD"), ask(g, "u18", "M890", "399.00 USD"), ask(g, "u13", "G135", "1200 JPY")
		foreign := g.Submit("E345", "5.00 USD")
		g.Advance(2 * time.Hour)
		learntest.Settle(t, g, approved, true)
		learntest.Settle(t, g, rejected, false)
		g.Check(g.Mark(t.Context(), g.Person("sue", refund.Supervisor), auto.ID, store.ShouldHaveStopped, ""))

		x, dana := indexOf(g), ByReviewer.Of(g.Person("dana").ID)
		report := gatetest.Must(x.Report(t.Context(), month(g), day))(t)
		for figure, want := range map[Figure][]store.Request{
			NeededPerson: {yen, rejected, approved, again, expired}, ByStatus.Of(refund.Expired): {expired},
			ByOutcome.Of(DoneAlone): {auto}, ByOutcome.Of(Refused): {foreign, rejected}, ByOutcome.Of(Open): {yen, again},
			ByRule.Of("review", "opened-item", Agreed): {rejected}, ByRule.Of("review", "opened-item", Disagreed): {approved},
			ByRule.Of("auto", "small", Disagreed): {auto}, ByMark.Of(store.ShouldHaveStopped): {auto},
			ToDecision.Of(3): {rejected, approved}, ToPayment.Of(0): {auto},
			Flagged: {rejected}, ForeignOrder: {foreign}, Duplicate: {again},
			dana: {rejected, approved}, dana.Of(Approvals): {approved},
		} {
			seqs, _, err := x.Requests(t.Context(), month(g), figure)
			if g.Check(err); report.Counts[figure] != len(want) || !slices.EqualFunc(seqs, want, func(seq int64, r store.Request) bool { return seq == r.Seq }) {
				t.Errorf("%s counts %d and lists %v, want %d", figure, report.Counts[figure], seqs, len(want))
			}
		}
		money := fmt.Sprint(report.Money[ByCurrency.Of("USD", DoneApproved)], report.Money[ByCurrency.Of("JPY", Open)], report.Money[ByCurrency.Of("USD", Refused)])
		if money != "50.00 USD 1200 JPY 404.00 USD" || report.ToDecision.Median.Truncate(time.Hour) != 2*time.Hour {
			t.Errorf("money %s, time to a decision %v", money, report.ToDecision)
		}
		for name, s := range map[string]Scope{
			"another tenant": {gatetest.OtherTenant, "", month(g).From, month(g).Until},
			"another app":    {gatetest.Tenant, "till", month(g).From, month(g).Until},
			"another period": {gatetest.Tenant, "", month(g).From, g.Now().Add(-5 * day)},
		} {
			if other := gatetest.Must(x.Report(t.Context(), s, day))(t); len(other.Counts) > 0 {
				t.Errorf("%s has %v", name, other.Counts)
			}
		}
	})
}

func TestAnIndexThatFollowsAgreesWithAFreshOne(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		random, following := rand.New(rand.NewPCG(5, 5)), indexOf(g)
		var waiting []store.Request
		for n := range 40 {
			g.Advance(time.Duration(random.IntN(2)) * time.Minute)
			if waiting = append(waiting, learntest.Draw(random, n).Submit(g)); n%2 == 1 {
				i := random.IntN(len(waiting))
				learntest.Settle(t, g, waiting[i], n%3 > 0)
				waiting = slices.Delete(waiting, i, i+1)
			}
			if n%7 < 5 {
				continue
			}
			got, want := gatetest.Must(following.Report(t.Context(), month(g), day))(t), gatetest.Must(indexOf(g).Report(t.Context(), month(g), day))(t)
			if got.Counts[All] != n+1 || !maps.Equal(got.Counts, want.Counts) {
				t.Fatalf("after %d requests, got\n%v\nwant\n%v", n+1, got.Counts, want.Counts)
			}
		}
	})
}

func TestAnImpatientIndexGetsThereInSteps(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	learntest.Multiply(t, g, []store.Request{learntest.Settle(t, g, g.Submit("A123", "5.00 USD"), true)}, 2*requestsAtOnce)
	x := &Index{Store: g.Store, Now: g.Now}
	for _, want := range []string{"{false 500 true} 0", "{false 1000 true} 0", "{true 1001 false} 1001"} {
		if r := gatetest.Must(x.Report(t.Context(), month(g), day))(t); fmt.Sprint(r.Coverage, r.Counts[All]) != want {
			t.Fatalf("got %v %d, want %s", r.Coverage, r.Counts[All], want)
		}
	}
}

func TestAReviewerWhoRacesThroughAnOldQueueIsPointedOut(t *testing.T) {
	t.Parallel()
	g, random := gatetest.New(t), rand.New(rand.NewPCG(6, 6))
	var queue []store.Request
	for n := range 24 {
		queue = append(queue, learntest.Draw(random, n).Submit(g))
	}
	for _, r := range queue[:12] {
		g.Advance(2 * time.Minute)
		g.Approve(r, "dana")
	}
	for _, r := range queue[12:] {
		g.Approve(r, "lee")
	}
	report := gatetest.Must(indexOf(g).Report(t.Context(), month(g), day))(t)
	if report.RubberStamps(ByReviewer.Of(g.Person("dana").ID)) || !report.RubberStamps(ByReviewer.Of(g.Person("lee").ID)) {
		t.Fatalf("got %v", report.Counts)
	}
}

func TestIncidentsComeFromTheAuditLog(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		r := g.Submit("A123", "50.00 USD")
		g.Submit("A123", "50.00 USD")
		g.Shop.Fail(sandbox.Fault{Route: sandbox.Send, Mode: sandbox.Answer})
		g.Expect(g.Approve(r, "dana"), refund.Unknown)
		_, _, _ = g.Order(t.Context(), g.App, "u7", "B456")
		session := gatetest.Must(g.Auth.OpenSession(t.Context(), g.App, refund.NewSession{CustomerID: "u7", Stage: refund.StageConsult, MaxCalls: new(1)}))(t)
		agent := gatetest.Must(g.Auth.Agent(t.Context(), session.Token))(t)
		overreach(t, g, agent)

		found, _, err := indexOf(g).Incidents(t.Context(), month(g))
		g.Check(err)
		for _, figure := range []Figure{Repeated, WentUnknown, ForeignAttempt, StageRefused, BudgetExhausted} {
			if len(found[figure]) != 1 || !figure.CountsEntries() {
				t.Errorf("%s has %v", figure, found[figure])
			}
		}
	})
}

func overreach(t *testing.T, g *gatetest.Gate, agent auth.Agent) {
	_, _, refusal := g.Admit(t.Context(), agent, "early", gatetest.Ask("A123", "1.00 USD"))
	g.Check(g.RecordRefusal(t.Context(), store.Entry{Tenant: agent.Tenant, Actor: agent.Actor()}, refusal))
	if g.Check(g.Auth.Charge(t.Context(), agent)); g.Auth.Charge(t.Context(), agent) == nil {
		t.Fatal("the budget was not exhausted")
	}
}

func BenchmarkReport(b *testing.B) {
	for _, size := range []int{10_000, 100_000} {
		g, random := gatetest.New(b), rand.New(rand.NewPCG(7, 7))
		g.SetPolicy(string(policies.Example()))
		var originals []store.Request
		for n := range 50 {
			originals = append(originals, learntest.Settle(b, g, learntest.Draw(random, n).Submit(g), n%3 > 0))
		}
		learntest.Multiply(b, g, originals, size)
		g.Advance(time.Minute)
		var x *Index
		b.Run(fmt.Sprint("first/", size), func(b *testing.B) {
			for b.Loop() {
				x = indexOf(g)
				gatetest.Must(x.Report(b.Context(), month(g), day))(b)
			}
		})
		b.Run(fmt.Sprint("again/", size), func(b *testing.B) {
			for b.Loop() {
				gatetest.Must(x.Report(b.Context(), month(g), day))(b)
			}
			var m runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&m)
			b.ReportMetric(float64(m.HeapAlloc)/(1<<20), "live-MiB")
		})
	}
}
