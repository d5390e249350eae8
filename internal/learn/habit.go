package learn

import (
	"slices"
	"sync"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

// Habit is a kind of pattern in what people decide and say.
type Habit struct {
	Name   string // begins the ids of its rules
	Then   refund.Route
	Looser bool
	// Agree words the requests that bear the habit out, to follow a count.
	Agree string

	// fitRate and laterRate are the shares of a rule's requests that must agree
	// with it, among the earlier and the later ones.
	fitRate, laterRate float64
	// leastAgreeing is the fewest earlier requests that a rule may rest on.
	leastAgreeing int
	// opinion says whether a request bears on the habit, and if it agrees.
	opinion func(gate.Replayed) (bears, agrees bool)
}

// habits are strictest first. One that takes a person out must hold nearly
// always; one that only brings a person in needs far less.
var habits = [...]Habit{
	{
		Name: "rejected", Then: refund.Deny, Agree: "were rejected or found wrong", fitRate: 0.9, laterRate: 0.8, leastAgreeing: 8,
		opinion: func(r gate.Replayed) (bool, bool) {
			return r.Verdict.Route != refund.Deny && gate.AnswerTo(r.Request) != "", refused(r)
		},
	},
	{
		Name: "regretted", Then: refund.Review, Agree: "were found wrong or rejected", fitRate: 0.2, laterRate: 0.1, leastAgreeing: 4,
		opinion: func(r gate.Replayed) (bool, bool) {
			return needsNobody(r.Verdict.Route) && (!r.SentAt.IsZero() || gate.AnswerTo(r.Request) != ""), refused(r)
		},
	},
	{
		Name: "needless", Then: refund.Review, Looser: true, Agree: "were marked as needless refusals or approved", fitRate: 0.5, laterRate: 0.3, leastAgreeing: 4,
		opinion: func(r gate.Replayed) (bool, bool) {
			return r.Verdict.Route == refund.Deny && loosest(r.Facts) != refund.Deny, welcome(r)
		},
	},
	{
		Name: "approved", Then: refund.Auto, Looser: true, Agree: "were approved as asked", fitRate: 0.95, laterRate: 0.9, leastAgreeing: 15,
		opinion: func(r gate.Replayed) (bool, bool) {
			decided := gate.AnswerTo(r.Request) != "" || r.Needless()
			return decided && r.Verdict.Route == refund.Review && loosest(r.Facts) == refund.Auto, welcome(r)
		},
	},
}

func refused(r gate.Replayed) bool {
	return r.WentWrong() || gate.AnswerTo(r.Request) == gate.Rejected && !r.Needless()
}

func welcome(r gate.Replayed) bool {
	return !r.WentWrong() && (r.Needless() || gate.AnswerTo(r.Request) == gate.ApprovedAsAsked)
}

var lenient = sync.OnceValue(func() *policies.Policy {
	p, err := policies.Parse([]byte("{name: lenient, rules: [{id: all, when: 'true', then: auto}]}"))
	if err != nil {
		panic("learn: the lenient policy: " + err.Error())
	}
	return p
})

// loosest is the loosest route that any policy could give: the gate's own checks
// and forced reviews hold under all of them.
func loosest(f policies.Facts) refund.Route { return lenient().Judge(f).Route }

// teaches reports whether people's word on a request is about its replayed
// facts, and whether rules, not limits, settle it now.
func teaches(r gate.Replayed, p *policies.Policy) bool {
	limited := slices.ContainsFunc(p.Limits, func(l policies.Limit) bool { return slices.Contains(codes(r.Verdict.Reasons), l.ID) })
	return r.Skipped == "" && r.Facts.Order != nil && r.Changes == 0 && !limited
}
