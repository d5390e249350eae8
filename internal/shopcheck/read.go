package shopcheck

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/google/uuid"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/providers/httpshop"
)

var orderChecks = []check{
	{name: "GET /orders/{id} gives a valid order", run: (*probe).readOrder, decisive: true,
		fix: "Answer 200 with the order as JSON, to the read token. Check the URL, the token and the order's id."},
	{name: "The order reads the same twice, and by its own id", run: (*probe).orderIsSteady,
		fix: "Answer to the id that you give, and leave out whatever changes with each read, such as the time: a change voids an approval."},
	{name: "The order has a payment method", run: (*probe).hasPaymentMethod, decisive: true,
		fix: "List payment_methods, with original: true on those that paid."},
	{name: "The order names its customer", run: (*probe).hasCustomer, advisory: true,
		fix: "Give customer_id, unless this is a guest's order."},
	{name: "The order has a version", run: (*probe).hasVersion, advisory: true,
		fix: "Give a version and honor If-Match, so that a change just before a refund is noticed."},
	{name: "An unknown order is 404", run: (*probe).unknownOrder,
		fix: "Answer 404 to any id that you do not have. An id is one escaped path segment."},
	{name: "Orders need the read token", run: (*probe).ordersNeedToken,
		fix: "Answer 401 to a wrong bearer token."},
}

var lookupChecks = []check{
	{name: "GET /refunds/{key} is 404 for an unknown key", run: (*probe).unknownKey,
		fix: "Answer 404, to the read token. The gate sends no refund until this route works."},
	{name: "Refunds need the read token", run: (*probe).lookupsNeedToken,
		fix: "Add GET /refunds/{key}, and answer 401 to a wrong bearer token."},
	{name: "GET /refunds lists the ledger", run: (*probe).listsLedger, advisory: true,
		fix: "Add the list, if you want `refundgate reconcile`."},
}

func (p *probe) readOrder(ctx context.Context) error {
	reading, err := p.orders.Order(ctx, p.OrderID)
	if err == nil {
		p.order = reading.Order
	}
	return err
}

func (p *probe) orderIsSteady(ctx context.Context) error {
	again, err := p.orders.Order(ctx, p.order.ID)
	if err != nil {
		return fmt.Errorf("reading %q: %w", p.order.ID, err)
	}
	return unless(reflect.DeepEqual(again.Order, p.order), "the two answers differ")
}

func (p *probe) hasPaymentMethod(context.Context) error {
	return unless(len(p.order.PaymentMethods) > 0, "payment_methods is empty")
}

func (p *probe) hasCustomer(context.Context) error {
	return unless(p.order.CustomerID != "guest:"+p.order.ID, "it belongs to %s", p.order.CustomerID)
}

func (p *probe) hasVersion(context.Context) error {
	return unless(p.order.Version != "", "there is no version")
}

func (p *probe) unknownOrder(ctx context.Context) error {
	_, err := p.orders.Order(ctx, "#no-such-order-"+rand.Text())
	return want(err, providers.ErrNotFound)
}

func (p *probe) unknownKey(ctx context.Context) error {
	_, err := p.payments.Lookup(ctx, providers.Payout{Key: uuid.NewString()})
	return want(err, providers.ErrNotFound)
}

func (p *probe) ordersNeedToken(ctx context.Context) error {
	return needsToken(p.Orders, func(stranger *httpshop.Client) error {
		_, err := stranger.Order(ctx, p.OrderID)
		return err
	})
}

func (p *probe) lookupsNeedToken(ctx context.Context) error {
	return needsToken(*p.Payments, func(stranger *httpshop.Client) error {
		_, err := stranger.Lookup(ctx, providers.Payout{Key: uuid.NewString()})
		return err
	})
}

func needsToken(o httpshop.Options, read func(*httpshop.Client) error) error {
	if o.ReadToken == "" {
		return skipped("No read token is configured.")
	}
	o.ReadToken, o.WriteToken = "not-the-token", ""
	stranger, err := httpshop.New(o)
	if err != nil {
		return err
	}
	if err = read(stranger); err == nil {
		return errors.New("a wrong token was let in")
	}
	seen := providers.Summary(err)
	return unless(seen == "answered 401" || seen == "answered 403", "a wrong token got: %s", seen)
}

// listsLedger reads up to 1,000 of the last day's refunds.
func (p *probe) listsLedger(ctx context.Context) error {
	read := 0
	for _, err := range p.payments.Refunds(ctx, time.Now().Add(-24*time.Hour), time.Now()) {
		if read++; err != nil || read == 1000 {
			return err
		}
	}
	return nil
}
