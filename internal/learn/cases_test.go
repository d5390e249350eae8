package learn

import (
	"fmt"
	"strings"
	"testing"

	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/learn/learntest"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

// personal puts "jane" or her number wherever a request can hold text.
func personal(g *gatetest.Gate, n int, item learntest.Return) store.Request {
	item.Order, item.Customer = fmt.Sprint("jane-order-", n), "jane-id"
	d := item.Document(g.Now())
	d.Aliases, d.Notes = []string{fmt.Sprint("jane-alias-", n)}, []refund.Note{{Source: "jane-mail", Text: "from jane"}}
	d.Attributes = map[string]any{"email": "jane@example.com", "phone": 5550123456.0, "jane": true, "to": map[string]any{"lines": []any{"jane street"}}}
	d.Items = append(d.Items, refund.LineDocument{ID: "jane-line", Name: "Mug for jane", Quantity: 1, UnitPrice: "0", Attributes: map[string]any{"engraving": "jane"}})
	d.PaymentMethods = []refund.PaymentMethodDocument{{ID: "jane-card", Kind: "card", Original: true, ProviderRef: "jane-pi"}, {ID: "jane-gift", Kind: "jane-kind"}}
	g.Check(g.Shop.Put(d))
	r := item.Request()
	r.Reason, r.Message, r.Rationale, r.RequestedBy = "jane says so", "I am jane", "jane is right", "jane@shop.example"
	r.Metadata = refund.Metadata{"who": []byte(`"jane"`)}
	if item.Product == "Scarf" {
		r.Destination = "jane-gift"
	}
	return g.SubmitRequest(r)
}

func TestFeedbackExportsAsCasesWithoutPersonalData(t *testing.T) {
	const before = `
name: before
rules:
  - {id: small, when: 'refund.amount <= money("20.00 USD")', then: auto}
  - {id: opened, when: 'refund.items.exists(i, i.attributes.opened)', then: deny}
  - {id: hers, when: 'order.customer_id.startsWith("ja") && order.paid == money("21.00 USD")', then: deny}
  - {id: regular, when: 'customer.paid_count > 50', then: review}
`
	const after = `
name: after
rules:
  - {id: small, when: 'refund.amount <= money("40.00 USD")', then: auto}
  - {id: check, when: 'refund.items.exists(i, i.attributes.opened || i.name == "Lamp")', then: review}
`
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		g.SetPolicy(before)
		for n := range crowd {
			learntest.Return{Order: fmt.Sprint("o", n), Customer: fmt.Sprint("c", n), Product: "Lamp", Cents: 900}.Submit(g)
		}
		for n, c := range []struct {
			item learntest.Return
			mark store.Mark
		}{
			{learntest.Return{Product: "Lamp", Cents: 1000}, store.ShouldHaveStopped},
			{learntest.Return{Product: "Towel", Cents: 3000}, store.NeedlessReview},
			{learntest.Return{Product: "Towel", Cents: 1000, Opened: true}, store.NeedlessRefusal},
			{learntest.Return{Product: "Scarf", Cents: 1000}, store.NeedlessReview}, // to a gift card
			{learntest.Return{Product: "Towel", Cents: 700}, store.NeedlessRefusal}, // by her id
		} {
			r := learntest.Settle(t, g, personal(g, n, c.item), true)
			g.Check(g.Mark(t.Context(), g.Person("sue", refund.Supervisor), r.ID, c.mark, "about jane"))
		}

		e := gatetest.Must(Cases(t.Context(), g.Gate, under(t, before)))(t)
		if e.Cases != 3 || e.Omitted[BeyondPolicy] != 1 || e.Omitted[NeedsPersonal] != 1 {
			t.Fatalf("exported %+v", e)
		}
		if strings.Contains(e.File, "jane") || strings.Contains(e.File, "5550123456") {
			t.Errorf("personal data in:\n%s", e.File)
		}
		for source, wantPass := range map[string]bool{before: false, after: true} {
			for _, result := range gatetest.Must(under(t, source).Policy.RunCases([]byte(e.File)))(t) {
				if (result.Problem == "") != wantPass {
					t.Errorf("%s under %.13q: %q", result.Name, source, result.Problem)
				}
			}
		}
	})
}

func TestDifferenceNamesWhatChangedAndNothingElse(t *testing.T) {
	t.Parallel()
	changes := gatetest.Must(Difference(under(t, strict).Policy, under(t, `
Name: strict # reordered
rules:
  - {ID: lamps, when: 'refund.items.exists(i, i.name == "Lamp")', then: review}
  - {id: tiny, when: 'refund.amount <= money("10.00 USD")', then: auto}
limits: [{id: cap, per: app, window: 1h, count: 2, then: deny}]
`).Policy))(t)
	if len(changes) != 2 || changes[0].Path != "limits[cap]" || fmt.Sprint(changes[1]) != "{rules[lamps].then deny review}" {
		t.Errorf("got %v", changes)
	}
	if changes := gatetest.Must(Difference(policies.Default(), policies.Default()))(t); len(changes) > 0 {
		t.Errorf("a policy differs from itself in %v", changes)
	}
}
