package gate

import (
	"context"
	"time"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// How long a request may stay in a status before a person should look. The gate
// settles most trouble by itself well inside these.
const (
	stuckUnknown    = time.Minute
	stuckWorking    = 5 * time.Minute
	stuckAtProvider = 3 * 24 * time.Hour

	// maxStuck is how many of each status are looked at, oldest first.
	maxStuck = 1_000
)

// Stuck is a request that needs a person. Its Request has no Asked.
type Stuck struct {
	store.Request
	Why, Do string
}

// Stuck lists a tenant's requests that will not finish by themselves, or
// should have by now. Those that wait for a decision or a resume are not stuck.
func (g *Gate) Stuck(ctx context.Context, tenant string) ([]Stuck, error) {
	q := g.store.Read(ctx)
	paused, err := q.Paused(tenant)
	if err != nil {
		return nil, err
	}
	var list []Stuck
	for _, status := range []refund.Status{refund.Unknown, refund.Paying, refund.Checking} {
		requests, err := q.OldestInStatus(tenant, status, maxStuck)
		if err != nil {
			return nil, err
		}
		for _, r := range requests {
			if why, do := diagnose(r, g.Now().Sub(r.StatusSince), paused); why != "" {
				list = append(list, Stuck{r, why, do})
			}
		}
	}
	return list, nil
}

func diagnose(r store.Request, age time.Duration, paused bool) (why, do string) {
	switch {
	case r.Status == refund.Unknown && age > stuckUnknown:
		return "A send went unanswered.", "Look for it at the provider, and record what you find with refundgate resolve."
	case awaitsProvider(r) && age > stuckAtProvider:
		return "The provider has had it pending for days.", "Ask the provider what it is waiting for."
	case r.Status == refund.Unknown || awaitsProvider(r) || age <= stuckWorking || paused && r.Status == refund.Paying:
		return "", ""
	case !r.UnreadSince.IsZero():
		return "The evidence cannot be read.", "Bring the order service back, or mend its answer for this order."
	case r.Trouble != "":
		return "The provider turns its sends away.", "Check the write credential and the provider's rate limits."
	default:
		return "No step has finished.", "Run refundgate doctor, and look for an unknown refund of the same order."
	}
}
