package main

import (
	"context"
	"errors"
	"time"

	"github.com/refundgate/refundgate/refund"
	"github.com/refundgate/refundgate/starter/client"
)

type refundList struct {
	apiFlags
	Customer string        `help:"Only this customer's." placeholder:"ID"`
	Order    string        `help:"Only this order's." placeholder:"ID"`
	Status   refund.Status `help:"Only those with this status, such as pending."`
	Since    time.Duration `help:"Only those that changed within this long, as in 24h." placeholder:"DURATION"`
	Limit    int           `help:"At most this many, up to 100000." default:"50"`
	Stuck    bool          `help:"Those that need a person, and why. It reads the store, and needs no key."`
	Tenant   string        `help:"With --stuck, the tenant." default:"default"`
}

const maxListed = 100_000

func (c refundList) Validate() error {
	if c.Limit < 1 || c.Limit > maxListed || c.Since < 0 {
		return errors.New("--limit must be from 1 to 100000, and --since cannot be negative")
	}
	if c.Stuck && (c.Customer != "" || c.Order != "" || c.Status != "" || c.Since != 0) {
		return errors.New("--stuck takes no other filter")
	}
	return nil
}

func (c refundList) Run(ctx context.Context) error {
	if c.Stuck {
		return c.listStuck(ctx)
	}
	filter := client.Filter{CustomerID: c.Customer, OrderID: c.Order, Status: c.Status}
	if c.Since > 0 {
		filter.UpdatedSince = time.Now().Add(-c.Since)
	}
	return c.call(func(gate *client.Client) error {
		requests := []refund.State{}
		for r, err := range gate.List(ctx, filter) {
			if err != nil {
				return err
			}
			if len(requests) == c.Limit {
				say("There are more than these %d; raise --limit to see them.", c.Limit)
				break
			}
			requests = append(requests, r)
		}
		return c.printRequests(requests)
	})
}

func (f apiFlags) printRequests(requests []refund.State) error {
	if f.JSON {
		return writeJSON(requests)
	}
	return printTable([]string{"ID", "STATUS", "ROUTE", "CUSTOMER", "ORDER", "AMOUNT", "UPDATED"}, requests, func(r refund.State) []string {
		return []string{string(r.ID), string(r.Status), string(r.Route), r.CustomerID, r.OrderID, amountText(r.Amount, r.Currency), timeText(r.UpdatedAt)}
	})
}
