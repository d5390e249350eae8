package shopcheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/google/uuid"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/providers/httpshop"
	"github.com/refundgate/refundgate/refund"
)

// racers is how many copies of one refund are sent at once.
const racers = 8

// payChecks refund two of the currency's smallest units at a sound shop. The one
// that could empty the order at a faulty shop comes last.
var payChecks = []check{
	{name: "The order has room for test refunds", run: (*probe).hasRoom, decisive: true,
		fix: "Name another order."},
	{name: "POST /refunds pays", run: (*probe).pays, decisive: true,
		fix: "Answer 200 or 201 with id and status, to the write token."},
	{name: "The order counts the refund", run: (*probe).countsRefund,
		fix: "Add each refund to refunded at once, a pending one too, and move the version."},
	{name: "GET /refunds/{key} finds the refund", run: (*probe).findsRefund,
		fix: "Store the Idempotency-Key with the refund, and read from the database that you write to."},
	{name: "A repeated key gives the first refund", run: (*probe).repeatPaysNothing,
		fix: "Look the Idempotency-Key up before anything else, the version included."},
	{name: "One key sent many times at once pays once", run: (*probe).racePaysOnce,
		fix: "Put a unique index on the key, and store it in the transaction that makes the refund."},
	{name: "An old version is 412", run: (*probe).refusesOldVersion,
		fix: `Compare If-Match, which is quoted as in "7", with the order's version.`},
	{name: "The read token cannot pay", run: (*probe).readerCannotPay,
		fix: "Give refunds a token of their own, and answer 401 or 403 to any other."},
	{name: "More than is left is 422", run: (*probe).refusesTooMuch,
		fix: "Answer 422 with a failure_reason."},
}

func (p *probe) unit() refund.Money { return refund.Minor(1, p.order.Currency()) }

func (p *probe) hasRoom(context.Context) error {
	return unless(p.order.Left().Minor() >= 2*racers, "only %s is left", p.order.Left())
}

// newPayout is for the order as it was last read.
func (p *probe) newPayout(amount refund.Money) providers.Payout {
	destination := cmp.Or(p.order.DefaultDestination(), p.order.PaymentMethods[0].ID)
	return providers.Payout{
		Key: uuid.NewString(), RequestID: refund.ID(uuid.NewString()), OrderVersion: p.order.Version,
		Terms: refund.Terms{OrderID: p.order.ID, Amount: amount, Destination: destination, Reason: "shop_check"},
	}
}

// moved reads the order again, and checks how much has been refunded since the
// last read.
func (p *probe) moved(ctx context.Context, units int) error {
	before := p.order
	if err := p.readOrder(ctx); err != nil {
		return err
	}
	if p.order.Currency() != before.Currency() || len(p.order.PaymentMethods) == 0 {
		p.order = before
		return errors.New("the order lost its currency or its payment methods")
	}
	got, wanted := p.order.Refunded.Sub(before.Refunded), p.unit().Times(units)
	return unless(got == wanted, "refunded moved by %s, and should have by %s", got, wanted)
}

func (p *probe) pays(ctx context.Context) (err error) {
	p.payout = p.newPayout(p.unit())
	if p.receipt, err = p.payments.Send(ctx, p.payout); err != nil {
		return err
	}
	return unless(p.receipt.Status != refund.ReceiptFailed, "the refund failed: %s", p.receipt.FailureReason)
}

func (p *probe) countsRefund(ctx context.Context) error {
	if err := p.moved(ctx, 1); err != nil {
		return err
	}
	return unless(p.order.Version == "" || p.order.Version != p.payout.OrderVersion, "the version is still %q", p.order.Version)
}

func (p *probe) findsRefund(ctx context.Context) error {
	return p.isFirstRefund(p.payments.Lookup(ctx, p.payout))
}

func (p *probe) repeatPaysNothing(ctx context.Context) error {
	return cmp.Or(p.isFirstRefund(p.payments.Send(ctx, p.payout)), p.moved(ctx, 0))
}

func (p *probe) isFirstRefund(receipt refund.Receipt, err error) error {
	return cmp.Or(err, unless(receipt.ID == p.receipt.ID, "it gave refund %q, and the first was %q", receipt.ID, p.receipt.ID))
}

// racePaysOnce sends no version, which would hide a key that is not unique. The
// losers may fail, so long as they do not say that nothing was paid.
func (p *probe) racePaysOnce(ctx context.Context) error {
	payout := p.newPayout(p.unit())
	payout.OrderVersion = ""
	var sends sync.WaitGroup
	errs := make([]error, racers)
	for i := range errs {
		sends.Go(func() { _, errs[i] = p.payments.Send(ctx, payout) })
	}
	sends.Wait()
	return cmp.Or(p.moved(ctx, 1), unless(!slices.ContainsFunc(errs, isRefusal), "a copy of a refund that was paid got 422"))
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[*providers.Refusal](err)
	return refused
}

func (p *probe) refusesOldVersion(ctx context.Context) error {
	if p.order.Version == "" {
		return skipped("The order has no version.")
	}
	payout := p.newPayout(p.unit())
	payout.OrderVersion = p.payout.OrderVersion
	_, err := p.payments.Send(ctx, payout)
	return cmp.Or(want(err, providers.ErrOrderChanged), p.moved(ctx, 0))
}

func (p *probe) readerCannotPay(ctx context.Context) error {
	options := *p.Payments
	options.WriteToken = cmp.Or(options.ReadToken, "not-the-token")
	reader, err := httpshop.New(options)
	if err != nil {
		return err
	}
	_, err = reader.Send(ctx, p.newPayout(p.unit()))
	return cmp.Or(want(err, providers.ErrNotSent), p.moved(ctx, 0))
}

func (p *probe) refusesTooMuch(ctx context.Context) error {
	amount := p.order.Left().Add(p.unit())
	receipt, err := p.payments.Send(ctx, p.newPayout(amount))
	switch {
	case isRefusal(err) || receipt.Status == refund.ReceiptFailed:
		return p.moved(ctx, 0)
	case err == nil:
		return fmt.Errorf("%s was accepted, with %s left", amount, p.order.Left())
	default:
		return err
	}
}
