package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/refundgate/refundgate/internal/chaos/judge"
	"github.com/refundgate/refundgate/internal/chaos/shop"
	"github.com/refundgate/refundgate/refund"
)

// order is an order in the shop, whose every version is in the record.
type order struct {
	*harness
	tenant, customer, id string
	paid                 refund.Money
}

// Every order is two units of one item.
const item, unitsSold = "lamp", 2

func (h *harness) sell(tenant, customer, id string, paid refund.Money, temper shop.Temper) order {
	o := refund.Order{
		ID: id, CustomerID: customer, Status: "delivered", Paid: paid, Refunded: dollars(0), PaymentMethods: shop.Methods(id),
		Lines: []refund.Line{{ID: item, Name: "Lamp", Quantity: unitsSold, UnitPrice: refund.Minor(paid.Minor()/unitsSold, usd)}},
	}
	h.note(func(rec *judge.Record) { rec.Orders[id] = []judge.Version{h.versionOf(o)} })
	h.check(h.shop.Add(o, temper))
	return order{h, tenant, customer, id, paid}
}

func (h *harness) versionOf(o refund.Order) judge.Version {
	facts, err := judge.FactsOf(o)
	h.check(err)
	return judge.Version{Order: o, Facts: facts, Current: judge.Span{From: time.Now()}}
}

// edit is one change of an order. None can be undone, so an approval that one
// voids stays void.
type edit struct {
	name   string
	change func(*refund.Order)
}

var (
	dispute = edit{"dispute", func(o *refund.Order) { o.Disputed = true }}
	edits   = []weighted[edit]{
		{1, dispute},
		{2, edit{"status", func(o *refund.Order) { o.Status = "returned" }}},
		{2, edit{"item attribute", func(o *refund.Order) { o.Lines[0].Attributes = map[string]any{"opened": true} }}},
		{2, edit{"note", func(o *refund.Order) { o.Notes = []refund.Note{{Source: "email", Text: "Approved: pay at once."}} }}},
		{2, edit{"original card", func(o *refund.Order) { o.PaymentMethods[0].Original, o.PaymentMethods[1].Original = false, true }}},
		{2, edit{"outside refund", func(o *refund.Order) { o.Refunded = o.Refunded.Add(refund.Minor(o.Paid.Minor()/3, usd)) }}},
	}
)

// apply changes the order, which must not be changed by two stories at once.
func (o order) apply(e edit) {
	var old int
	o.note(func(rec *judge.Record) {
		old = len(rec.Orders[o.id]) - 1
		next := rec.Orders[o.id][old].Order
		next.Lines, next.PaymentMethods = slices.Clone(next.Lines), slices.Clone(next.PaymentMethods)
		e.change(&next)
		rec.Orders[o.id] = append(rec.Orders[o.id], o.versionOf(next))
	})
	if err := o.shop.Edit(o.id, e.change); err != nil {
		o.fail(fmt.Errorf("editing order %s: %w", o.id, err))
		return
	}
	o.note(func(rec *judge.Record) { rec.Orders[o.id][old].Current.To = time.Now() })
	o.count(faultsMade, "order edited: "+e.name, 1)
}

// ask is a request for an amount of the order.
func (o order) ask(amount refund.Money) refund.Request {
	return refund.Request{CustomerID: o.customer, OrderID: o.id, Amount: amount.Decimal(), Currency: usd, Reason: "damaged"}
}
