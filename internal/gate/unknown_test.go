package gate_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// unanswered makes a request for 50.00 USD whose send got no answer.
func unanswered(g *gatetest.Gate, faults ...sandbox.Fault) store.Request {
	r := g.Approve(g.Submit("A123", "50.00 USD"), "dana")
	g.Shop.Fail(faults...)
	return g.Expect(r, refund.Unknown)
}

func expectSends(t *testing.T, g *gatetest.Gate, want int) {
	t.Helper()
	if got := g.Shop.Calls(sandbox.Send); got != want {
		t.Fatalf("the shop got %d sends, want %d", got, want)
	}
}

func watch(t *testing.T, g *gatetest.Gate, after time.Duration) {
	t.Helper()
	g.Advance(after)
	must(g.Watch(t.Context()))(t)
}

func TestLostReplyPaysOnce(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		r := unanswered(g, careless, once(sandbox.Send, sandbox.DropAfter), lagging(sandbox.ReadOrder))

		g.Expect(r, refund.Succeeded)
		g.ExpectPaid("", "50.00 USD")
	})
}

func TestALostSendIsRepeated(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		g.SetPolicy("name: cap\nlimits: [{id: cap, per: tenant, window: 1h, count: 1, then: deny}]")
		r := unanswered(g, once(sandbox.Send, sandbox.DropBefore))

		g.Expect(r, refund.Succeeded)
		g.ExpectPaid("", "50.00 USD")
	})
}

func TestAFailedLookupBlocksTheSend(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		r := g.Approve(g.Submit("A123", "50.00 USD"), "dana")
		g.Shop.Fail(down(sandbox.Lookup))
		g.Expect(r, refund.Paying)
		expectSends(t, g, 0)

		g.Shop.Fail()
		g.Expect(r, refund.Succeeded)
	})
}

func TestAnOutageEndsNoRequest(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	g.SetPolicy(allAuto + "evidence_timeout: 10m")
	r := g.Submit("A123", "50.00 USD")
	for range 120 { // each lapse is a round, and each good read restarts the evidence's clock
		g.Shop.Fail(down(sandbox.Lookup), once(sandbox.ReadOrder, sandbox.Answer))
		g.Expect(r, refund.Paying)
		g.Expect(r, refund.Paying)
		g.Advance(35 * time.Minute)
		g.Shop.Fail(down(sandbox.Lookup))
		g.Expect(r, refund.Paying)
	}

	g.Shop.Fail()

	g.Expect(r, refund.Succeeded)
}

func TestNothingIsSentOnOldEvidence(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		r := g.Approve(g.Submit("A123", "50.00 USD"), "dana")
		g.Shop.AfterCall(func(route sandbox.Route) {
			if route == sandbox.ReadOrder {
				g.Advance(10 * time.Second)
			}
		})
		g.Expect(r, refund.Paying)
		expectSends(t, g, 0)

		g.Shop.AfterCall(nil)
		g.Expect(r, refund.Succeeded)
	})
}

func TestNoGuessing(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		land := make(chan struct{})
		r := unanswered(g,
			sandbox.Fault{Route: sandbox.Send, Mode: sandbox.LandLater, Times: 1, Until: land},
			once(sandbox.Send, sandbox.Refuse))

		g.Expect(r, refund.Unknown) // "not found" and then a refusal, and neither is proof
		expectSends(t, g, 2)
		g.Advance(365 * 24 * time.Hour)
		g.Expect(r, refund.Unknown)
		expectSends(t, g, 2)
		_, err := g.Cancel(t.Context(), g.App, r.ID)
		expectCode(t, err, refund.AlreadySent)
		must(g.Abandon(t.Context(), gatetest.RunOf(r)))(t)
		g.Expect(g.Submit("A123", "79.01 USD"), refund.Denied) // it keeps its room

		close(land)
		g.Start(t.Context(), r)
		g.AwaitStatus(r.ID, refund.Succeeded)
		g.ExpectPaid("", "50.00 USD")
	})
}

func TestAnUnknownRequestIsNotResentOnceAnythingHasChanged(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*testing.T, *gatetest.Gate){
		"order":  func(_ *testing.T, g *gatetest.Gate) { editOrder(g, "returned") },
		"policy": func(_ *testing.T, g *gatetest.Gate) { g.SetPolicy(allAuto) },
		"time":   func(_ *testing.T, g *gatetest.Gate) { g.Advance(61 * time.Minute) },
		"outage": func(_ *testing.T, g *gatetest.Gate) { g.Shop.Fail(down(sandbox.ReadOrder)) },
		"pause":  func(t *testing.T, g *gatetest.Gate) { g.Check(g.Pause(t.Context(), gatetest.Admin, gatetest.Tenant)) },
	} {
		t.Run(name, func(t *testing.T) {
			gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
				r := unanswered(g, once(sandbox.Send, sandbox.DropBefore))

				change(t, g)

				expectRound(t, g.Expect(r, refund.Unknown), 1, "")
				expectSends(t, g, 1)
			})
		})
	}
}

func TestOneSendPerOrderAtATime(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		next := g.Approve(g.Submit("A123", "10.00 USD"), "dana")
		first := unanswered(g, once(sandbox.Send, sandbox.DropBefore))

		g.Expect(next, refund.Paying)
		expectSends(t, g, 1)

		must(g.Resolve(t.Context(), gatetest.Admin, gatetest.Tenant, first.ID, gate.Resolution{Reason: "Not in the provider's books."}))(t)
		g.Expect(next, refund.Succeeded)
		g.ExpectPaid("", "10.00 USD")
	})
}

func TestASendThatDidNothingIsNoDoubt(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		r := g.Approve(g.Submit("A123", "50.00 USD"), "dana")
		for _, status := range []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests, http.StatusPreconditionFailed} {
			g.Shop.Fail(sandbox.Fault{Route: sandbox.Send, Mode: sandbox.Answer, Status: status})
			if r = g.Expect(r, refund.Paying); !r.SentAt.IsZero() {
				t.Fatalf("after %d the request still takes up room", status)
			}
		}

		g.Shop.Fail(sandbox.Fault{Route: sandbox.Send, Mode: sandbox.Refuse, Body: "card closed"})

		expectReason(t, g.Expect(r, refund.Failed), "provider_refused")
		g.ExpectPaid("")
	})
}

func TestAChangeAtTheLastMomentIsCaughtByTheVersion(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		r := g.Approve(g.Submit("A123", "50.00 USD"), "dana")
		g.Shop.OnCall(func(route sandbox.Route) {
			if route == sandbox.Send {
				_ = g.Shop.Edit("A123", func(o *refund.OrderDocument) { o.Status = "returned" })
			}
		})

		g.Expect(r, refund.Paying)

		expectRound(t, g.Expect(r, refund.Pending), 2, store.EvidenceChanged)
		g.ExpectPaid("")
	})
}

func TestResolve(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		r := unanswered(g, once(sandbox.Send, sandbox.DropAfter))
		resolve := func(tenant string, word gate.Resolution) error {
			_, err := g.Resolve(t.Context(), gatetest.Admin, tenant, r.ID, word)
			return err
		}
		expectCode(t, resolve(gatetest.Tenant, gate.Resolution{}), refund.InvalidField)
		expectCode(t, resolve(gatetest.OtherTenant, gate.Resolution{ReceiptID: "rf_1"}), refund.NotFound)

		g.Check(resolve(gatetest.Tenant, gate.Resolution{ReceiptID: "rf_1"}))

		if r = g.Expect(r, refund.Succeeded); r.Receipt.ID != "rf_1" {
			t.Errorf("the receipt is %v", r.Receipt)
		}
		expectCode(t, resolve(gatetest.Tenant, gate.Resolution{Reason: "On second thoughts."}), refund.WrongStatus)
		watch(t, g, time.Minute)
		if got, want := g.Load(r).Receipt.ID, must(g.Shop.Refunds(""))(t)[0].ID; got != want {
			t.Errorf("the receipt is still %s, and the provider's is %s", got, want)
		}
	})
}

func TestTheProvidersWordReplacesAnOperators(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		r := unanswered(g, once(sandbox.Send, sandbox.DropAfter))
		must(g.Resolve(t.Context(), gatetest.Admin, gatetest.Tenant, r.ID, gate.Resolution{Reason: "Mistaken."}))(t)
		g.Expect(r, refund.Failed)

		watch(t, g, time.Minute)

		expectReason(t, g.Expect(r, refund.Succeeded), "paid_after_all")
	})
}

func TestPauseHoldsSendsAndNothingElse(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		g.Check(g.Pause(t.Context(), gatetest.Admin, gatetest.Tenant))
		r := g.Expect(g.Approve(g.Submit("A123", "50.00 USD"), "dana"), refund.Paying)
		g.Check(g.Resume(t.Context(), gatetest.Admin, gatetest.Tenant))
		g.Shop.OnCall(func(sandbox.Route) { _ = g.Pause(t.Context(), gatetest.Admin, gatetest.Tenant) })
		g.Expect(r, refund.Paying) // paused again while it was being verified
		expectSends(t, g, 0)

		g.Shop.OnCall(nil)
		g.Check(g.Resume(t.Context(), gatetest.Admin, gatetest.Tenant))

		g.Expect(r, refund.Succeeded)
	})
}

func TestPendingIsNotShownAsPaid(t *testing.T) {
	t.Parallel()
	for settled, want := range map[refund.ReceiptStatus]refund.Status{refund.ReceiptSucceeded: refund.Succeeded, refund.ReceiptFailed: refund.Failed} {
		t.Run(string(settled), func(t *testing.T) {
			gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
				g.Shop.Fail(once(sandbox.Send, sandbox.Pending))
				r := g.Expect(g.Approve(g.Submit("A123", "50.00 USD"), "dana"), refund.Paying)
				watch(t, g, 40*24*time.Hour)
				g.Expect(r, refund.Paying)

				g.Check(g.Shop.Settle(r.Receipt.ID, settled))
				watch(t, g, time.Hour)

				g.Expect(r, want)
				expectSends(t, g, 1)
			})
		})
	}
}

func TestALateFailureIsNoticedAndGivesTheRoomBack(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		r := g.Expect(g.Approve(g.Submit("A123", "129.00 USD"), "dana"), refund.Succeeded)
		watch(t, g, 29*24*time.Hour)

		g.Check(g.Shop.Settle(r.Receipt.ID, refund.ReceiptFailed))
		g.Shop.Fail(once(sandbox.Lookup, sandbox.Answer))
		g.Advance(24 * time.Hour)
		if _, err := g.Watch(t.Context()); err == nil {
			t.Fatal("a failed lookup was not reported")
		}
		watch(t, g, 10*time.Minute) // not another day

		expectReason(t, g.Expect(r, refund.Failed), "late_failure")
		if !slices.Contains(events(g, r), store.OutcomeChanged) {
			t.Error("the late failure is not on record")
		}
		g.Expect(g.Submit("A123", "129.00 USD"), refund.Pending)
	})
}

func TestWatchingIsRareAndEnds(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	r := g.Expect(g.Approve(g.Submit("A123", "50.00 USD"), "dana"), refund.Succeeded)

	for r = g.Load(r); !r.WatchAt.IsZero() && g.Shop.Calls(sandbox.Lookup) < 100; r = g.Load(r) {
		watch(t, g, r.WatchAt.Sub(g.Now()))
	}

	if lookups, days := g.Shop.Calls(sandbox.Lookup), g.Now().Sub(r.PaidAt).Hours()/24; lookups > 40 || days < 30 || days > 31 {
		t.Fatalf("%d lookups over %.1f days, want at most 40 over 30", lookups, days)
	}
}
