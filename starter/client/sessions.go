package client

import (
	"context"
	"net/http"

	"github.com/refundgate/refundgate/refund"
)

// OpenSession gets a model a token for one customer and one stage. Like the
// other session calls, it needs an app key. A retry may leave behind a session
// whose token nobody has.
func (c *Client) OpenSession(ctx context.Context, ask refund.NewSession) (refund.Session, error) {
	return do[refund.Session](ctx, c, call{method: http.MethodPost, path: "/v1/sessions", body: ask})
}

// Session reads a session's state, and how much of its budgets it has used.
func (c *Client) Session(ctx context.Context, id string) (refund.Session, error) {
	return do[refund.Session](ctx, c, call{method: http.MethodGet, path: "/v1/sessions/" + segment(id)})
}

// SetStage changes what a session's token may do, from its next call on.
func (c *Client) SetStage(ctx context.Context, id string, stage refund.Stage) (refund.Session, error) {
	return do[refund.Session](ctx, c, call{method: http.MethodPatch, path: "/v1/sessions/" + segment(id), body: map[string]refund.Stage{"stage": stage}})
}
