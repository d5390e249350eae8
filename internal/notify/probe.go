package notify

import (
	"context"

	"github.com/google/uuid"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// Probe sends a test message at once, past the queue. An e-mail goes to the
// given address or, without one, to the channel's own sender.
func (c *Courier) Probe(ctx context.Context, to string) error {
	now := c.post.Now()
	sample := store.Request{ID: refund.ID(uuid.Nil.String()), Tenant: c.Tenant, Status: refund.Checking, CreatedAt: now, UpdatedAt: now}
	sample.Terms = refund.Terms{OrderID: "TEST", Amount: refund.Minor(0, "USD")}
	if m, ok := c.sender.(mailer); ok && to == "" {
		to = m.From
	}
	notice := store.Notice{ID: uuid.NewString(), Event: refund.EventTest, At: now}
	return c.try(ctx, message{notice, sample, c.post.URL, to})
}
