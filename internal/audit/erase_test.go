package audit_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/audit"
	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// live has a customer do all that leaves text behind. The mark is in their id and
// in all of that text.
func (s *site) live(mark string) {
	ctx, customer := s.t.Context(), "customer-"+mark
	order := sandbox.Samples(time.Now())[0]
	order.ID, order.CustomerID, order.Items[0].Name = fmt.Sprintf("order-%x", mark), customer, "Engraved for "+mark
	order.Notes = []refund.Note{{Source: "email", Text: "I live at 5 " + mark + " Road"}}
	s.Check(s.Shop.Put(order))
	ask := func(order, amount string) store.Request {
		r := gatetest.Ask(order, amount)
		r.CustomerID, r.Reason, r.Rationale, r.RequestedBy = customer, "label "+mark, "agent "+mark, mark+"@staff.example"
		r.Message, r.Metadata = strings.Repeat("words of "+mark+" ", len(amount)*40), refund.Metadata{mark: json.RawMessage(`"` + mark + `"`)}
		return s.SubmitRequest(r)
	}
	decide := func(r store.Request, choice refund.Choice, amount refund.Decimal) store.Request {
		d := refund.Decision{Choice: choice, Fingerprint: r.Fingerprint, Amount: amount, Reason: "why " + mark, Note: "note " + mark}
		return must(s.Decide(ctx, s.Person("dana"), r.ID, d))(s.t)
	}

	must(s.Auth.OpenSession(ctx, s.App, refund.NewSession{CustomerID: customer, Stage: refund.StageRequest, RequestedBy: mark + "@staff.example"}))(s.t)
	_, _, err := s.Order(ctx, s.App, customer, "guess-"+mark)
	expectError(s.t, err, "no such order")
	s.Expect(ask("typo-"+mark, "1.00 USD"), refund.Denied)
	amended := s.Expect(decide(ask(order.ID, "20.00 USD"), refund.Amend, "10"), refund.Pending)
	s.Expect(decide(amended, refund.Approve, ""), refund.Succeeded)
	s.Shop.Fail(sandbox.Fault{Route: sandbox.Send, Mode: sandbox.Refuse, Times: 1, Body: "the card of " + mark + " is closed"})
	s.Expect(decide(ask(order.ID, "3.00 USD"), refund.Approve, ""), refund.Failed)
	s.Expect(decide(ask(order.ID, "4.00 USD"), refund.Reject, ""), refund.Rejected)
	s.callTool(customer, mark)
}

// callTool stores an ended tool call and a model's opinion of it, which takes no upstream.
func (s *site) callTool(customer, mark string) {
	text := json.RawMessage(`{"to":"` + mark + `"}`)
	r := gate.Draft(s.App, store.Asked{Request: refund.Request{CustomerID: customer}, Call: &refund.ToolCall{Tool: "mail", Arguments: text}})
	r.ID = refund.NewID(r.Tenant, customer, "call")
	r.WorkflowID, r.Status, r.Result = "tool-call/"+string(r.ID), refund.Failed, text
	r.CreatedAt, r.UpdatedAt, r.EndedAt = s.Now(), s.Now(), s.Now()
	s.Check(s.Store.Write(s.t.Context(), func(tx *store.Tx) error {
		return errors.Join(tx.AddRequest(&r), tx.SaveRequest(&r), tx.Record(store.Entry{
			At: r.CreatedAt, Tenant: r.Tenant, RequestID: r.ID, Event: store.RequestAdmitted, CustomerID: customer,
			Facts: store.Facts{Action: r.Action, App: r.App, Status: r.Status}, Private: store.Private{Asked: &r.Asked},
		}))
	}))
	s.exec(fmt.Sprintf(`INSERT INTO tool_opinions VALUES ('%x', 'default', '%s', 1, 'about %s')`, mark, customer, mark))
}

// holders lists the columns, of any table, and the files that hold some text.
func (s *site) holders(text string) (found []string) {
	tables := `SELECT name FROM sqlite_schema WHERE type = 'table'`
	if s.dbFile == "" {
		tables = `SELECT CAST(tablename AS TEXT) AS name FROM pg_tables WHERE schemaname = current_schema()`
	} else {
		for _, path := range must(filepath.Glob(s.dbFile + "*"))(s.t) {
			if bytes.Contains(must(os.ReadFile(path))(s.t), []byte(text)) {
				found = append(found, filepath.Base(path))
			}
		}
	}
	for _, table := range s.rows(tables) {
		for _, row := range s.rows(fmt.Sprint(`SELECT * FROM `, table["name"])) {
			for column, value := range row {
				if strings.Contains(fmt.Sprintf("%s", value), text) {
					found = append(found, fmt.Sprint(table["name"], ".", column))
				}
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func (s *site) erase(customer string) audit.Erasure {
	s.t.Helper()
	done := must(s.log.Erase(s.t.Context(), gatetest.Admin, gatetest.Tenant, customer))(s.t)
	s.Check(s.Store.Scrub(s.t.Context()))
	return done
}

func TestErasureLeavesNoTraceAndAWholeLog(t *testing.T) {
	eachSite(t, func(s *site) {
		const customers = 4
		mark := func(i int) string { return fmt.Sprintf("quince%dq", i) }
		for i := range customers {
			s.live(mark(i))
			s.seal()
		}
		before := s.holders(mark(0))

		erased := 0
		for i := 1; i < customers; i++ {
			done := s.erase("customer-" + mark(i))
			if left := s.holders(mark(i)); len(left) > 0 || done.Requests != 5 || done.Sessions != 1 {
				s.t.Fatalf("after %+v, %v still hold the customer's data", done, left)
			}
			erased += done.Entries
		}

		if after := s.holders(mark(0)); len(after) < 8 || len(after) < len(before)-1 { // less the write-ahead log
			s.t.Fatalf("another customer's data was in %v, and is in %v", before, after)
		}
		if report := s.whole(); report.Erased != int64(erased) {
			s.t.Fatalf("erased %d private parts, and got %+v", erased, report)
		}
		s.seal()
		s.exec(`UPDATE audit_entries SET facts = '{}' WHERE event = 'customer.erased'`)
		expectError(s.t, s.verify(), "no erasure is on record")
	})
}

func TestErasureWaitsForOpenRequests(t *testing.T) {
	eachSite(t, func(s *site) {
		r := s.SubmitRequest(fifty)

		_, err := s.log.Erase(s.t.Context(), gatetest.Admin, gatetest.Tenant, "u7")

		expectError(s.t, err, string(r.ID)+"  pending")
		entries := s.Entries("")
		if last := entries[len(entries)-1]; s.Load(r).Erased() || last.Event != store.Refused || last.Facts.Attempt != "erase" {
			s.t.Fatalf("the last entry is %+v", last)
		}
	})
}

func TestErasureKeepsToItsTenant(t *testing.T) {
	eachSite(t, func(s *site) {
		r := s.pay(fifty)
		done := must(s.log.Erase(s.t.Context(), gatetest.Admin, gatetest.OtherTenant, "u7"))(s.t)
		if done != (audit.Erasure{}) || s.Load(r).Erased() || s.whole().Erased != 0 {
			s.t.Fatalf("erased %+v", done)
		}
	})
}

func TestErasureOpensNoWayToPayTwice(t *testing.T) {
	eachSite(t, func(s *site) {
		ctx := s.t.Context()
		s.SetPolicy("name: automatic\nrules: [{id: all, when: true, then: auto}]")
		paid, _, err := s.Admit(ctx, s.App, "key", fifty)
		s.Check(err)
		s.Expect(paid, refund.Succeeded)
		s.Shop.Fail(sandbox.Fault{Route: sandbox.ReadOrder, Mode: sandbox.Lag})
		s.erase("u7")

		again, isNew, err := s.Admit(ctx, s.App, "key", fifty)
		if err != nil || isNew || again.ID != paid.ID || again.Status != refund.Succeeded {
			s.t.Fatalf("the old key gave %+v, %v", again, err)
		}
		if _, _, err := s.Admit(ctx, s.App, "key", gatetest.Ask("A123", "1.00 USD")); !errors.Is(err, refund.KeyReused) {
			s.t.Fatalf("the old key with a new request gave %v", err)
		}
		s.Expect(s.Submit("A123", "100.00 USD"), refund.Denied)
		s.Expect(s.SubmitRequest(fifty), refund.Pending)
		s.ExpectPaid("A123", "50.00 USD")
	})
}

func TestAnErasedRefundIsStillWatched(t *testing.T) {
	eachSite(t, func(s *site) {
		r := s.pay(fifty)
		s.erase("u7")
		s.Check(s.Shop.Settle(r.Receipt.ID, refund.ReceiptFailed))
		s.Advance(time.Minute)

		must(s.Watch(s.t.Context()))(s.t)

		s.Expect(r, refund.Failed)
		s.whole()
	})
}
