package stripe

import (
	"context"
	"iter"
	"net/http"

	sdk "github.com/stripe/stripe-go/v85"
	"github.com/stripe/stripe-go/v85/form"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/refund"
)

const (
	pageSize = 100 // the most that Stripe allows
	maxPages = 100_000
)

// page stands in for the SDK's list, which reads `{}` as "there are none" and
// asks for ever if an empty page says that there are more.
type page[T any] struct {
	sdk.APIResource
	Data    []T   `json:"data"`
	HasMore *bool `json:"has_more"`
}

// all yields every entry of a list, newest first. An error ends it.
func all[T any](ctx context.Context, c *Client, path string, params sdk.ListParamsContainer, id func(T) string) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		cursor, followed := params.GetListParams(), map[string]bool{}
		cursor.Context, cursor.Limit, cursor.StartingAfter = ctx, new(int64(pageSize)), nil
		for {
			p, err := fetch[T](c, path, params)
			if err != nil {
				yield(none, err)
				return
			}
			for _, entry := range p.Data {
				if !yield(entry, nil) {
					return
				}
			}
			if !*p.HasMore {
				return
			}
			last := id(p.Data[len(p.Data)-1])
			if followed[last] || len(followed) == maxPages {
				yield(none, providers.ErrEndlessList)
				return
			}
			followed[last], cursor.StartingAfter = true, &last
		}
	}
}

func fetch[T any](c *Client, path string, params sdk.ListParamsContainer) (p page[T], err error) {
	var query form.Values
	form.AppendTo(&query, params)
	if err := c.backend.CallRaw(http.MethodGet, path, c.readKey, []byte(query.Encode()), params.GetListParams().ToParams(), &p); err != nil {
		return p, callError("list", err)
	}
	if p.Data == nil || p.HasMore == nil || (*p.HasMore && len(p.Data) == 0) {
		return p, providers.Nonsense("list", refund.Invalid("data", "is missing, or does not say truly whether there is more"))
	}
	return p, nil
}

// refunds ends with an error at an entry that makes no sense: it could be ours.
func (c *Client) refunds(ctx context.Context, params *sdk.RefundListParams) iter.Seq2[providers.Listed, error] {
	return func(yield func(providers.Listed, error) bool) {
		for r, err := range all(ctx, c, "/v1/refunds", params, func(r sdk.Refund) string { return r.ID }) {
			var l providers.Listed
			if err == nil {
				l, err = listed(r)
			}
			if !yield(l, err) || err != nil {
				return
			}
		}
	}
}

func (c *Client) disputes(ctx context.Context, chargeID string) iter.Seq2[sdk.Dispute, error] {
	return all(ctx, c, "/v1/disputes", &sdk.DisputeListParams{Charge: &chargeID}, func(d sdk.Dispute) string { return d.ID })
}
