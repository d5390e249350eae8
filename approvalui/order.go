package approvalui

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// linesShown is how many lines of a list are shown before the rest is folded.
const linesShown = 8

// orderView is an order, arranged around one request.
type orderView struct {
	refund.Order // as the shop gave it
	Destination  *refund.PaymentMethod
	Asked, Rest  lineList
	Balance      *balance // nil unless the request is open or paid
}

type lineView struct {
	refund.Line
	Units int // that the request names
}

// lineList is the lines that are shown, and those that are folded.
type lineList struct{ Shown, Folded []lineView }

func (l *lineList) add(line lineView) {
	if len(l.Shown) < linesShown {
		l.Shown = append(l.Shown, line)
	} else {
		l.Folded = append(l.Folded, line)
	}
}

// viewOrder takes the order twice: the shop's is the evidence, and the gate's
// own record says what is left.
func viewOrder(order, recorded refund.Order, r store.Request) *orderView {
	view := &orderView{Order: order}
	if method, known := order.PaymentMethod(r.Terms.Destination); known {
		view.Destination = &method
	}
	units := make(map[string]int, len(r.Terms.Items))
	for _, item := range r.Terms.Items {
		units[item.ID] = item.Quantity
	}
	for _, line := range order.Lines {
		if n := units[line.ID]; n > 0 {
			view.Asked.add(lineView{line, n})
		} else {
			view.Rest.add(lineView{Line: line})
		}
	}
	if amount := r.Terms.Amount; amount.Currency() == order.Currency() && (!r.Status.Final() || r.Status == refund.Succeeded) {
		view.Balance = &balance{order.Paid, recorded.Refunded, amount, recorded.Left().Less(amount)}
	}
	return view
}

// Len counts the folded lines too.
func (l lineList) Len() int { return len(l.Shown) + len(l.Folded) }

// ItemsAsked names the first few of the request's items.
func (o *orderView) ItemsAsked() string {
	const named = 3
	var names []string
	for _, line := range o.Asked.Shown[:min(named, len(o.Asked.Shown))] {
		names = append(names, fmt.Sprintf("%d × %s", line.Units, cmp.Or(line.Name, line.ID)))
	}
	if more := o.Asked.Len() - named; more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}

// balance is how a request divides what was paid for its order.
type balance struct{ Paid, Others, This, Left refund.Money }

// Share is the width of an amount in the bar.
func (b balance) Share(amount refund.Money) string {
	return fmt.Sprintf("%.2f%%", 100*float64(amount.Minor())/float64(max(b.Paid.Minor(), 1)))
}
