package gate_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/internal/store/storetest"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

func TestTenNewKeysAtOncePayOnce(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		admitted, errs := make([]store.Request, 10), make([]error, 10)
		admit := func(i int) {
			admitted[i], _, errs[i] = g.Admit(t.Context(), g.App, fmt.Sprint("key-", i), gatetest.Ask("A123", "50 usd"))
		}
		together(10, admit)
		g.Check(errors.Join(errs...))
		r := g.Expect(g.Approve(g.Expect(admitted[0], refund.Pending), "dana"), refund.Succeeded)

		together(10, admit) // each key stays bound after the payment

		for i, repeat := range admitted {
			if errs[i] != nil || repeat.ID != r.ID {
				t.Fatalf("key %d gave %s (%v), want %s", i, repeat.ID, errs[i], r.ID)
			}
		}
		g.ExpectPaid("", "50.00 USD")
	})
}

func TestARepeatIsFoundHoweverItSpellsItsDefaults(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		short := refund.Request{CustomerID: "u7", OrderID: "A123", Items: []refund.Item{{ID: "i1", Quantity: 1}}, Reason: "damaged"}
		long := short
		long.Amount, long.Currency, long.Destination, long.Reason = "129", "usd", "pm_1", "broken"

		if a, b := g.SubmitRequest(short), g.SubmitRequest(long); a.ID != b.ID {
			t.Fatal("the same refund, spelled out, became a second request")
		}
	})
}

func TestAKeyIsForOneRequest(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		_, _, err := g.Admit(t.Context(), g.App, "k", gatetest.Ask("A123", "50 USD"))
		g.Check(err)
		_, isNew, err := g.Admit(t.Context(), g.App, "k", gatetest.Ask("A123", "50.00 usd"))
		if g.Check(err); isNew {
			t.Error("another spelling of the same request was new")
		}
		_, _, err = g.Admit(t.Context(), g.App, "k", gatetest.Ask("A123", "51 USD"))
		expectCode(t, err, refund.KeyReused)
	})
}

func TestEqualPartialRefundsAreBothPaidAndTheSecondIsFlagged(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		g.SetPolicy(allAuto)
		g.Expect(g.Submit("A123", "10.00 USD"), refund.Succeeded)

		second := g.Expect(g.Submit("A123", "10.00 USD"), refund.Pending)

		expectReason(t, second, policies.PossibleDuplicate)
		g.Expect(g.Approve(second, "dana"), refund.Succeeded)
		g.ExpectPaid("", "10.00 USD", "10.00 USD")
	})
}

func TestAskingAgainAfterARejection(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		g.SetPolicy(small)
		r := g.Submit("A123", "50.00 USD")
		g.Check(decide(t, g, r, "dana", no))

		if same := g.Submit("A123", "50.00 USD"); same.ID != r.ID || same.Remark.Message != no.Reason {
			t.Fatalf("got %s with %v, want the rejection", same.ID, same.Remark)
		}
		expectReason(t, g.Expect(g.Submit("A123", "5.00 USD"), refund.Pending), policies.RecentlyRejected)
		g.ExpectPaid("")
	})
}

func TestSplittingGainsNothing(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		g.SetPolicy(small)
		g.Shop.Fail(careless, lagging(sandbox.ReadOrder))

		g.Expect(g.Submit("A123", "12.00 USD"), refund.Succeeded)
		g.Expect(g.Submit("A123", "8.00 USD"), refund.Succeeded)
		g.Expect(g.Submit("A123", "1.00 USD"), refund.Pending)

		g.ExpectPaid("", "12.00 USD", "8.00 USD")
	})
}

func TestAnOrderNeverPaysMoreThanItHasLeft(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		g.Shop.Fail(careless, lagging(sandbox.ReadOrder))
		var requests []store.Request
		for _, amount := range []string{"70.00 USD", "71.00 USD", "72.00 USD", "73.00 USD"} {
			requests = append(requests, g.Approve(g.Submit("A123", amount), "dana"))
		}

		together(len(requests), func(i int) { _, _ = g.Pay(t.Context(), gatetest.RunOf(requests[i])) })

		paid := must(g.Shop.Refunds("A123"))(t)
		if len(paid) != 1 {
			t.Fatalf("the shop paid %d refunds of over half the order", len(paid))
		}
		for _, r := range requests {
			if r.ID != paid[0].RequestID {
				expectReason(t, g.Expect(r, refund.Denied), policies.ExceedsRefundable)
			}
		}
	})
}

func TestALaggingShopHidesNeitherOutsideRefundsNorUnits(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		g.SetPolicy(allAuto)
		g.Check(g.Shop.Edit("A123", func(o *refund.OrderDocument) { o.Refunded = "60.00" }))
		g.Shop.Fail(careless, lagging(sandbox.ReadOrder))
		unit := gatetest.Ask("A123", "50.00 USD")
		unit.Items = []refund.Item{{ID: "i1", Quantity: 1}}
		g.Expect(g.SubmitRequest(unit), refund.Succeeded)

		unit.Amount = "5.00"
		expectReason(t, g.Expect(g.SubmitRequest(unit), refund.Denied), policies.ItemNotRefundable)
		expectReason(t, g.Expect(g.Submit("A123", "19.01 USD"), refund.Denied), policies.ExceedsRefundable)
		g.Expect(g.Submit("A123", "19.00 USD"), refund.Succeeded)
	})
}

func TestASplitPaymentsShareIsNeverPassed(t *testing.T) {
	t.Parallel()
	for name, shown := range map[string]refund.Decimal{"the shop lowers the share": "20.00", "the shop leaves it": "50.00"} {
		t.Run(name, func(t *testing.T) {
			gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
				g.SetPolicy(allAuto)
				g.Shop.Fail(careless)
				toGiftCard := func(amount string) store.Request {
					request := gatetest.Ask("J901", amount)
					request.CustomerID, request.Destination = "u15", "gift_1"
					return g.SubmitRequest(request)
				}
				g.Expect(toGiftCard("30.00 USD"), refund.Succeeded)
				g.Check(g.Shop.Edit("J901", func(o *refund.OrderDocument) { o.PaymentMethods[1].Refundable = shown }))

				g.Expect(toGiftCard("20.01 USD"), refund.Denied)
				g.Expect(toGiftCard("20.00 USD"), refund.Succeeded)
			})
		})
	}
}

func TestOnlyWhatFitsAHardLimitIsPaid(t *testing.T) {
	t.Parallel()
	for _, per := range []string{"customer", "app", "tenant"} {
		t.Run(per, func(t *testing.T) {
			gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
				g.SetPolicy("name: cap\nlimits: [{id: cap, per: " + per + ", window: 24h, amount: 100.00 USD, then: deny}]")
				requests := make([]store.Request, 10)
				for i := range requests {
					id := fmt.Sprint("Z", i)
					g.Check(g.Shop.Put(order(id, "30", "USD")))
					requests[i] = g.Approve(g.Submit(id, "30.00 USD"), "dana")
				}

				together(len(requests), func(i int) { _, _ = g.Pay(t.Context(), gatetest.RunOf(requests[i])) })

				g.ExpectPaid("", "30.00 USD", "30.00 USD", "30.00 USD")
				for _, r := range requests {
					if r = g.Load(r); r.Status != refund.Succeeded {
						expectReason(t, g.Expect(r, refund.Denied), "cap")
					}
				}
				g.Advance(24 * time.Hour)
				g.Expect(g.Approve(g.Submit("A123", "100.00 USD"), "dana"), refund.Succeeded)
			})
		})
	}
}

func TestASoftLimitNeedsOnePersonOnce(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		g.SetPolicy(allAuto + "limits: [{id: daily, per: customer, window: 24h, count: 1, then: review}]")
		g.Check(g.Shop.Put(order("Z1", "30", "USD")))
		first, second := g.Submit("A123", "10.00 USD"), g.Submit("Z1", "11.00 USD")
		g.Expect(first, refund.Succeeded)

		second = g.Expect(second, refund.Pending)

		expectReason(t, second, "daily")
		g.Advance(25 * time.Hour) // the first leaves the window, which changes nothing that was approved
		g.Expect(g.Approve(second, "dana"), refund.Succeeded)
	})
}

func TestRepeatingAnAmendedRequestOnceItIsPaidIsFlagged(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		r := g.Submit("A123", "50.00 USD")
		g.Check(decide(t, g, r, "dana", refund.Decision{Choice: refund.Amend, Amount: "10", Reason: "Only the cable."}))
		g.Expect(g.Approve(g.Expect(r, refund.Pending), "dana"), refund.Succeeded)
		g.SetPolicy(allAuto)

		expectReason(t, g.Expect(g.Submit("A123", "50.00 USD"), refund.Pending), policies.PossibleDuplicate)

		g.ExpectPaid("", "10.00 USD")
	})
}

func TestSideBySideAttemptsPayOnce(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		r := g.Approve(g.Submit("A123", "50.00 USD"), "dana")

		together(8, func(int) { _, _ = g.Pay(t.Context(), gatetest.RunOf(r)) })

		g.Expect(r, refund.Succeeded)
		g.ExpectPaid("", "50.00 USD")
	})
}

func TestCancelAndSendCannotBothWin(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		var late error
		sent := g.Approve(g.Submit("A123", "50.00 USD"), "dana")
		g.Shop.OnCall(func(route sandbox.Route) {
			if route == sandbox.Send {
				_, late = g.Cancel(t.Context(), g.App, sent.ID)
			}
		})
		g.Expect(sent, refund.Succeeded)
		expectCode(t, late, refund.AlreadySent)

		withdrawn := g.Approve(g.Submit("A123", "10.00 USD"), "dana")
		g.Shop.OnCall(func(route sandbox.Route) {
			if route == sandbox.Lookup { // the last moment before the send is recorded
				_, _ = g.Cancel(t.Context(), g.App, withdrawn.ID)
			}
		})
		g.Expect(withdrawn, refund.Canceled)
		g.ExpectPaid("", "50.00 USD")
	})
}

func TestAStoreThatForgotTheSendDoesNotPayAgain(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	g.Shop.Fail(careless, lagging(sandbox.ReadOrder))
	forgetful := gatetest.On(t, storetest.SQLite(t), gatetest.AtShopOf(g))
	var receipts []string
	for _, g := range []*gatetest.Gate{g, forgetful} {
		r, _, err := g.Admit(t.Context(), g.App, "the same key", gatetest.Ask("A123", "50.00 USD"))
		g.Check(err)
		receipts = append(receipts, g.Expect(g.Approve(g.Expect(r, refund.Pending), "dana"), refund.Succeeded).Receipt.ID)
	}

	g.ExpectPaid("", "50.00 USD")
	if len(slices.Compact(receipts)) != 1 {
		t.Errorf("the receipts differ: %v", receipts)
	}
}

func TestTheProviderGetsTheExactAmount(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		g.SetPolicy(allAuto)
		amounts := []string{"545.68 USD", "5000 JPY", "1.234 KWD", "0.01 EUR", "9999999999999.99 USD"}
		for i, amount := range amounts {
			id, m := fmt.Sprint("Z", i), must(refund.ParseMoney(amount))(t)
			g.Check(g.Shop.Put(order(id, m.Decimal(), m.Currency())))
			g.Expect(g.Submit(id, amount), refund.Succeeded)
		}
		_, _, err := g.Admit(t.Context(), g.App, "zero", gatetest.Ask("A123", "0 USD"))

		expectCode(t, err, refund.InvalidField)
		g.ExpectPaid("", amounts...)
	})
}
