package gate

import (
	"encoding/json"
	"slices"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

// judgeCall judges a tool call on its package. The upstream's schema and a
// model's opinion are not in it, and a preview is only if one was asked for, so
// a call whose route would rest on those is skipped.
func (m *moment) judgeCall(again *Replayed, pkg refund.Package) (err error) {
	f := policies.CallFacts{Call: *m.r.Asked.Call, Now: m.now, Floor: m.r.Floor}
	if f.Session, err = m.session(); err != nil {
		return err
	}
	was := codes(slices.Concat(pkg.Rules, pkg.Unverified))
	for _, held := range [...]string{policies.NoUpstream, policies.ToolChanged, policies.UnusableSchema} {
		if slices.Contains(was, held) {
			f.Held = held
		}
	}
	for _, e := range pkg.Evidence {
		if e.Kind == refund.PreviewEvidence && !slices.Contains(was, policies.NoPreview) {
			if err := json.Unmarshal(e.Content, &f.Preview); err != nil {
				return err
			}
		}
	}
	verdict := m.Policy.JudgeCall(f)
	unpreviewed := slices.Contains(codes(verdict.Unverified), policies.NoPreview) && !slices.Contains(was, policies.NoPreview)
	if verdict.Route != refund.Deny && (verdict.WantsOpinion || unpreviewed || slices.Contains(was, policies.InvalidArguments)) {
		again.Skipped = SkipUnkept
	}
	again.Verdict = verdict.Verdict
	return nil
}

// session holds the earlier calls that would have run, or still might.
func (m *moment) session() (policies.Session, error) {
	session := policies.Session{CustomerID: m.r.CustomerID, App: m.r.App}
	earlier, err := m.q.EarlierInSession(m.r)
	for _, call := range earlier {
		if would := asOf(m.course(call), m.now); bearsOnSession(would) {
			session = session.After(call.Asked.Call.Tool, 1, m.Policy.TagsOf(call.Asked.Call.Tool)...)
		}
	}
	return session, err
}

func bearsOnSession(r store.Request) bool {
	return !r.SentAt.IsZero() || r.Status == refund.Failed || !r.Status.Final()
}
