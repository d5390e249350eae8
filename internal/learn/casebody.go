package learn

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

// caseBody writes a case, but for what it expects. It copies field by field, so
// what it does not name stays out. Each value is JSON, which YAML reads as it is.
func caseBody(m marked, words *lexicon, p *policies.Policy) string {
	d := disguise{lexicon: words, names: map[[2]string]string{}, counts: map[string]int{}}
	f := m.facts
	day := f.RequestedAt.UTC().Truncate(24 * time.Hour)
	d.shift = day.Sub(f.RequestedAt)

	var body strings.Builder
	write := func(prefix string, value any) {
		text, _ := json.Marshal(value) // all of it was read from JSON
		fmt.Fprintf(&body, "%s: %s\n", prefix, text)
	}
	write("  - name", m.name)
	write("    requested_at", day)
	write("    app", f.App)
	write("    order", d.order(f.Order))
	write("    request", d.request(f))
	if earlier := d.earlier(f); len(earlier) > 0 {
		write("    earlier", earlier)
	}
	// A case that names a limit fits only a policy that has it.
	if usage := f.Usage; len(usage) > 0 {
		if f.Usage = nil; p.Judge(f).Route != m.got {
			write("    usage", usageOf(usage))
		}
	}
	return body.String()
}

// disguise replaces one case's ids, and moves its times together so that they
// keep their distances and lose their hour.
type disguise struct {
	*lexicon
	names  map[[2]string]string
	counts map[string]int
	shift  time.Duration
}

func (d disguise) name(kind, id string) string {
	key := [2]string{kind, id}
	if _, named := d.names[key]; !named && id != "" {
		d.counts[kind]++
		d.names[key] = fmt.Sprintf("%s-%d", kind, d.counts[kind])
	}
	return d.names[key]
}

func (d disguise) itemID(id string) string { return d.or(id, d.name("item", id)) }

func (d disguise) moved(t time.Time) time.Time {
	if t.IsZero() {
		return t
	}
	return t.Add(d.shift).Truncate(time.Second)
}

func (d disguise) order(o *refund.Order) refund.OrderDocument {
	copied := refund.Order{
		ID: d.name("order", o.ID), Status: d.or(o.Status, "other"), Paid: o.Paid, Refunded: o.Refunded, Disputed: o.Disputed,
		PlacedAt: d.moved(o.PlacedAt), DeliveredAt: d.moved(o.DeliveredAt), Attributes: d.attributes(o.Attributes),
	}
	for _, l := range o.Lines {
		copied.Lines = append(copied.Lines, refund.Line{
			ID: d.itemID(l.ID), Name: d.or(l.Name, ""), Quantity: l.Quantity, RefundedQuantity: l.RefundedQuantity,
			UnitPrice: l.UnitPrice, Attributes: d.attributes(l.Attributes),
		})
	}
	for _, m := range o.PaymentMethods {
		copied.PaymentMethods = append(copied.PaymentMethods, refund.PaymentMethod{
			ID: d.name("method", m.ID), Kind: d.or(m.Kind, "other"), Original: m.Original, Refundable: m.Refundable,
		})
	}
	return copied.Document()
}

func (d disguise) request(f policies.Facts) refund.Request {
	r := f.Request
	return refund.Request{
		OrderID: d.name("order", f.Order.ID), Items: d.items(r.Items), Amount: r.Amount, Currency: r.Currency,
		Destination: d.name("method", r.Destination), Reason: d.or(r.Reason, "other"),
	}
}

func (d disguise) items(items []refund.Item) (copied []refund.Item) {
	for _, item := range items {
		copied = append(copied, refund.Item{ID: d.itemID(item.ID), Quantity: item.Quantity})
	}
	return copied
}

type earlierCase struct {
	Status      refund.Status `json:"status"`
	OrderID     string        `json:"order_id"`
	Items       []refund.Item `json:"items,omitempty"`
	Amount      refund.Money  `json:"amount"`
	Destination string        `json:"destination,omitempty"`
	Reason      string        `json:"reason"`
	Ago         string        `json:"ago"`
}

func (d disguise) earlier(f policies.Facts) (earlier []earlierCase) {
	for _, o := range f.Others {
		if o.Terms.Amount.Minor() <= 0 {
			continue
		}
		e := earlierCase{
			Status: o.Status, OrderID: d.name("order", o.Terms.OrderID), Items: d.items(o.Terms.Items), Amount: o.Terms.Amount,
			Destination: d.name("method", o.Terms.Destination), Reason: d.or(o.Terms.Reason, "other"),
			Ago: max(f.RequestedAt.Sub(o.RequestedAt).Round(time.Second), time.Second).String(),
		}
		// A case has no word for "sent": it goes by the status.
		if o.Sent {
			e.Status = refund.Succeeded
		} else if !o.Status.Final() {
			e.Status = refund.Pending
		}
		earlier = append(earlier, e)
	}
	return earlier
}

func usageOf(usage map[string]policies.Usage) map[string]map[string]any {
	written := map[string]map[string]any{}
	for id, used := range usage {
		written[id] = map[string]any{"count": used.Count, "amount": used.Amount}
	}
	return written
}
