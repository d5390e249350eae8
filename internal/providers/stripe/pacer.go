package stripe

import (
	"context"
	"net/http"
	"time"

	"golang.org/x/time/rate"

	"github.com/refundgate/refundgate/internal/providers"
)

// sendPatience is short because a send's evidence ages while it waits.
const sendPatience = time.Second

// pacer spaces out the SDK's requests. A fifth of the rate is kept for sends,
// so that none queues behind reads.
type pacer struct {
	next         http.RoundTripper
	reads, sends lane
}

type lane struct {
	limiter  *rate.Limiter
	patience time.Duration
}

func newPacer(next http.RoundTripper, perSecond int, timeout time.Duration) *pacer {
	share := func(fifths int) *rate.Limiter {
		return rate.NewLimiter(rate.Limit(perSecond*fifths)/5, max(1, perSecond*fifths/20))
	}
	return &pacer{next, lane{share(4), timeout}, lane{share(1), sendPatience}}
}

// RoundTrip also turns every answer but 200 into a [*rejection]. The SDK would
// take a redirect for success, and lose the status of an error that is not JSON.
func (p *pacer) RoundTrip(req *http.Request) (*http.Response, error) {
	lane := p.reads
	if req.Method == http.MethodPost {
		lane = p.sends
	}
	if err := lane.wait(req.Context()); err != nil {
		return nil, &providers.Failure{Phrase: "held back to stay inside the rate limit", Detail: err.Error(), Kind: providers.ErrNotSent}
	}
	resp, err := p.next.RoundTrip(req)
	if err != nil || resp.StatusCode == http.StatusOK {
		return resp, err
	}
	defer resp.Body.Close()
	return nil, readRejection(resp)
}

func (l lane) wait(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, l.patience)
	defer cancel()
	return l.limiter.Wait(ctx)
}
