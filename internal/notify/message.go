package notify

import (
	"fmt"
	"strings"
	"time"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// message is a notice with its request as it stands.
type message struct {
	store.Notice
	request store.Request
	gateURL string
	to      string // an e-mail's recipient
}

// wording is how an event is put to people.
type wording struct {
	headline string // %s is what was asked for
	advice   string
	urgent   bool
}

var wordings = map[refund.EventType]wording{
	refund.EventReviewRequested: {"Review needed: %s", "Nothing is done unless it is approved before the deadline.", false},
	refund.EventReviewReminder:  {"Still waiting for review: %s", "Nothing is done unless it is approved before the deadline.", false},
	refund.EventReviewDeadlineNear: {"Supervisor needed: %s is about to expire",
		"It is still undecided. Decide it, put it on hold, or find someone who can.", true},
	refund.EventPayoutUnknown: {"Outcome unknown: %s",
		"It was sent and no answer came, so it may have gone through. Do not repeat it by hand. Find out, then settle it with `refundgate resolve`.", true},
	refund.EventPayoutFailedLate: {"Failed after it was shown as paid: %s",
		"The customer may have been told that they were refunded, and has not been.", true},
	refund.EventPayoutOverturned: {"Went through after all: %s",
		"It was shown as not paid, and the provider has since shown it as paid or under way. Check that the customer is not refunded twice.", true},
	refund.EventTest: {"Test from Refundgate: %s", "This channel works. The request is not real.", false},
}

// headline is made of fixed words and the amount, so it is safe in a header.
func (m message) headline() string {
	asked := "refund of " + m.request.Terms.Amount.String()
	if m.request.Action == refund.CallTool {
		asked = "tool call"
	}
	return fmt.Sprintf(wordings[m.Event].headline, asked)
}

// details names no customer, and repeats nothing that an agent or a customer
// wrote: their words belong on the page, where they are marked as claims. Names
// from outside are quoted, which shows line breaks and hidden characters.
func (m message) details() string {
	r := m.request
	lines := []string{wordings[m.Event].advice, ""}
	if r.Asked.Call != nil {
		lines = append(lines, fmt.Sprintf("Tool: %.100q", r.Asked.Call.Tool))
	} else {
		lines = append(lines, fmt.Sprintf("Order: %.100q", r.Terms.OrderID))
	}
	if r.Status == refund.Pending {
		lines = append(lines, roundDetails(r)...)
	} else {
		lines = append(lines, "Status: "+string(r.Status))
	}
	return strings.Join(append(lines, "Tenant: "+r.Tenant, "Request: "+string(r.ID)), "\n")
}

func roundDetails(r store.Request) []string {
	var needs []string
	for _, need := range r.Needs {
		needs = append(needs, fmt.Sprintf("%d %s", need.Approvals, need.Role))
	}
	lines := []string{
		fmt.Sprintf("Approvals needed: %.200s", strings.Join(needs, ", ")),
		"Deadline: " + r.ExpiresAt.UTC().Format(time.DateTime) + " UTC",
	}
	if r.Cause != "" {
		lines = append(lines, fmt.Sprintf("Round: %d (%s)", r.Round, strings.ReplaceAll(string(r.Cause), "_", " ")))
	}
	return lines
}

// link carries no token: it opens the page, and the page asks who is there.
func (m message) link() string {
	if m.Event == refund.EventTest {
		return m.gateURL
	}
	return m.gateURL + "/reviews/" + string(m.request.ID)
}
