package approvalui

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/refundgate/refundgate/internal/insights"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

var figureLabels = map[insights.Figure]string{
	insights.All:          "Requests",
	insights.NeededPerson: "Needed a person",
	insights.Decided:      "Decided by a reviewer",
	insights.Paid:         "Paid refunds",

	insights.ByOutcome.Of(insights.DoneAlone):    "Done without a reviewer",
	insights.ByOutcome.Of(insights.DoneApproved): "Done on approval",
	insights.ByOutcome.Of(insights.Refused):      "Denied or rejected",
	insights.ByOutcome.Of(insights.Lapsed):       "Lapsed or failed",
	insights.ByOutcome.Of(insights.Open):         "Still open",

	insights.BySecondLook.Of(store.Right):       "Right on a second look",
	insights.BySecondLook.Of(store.Wrong):       "Wrong on a second look",
	insights.BySecondLook.Of(insights.Waiting):  "Waiting for a second look",
	insights.ByMark.Of(store.NeedlessReview):    "Needless reviews",
	insights.ByMark.Of(store.NeedlessRefusal):   "Needless refusals",
	insights.ByMark.Of(store.ShouldHaveStopped): "Should have been stopped",

	insights.WentUnknown:     "Sends that went unanswered",
	insights.ForeignOrder:    "Requests for another customer's order",
	insights.ForeignAttempt:  "Other attempts on another customer's data",
	insights.Flagged:         "Requests with flagged text",
	insights.Duplicate:       "Possible duplicates of a paid refund",
	insights.Repeated:        "Repeats under a new key",
	insights.StageRefused:    "Calls that the session's stage forbids",
	insights.BudgetExhausted: "Exhausted budgets",
	insights.SessionStopped:  "Sessions stopped for overreaching",
}

var lastPartLabels = map[string]string{
	insights.Agreed:    ", and people agreed",
	insights.Disagreed: ", and people disagreed",
	insights.Approvals: ": approved",
	insights.Hasty:     ": approved within seconds",
}

var errNoFigure = refund.Refuse(refund.NotFound, "There is no such figure.")

// titleOf words a figure that came in an address.
func titleOf(q store.Queries, tenant string, f insights.Figure) (string, error) {
	whole, parts := f.Split()
	parts = append(parts, "", "", "")
	title := figureLabels[f]
	switch bar, notNumber := strconv.Atoi(parts[0]); {
	case whole == insights.ByStatus:
		title = standings[refund.Status(parts[0])].Label
	case whole == insights.ByCurrency:
		title = figureLabels[insights.ByOutcome.Of(parts[1])] + ", in " + parts[0]
	case whole == insights.ByRule:
		title = fmt.Sprintf("Routed to %s by %s%s", parts[0], parts[1], lastPartLabels[parts[2]])
	case whole == insights.ToDecision && notNumber == nil:
		title = "Time to a decision: " + strings.ToLower(waitLabel(bar))
	case whole == insights.ToPayment && notNumber == nil:
		title = "Time to payment: " + strings.ToLower(waitLabel(bar))
	case whole == insights.ByReviewer:
		person, err := q.Reviewer(parts[0])
		if errors.Is(err, store.ErrNotFound) || err == nil && person.Tenant != tenant {
			return "", errNoFigure
		}
		return person.Email + cmp.Or(lastPartLabels[parts[1]], ": decided"), err
	}
	if title == "" {
		return "", errNoFigure
	}
	return title, nil
}

func waitLabel(bar int) string {
	switch last := len(insights.Waits) - 1; {
	case bar <= 0:
		return "Up to " + lapse(insights.Waits[0])
	case bar > last:
		return "Over " + lapse(insights.Waits[last])
	default:
		return lapse(insights.Waits[bar-1]) + " to " + lapse(insights.Waits[bar])
	}
}

// lapse writes a length of time in one unit, which no line break parts from its number.
func lapse(d time.Duration) string {
	in := func(unit time.Duration) string {
		return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(d)/float64(unit)), ".0")
	}
	switch {
	case d < time.Minute:
		return in(time.Second) + "\u00a0s"
	case d < time.Hour:
		return fmt.Sprint(int(d.Round(time.Minute).Minutes()), "\u00a0min")
	case d < 2*day:
		return in(time.Hour) + "\u00a0h"
	default:
		return in(day) + "\u00a0days"
	}
}

// percent never rounds a part up to the whole, or down to nothing.
func percent(part, whole int) string {
	if whole == 0 {
		return "–"
	}
	share := (200*part + whole) / (2 * whole)
	if part > 0 && part < whole {
		share = min(max(share, 1), 99)
	}
	return strconv.Itoa(share) + "%"
}
