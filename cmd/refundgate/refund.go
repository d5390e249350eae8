package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/refundgate/refundgate/refund"
	"github.com/refundgate/refundgate/starter/client"
)

type refundCommands struct {
	Check   refundCheck   `cmd:"" help:"Say which route a refund would take. It starts nothing."`
	Request refundRequest `cmd:"" help:"Ask for a refund."`
	Show    refundShow    `cmd:"" help:"Show a request."`
	List    refundList    `cmd:"" help:"List requests, newest first."`
	Wait    refundWait    `cmd:"" help:"Wait for a request to end."`
	Cancel  refundCancel  `cmd:"" help:"Withdraw a request that has not been sent."`
}

func (refundCommands) Help() string {
	return "These call a running gate. They exit with 3 if the refund is denied or has ended unpaid, " +
		"4 if it is still open after the wait, and 5 if the gate refused the call."
}

type refundTerms struct {
	Order       string          `arg:"" help:"The order's id."`
	Customer    string          `help:"The customer's id. Required with an app key." placeholder:"ID"`
	Amount      refund.Decimal  `help:"An exact amount, such as 50.00." placeholder:"DECIMAL"`
	Currency    refund.Currency `help:"The amount's currency, such as USD." placeholder:"CODE"`
	Item        []string        `help:"An item's id, or ID=QUANTITY. Repeat for several." placeholder:"ID" sep:"none"`
	Destination string          `help:"A payment method of the order; the original one by default." placeholder:"ID"`
	Reason      string          `help:"A short label, such as damaged." required:"" placeholder:"LABEL"`
}

func (t refundTerms) request() (refund.Request, error) {
	r := refund.Request{CustomerID: t.Customer, OrderID: t.Order, Amount: t.Amount, Currency: t.Currency, Destination: t.Destination, Reason: t.Reason}
	for _, text := range t.Item {
		id, count := text, "1"
		if i := strings.LastIndex(text, "="); i >= 0 {
			id, count = text[:i], text[i+1:]
		}
		quantity, err := strconv.Atoi(count)
		if err != nil {
			return r, fmt.Errorf("--item: %.80q is not an id, or an id and a whole number as in i1=2", text)
		}
		r.Items = append(r.Items, refund.Item{ID: id, Quantity: quantity})
	}
	return r, nil
}

type refundCheck struct {
	apiFlags
	refundTerms
}

func (c refundCheck) Run(ctx context.Context) error {
	request, err := c.request()
	if err != nil {
		return err
	}
	return c.call(func(gate *client.Client) error {
		e, err := gate.Check(ctx, request)
		if err != nil {
			return err
		}
		if err := c.print(e, eligibilityFields(e)); err != nil || e.Route != refund.Deny {
			return err
		}
		return verdict{exitUnpaid, "the refund would be denied"}
	})
}

type refundRequest struct {
	apiFlags
	refundTerms
	Message        string        `help:"The customer's words." placeholder:"TEXT"`
	Rationale      string        `help:"The case for the refund." placeholder:"TEXT"`
	RequestedBy    string        `help:"The staff member who asks, and so cannot approve." placeholder:"EMAIL"`
	IdempotencyKey string        `help:"Your own name for this request, so that running the command again is safe. Random by default." placeholder:"KEY"`
	Wait           time.Duration `help:"Wait this long for the request to end, as in 30s." placeholder:"DURATION"`
}

func (c refundRequest) Run(ctx context.Context) error {
	request, err := c.request()
	if err != nil {
		return err
	}
	request.Message, request.Rationale, request.RequestedBy = c.Message, c.Rationale, c.RequestedBy
	key := cmp.Or(c.IdempotencyKey, rand.Text())
	return c.call(func(gate *client.Client) error {
		r, err := gate.Request(ctx, key, request)
		if errors.Is(err, client.ErrNoAnswer) || errors.Is(err, refund.Unavailable) {
			say("The request may have arrived. To try again safely, add --idempotency-key=%s", printable(key))
		}
		switch {
		case err != nil:
			return err
		case c.Wait > 0:
			return c.await(ctx, gate, r, c.Wait)
		default:
			return cmp.Or(c.print(r, stateFields(r)), unpaid(r))
		}
	})
}

type refundArgs struct {
	apiFlags
	ID refund.ID `arg:"" help:"The request."`
}

type (
	refundShow   refundArgs
	refundCancel refundArgs
)

func (c refundShow) Run(ctx context.Context) error {
	return refundArgs(c).show(ctx, (*client.Client).Get)
}

func (c refundCancel) Run(ctx context.Context) error {
	return refundArgs(c).show(ctx, (*client.Client).Cancel)
}

func (c refundArgs) show(ctx context.Context, do func(*client.Client, context.Context, refund.ID) (refund.State, error)) error {
	return c.call(func(gate *client.Client) error {
		r, err := do(gate, ctx, c.ID)
		if err != nil {
			return err
		}
		return c.print(r, stateFields(r))
	})
}

type refundWait struct {
	refundArgs
	Timeout time.Duration `help:"Give up after this long. The request goes on." default:"24h"`
}

func (c refundWait) Run(ctx context.Context) error {
	return c.call(func(gate *client.Client) error {
		r, err := gate.Get(ctx, c.ID) // a wrong URL should fail now, and not be waited out
		if err != nil {
			return err
		}
		return c.await(ctx, gate, r, c.Timeout)
	})
}

// await prints a request once it has ended, or as it was last seen.
func (f apiFlags) await(ctx context.Context, gate *client.Client, r refund.State, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	last, err := gate.Wait(ctx, r.ID)
	if last.ID != "" {
		r = last
	}
	if err != nil && ctx.Err() == nil {
		return err
	}
	if err := f.print(r, stateFields(r)); err != nil || r.Final {
		return cmp.Or(err, unpaid(r))
	}
	return verdict{exitStillOpen, fmt.Sprintf("the request was still %s when last seen", r.Status)}
}

func unpaid(r refund.State) error {
	if !r.Final || r.Status == refund.Succeeded {
		return nil
	}
	return verdict{exitUnpaid, fmt.Sprintf("the request ended as %s", r.Status)}
}
