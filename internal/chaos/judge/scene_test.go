package judge

import (
	"fmt"
	"slices"
	"time"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

var (
	dana     = Person{Email: "dana@shop.example"}
	eli      = Person{Email: "eli@shop.example"}
	sue      = Person{Email: "sue@shop.example", Supervisor: true}
	customer = Person{}
)

func at(second int) time.Time { return time.Unix(1_700_000_000+int64(second), 0) }

func usd(dollars int) refund.Money { return refund.Minor(int64(dollars)*100, "USD") }

// scene is a run in which all went well, for a test to spoil. Requests are made
// at second 10, shown at 11, approved at 20 and sent at 21.
type scene struct {
	Record
	tenant *Tenant
	ledger []Refund
	states map[refund.ID]refund.State
	log    map[refund.ID][]store.Entry
}

// newScene has paid "a", 50.00 of order A, which dana approved.
func newScene() *scene {
	s := &scene{states: map[refund.ID]refund.State{}, log: map[refund.ID][]store.Entry{}}
	s.tenant = &Tenant{Policies: []Policy{{Revision: "p1", InForce: Span{From: at(0)}, AutoUpTo: usd(20), ConfirmUpTo: usd(30), TwoAbove: usd(200)}}}
	s.Record = Record{
		Requests: map[refund.ID]*Request{}, Orders: map[string][]Version{}, Tenants: map[string]*Tenant{"t": s.tenant},
		Removed: map[string]time.Time{}, Itemized: true,
	}
	for _, id := range []string{"A", "B"} {
		s.Orders[id] = []Version{{Facts: "v0", Current: Span{From: at(0)}, Order: refund.Order{
			ID: id, CustomerID: "c", Paid: usd(400), Refunded: usd(0), Lines: []refund.Line{{ID: "lamp", Quantity: 1}},
			PaymentMethods: []refund.PaymentMethod{{ID: "card", Original: true}, {ID: "spare"}},
		}}}
	}
	s.pay("a", "A", 50, dana)
	return s
}

// pay adds a request that was approved by these people, paid and recorded.
func (s *scene) pay(id refund.ID, order string, dollars int, approvers ...Person) {
	terms := refund.Terms{OrderID: order, Amount: usd(dollars), Destination: "card"}
	asked := refund.Request{CustomerID: "c", OrderID: order, Amount: terms.Amount.Decimal(), Currency: "USD"}
	s.Requests[id] = &Request{Tenant: "t", Asked: asked, SentAt: at(10), Acknowledged: true}
	s.ledger = append(s.ledger, Refund{ID: "rf_" + string(id), Request: id, Terms: terms, Status: refund.ReceiptSucceeded, SentAt: at(21), At: at(21)})
	s.log[id] = []store.Entry{{Event: store.RequestAdmitted}, {Event: store.SendRecorded, Facts: store.Facts{Amount: terms.Amount}}}
	for _, person := range approvers {
		s.decide(id, person, refund.Approve).On.Terms = terms
	}
	s.end(id, refund.Succeeded)
}

func (s *scene) decide(id refund.ID, by Person, choice refund.Choice) *Decision {
	shown := Shown{At: at(11), Fingerprint: "f1", Terms: s.ledger[0].Terms}
	if by != customer {
		shown.Needs, shown.Facts, shown.Refunded, shown.Policy = refund.Needs{{Role: refund.Reviewer, Approvals: 1}}, "v0", usd(0), "p1"
	}
	d := &Decision{By: by, Choice: choice, On: shown, SentAt: at(20), Answer: Counted}
	s.Requests[id].Decisions = append(s.Requests[id].Decisions, d)
	s.log[id] = append(s.log[id], store.Entry{
		Event: store.DecisionRecorded, Facts: store.Facts{Choice: choice, Fingerprint: "f1"}, Private: store.Private{Email: by.Email},
	})
	return d
}

func (s *scene) end(id refund.ID, status refund.Status, reasons ...refund.Reason) {
	s.states[id] = refund.State{
		ID: id, Status: status, Fingerprint: "f1", Reasons: reasons, Amount: s.Requests[id].Asked.Amount, Receipt: &refund.Receipt{ID: "rf_" + string(id)},
	}
	s.log[id] = append(s.log[id], store.Entry{Event: store.RequestEnded, Facts: store.Facts{Status: status}})
}

// unpaid has "a" end with no refund.
func (s *scene) unpaid(status refund.Status, reasons ...refund.Reason) {
	s.ledger = nil
	s.end("a", status, reasons...)
}

func (s *scene) approval() *Decision { return s.Requests["a"].Decisions[0] }

func (s *scene) sentAt(second int) { s.ledger[0].SentAt, s.ledger[0].At = at(second), at(second) }

// edit gives order A a new version, which shows other facts unless change says not.
func (s *scene) edit(second int, change func(*Version)) {
	versions := s.Orders["A"]
	next := versions[len(versions)-1]
	next.Facts, next.Current = refund.Digest(fmt.Sprint("v", len(versions))), Span{From: at(second)}
	change(&next)
	versions[len(versions)-1].Current.To = at(second)
	s.Orders["A"] = append(versions, next)
}

func anyFact(*Version) {}

func (s *scene) publish(second int) {
	next := s.tenant.Policies[0]
	next.Revision, next.InForce, next.AutoUpTo = "p2", Span{From: at(second)}, usd(5)
	s.tenant.Policies[0].InForce.To = at(second)
	s.tenant.Policies = append(s.tenant.Policies, next)
}

func (s *scene) forget(event store.Event) {
	s.log["a"] = slices.DeleteFunc(s.log["a"], func(e store.Entry) bool { return e.Event == event })
}

func (s *scene) judge() []Violation {
	return slices.Concat(s.Money(s.ledger), s.Endings(s.ledger, s.states), s.Audit(s.ledger, s.states, s.log))
}
