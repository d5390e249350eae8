package refund

import (
	"slices"
	"time"
)

// Event is the body of a webhook, in the shape that Standard Webhooks gives.
// Events may arrive twice and out of order: the webhook-id header tells a
// repeat, and Data.UpdatedAt tells the newer of two.
type Event struct {
	Type      EventType `json:"type"`
	Timestamp time.Time `json:"timestamp" doc:"When it happened."`
	Data      State     `json:"data" doc:"The request as it stands at the time of sending."`
}

// EventType says what happened. Receivers should ignore one they do not know.
type EventType string

// What a host application is told of its refunds. [EventRefundFailed] may
// follow [EventRefundSucceeded], and the other way round.
const (
	EventRefundConfirmationNeeded EventType = "refund.confirmation_needed"
	EventRefundSucceeded          EventType = "refund.succeeded"
	EventRefundFailed             EventType = "refund.failed"
	EventRefundDenied             EventType = "refund.denied"
	EventRefundRejected           EventType = "refund.rejected"
	EventRefundCanceled           EventType = "refund.canceled"
	EventRefundExpired            EventType = "refund.expired"
	EventRefundUnverified         EventType = "refund.unverified"
)

// What a host application is told of its guarded tool calls.
const (
	EventToolCallConfirmationNeeded EventType = "tool_call.confirmation_needed"
	EventToolCallSucceeded          EventType = "tool_call.succeeded"
	EventToolCallFailed             EventType = "tool_call.failed"
	EventToolCallDenied             EventType = "tool_call.denied"
	EventToolCallRejected           EventType = "tool_call.rejected"
	EventToolCallCanceled           EventType = "tool_call.canceled"
	EventToolCallExpired            EventType = "tool_call.expired"
	EventToolCallUnverified         EventType = "tool_call.unverified"
)

// What reviewers and their supervisors are told.
const (
	EventReviewRequested    EventType = "review.requested"     // a round has opened
	EventReviewReminder     EventType = "review.reminder"      // it is still open
	EventReviewDeadlineNear EventType = "review.deadline_near" // it is about to expire
)

// What operators are told.
const (
	EventPayoutUnknown    EventType = "payout.unknown"     // a send is still unanswered
	EventPayoutFailedLate EventType = "payout.failed_late" // the provider failed what was shown as paid
	EventPayoutOverturned EventType = "payout.overturned"  // the provider paid what was shown as not paid
)

// EventTest is what `refundgate notify test` sends. Its data is no real request.
const EventTest EventType = "notification.test"

// ApplicationEvents lists what a host application is told.
func ApplicationEvents() []EventType {
	return []EventType{
		EventRefundConfirmationNeeded, EventRefundSucceeded, EventRefundFailed, EventRefundDenied,
		EventRefundRejected, EventRefundCanceled, EventRefundExpired, EventRefundUnverified,
		EventToolCallConfirmationNeeded, EventToolCallSucceeded, EventToolCallFailed, EventToolCallDenied,
		EventToolCallRejected, EventToolCallCanceled, EventToolCallExpired, EventToolCallUnverified,
	}
}

// StaffEvents lists what reviewers, supervisors and operators are told.
func StaffEvents() []EventType {
	return []EventType{
		EventReviewRequested, EventReviewReminder, EventReviewDeadlineNear,
		EventPayoutUnknown, EventPayoutFailedLate, EventPayoutOverturned,
	}
}

// EventTypes lists every type but [EventTest].
func EventTypes() []EventType { return slices.Concat(ApplicationEvents(), StaffEvents()) }
