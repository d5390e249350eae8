package insights

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

// Figure names something that is counted, as a path such as "status/expired".
// One name gives both the count and the list behind it.
type Figure string

// The figures that stand alone.
const (
	All          Figure = "all"
	Routed       Figure = "routed"
	NeededPerson Figure = "person"
	Decided      Figure = "decided" // by a reviewer
	Paid         Figure = "paid"    // refunds only
	Flagged      Figure = "flagged"
	Duplicate    Figure = "duplicate"
	ForeignOrder Figure = "foreign"
)

// The figures that have parts.
const (
	ByOutcome    Figure = "outcome"  // an Outcome
	ByStatus     Figure = "status"   // a refund.Status
	ByCurrency   Figure = "money"    // a currency, and an Outcome
	ByRule       Figure = "rule"     // a route and a reason's code, and perhaps an Opinion
	ByReviewer   Figure = "reviewer" // an id, and perhaps Approvals or Hasty
	BySecondLook Figure = "look"     // a store.Finding, or Waiting
	ByMark       Figure = "mark"     // a store.Mark
	ToDecision   Figure = "decision" // a place in Waits
	ToPayment    Figure = "payment"  // a place in Waits
)

// The last parts of figures.
const (
	Agreed    = "agreed"
	Disagreed = "disagreed"
	Approvals = "approvals"
	Hasty     = "hasty"
	Waiting   = "waiting"
)

// Of returns a part of the figure.
func (f Figure) Of(parts ...any) Figure {
	for _, part := range parts {
		f += Figure("/" + fmt.Sprint(part))
	}
	return f
}

// Split is the reverse of [Figure.Of].
func (f Figure) Split() (whole Figure, parts []string) {
	path := strings.Split(string(f), "/")
	return Figure(path[0]), path[1:]
}

// Outcome groups the statuses, so that a chart has few colours.
type Outcome string

// The outcomes. A tool call that ran is done, as a paid refund is.
const (
	DoneAlone    Outcome = "automatic"
	DoneApproved Outcome = "approved"
	Refused      Outcome = "refused"
	Lapsed       Outcome = "lapsed" // expired, canceled, unverified or failed
	Open         Outcome = "open"
)

// Outcomes lists them in the order of a chart's stack.
var Outcomes = [...]Outcome{DoneAlone, DoneApproved, Refused, Lapsed, Open}

func outcomeOf(r store.Request) Outcome {
	switch {
	case !r.Status.Final():
		return Open
	case r.Status == refund.Succeeded && r.Route == refund.Review:
		return DoneApproved
	case r.Status == refund.Succeeded:
		return DoneAlone
	case r.Status == refund.Denied, r.Status == refund.Rejected:
		return Refused
	default:
		return Lapsed
	}
}

// Waits are the upper bounds of a histogram's bars. The last bar has none.
var Waits = [...]time.Duration{time.Minute, 10 * time.Minute, time.Hour, 4 * time.Hour, 24 * time.Hour}

func barOf(wait time.Duration) int {
	bar, _ := slices.BinarySearch(Waits[:], wait)
	return bar
}

// figuresOf lists the figures that a request counts towards, but for its reviewers'.
func figuresOf(c store.Case, r row) []Figure {
	figures := []Figure{All, ByOutcome.Of(outcomeOf(c.Request)), ByStatus.Of(c.Status)}
	add := func(holds bool, f Figure, parts ...any) {
		if holds {
			figures = append(figures, f.Of(parts...))
		}
	}
	add(c.Route != "", Routed)
	add(c.Route == refund.Review || len(c.Floor) > 0, NeededPerson)
	add(r.toDecision >= 0, Decided)
	add(r.toDecision >= 0, ToDecision, barOf(r.toDecision))
	add(r.toPayment >= 0, Paid)
	add(r.toPayment >= 0, ToPayment, barOf(r.toPayment))
	add(!c.Terms.Amount.IsZero(), ByCurrency, c.Terms.Amount.Currency(), outcomeOf(c.Request))
	add(c.Drawn && c.Finding == store.Unmarked, BySecondLook, Waiting)
	add(c.Finding != store.Unmarked, BySecondLook, c.Finding)
	add(c.Mark != store.NoMark, ByMark, c.Mark)
	add(c.Foreign, ForeignOrder)
	add(isFlagged(c), Flagged)
	opinion := opinionOf(c)
	for _, reason := range c.Reasons {
		add(true, ByRule, c.Route, reason.Code)
		add(opinion != "", ByRule, c.Route, reason.Code, opinion)
		add(reason.Code == policies.PossibleDuplicate, Duplicate)
	}
	slices.Sort(figures)
	return slices.Compact(figures)
}

// opinionOf says whether people bore the request's route out. A review is borne
// out when it stops or changes something.
func opinionOf(c store.Case) string {
	answer := gate.AnswerTo(c.Request)
	switch {
	case c.Route != refund.Review && c.WentWrong(), c.Needless():
		return Disagreed
	case c.Route != refund.Review && c.Finding == store.Right, c.WentWrong(), answer == gate.Rejected, answer == gate.Tightened:
		return Agreed
	case answer == gate.ApprovedAsAsked:
		return Disagreed
	default:
		return ""
	}
}

func isFlagged(c store.Case) bool {
	asked := c.Asked
	return gate.Flagged(asked.Reason, asked.Message, asked.Rationale) || asked.Call != nil && gate.JSONFlagged(asked.Call.Arguments) ||
		len(c.Noted.Evidence) > 0 && gate.PackageFlagged(c.Noted)
}
