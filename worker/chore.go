package worker

import (
	"context"
	"time"

	"go.uber.org/zap"
)

// Chore is background work that is done a batch at a time.
type Chore struct {
	Name  string
	Every time.Duration
	// Do does one batch. If it reports more, and no error, it runs again at once.
	Do func(ctx context.Context) (more bool, err error)
}

// Run does the chore until ctx ends. It logs when the chore begins to fail and
// when it recovers, not each failure in between.
func (c Chore) Run(ctx context.Context, log *zap.Logger) {
	log = log.With(zap.String("chore", c.Name))
	for failing := false; ; {
		more, err := c.Do(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil && !failing:
			log.Warn("chore failed, and will be retried", zap.Error(err))
		case err == nil && failing:
			log.Info("chore works again")
		}
		if failing = err != nil; more && !failing {
			continue
		}
		select {
		case <-time.After(c.Every):
		case <-ctx.Done():
			return
		}
	}
}
