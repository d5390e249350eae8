package gate_test

import (
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

const (
	allAuto = "name: auto\nrules: [{id: all, when: true, then: auto}]\n"
	twoEyes = "name: two\nrules: [{id: two, when: true, then: review, approvals: 2}]\n"
	small   = "name: small\nrules: [{id: small, when: 'refund.amount <= money(\"20.00 USD\")', then: auto}]\n"
)

// careless makes the shop pay whatever it is sent, so that a test proves the
// gate and not the shop.
var careless = sandbox.Fault{Route: sandbox.Send, Mode: sandbox.Careless}

func once(route sandbox.Route, mode sandbox.Mode) sandbox.Fault {
	return sandbox.Fault{Route: route, Mode: mode, Times: 1}
}

func down(route sandbox.Route) sandbox.Fault {
	return sandbox.Fault{Route: route, Mode: sandbox.Answer}
}

func lagging(route sandbox.Route) sandbox.Fault {
	return sandbox.Fault{Route: route, Mode: sandbox.Lag}
}

func must[T any](value T, err error) func(testing.TB) T { return gatetest.Must(value, err) }

func expectCode(t *testing.T, err error, want refund.Code) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %s", err, string(want))
	}
}

func expectReason(t *testing.T, r store.Request, want string) {
	t.Helper()
	if r.Remark.Code != want && !slices.ContainsFunc(r.Reasons, func(reason refund.Reason) bool { return reason.Code == want }) {
		t.Fatalf("the reasons are %v and %v, want %s", r.Remark, r.Reasons, want)
	}
}

func expectRound(t *testing.T, r store.Request, round int, cause store.Cause) {
	t.Helper()
	if r.Round != round || r.Cause != cause {
		t.Fatalf("round %d (%s), want round %d (%s)", r.Round, r.Cause, round, cause)
	}
}

func decide(t *testing.T, g *gatetest.Gate, r store.Request, name string, d refund.Decision) error {
	t.Helper()
	d.Fingerprint = r.Fingerprint
	_, err := g.Decide(t.Context(), g.Person(name), r.ID, d)
	return err
}

var (
	yes = refund.Decision{Choice: refund.Approve}
	no  = refund.Decision{Choice: refund.Reject, Reason: "Worn out, not damaged."}
)

func editOrder(g *gatetest.Gate, status string) {
	g.Check(g.Shop.Edit("A123", func(o *refund.OrderDocument) { o.Status = status }))
}

// order is a plain order of u7's.
func order(id string, paid refund.Decimal, currency refund.Currency) refund.OrderDocument {
	return refund.OrderDocument{
		ID: id, CustomerID: "u7", Status: "delivered", Currency: currency, Paid: paid, Refunded: "0",
		PaymentMethods: []refund.PaymentMethodDocument{{ID: "pm_1", Kind: "card", Original: true}},
	}
}

// together runs do n times at once.
func together(n int, do func(i int)) {
	var all sync.WaitGroup
	start := make(chan struct{})
	for i := range n {
		all.Go(func() { <-start; do(i) })
	}
	close(start)
	all.Wait()
}

func events(g *gatetest.Gate, r store.Request) []store.Event {
	var list []store.Event
	for _, e := range g.Entries(r.ID) {
		list = append(list, e.Event)
	}
	return list
}
