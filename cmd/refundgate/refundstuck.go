package main

import (
	"context"
	"time"

	"github.com/refundgate/refundgate/internal/server"
	"github.com/refundgate/refundgate/refund"
)

type stuckRequest struct {
	ID     refund.ID     `json:"id"`
	Status refund.Status `json:"status"`
	Amount refund.Money  `json:"amount,omitzero"`
	Since  time.Time     `json:"since"`
	Why    string        `json:"why"`
	Do     string        `json:"do"`
}

// listStuck reads the store, so it works when the gate is what is down.
func (c refundList) listStuck(ctx context.Context) error {
	return tenantFlags{c.configFlag, c.Tenant}.reading(ctx, func(core *server.Core) error {
		stuck, err := core.Gate.Stuck(ctx, c.Tenant)
		if err != nil {
			return err
		}
		rows := make([]stuckRequest, len(stuck))
		for i, s := range stuck {
			rows[i] = stuckRequest{s.ID, s.Status, s.Terms.Amount, s.StatusSince, s.Why, s.Do}
		}
		if c.JSON {
			return writeJSON(rows)
		}
		return printTable([]string{"ID", "STATUS", "AMOUNT", "SINCE", "WHY", "DO"}, rows, func(r stuckRequest) []string {
			return []string{string(r.ID), string(r.Status), r.Amount.String(), timeText(r.Since), r.Why, r.Do}
		})
	})
}
