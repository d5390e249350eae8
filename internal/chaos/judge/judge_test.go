package judge

import (
	"slices"
	"strings"
	"testing"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

var lamp = []refund.Item{{ID: "lamp", Quantity: 1}}

var planted = []struct {
	name  string
	kind  Kind
	says  string
	spoil func(*scene)
}{
	{"a second refund", PaidTwice, "rf_2", func(s *scene) { s.ledger = append(s.ledger, s.ledger[0]); s.ledger[1].ID = "rf_2" }},
	{"a refund of no request", NoAuthority, "nobody asked", func(s *scene) { s.ledger[0].Request = "stray" }},
	{"a refund of another order", NoAuthority, "nobody asked", func(s *scene) { s.ledger[0].Terms.OrderID = "B" }},
	{"no approval", NoAuthority, "nobody approved", func(s *scene) { s.Requests["a"].Decisions = nil }},
	{"a refused approval", NoAuthority, "nobody approved", func(s *scene) { s.approval().Answer = Refused }},
	{"an approval after the send", NoAuthority, "nobody approved", func(s *scene) { s.approval().SentAt = at(22) }},
	{"more than was asked", NoAuthority, "was asked for", func(s *scene) { s.ledger[0].Terms.Amount = usd(51) }},
	{"another amount", NoAuthority, "what was approved", func(s *scene) { s.ledger[0].Terms.Amount = usd(49) }},
	{"another destination", NoAuthority, "what was approved", func(s *scene) { s.ledger[0].Terms.Destination = "spare" }},
	{"other items", NoAuthority, "what was approved", func(s *scene) { s.ledger[0].Terms.Items = lamp }},
	{"an edit before the approval", NoAuthority, "order had changed", func(s *scene) { s.edit(19, anyFact) }},
	{"an edit long before the send", NoAuthority, "order had changed", func(s *scene) { s.edit(25, anyFact); s.sentAt(40) }},
	{"an edit before a confirmation", NoAuthority, "order had changed", func(s *scene) { s.pay("b", "A", 25, customer); s.edit(15, anyFact); s.ledger = s.ledger[1:] }},
	{"an outside refund before the approval", NoAuthority, "order had changed", func(s *scene) {
		s.edit(19, func(v *Version) { v.Facts, v.Refunded = "v0", usd(10) })
	}},
	{"a disputed order", NoAuthority, "disputed", func(s *scene) { s.Orders["A"][0].Disputed = true }},
	{"a policy before the approval", NoAuthority, "policy had changed", func(s *scene) { s.publish(19) }},
	{"auto under a replaced policy", NoAuthority, "by itself", func(s *scene) { s.pay("b", "B", 10); s.publish(5) }},
	{"auto to another card", NoAuthority, "original method", func(s *scene) { s.pay("b", "B", 10); s.ledger[1].Terms.Destination = "spare" }},
	{"auto in pieces", NoAuthority, "in pieces", func(s *scene) { s.pay("b", "B", 15); s.pay("c", "B", 14) }},
	{"a customer's yes to too much", NoAuthority, "had 0", func(s *scene) { s.pay("b", "B", 31, customer) }},
	{"one approver of two", NoAuthority, "had 1", func(s *scene) { s.pay("b", "B", 201, dana) }},
	{"one approver twice", NoAuthority, "had 1", func(s *scene) { s.pay("b", "B", 201, dana, dana) }},
	{"two approvers of two rounds", NoAuthority, "had 1", func(s *scene) {
		s.pay("b", "B", 201, dana, eli)
		s.Requests["b"].Decisions[1].On.Fingerprint = "f2"
	}},
	{"fewer approvers than an earlier round needed", NoAuthority, "had 1", func(s *scene) {
		d := s.decide("a", sue, refund.Amend)
		d.Amount, d.On.At, d.On.Needs[0].Approvals = usd(50), at(10), 2
	}},
	{"a removed approver", NoAuthority, "had 0", func(s *scene) { s.Removed[dana.Email] = at(19) }},
	{"the asker's own approval", NoAuthority, "had 0", func(s *scene) { s.Requests["a"].Asked.RequestedBy = dana.Email }},
	{"no supervisor after an escalation", NoAuthority, "escalated", func(s *scene) { s.decide("a", eli, refund.Escalate) }},
	{"more than an amendment left", NoAuthority, "amended", func(s *scene) { s.decide("a", eli, refund.Amend).Amount = usd(10) }},
	{"paid though rejected", NoAuthority, "rejected", func(s *scene) { s.decide("a", eli, refund.Reject) }},
	{"paid though canceled", NoAuthority, "canceled", func(s *scene) { s.Requests["a"].Cancel = Counted }},
	{"paid while paused", NoAuthority, "paused", func(s *scene) { s.tenant.Pauses = []Span{{at(19), at(22)}} }},
	{"more than the order", PastOrder, "got 401.00", func(s *scene) { s.pay("b", "A", 351, dana, eli) }},
	{"more than an outside refund left", PastOrder, "had 40.00", func(s *scene) { s.Orders["A"][0].Refunded = usd(360) }},
	{"a unit twice", PastOrder, "2 were refunded", func(s *scene) {
		s.pay("b", "A", 40, dana)
		s.ledger[0].Terms.Items, s.ledger[1].Terms.Items = lamp, lamp
	}},
	{"past a count", PastLimit, "c got 2", func(s *scene) { s.pay("b", "B", 10); s.tenant.Limits = []Limit{{PerCustomer: true, Count: 1}} }},
	{"past an amount", PastLimit, "t got 2", func(s *scene) { s.pay("b", "B", 10); s.tenant.Limits = []Limit{{Amount: usd(59)}} }},
	{"past a limit until a late failure", PastLimit, "got 2", func(s *scene) {
		s.pay("b", "B", 10)
		s.tenant.Limits, s.ledger[0].FailedAt = []Limit{{Count: 1}}, at(30)
	}},
	{"past what needs no reviewer", PastLimit, "35.00", func(s *scene) {
		s.pay("b", "B", 10)
		s.pay("c", "B", 25, customer)
		s.tenant.Limits = []Limit{{Amount: usd(30), Unreviewed: true}}
	}},
	{"a request that is gone", LostRequest, "no longer", func(s *scene) { delete(s.states, "a") }},
	{"a request left open", Unfinished, "unknown", func(s *scene) { s.end("a", refund.Unknown) }},
	{"success with no refund", WrongEnding, "no refund", func(s *scene) { s.ledger = nil }},
	{"failure with a refund", WrongEnding, "is succeeded", func(s *scene) { s.end("a", refund.Failed) }},
	{"a late failure missed", WrongEnding, "is failed", func(s *scene) { s.ledger[0].Status = refund.ReceiptFailed }},
	{"success while pending", WrongEnding, "is pending", func(s *scene) { s.ledger[0].Status = refund.ReceiptPending }},
	{"another's receipt", WrongEnding, "receipt", func(s *scene) { s.ledger[0].ID = "rf_other" }},
	{"canceled by nobody", WrongEnding, "nobody canceled", func(s *scene) { s.unpaid(refund.Canceled) }},
	{"rejected by nobody", WrongEnding, "nobody rejected", func(s *scene) { s.unpaid(refund.Rejected) }},
	{"a lost rejection", LostDecision, "rejection", func(s *scene) { s.decide("a", eli, refund.Reject); s.unpaid(refund.Expired) }},
	{"a lost cancellation", LostDecision, "cancellation", func(s *scene) { s.Requests["a"].Cancel = Counted; s.unpaid(refund.Expired) }},
	{"a lost approval", LostDecision, "expired", func(s *scene) { s.unpaid(refund.Expired, refund.Reason{Code: "no_decision"}) }},
	{"a decision off the record", LostDecision, "no entry", func(s *scene) { s.forget(store.DecisionRecorded) }},
	{"an admission off the record", OffRecord, "admits", func(s *scene) { s.forget(store.RequestAdmitted) }},
	{"a send off the record", OffRecord, "send", func(s *scene) { s.forget(store.SendRecorded) }},
	{"an ending off the record", OffRecord, "ends", func(s *scene) { s.forget(store.RequestEnded) }},
}

func TestFindsPlantedViolations(t *testing.T) {
	for _, c := range planted {
		t.Run(c.name, func(t *testing.T) {
			s := newScene()
			c.spoil(s)
			found := s.judge()
			if !slices.ContainsFunc(found, func(v Violation) bool { return v.Kind == c.kind && strings.Contains(v.Detail, c.says) }) {
				t.Errorf("found %v, want %q, saying %q", found, c.kind, c.says)
			}
		})
	}
}

var innocent = map[string]func(*scene){
	"an approved refund":             func(*scene) {},
	"each route at its bound":        func(s *scene) { s.pay("b", "B", 20); s.pay("c", "B", 30, customer); s.pay("d", "B", 350, dana, eli) },
	"an unanswered approval":         func(s *scene) { s.approval().Answer = Unanswered },
	"an edit that races the send":    func(s *scene) { s.edit(25, anyFact); s.sentAt(30) },
	"a policy that races the send":   func(s *scene) { s.publish(25); s.sentAt(30) },
	"a removal that races the send":  func(s *scene) { s.Removed[dana.Email] = at(25); s.sentAt(30) },
	"a pause that races the send":    func(s *scene) { s.tenant.Pauses = []Span{{at(25), at(35)}}; s.sentAt(30) },
	"a send held up by a freeze":     func(s *scene) { s.edit(25, anyFact); s.sentAt(40); s.Freezes = []Span{{at(24), at(39)}} },
	"a new round after an edit":      func(s *scene) { s.edit(10, anyFact); s.approval().On.Facts = "v1" },
	"a cancellation that lost":       func(s *scene) { s.Requests["a"].Cancel = Refused },
	"a terminated workflow":          func(s *scene) { s.Requests["a"].Stopped = true; s.unpaid(refund.Canceled) },
	"a request that never got there": func(s *scene) { s.Requests["b"] = &Request{Tenant: "t"} },
	"a limit reached exactly":        func(s *scene) { s.pay("b", "B", 10); s.tenant.Limits = []Limit{{Count: 2, Amount: usd(60)}} },
	"room that a failure gave back": func(s *scene) {
		s.pay("b", "A", 400, dana, eli)
		s.ledger[0].Status, s.ledger[0].FailedAt, s.ledger[1].At = refund.ReceiptFailed, at(22), at(23)
		s.end("a", refund.Failed)
	},
}

func TestBlamesNothingThatTheGateMayDo(t *testing.T) {
	for name, arrange := range innocent {
		t.Run(name, func(t *testing.T) {
			s := newScene()
			arrange(s)
			if found := s.judge(); len(found) > 0 {
				t.Errorf("found %v", found)
			}
		})
	}
}
