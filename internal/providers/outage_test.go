package providers_test

import (
	"errors"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/providers"
)

func TestAnOutageBacksOffAsAWhole(t *testing.T) {
	var outage providers.Outage
	now, calls, answer := time.Now(), 0, error(providers.Answered(503, "", nil))
	retry := func() error {
		return outage.Call(providers.AsRetry(t.Context()), now, func() error { calls++; return answer })
	}

	for range 15_000 { // 1,000 requests, each retrying every 4 s for a minute
		now = now.Add(4 * time.Millisecond)
		_ = retry()
	}
	if calls > 125 || calls < 100 || !errors.Is(retry(), providers.ErrNotSent) {
		t.Fatalf("the provider got %d calls in a minute, want about two a second", calls)
	}

	answer = providers.ErrNotFound
	if err := outage.Call(t.Context(), now, func() error { return answer }); !errors.Is(err, providers.ErrNotFound) {
		t.Fatalf("a first try was held back: %v", err)
	}
	if err := retry(); !errors.Is(err, providers.ErrNotFound) || outage.Down() {
		t.Fatalf("a retry was held back after an answer: %v", err)
	}
}
