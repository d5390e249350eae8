package policies

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"

	"github.com/refundgate/refundgate/refund"
)

// refundLanguage declares all that a refund's rules can see. The order's notes
// and the request's message, rationale and metadata are not in it.
var refundLanguage = sync.OnceValue(func() *cel.Env {
	return newLanguage(
		cel.Types(refundType, itemType, orderType, destinationType, customerType, pastRefundType),
		cel.Variable("refund", refundType.Type),
		cel.Variable("order", orderType.Type),
		cel.Variable("destination", destinationType.Type),
		cel.Variable("customer", customerType.Type),
		cel.Variable("app", cel.StringType),
		cel.Variable("requested_at", cel.TimestampType),
	)
})

// viewOf returns the variables of refundLanguage, for any portion of the order
// as `refund`. Lists are built when a rule first reads them, and only once.
func viewOf(f Facts, terms refund.Terms) func(portion) cel.Activation {
	method, _ := f.Order.PaymentMethod(terms.Destination)
	lines := sync.OnceValue(func() ref.Val { return itemsOf(f.Order, nil) })
	shared := variables{values: map[string]ref.Val{
		"order":        orderType.of(orderView{f.Order, lines}),
		"destination":  destinationType.of(method),
		"customer":     customerType.of(customerOf(f)),
		"app":          types.String(f.App),
		"requested_at": types.Timestamp{Time: f.RequestedAt.UTC()},
	}}
	return func(p portion) cel.Activation {
		items := lines
		if p.units != nil {
			items = sync.OnceValue(func() ref.Val { return itemsOf(f.Order, p.units) })
		}
		own := variables{map[string]ref.Val{"refund": refundType.of(refundView{p.amount, terms.Reason, items})}}
		return interpreter.NewHierarchicalActivation(shared, own)
	}
}

// variables is a [cel.Activation] that cannot fail to be made.
type variables struct{ values map[string]ref.Val }

func (v variables) Parent() cel.Activation { return nil }

func (v variables) ResolveName(name string) (any, bool) {
	value, ok := v.values[name]
	return value, ok
}

type refundView struct {
	amount refund.Money
	reason string
	items  func() ref.Val
}

var refundType = newRecordType("Refund", fields[refundView]{
	"amount":   moneyField(func(r refundView) refund.Money { return r.amount }),
	"currency": stringField(func(r refundView) string { return string(r.amount.Currency()) }),
	"reason":   stringField(func(r refundView) string { return r.reason }),
	"items":    listField(itemType, func(r refundView) ref.Val { return r.items() }),
})

// itemView is some units of an order's line.
type itemView struct {
	line  *refund.Line
	units int
}

var itemType = newRecordType("Item", fields[itemView]{
	"id":                stringField(func(i itemView) string { return i.line.ID }),
	"name":              stringField(func(i itemView) string { return i.line.Name }),
	"quantity":          intField(func(i itemView) int { return i.units }),
	"ordered_quantity":  intField(func(i itemView) int { return i.line.Quantity }),
	"refunded_quantity": intField(func(i itemView) int { return i.line.RefundedQuantity }),
	"unit_price":        moneyField(func(i itemView) refund.Money { return i.line.UnitPrice }),
	"attributes":        jsonField(func(i itemView) map[string]any { return i.line.Attributes }),
})

// itemsOf joins units to the order's lines. Nil stands for every line, whole.
func itemsOf(order *refund.Order, units map[string]int) ref.Val {
	var items []itemView
	for i := range order.Lines {
		line := &order.Lines[i]
		if n, named := units[line.ID]; named {
			items = append(items, itemView{line, min(n, line.Quantity)})
		} else if units == nil {
			items = append(items, itemView{line, line.Quantity})
		}
	}
	return itemType.listOf(items)
}

type orderView struct {
	*refund.Order
	items func() ref.Val
}

var orderType = newRecordType("Order", fields[orderView]{
	"id":           stringField(func(o orderView) string { return o.ID }),
	"customer_id":  stringField(func(o orderView) string { return o.CustomerID }),
	"status":       stringField(func(o orderView) string { return o.Status }),
	"currency":     stringField(func(o orderView) string { return string(o.Currency()) }),
	"paid":         moneyField(func(o orderView) refund.Money { return o.Paid }),
	"refunded":     moneyField(func(o orderView) refund.Money { return o.Refunded }),
	"left":         moneyField(func(o orderView) refund.Money { return o.Left() }),
	"disputed":     boolField(func(o orderView) bool { return o.Disputed }),
	"placed_at":    timeField(func(o orderView) time.Time { return o.PlacedAt }),
	"delivered_at": timeField(func(o orderView) time.Time { return o.DeliveredAt }),
	"attributes":   jsonField(func(o orderView) map[string]any { return o.Attributes }),
	"items":        listField(itemType, func(o orderView) ref.Val { return o.items() }),
	"payment_methods": listField(destinationType, func(o orderView) ref.Val {
		return destinationType.listOf(o.PaymentMethods)
	}),
})

var destinationType = newRecordType("PaymentMethod", fields[refund.PaymentMethod]{
	"id":         stringField(func(m refund.PaymentMethod) string { return m.ID }),
	"kind":       stringField(func(m refund.PaymentMethod) string { return m.Kind }),
	"original":   boolField(func(m refund.PaymentMethod) bool { return m.Original }),
	"refundable": moneyField(func(m refund.PaymentMethod) refund.Money { return m.Refundable }),
})

type customerView struct {
	id                   string
	paid, open, rejected int
	paidTotal            ref.Val // an error if any was in another currency
	refunds              func() ref.Val
}

var customerType = newRecordType("Customer", fields[*customerView]{
	"id":             stringField(func(c *customerView) string { return c.id }),
	"paid_count":     intField(func(c *customerView) int { return c.paid }),
	"open_count":     intField(func(c *customerView) int { return c.open }),
	"rejected_count": intField(func(c *customerView) int { return c.rejected }),
	"paid_total":     {moneyType, func(c *customerView) ref.Val { return c.paidTotal }},
	"refunds":        listField(pastRefundType, func(c *customerView) ref.Val { return c.refunds() }),
})

var pastRefundType = newRecordType("PastRefund", fields[Other]{
	"order_id":     stringField(func(o Other) string { return o.Terms.OrderID }),
	"amount":       moneyField(func(o Other) refund.Money { return o.Terms.Amount }),
	"reason":       stringField(func(o Other) string { return o.Terms.Reason }),
	"status":       stringField(func(o Other) string { return string(o.Status) }),
	"paid":         boolField(func(o Other) bool { return o.Sent }),
	"requested_at": timeField(func(o Other) time.Time { return o.RequestedAt }),
})

// customerOf leaves out later requests until they are sent, so that asking
// again does not disturb a request that is waiting.
func customerOf(f Facts) *customerView {
	c := &customerView{id: f.Request.CustomerID, paidTotal: money{currency: f.Order.Currency()}}
	var seen []Other
	for _, o := range f.Others {
		if o.Earlier || o.Sent {
			c.count(o)
			seen = append(seen, o)
		}
	}
	c.refunds = sync.OnceValue(func() ref.Val {
		slices.SortFunc(seen, oldestFirst)
		return pastRefundType.listOf(seen)
	})
	return c
}

func (c *customerView) count(o Other) {
	switch {
	case o.Sent:
		c.paid++
		if total, ok := c.paidTotal.(money); ok {
			c.paidTotal = total.Add(moneyOf(o.Terms.Amount))
		}
	case !o.Status.Final():
		c.open++
	case o.Status == refund.Rejected:
		c.rejected++
	}
}

func oldestFirst(a, b Other) int {
	return cmp.Or(
		a.RequestedAt.Compare(b.RequestedAt),
		cmp.Compare(a.Terms.OrderID, b.Terms.OrderID),
		cmp.Compare(a.Terms.Amount.Minor(), b.Terms.Amount.Minor()),
		cmp.Compare(a.Terms.Amount.Currency(), b.Terms.Amount.Currency()),
		cmp.Compare(a.Status, b.Status),
		cmp.Compare(a.Terms.Reason, b.Terms.Reason),
	)
}
