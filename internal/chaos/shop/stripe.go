package shop

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"

	"github.com/refundgate/refundgate/internal/chaos/judge"
	"github.com/refundgate/refundgate/internal/providers/stripe"
	"github.com/refundgate/refundgate/internal/providers/stripe/stripetest"
	"github.com/refundgate/refundgate/refund"
)

// The payment methods of every order.
const (
	Card      = "card"
	OtherCard = "spare"
)

// Methods are an order's payment methods, of which it was paid with [Card].
//
// Each names its PaymentIntent. The gate then lists refunds by that for a
// lookup, and by the charge for evidence, which lets the front tell them apart.
func Methods(order string) []refund.PaymentMethod {
	return []refund.PaymentMethod{
		{ID: Card, Kind: "card", Original: true, ProviderRef: intent(order, Card)},
		{ID: OtherCard, Kind: "card", ProviderRef: intent(order, OtherCard)},
	}
}

func intent(order, method string) string { return "pi_" + order + "_" + method }

// account is the Stripe stand-in.
type account struct{ server *stripetest.Server }

func stripeOdds() odds { return odds{{StoredError, 15}, {LateRefund, 20}, {HeldAtStripe, 15}} }

func (account) parse(r *http.Request, body []byte) (call, bool) {
	switch payment := r.URL.Query().Get("payment_intent"); {
	case !strings.HasPrefix(r.URL.Path, "/v1/"):
		return call{}, false
	case r.Method == http.MethodPost:
		form, _ := url.ParseQuery(string(body)) // the stand-in refuses what is malformed
		metadata := func(key string) string { return form.Get("metadata[" + key + "]") }
		return call{route: send, order: metadata(stripe.OrderIDKey), request: refund.ID(metadata(stripe.RequestIDKey)), subject: form.Get("payment_intent")}, true
	case payment != "":
		return call{route: lookup, subject: payment}, true
	default:
		return call{route: readStripe}, true
	}
}

var stripeModes = map[Fault]stripetest.Mode{
	Refuse: stripetest.Answer, Pending: stripetest.StartPending, PendingFails: stripetest.StartAction,
	StoredError: stripetest.ServerError, LateRefund: stripetest.LateRefund, HeldAtStripe: stripetest.ApprovalRequired,
}

const stripeRefusal = `{"error": {"type": "invalid_request_error", "message": "The stand-in was told to refuse."}}`

func (p account) serve(w http.ResponseWriter, c call) {
	defer p.server.Fail()
	defer p.server.Behave(stripetest.Behaviour{})
	if mode, ok := stripeModes[c.fault]; ok {
		p.server.Fail(stripetest.Fault{Route: stripetest.Create, Mode: mode, Delay: c.delay, Status: http.StatusBadRequest, Body: stripeRefusal})
	}
	if c.fault == Lag {
		p.server.Behave(stripetest.Behaviour{ListLag: c.delay})
	}
	if c.forgets {
		c.Header.Set("Idempotency-Key", rand.Text())
	}
	p.server.ServeHTTP(w, c.Request)
}

func (account) shows(answer reply, id refund.ID) bool {
	return strings.Contains(answer.Body.String(), string(id))
}

var receiptStatuses = map[stripetest.Status]refund.ReceiptStatus{
	stripetest.Succeeded: refund.ReceiptSucceeded, stripetest.Pending: refund.ReceiptPending,
	stripetest.RequiresAction: refund.ReceiptPending, stripetest.Failed: refund.ReceiptFailed,
}

// ledger takes the order and destination from the charge, which is where the
// money went whatever the metadata says.
func (p account) ledger(order string) (ledger []judge.Refund, err error) {
	var refunds []stripetest.Refund
	if order == "" {
		refunds = p.server.Refunds("")
	} else {
		refunds = append(p.server.Refunds(intent(order, Card)), p.server.Refunds(intent(order, OtherCard))...)
	}
	for _, r := range refunds {
		if r.Key == "" {
			continue // made outside the gate
		}
		order, method, _ := strings.Cut(strings.TrimPrefix(r.Charge, "ch_"), "_")
		terms := refund.Terms{OrderID: order, Destination: method, Amount: refund.Minor(r.Amount, refund.Currency(strings.ToUpper(r.Currency)))}
		ledger = append(ledger, judge.Refund{
			ID: r.ID, Request: refund.ID(r.Metadata[stripe.RequestIDKey]), Terms: terms, Status: receiptStatuses[r.Status], At: r.Created,
		})
	}
	return ledger, nil
}

func (p account) settle(id string, status refund.ReceiptStatus) error {
	return p.server.SetStatus(id, stripetest.Status(status))
}

func (p account) take(o refund.Order) {
	for _, m := range o.PaymentMethods {
		p.server.AddPayment(stripetest.Payment{
			Charge: "ch_" + o.ID + "_" + m.ID, Intent: m.ProviderRef, Currency: strings.ToLower(string(o.Currency())), Amount: o.Paid.Minor(),
		})
	}
}

func (p account) refundOutside(order string, amount refund.Money) error {
	return p.server.RefundOutside(intent(order, Card), amount.Minor())
}
