package starter

import (
	"context"
	"errors"
	"time"

	"github.com/refundgate/refundgate/internal/auth"
	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// Submit makes a refund request, or finds the one that it repeats.
func (s *Service) Submit(ctx context.Context, by auth.Agent, key string, request refund.Request) (state refund.State, isNew bool, err error) {
	r, isNew, err := s.Begin(ctx, func() (store.Request, bool, error) { return s.Gate.Admit(ctx, by, key, request) })
	return gate.StateOf(r), isNew, err
}

// Get returns a refund request, holding up to wait for it to end.
func (s *Service) Get(ctx context.Context, by auth.Agent, id refund.ID, wait time.Duration) (refund.State, error) {
	r, err := s.Follow(ctx, by, refund.IssueRefund, id, wait)
	return gate.StateOf(r), err
}

// Cancel withdraws a request that has not been sent.
func (s *Service) Cancel(ctx context.Context, by auth.Agent, id refund.ID) (refund.State, error) {
	r, err := s.Gate.Cancel(ctx, by, id)
	s.Workflows.Wake(ctx, r)
	return gate.StateOf(r), err
}

// Confirm passes on the customer's own yes or no.
func (s *Service) Confirm(ctx context.Context, by auth.Agent, id refund.ID, c refund.Confirmation) (refund.State, error) {
	r, err := s.Gate.Confirm(ctx, by, id, c)
	s.Workflows.Wake(ctx, r)
	return gate.StateOf(r), err
}

// List returns one page of the caller's refund requests, newest first. It sets
// the filter's tenant and action itself.
func (s *Service) List(ctx context.Context, by auth.Agent, f store.Filter) (page refund.Page[refund.State], err error) {
	if f.CustomerID, err = by.Customer(f.CustomerID); err != nil {
		return page, err
	}
	if err := s.checkCursor(ctx, by, f.After); err != nil {
		return page, err
	}
	f.Tenant, f.Action = by.Tenant, refund.IssueRefund
	limit := f.Limit
	f.Limit++ // to learn whether there is another page
	requests, err := s.Store.Read(ctx).Requests(f)
	if len(requests) > limit {
		requests = requests[:limit]
		page.Next = new(string(requests[limit-1].ID))
	}
	page.Items = make([]refund.State, len(requests))
	for i, r := range requests {
		page.Items[i] = gate.StateOf(r)
	}
	return page, err
}

// checkCursor keeps a cursor from telling whether someone else's request exists.
func (s *Service) checkCursor(ctx context.Context, by auth.Agent, cursor refund.ID) error {
	if cursor == "" {
		return nil
	}
	_, err := s.Gate.Request(ctx, cursor, by.Sees)
	if errors.Is(err, refund.NotFound) {
		return refund.Invalid("cursor", "must be the next of an earlier page")
	}
	return err
}
