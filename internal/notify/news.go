package notify

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/refundgate/refundgate/internal/config"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// news is one thing that an audit entry gives to tell.
type news struct {
	entry    store.SealedEntry
	event    refund.EventType
	deadline time.Time // of the round that the entry opened
}

func newsOf(q store.Queries, e store.SealedEntry) (found []news, err error) {
	var r store.Request
	if e.Event == store.RoundOpened && e.Facts.Status == refund.Pending {
		if r, err = q.Request(e.RequestID); err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		if r.Status != refund.Pending || r.Round != e.Facts.Round {
			return nil, nil
		}
	}
	for _, event := range eventsOf(e.Entry) {
		found = append(found, news{e, event, r.ExpiresAt})
	}
	return found, nil
}

func eventsOf(e store.Entry) []refund.EventType {
	f := e.Facts
	switch {
	case e.Event == store.RoundOpened && f.Route == refund.Review:
		return []refund.EventType{refund.EventReviewRequested, refund.EventReviewReminder, refund.EventReviewDeadlineNear}
	case e.Event == store.RoundOpened && f.Route == refund.Confirm:
		return []refund.EventType{applicationEvent(f.Action, refund.Pending)}
	case e.Event == store.PayoutUnknown:
		return []refund.EventType{refund.EventPayoutUnknown}
	case e.Event == store.RequestEnded:
		return []refund.EventType{applicationEvent(f.Action, f.Status)}
	case e.Event == store.OutcomeChanged:
		return lateEvents(f)
	default:
		return nil
	}
}

// lateEvents follow the provider's word on a request that had already ended.
func lateEvents(f store.Facts) []refund.EventType {
	outcome := applicationEvent(f.Action, f.Status)
	switch {
	case f.Status == refund.Succeeded:
		return []refund.EventType{outcome, refund.EventPayoutOverturned}
	case f.Code == "late_failure":
		return []refund.EventType{outcome, refund.EventPayoutFailedLate}
	case f.Code == "": // under way after all, with its outcome yet to come
		return []refund.EventType{refund.EventPayoutOverturned}
	default:
		return []refund.EventType{outcome}
	}
}

// applicationEvent is what a host application hears of a request in a status.
func applicationEvent(action refund.Action, status refund.Status) refund.EventType {
	subject, word := "refund.", string(status)
	if action == refund.CallTool {
		subject = "tool_call."
	}
	if status == refund.Pending {
		word = "confirmation_needed"
	}
	return refund.EventType(subject + word)
}

// stillTrue keeps a notice that has waited from misleading anyone. An outcome
// that has been overturned gives way to the notice of the new one.
func stillTrue(n store.Notice, r store.Request, now time.Time) bool {
	roundIsOpen := r.Status == refund.Pending && r.Round == n.Round && now.Before(r.ExpiresAt)
	switch n.Event {
	case refund.EventReviewRequested, refund.EventReviewReminder, refund.EventReviewDeadlineNear,
		refund.EventRefundConfirmationNeeded, refund.EventToolCallConfirmationNeeded:
		return roundIsOpen
	case refund.EventPayoutUnknown:
		return r.Status == refund.Unknown
	case refund.EventPayoutFailedLate, refund.EventPayoutOverturned:
		return true
	default:
		return n.Event == applicationEvent(r.Action, r.Status)
	}
}

func (n news) noticesFor(c Channel) (notices []store.Notice) {
	for _, at := range n.times(c.times) {
		notices = append(notices, store.Notice{
			ID: noticeID(c.Name, n.entry.RequestID, n.entry.Seq, n.event, at.UnixMicro()), Channel: c.Channel,
			Event: n.event, RequestID: n.entry.RequestID, Round: n.entry.Facts.Round, At: at,
		})
	}
	return notices
}

func (n news) times(cfg config.Notify) []time.Time {
	switch n.event {
	case refund.EventReviewReminder:
		return n.inRound(cfg.RemindAt)
	case refund.EventReviewDeadlineNear:
		return n.inRound(cfg.SupervisorsAt)
	case refund.EventPayoutUnknown:
		return []time.Time{n.entry.At.Add(cfg.UnknownAfter)}
	default:
		return []time.Time{n.entry.At}
	}
}

func (n news) inRound(moments []config.Moment) (times []time.Time) {
	for _, moment := range moments {
		times = append(times, moment.In(n.entry.At, n.deadline))
	}
	return slices.DeleteFunc(times, func(at time.Time) bool { return !at.Before(n.deadline) })
}

// noticeID is derived, so a notice that is collected again from a restored
// backup is still known to its receiver as a repeat.
func noticeID(parts ...any) string {
	return uuid.NewSHA1(uuid.Nil, fmt.Appendln(nil, parts...)).String()
}
