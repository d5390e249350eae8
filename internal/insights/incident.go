package insights

import (
	"context"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// MaxIncidents is how many of a period's latest refusals and the like are read.
const MaxIncidents = 20_000

// The figures that count audit entries, since most of these have no request.
const (
	StageRefused    Figure = "stage"
	ForeignAttempt  Figure = "reach"
	Repeated        Figure = "repeat"
	BudgetExhausted Figure = "budget"
	SessionStopped  Figure = "stopped"
	WentUnknown     Figure = "unknown"
)

// CountsEntries reports whether the figure is one of [Index.Incidents].
func (f Figure) CountsEntries() bool {
	switch f {
	case StageRefused, ForeignAttempt, Repeated, BudgetExhausted, SessionStopped, WentUnknown:
		return true
	default:
		return false
	}
}

// Incidents sorts a scope's signs of trouble by figure, newest first. It reports
// whether the period may have more than were read.
func (x *Index) Incidents(ctx context.Context, s Scope) (found map[Figure][]store.Entry, partial bool, err error) {
	entries, err := x.Store.Read(ctx).Incidents(s.Tenant, s.From, s.Until, MaxIncidents)
	found = map[Figure][]store.Entry{}
	for _, e := range entries {
		if f := incidentOf(e); f != "" && (s.App == "" || s.App == e.Facts.App) {
			found[f] = append(found[f], e)
		}
	}
	return found, len(entries) == MaxIncidents, err
}

func incidentOf(e store.Entry) Figure {
	switch code := refund.Code(e.Facts.Code); {
	case e.Event == store.RequestRepeated:
		return Repeated
	case e.Event == store.PayoutUnknown:
		return WentUnknown
	case code == refund.StageForbids:
		return StageRefused
	case code == gate.ForeignOrder, code == refund.CustomerMismatch:
		return ForeignAttempt
	case code == refund.BudgetExhausted:
		return BudgetExhausted
	case code == refund.SessionStopped && e.Event == store.SessionStopped:
		return SessionStopped
	default:
		return ""
	}
}
