package client

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"net/url"
	"time"

	"github.com/refundgate/refundgate/refund"
)

// Order reads a customer's order. With a session token, customerID may be empty.
func (c *Client) Order(ctx context.Context, customerID, orderID string) (refund.OrderView, error) {
	path := "/v1/orders/" + segment(orderID) + "?customer_id=" + url.QueryEscape(customerID)
	return do[refund.OrderView](ctx, c, call{method: http.MethodGet, path: path})
}

// Check says which route a request would take now. It starts nothing.
func (c *Client) Check(ctx context.Context, request refund.Request) (refund.Eligibility, error) {
	return do[refund.Eligibility](ctx, c, call{method: http.MethodPost, path: "/v1/eligibility", body: request})
}

// Request asks for a refund, and returns without waiting for a decision. Make
// the key from something of your own that survives a crash, such as a ticket's
// id: the same key is the same request, for good.
func (c *Client) Request(ctx context.Context, key string, request refund.Request) (refund.State, error) {
	if err := refund.CheckName("Idempotency-Key", key); err != nil {
		return refund.State{}, err
	}
	return do[refund.State](ctx, c, call{method: http.MethodPost, path: "/v1/refunds", body: request, key: key})
}

// Get reads a request as it stands.
func (c *Client) Get(ctx context.Context, id refund.ID) (refund.State, error) {
	return do[refund.State](ctx, c, call{method: http.MethodGet, path: "/v1/refunds/" + segment(id)})
}

// Wait returns a request once it has ended, and outlasts the gate's restarts and
// outages. If ctx ends first, it returns the last state that it saw, and ctx's
// error; the request goes on.
func (c *Client) Wait(ctx context.Context, id refund.ID) (last refund.State, err error) {
	// The first read does not hold, and the rest end before proxies give up.
	for query := ""; ; query = "?wait=25s" {
		next := time.After(firstBackoff) // a gate that is stopping holds nothing
		state, err := do[refund.State](ctx, c, call{method: http.MethodGet, path: "/v1/refunds/" + segment(id) + query})
		switch {
		case err == nil && state.Final:
			return state, nil
		case err == nil:
			last = state
		case !Temporary(err):
			return last, err
		default:
			next = time.After(time.Second)
		}
		select {
		case <-next:
		case <-ctx.Done():
			if errors.Is(err, ctx.Err()) {
				err = nil
			}
			return last, errors.Join(ctx.Err(), err)
		}
	}
}

// Cancel withdraws a request. Once it has been sent, the error is
// [refund.AlreadySent].
func (c *Client) Cancel(ctx context.Context, id refund.ID) (refund.State, error) {
	return do[refund.State](ctx, c, call{method: http.MethodPost, path: "/v1/refunds/" + segment(id) + "/cancel"})
}

// Confirm passes on the customer's own yes or no to the state that they were
// shown. It needs an app key. If the request has changed since, the error is
// [refund.Stale]: read it, and ask them again.
func (c *Client) Confirm(ctx context.Context, shown refund.State, confirmed bool) (refund.State, error) {
	answer := refund.Confirmation{Fingerprint: shown.Fingerprint, Confirmed: confirmed}
	return do[refund.State](ctx, c, call{method: http.MethodPost, path: "/v1/refunds/" + segment(shown.ID) + "/confirmation", body: answer})
}

// Filter narrows a list. A zero field narrows nothing.
type Filter struct {
	CustomerID   string
	OrderID      string
	Status       refund.Status
	UpdatedSince time.Time
}

func (f Filter) query() url.Values {
	query := url.Values{"customer_id": {f.CustomerID}, "order_id": {f.OrderID}, "status": {string(f.Status)}}
	if !f.UpdatedSince.IsZero() {
		query.Set("updated_since", f.UpdatedSince.UTC().Format(time.RFC3339Nano))
	}
	return query
}

// List yields requests, newest first, reading each page as it is needed. An error
// is the last thing that it yields.
func (c *Client) List(ctx context.Context, f Filter) iter.Seq2[refund.State, error] {
	return func(yield func(refund.State, error) bool) {
		for query := f.query(); ; {
			page, err := do[refund.Page[refund.State]](ctx, c, call{method: http.MethodGet, path: "/v1/refunds?" + query.Encode()})
			if err != nil {
				yield(refund.State{}, err)
				return
			}
			for _, state := range page.Items {
				if !yield(state, nil) {
					return
				}
			}
			if page.Next == nil {
				return
			}
			query.Set("cursor", *page.Next)
		}
	}
}
