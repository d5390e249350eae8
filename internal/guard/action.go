package guard

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/guard/upstream"
	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/policies/secrets"
	"github.com/refundgate/refundgate/refund"
)

// findings are what the outside said of one call.
type findings struct {
	guard    *Guard
	tool     *policies.Tool // nil if it is not registered
	catalog  *upstream.Catalog
	facts    policies.CallFacts
	verdict  policies.CallVerdict // on the facts as they were read
	evidence []refund.Evidence
}

var errSentOnce = &providers.Failure{Phrase: "the call went unanswered, and is not sent again"}

// Read asks the cheapest source first, and no more once the call is denied.
func (g *Guard) Read(ctx context.Context, r store.Request, p *policies.Policy) (gate.Findings, error) {
	f := &findings{guard: g, tool: p.Tool(r.Asked.Call.Tool)}
	if len(r.Unanswered) > 0 && (f.tool == nil || !f.tool.Idempotent) {
		return nil, errSentOnce
	}
	session, err := sessionOf(g.Store.Read(ctx), r, p)
	if err != nil {
		return nil, err
	}
	f.facts = policies.CallFacts{Call: *r.Asked.Call, Session: session, Now: g.Now()}
	err = f.readDefinition(ctx)
	if f.verdict = p.JudgeCall(f.facts); f.denied() {
		return f, nil // whether or not the upstream answered
	}
	if err == nil && f.tool.Preview.Tool != "" {
		err = f.readPreview(ctx)
		f.verdict = p.JudgeCall(f.facts)
	}
	if err == nil && f.verdict.WantsOpinion {
		f.facts.Opinion, err = g.opinion(ctx, r, f.facts, f.verdict.Arguments)
	}
	return f, g.withoutSecrets(err)
}

func (f *findings) denied() bool { return f.verdict.Route == refund.Deny }

func (f *findings) readDefinition(ctx context.Context) (err error) {
	if f.tool == nil {
		return nil
	}
	client := f.guard.Upstreams[f.tool.Upstream]
	if client == nil {
		f.facts.Held = policies.NoUpstream
		return nil
	}
	if f.catalog, err = client.List(ctx); err != nil {
		return err
	}
	standing, err := f.guard.standing(ctx, f.tool, f.catalog)
	f.facts.Held, f.facts.Schema = standing.Held, standing.schema
	return err
}

func (f *findings) readPreview(ctx context.Context) error {
	preview, arguments := f.tool.Preview, map[string]any{}
	for name, value := range f.verdict.Arguments {
		if preview.Arguments == nil || slices.Contains(preview.Arguments, name) {
			arguments[name] = value
		}
	}
	answer, err := f.catalog.Call(ctx, preview.Tool, arguments, "")
	if _, refused := errors.AsType[*providers.Refusal](err); refused {
		return nil
	} else if err != nil {
		return err
	}
	result := resultOf(answer, f.guard.secrets)
	content := previewOf(result)
	if !result.IsError && !result.Truncated {
		f.facts.Preview = content
	}
	evidence, err := refund.NewEvidence(refund.PreviewEvidence, f.tool.Upstream+"/"+preview.Tool, content)
	f.evidence = []refund.Evidence{evidence}
	return err
}

// Lookup has nobody to ask: MCP keeps no record of calls.
func (g *Guard) Lookup(context.Context, store.Request) (gate.Answer, error) {
	return gate.Answer{}, providers.ErrNotFound
}

// Assess judges on the session as the transaction sees it. A denial made while
// reading stands, since it left the rest unread.
func (f *findings) Assess(q store.Queries, r store.Request, p *policies.Policy, now time.Time) (_ gate.Assessment, err error) {
	verdict := f.verdict
	if facts := f.facts; !f.denied() {
		if facts.Session, err = sessionOf(q, r, p); err != nil {
			return gate.Assessment{}, err
		}
		facts.Now, facts.Floor = now, r.Floor
		verdict = p.JudgeCall(facts)
	}
	terms := refund.CallTerms{Tool: r.Asked.Call.Tool, Arguments: verdict.Arguments}
	if f.tool != nil {
		terms.Upstream = f.tool.Upstream
	}
	return gate.Assessment{
		Verdict: verdict.Verdict, Arguments: terms, Evidence: f.evidence, Repeatable: f.tool != nil && f.tool.Idempotent,
		Target: refund.Target{Tenant: r.Tenant, CustomerID: r.CustomerID, System: terms.Upstream},
	}, nil
}

// Reserve makes effects follow the order of judging. A mail that was let through
// because nothing had been exported must not be overtaken by an export.
func (f *findings) Reserve(tx *store.Tx, r store.Request, p *policies.Policy) error {
	if err := tx.Lock("customer", r.Tenant, r.CustomerID); err != nil || len(p.TagsOf(r.Asked.Call.Tool)) == 0 {
		return err
	}
	past, err := tx.SessionCalls(r)
	for _, calls := range past {
		if tool := p.Tool(calls.Tool); calls.Running > 0 && tool != nil && tool.ReadsSession() {
			return &gate.Later{Why: "a call that was judged without this one's tags is still running"}
		}
	}
	return err
}

// Send gives a tool's own error as a failed receipt: it is an answer, though it
// does not prove that nothing was done.
func (f *findings) Send(ctx context.Context, r store.Request) (gate.Answer, error) {
	key := refund.IdempotencyKey(r.WorkflowID)
	answer, err := f.catalog.Call(ctx, f.tool.UpstreamName, f.verdict.Arguments, key)
	if err != nil {
		return gate.Answer{}, f.guard.withoutSecrets(err)
	}
	receipt := refund.Receipt{ID: key, Status: refund.ReceiptSucceeded}
	if answer.IsError {
		receipt.Status = refund.ReceiptFailed
	}
	result, err := json.Marshal(resultOf(answer, f.guard.secrets))
	return gate.Answer{Receipt: receipt, Result: result}, err
}

// withoutSecrets keeps what an error proves, and cleans the words that the gate
// will store.
func (g *Guard) withoutSecrets(err error) error {
	const maxBytes = 1_000
	if err == nil {
		return nil
	}
	if refusal, refused := errors.AsType[*providers.Refusal](err); refused {
		return &providers.Refusal{Reason: secrets.Excerpt(refusal.Reason, maxBytes, g.secrets...)}
	}
	failure := &providers.Failure{Phrase: providers.Summary(err), Detail: providers.Excerpt(secrets.Excerpt(err.Error(), maxBytes, g.secrets...))}
	if errors.Is(err, providers.ErrNotSent) {
		failure.Kind = providers.ErrNotSent
	}
	return failure
}
