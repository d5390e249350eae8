package guard

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

// KeepOpinions outlasts the wait of all but a much-held call. One that waits
// longer is asked about again, and gets a new round if the answer differs.
const KeepOpinions = 30 * 24 * time.Hour

// question is all that a model is shown of a call. Its secrets are already gone.
type question struct {
	Tool        string         `json:"tool"`
	Arguments   map[string]any `json:"arguments"`
	Rationale   string         `json:"agent_rationale"`
	SessionTags []string       `json:"session_tags"`
	Preview     map[string]any `json:"preview,omitempty"`
}

// opinion asks the model once for each question, and keeps the answer in the
// store, so that every process rebuilds the same package. A failure is kept too,
// but for r alone: a later answer must not void the review that it caused.
func (g *Guard) opinion(ctx context.Context, r store.Request, facts policies.CallFacts, arguments map[string]any) (policies.Opinion, error) {
	if g.Assessor == nil {
		return policies.Opinion{}, nil
	}
	q := question{facts.Call.Tool, arguments, facts.Call.Rationale, refund.List(facts.Session.Tags), facts.Preview}
	shared, err := refund.DigestOf([]any{g.Tenant, r.CustomerID, g.Assessor.model, instructions, q})
	if err != nil {
		return policies.Opinion{}, err
	}
	own := shared + "/" + refund.Digest(r.ID)
	if kept, err := keptOpinion(g.Store.Read(ctx), own, shared); !errors.Is(err, store.ErrNotFound) {
		return kept, err
	}
	key := shared
	opinion, err := g.Assessor.ask(ctx, q)
	if ctx.Err() != nil {
		return opinion, ctx.Err() // the caller left, which is not the model's failure
	}
	if err != nil {
		g.Log.Warn("the model gave no opinion", zap.String("why", providers.Summary(err)))
		if key = own; r.ID == "" {
			return opinion, nil // a check has no package to keep steady
		}
	}
	err = g.Store.Write(ctx, func(tx *store.Tx) (err error) {
		if err = tx.AddOpinion(key, r, g.Now(), opinion); err == nil {
			opinion, err = keptOpinion(tx.Queries, own, shared) // the first to be kept counts
		}
		return err
	})
	return opinion, err
}

func keptOpinion(q store.Queries, own, shared refund.Digest) (opinion policies.Opinion, err error) {
	kept, err := q.Opinion(own)
	if errors.Is(err, store.ErrNotFound) {
		kept, err = q.Opinion(shared)
	}
	if err == nil {
		err = json.Unmarshal(kept, &opinion)
	}
	return opinion, err
}
