// Package providertest is the one suite that every connector must pass. It
// holds a connector to what the gate relies on, and judges by the provider's
// own ledger.
package providertest

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/refund"
)

// Rig is a connector and the levers of the provider behind it.
type Rig struct {
	Orders   providers.Orders
	Payments providers.Payments // a providers.Lister too

	// AddOrder makes an order paid by one original method, and returns its id.
	AddOrder func(customer string, paid refund.Money) string
	// Paid is the provider's ledger: the order's refunds that have not failed.
	Paid func(orderID string) []refund.Money
	// AnswerNextSend has the next send do nothing and get this answer.
	AnswerNextSend func(status int, body string)
	// LoseNextReply has the next send act, and its connection drop.
	LoseNextReply func()
	// HoldNextRefund leaves the next refund pending.
	HoldNextRefund func()
	Settle         func(receiptID string, status refund.ReceiptStatus)
	ForgetKeys     func()
	// BreakReads has every read from now on answered 503.
	BreakReads func()
}

// Run runs the suite, with a new rig for each test.
func Run(t *testing.T, newRig func(*testing.T) Rig) {
	t.Helper()
	for name, test := range map[string]func(trial){
		"an order is read":                    orderIsRead,
		"amounts arrive exactly":              amountsArriveExactly,
		"a key pays once":                     keyPaysOnce,
		"a race on one key pays once":         racePaysOnce,
		"two equal refunds are two":           equalRefundsAreTwo,
		"a lost reply is unknown, then found": lostReplyIsFound,
		"a lookup outlives the key":           lookupOutlivesKey,
		"more than is left is refused":        excessIsRefused,
		"zero is never sent":                  zeroIsNeverSent,
		"a refund is followed to its end":     refundIsFollowed,
		"nonsense is unknown":                 nonsenseIsUnknown,
		"turned away is not sent":             turnedAwayIsNotSent,
		"an outage is not absence":            outageIsNotAbsence,
		"the ledger is listed by period":      ledgerIsListed,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(trial{t, newRig(t)})
		})
	}
}

// Money reads an amount such as "20.00 USD", and panics on a mistake.
func Money(text string) refund.Money {
	m, err := refund.ParseMoney(text)
	if err != nil {
		panic(err)
	}
	return m
}

// Payout asks for an amount of the order, to its first payment method. The same
// name gives the same request and key.
func Payout(o refund.Order, name, amount string) providers.Payout {
	id, method := refund.NewID("default", o.ID, name), o.PaymentMethods[0]
	return providers.Payout{
		Key: refund.IdempotencyKey("refund/" + string(id)), RequestID: id, ProviderRef: method.ProviderRef, OrderVersion: o.Version,
		Terms: refund.Terms{OrderID: o.ID, Amount: Money(amount), Destination: method.ID, Reason: "damaged"},
	}
}

// Unknown reports whether an error from Send leaves open that money moved.
func Unknown(err error) bool {
	return err != nil && !Refused(err) && !errors.Is(err, providers.ErrNotSent) && !errors.Is(err, providers.ErrOrderChanged)
}

// Refused reports whether an error from Send is the provider's final no.
func Refused(err error) bool { return errors.As(err, new(*providers.Refusal)) }

type trial struct {
	*testing.T
	Rig
}

func (t trial) order(paid string) refund.Order { return t.read(t.AddOrder("cus_7", Money(paid))) }

func (t trial) read(id string) refund.Order {
	t.Helper()
	reading, err := t.Orders.Order(t.Context(), id)
	if err != nil || reading.Source == "" {
		t.Fatalf("reading %s: source %q, error %v", id, reading.Source, err)
	}
	return reading.Order
}

func (t trial) send(p providers.Payout) refund.Receipt {
	t.Helper()
	receipt, err := t.Payments.Send(t.Context(), p)
	if err != nil || receipt.ID == "" {
		t.Fatalf("send gave %+v, %v", receipt, err)
	}
	return receipt
}

func (t trial) wantLookup(p providers.Payout, want refund.ReceiptStatus) refund.Receipt {
	t.Helper()
	receipt, err := t.Payments.Lookup(t.Context(), p)
	if err != nil || receipt.Status != want {
		t.Fatalf("lookup gave %+v, %v; want %s", receipt, err, want)
	}
	return receipt
}

func (t trial) wantPaid(o refund.Order, amounts ...string) {
	t.Helper()
	if got := t.Paid(o.ID); !slices.EqualFunc(got, amounts, func(m refund.Money, s string) bool { return m == Money(s) }) {
		t.Fatalf("the provider paid %v, want %v", got, amounts)
	}
}

func (t trial) wantLeft(o refund.Order, amount string) {
	t.Helper()
	if got := t.read(o.ID).Left(); got != Money(amount) {
		t.Fatalf("the order has %s left, want %s", got, amount)
	}
}

func orderIsRead(t trial) {
	o := t.order("129.00 USD")
	if o.CustomerID != "cus_7" || o.Left() != Money("129.00 USD") || o.Disputed || o.DefaultDestination() == "" {
		t.Errorf("read %+v", o)
	}
	for _, id := range []string{o.ID + "x", o.ID + "/", o.ID + "?a=b", o.ID + "#", "../" + o.ID, ".", "..", "%", ""} {
		if _, err := t.Orders.Order(t.Context(), id); !errors.Is(err, providers.ErrNotFound) {
			t.Errorf("order %q gave %v, want not found", id, err)
		}
	}
}

func amountsArriveExactly(t trial) {
	for _, c := range []struct{ paid, amount, left string }{
		{"600.00 USD", "545.68 USD", "54.32 USD"},
		{"12800 JPY", "501 JPY", "12299 JPY"},
		{"24.750 KWD", "1.250 KWD", "23.500 KWD"},
		{"5000 ISK", "499 ISK", "4501 ISK"},
		{"9000 MGA", "1001 MGA", "7999 MGA"},
	} {
		o := t.order(c.paid)
		t.send(Payout(o, "a", c.amount))
		t.wantPaid(o, c.amount)
		t.wantLeft(o, c.left)
	}
}

func keyPaysOnce(t trial) {
	o := t.order("129.00 USD")
	p := Payout(o, "a", "50.00 USD")
	if _, err := t.Payments.Lookup(t.Context(), p); !errors.Is(err, providers.ErrNotFound) {
		t.Fatalf("lookup before any send gave %v, want not found", err)
	}
	first, again, found := t.send(p), t.send(p), t.wantLookup(p, refund.ReceiptSucceeded)
	if again != first || found != first {
		t.Errorf("sent %+v, then %+v, and found %+v", first, again, found)
	}
	t.wantPaid(o, "50.00 USD")
}

func racePaysOnce(t trial) {
	o := t.order("129.00 USD")
	var senders sync.WaitGroup
	for range 8 {
		senders.Go(func() {
			if _, err := t.Payments.Send(t.Context(), Payout(o, "a", "10.00 USD")); Refused(err) {
				t.Errorf("a racing send was %v", err)
			}
		})
	}
	senders.Wait()
	t.wantPaid(o, "10.00 USD")
}

func equalRefundsAreTwo(t trial) {
	o := t.order("129.00 USD")
	first := t.send(Payout(o, "a", "10.00 USD"))
	p := Payout(t.read(o.ID), "b", "10.00 USD")
	if got, err := t.Payments.Lookup(t.Context(), p); !errors.Is(err, providers.ErrNotFound) {
		t.Fatalf("another request's lookup gave %+v, %v", got, err)
	}
	if t.send(p).ID == first.ID {
		t.Error("two requests share a receipt")
	}
	t.wantPaid(o, "10.00 USD", "10.00 USD")
}

// The read leaves a connection to reuse, on which net/http would send again.
func lostReplyIsFound(t trial) {
	o := t.order("129.00 USD")
	p := Payout(o, "a", "50.00 USD")
	t.LoseNextReply()
	if _, err := t.Payments.Send(t.Context(), p); !Unknown(err) {
		t.Fatalf("a lost reply gave %v, want unknown", err)
	}
	t.wantLookup(p, refund.ReceiptSucceeded)
	t.wantPaid(o, "50.00 USD")
}

func lookupOutlivesKey(t trial) {
	p := Payout(t.order("129.00 USD"), "a", "50.00 USD")
	sent := t.send(p)
	t.ForgetKeys()
	if found := t.wantLookup(p, refund.ReceiptSucceeded); found != sent {
		t.Errorf("found %+v, want %+v", found, sent)
	}
}

func excessIsRefused(t trial) {
	o := t.order("129.00 USD")
	if _, err := t.Payments.Send(t.Context(), Payout(o, "a", "129.01 USD")); !Refused(err) {
		t.Errorf("a cent too much gave %v, want a refusal", err)
	}
	t.send(Payout(o, "b", "129.00 USD"))
	if _, err := t.Payments.Send(t.Context(), Payout(t.read(o.ID), "c", "0.01 USD")); !Refused(err) {
		t.Errorf("a cent after everything gave %v, want a refusal", err)
	}
	t.wantPaid(o, "129.00 USD")
}

func zeroIsNeverSent(t trial) {
	o := t.order("129.00 USD")
	if _, err := t.Payments.Send(t.Context(), Payout(o, "a", "0.00 USD")); !errors.Is(err, providers.ErrNotSent) {
		t.Errorf("zero gave %v, want not sent", err)
	}
	t.wantPaid(o)
}

func refundIsFollowed(t trial) {
	o := t.order("129.00 USD")
	p := Payout(o, "a", "50.00 USD")
	t.HoldNextRefund()
	receipt := t.send(p)
	if receipt.Status != refund.ReceiptPending {
		t.Fatalf("a held refund is %s", receipt.Status)
	}
	t.wantLeft(o, "79.00 USD")
	t.Settle(receipt.ID, refund.ReceiptSucceeded)
	t.wantLookup(p, refund.ReceiptSucceeded)
	t.Settle(receipt.ID, refund.ReceiptFailed)
	if t.wantLookup(p, refund.ReceiptFailed).FailureReason == "" {
		t.Error("a late failure has no reason")
	}
	if replay := t.send(p); replay.Status != refund.ReceiptFailed {
		t.Errorf("a repeat of a failed refund is %s", replay.Status)
	}
	t.wantPaid(o)
	t.wantLeft(o, "129.00 USD")
}

func nonsenseIsUnknown(t trial) {
	o := t.order("129.00 USD")
	for i, c := range []struct {
		status int
		body   string
	}{
		{200, ``}, {200, `{}`}, {200, `null`}, {200, `[]`}, {200, `<html>Welcome</html>`}, {200, `{"status":"succeeded"}`},
		{200, `{"id":"re_1","status":"done"}`}, {200, `{"id":"re_1"`}, {204, ``}, {302, ``}, {400, `Bad Request`},
		{404, `<html>Not Found</html>`}, {409, `{}`}, {500, `{}`}, {502, `<html>Bad Gateway</html>`},
	} {
		t.AnswerNextSend(c.status, c.body)
		if got, err := t.Payments.Send(t.Context(), Payout(o, fmt.Sprint(i), "1.00 USD")); !Unknown(err) {
			t.Errorf("%d %s gave %+v, %v; want unknown", c.status, c.body, got, err)
		}
	}
	t.wantPaid(o)
}

func turnedAwayIsNotSent(t trial) {
	o := t.order("129.00 USD")
	p := Payout(o, "a", "50.00 USD")
	for _, status := range []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests} {
		t.AnswerNextSend(status, `{"error":{"type":"invalid_request_error","message":"not now"}}`)
		_, err := t.Payments.Send(t.Context(), p)
		if !errors.Is(err, providers.ErrNotSent) || providers.Summary(err) != fmt.Sprint("answered ", status) {
			t.Errorf("%d gave %v, in short %q", status, err, providers.Summary(err))
		}
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := t.Payments.Send(ended, p); !errors.Is(err, providers.ErrNotSent) {
		t.Errorf("a send whose context had ended gave %v, want not sent", err)
	}
	t.wantPaid(o)
	t.send(p)
	t.wantPaid(o, "50.00 USD")
}

func outageIsNotAbsence(t trial) {
	o := t.order("129.00 USD")
	t.BreakReads()
	_, readErr := t.Orders.Order(t.Context(), o.ID)
	_, lookupErr := t.Payments.Lookup(t.Context(), Payout(o, "a", "1.00 USD"))
	_, listErr := t.list(time.Time{}, time.Now())
	for _, err := range []error{readErr, lookupErr, listErr} {
		if errors.Is(err, providers.ErrNotFound) || providers.Summary(err) != "answered 503" {
			t.Errorf("a read in an outage gave %v, in short %q", err, providers.Summary(err))
		}
	}
}

func ledgerIsListed(t trial) {
	o := t.order("129.00 USD")
	p := Payout(o, "a", "50.00 USD")
	receipt, now := t.send(p), time.Now()
	found, err := t.list(now.Add(-time.Hour), now.Add(time.Hour))
	if err != nil || len(found) != 1 {
		t.Fatalf("listed %+v, %v; want one refund", found, err)
	}
	at := found[0].At
	if want := (providers.Listed{Receipt: receipt, RequestID: p.RequestID, OrderID: o.ID, Amount: p.Terms.Amount, At: at}); found[0] != want {
		t.Errorf("listed %+v, want %+v", found[0], want)
	}
	for _, c := range []struct {
		from, to time.Duration
		want     int
	}{{0, time.Millisecond, 1}, {-time.Hour, 0, 0}, {time.Millisecond, time.Hour, 0}} {
		if found, err := t.list(at.Add(c.from), at.Add(c.to)); err != nil || len(found) != c.want {
			t.Errorf("from %v to %v after the refund: listed %d, %v; want %d", c.from, c.to, len(found), err, c.want)
		}
	}
}

func (t trial) list(from, to time.Time) ([]providers.Listed, error) {
	lister, ok := t.Payments.(providers.Lister)
	if !ok {
		return nil, providers.ErrCannotList
	}
	return Collect(lister.Refunds(t.Context(), from, to))
}

// Collect gathers a list up to its error, if it has one.
func Collect(list iter.Seq2[providers.Listed, error]) (found []providers.Listed, err error) {
	for listed, err := range list {
		if err != nil {
			return found, err
		}
		found = append(found, listed)
	}
	return found, nil
}
