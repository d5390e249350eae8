package policies

import (
	"cmp"
	"fmt"

	"github.com/refundgate/refundgate/refund"
)

// check runs the built-in checks. It returns the terms as far as it got, and
// the reason of the first check that failed, if any did.
func check(f Facts) (refund.Terms, *refund.Reason) {
	order, request := f.Order, f.Request
	if order == nil || order.CustomerID != request.CustomerID {
		return refund.Terms{}, new(because(OrderNotFound))
	}
	terms := refund.Terms{
		OrderID: order.ID, Items: request.Items, Amount: request.Money(),
		Destination: cmp.Or(request.Destination, order.DefaultDestination()), Reason: request.Reason,
	}
	if order.Disputed {
		return terms, new(because(OrderDisputed))
	}
	if request.Currency != "" && request.Currency != order.Currency() {
		return terms, refuse(CurrencyMismatch, "%s Ask in %s.", builtIn[CurrencyMismatch], order.Currency())
	}
	price, refusal := priceOf(order, request.Items)
	if refusal != nil {
		return terms, refusal
	}
	if terms.Amount.IsZero() {
		terms.Amount = price
	}
	return terms, cmp.Or(checkAmount(order, terms, price), checkDestination(order, terms))
}

func refuse(code, format string, args ...any) *refund.Reason {
	return &refund.Reason{Code: code, Message: fmt.Sprintf(format, args...)}
}

// priceOf returns what was paid for units that are not yet refunded.
func priceOf(order *refund.Order, items []refund.Item) (refund.Money, *refund.Reason) {
	price := refund.Minor(0, order.Currency())
	if len(items) == 0 {
		return price, nil
	}
	lines := make(map[string]*refund.Line, len(order.Lines))
	for i := range order.Lines {
		lines[order.Lines[i].ID] = &order.Lines[i]
	}
	for _, item := range items {
		line := lines[item.ID]
		if line == nil {
			return price, refuse(ItemNotRefundable, "The order has no item %q. Read the order and use its item ids.", item.ID)
		}
		if item.Quantity > line.Quantity-line.RefundedQuantity {
			return price, refuse(ItemNotRefundable, "That is more units of item %q than are left to refund. Read the order to see how many are.", item.ID)
		}
		price = price.Add(line.UnitPrice.Times(item.Quantity))
	}
	return price, nil
}

func checkAmount(order *refund.Order, terms refund.Terms, price refund.Money) *refund.Reason {
	switch {
	case terms.Amount.Minor() <= 0:
		return new(because(ItemNotRefundable))
	case terms.Amount.Compare(order.Left()) > 0:
		return new(because(ExceedsRefundable))
	case len(terms.Items) > 0 && terms.Amount.Compare(price) > 0:
		return refuse(ExceedsRefundable, "The amount is more than the %s that was paid for these items. Ask for that or less.", price)
	default:
		return nil
	}
}

func checkDestination(order *refund.Order, terms refund.Terms) *refund.Reason {
	method, known := order.PaymentMethod(terms.Destination)
	switch {
	case terms.Destination == "":
		return refuse(UnknownDestination, "The order has no single original payment method. Name one of its payment methods as the destination.")
	case !known:
		return new(because(UnknownDestination))
	case !method.Refundable.IsZero() && terms.Amount.Compare(method.Refundable) > 0:
		return refuse(ExceedsRefundable, "The amount is more than this payment method has left of its share. Read the order, and ask for each method's share apart.")
	default:
		return nil
	}
}
