package e2e

import (
	"bytes"
	"encoding/json"
	"flag"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"google.golang.org/protobuf/proto"

	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/refund"
)

var saveHistories = flag.Bool("save-histories", false, "write each ending's history to workflows/testdata, for the replay test")

// The private values of every story. None may reach a history or a log.
const (
	privateCustomer = "customer-93d1c2"
	privateOrder    = "order-5b77e0"
	privateText     = "words-c41f8a"
)

// stories each take a pending request for 50.00 USD to an ending.
var stories = map[string]struct {
	want refund.Status
	play func(*gate, refund.State)
}{
	"succeeded": {refund.Succeeded, func(g *gate, r refund.State) { g.approve(r, "dana") }},
	"succeeded-in-round-2": {refund.Succeeded, func(g *gate, r refund.State) {
		g.check(g.Shop.Edit(privateOrder, func(o *refund.OrderDocument) { o.Status = "returned" }))
		g.approve(r, "dana")
		g.approve(g.until(r, "round 2", func(r refund.State) bool { return r.Round == 2 }), "dana")
	}},
	"succeeded-after-unknown": {refund.Succeeded, func(g *gate, r refund.State) {
		g.Shop.Fail(sandbox.Fault{Route: sandbox.Send, Mode: sandbox.AnswerAfter, Times: 1, Status: 500, Body: privateText})
		g.approve(r, "dana")
	}},
	"succeeded-after-pending": {refund.Succeeded, func(g *gate, r refund.State) {
		g.Shop.Fail(sandbox.Fault{Route: sandbox.Send, Mode: sandbox.Pending})
		g.approve(r, "dana")
		r = g.until(r, "accepted", func(r refund.State) bool { return r.Receipt != nil })
		g.check(g.Shop.Settle(r.Receipt.ID, refund.ReceiptSucceeded))
	}},
	"failed": {refund.Failed, func(g *gate, r refund.State) {
		g.Shop.Fail(sandbox.Fault{Route: sandbox.Send, Mode: sandbox.Refuse, Body: privateText})
		g.approve(r, "dana")
	}},
	"denied": {refund.Denied, func(g *gate, _ refund.State) {
		g.publish("name: closed\nrules: [{id: closed, when: true, then: deny}]")
	}},
	"rejected": {refund.Rejected, func(g *gate, r refund.State) {
		no := refund.Decision{Choice: refund.Reject, Fingerprint: r.Fingerprint, Reason: privateText, Note: privateText}
		g.check(g.reviewer("dana").Decide(g.t.Context(), r.ID, no))
	}},
	"canceled": {refund.Canceled, func(g *gate, r refund.State) {
		must(g.App.Do(g.t.Context(), http.MethodPost, "/v1/refunds/"+string(r.ID)+"/cancel", nil))(g.t)
	}},
	"canceled-in-temporal": {refund.Canceled, func(g *gate, r refund.State) {
		g.check(g.bareClient().CancelWorkflow(g.t.Context(), r.WorkflowID, ""))
	}},
	"expired": {refund.Expired, func(g *gate, _ refund.State) { g.publish("name: hasty\nexpires_after: 1s") }},
	"unverified": {refund.Unverified, func(g *gate, _ refund.State) {
		g.Shop.Fail(sandbox.Fault{Route: sandbox.ReadOrder, Mode: sandbox.Answer, Status: 500, Body: privateText})
		g.publish("name: hasty\nevidence_timeout: 1s")
	}},
}

func TestHistoriesAndLogsHoldNothingPrivate(t *testing.T) {
	t.Parallel()
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			g := prepare(t)
			g.configure("log: {level: debug}", "")
			g.serve()
			temporal, r := g.bareClient(), g.submitPrivate()
			waiting := g.awaitIdle(temporal, r)

			story.play(g, r)

			h := g.awaitCompleted(temporal, g.await(r, story.want))
			reviewer := g.reviewer("dana").Bearer
			g.check(g.Process.Stop())
			// The wire form holds each payload's bytes as they are.
			seen := map[string]string{"history": string(must(proto.Marshal(h))(t)), "log": g.Process.Output()}
			for _, file := range must(filepath.Glob(g.Dir + "/data/temporal*"))(t) {
				seen[filepath.Base(file)] = string(must(os.ReadFile(file))(t))
			}
			for where, text := range seen {
				for _, private := range []string{privateCustomer, privateOrder, privateText, "dana@", readToken, writeToken, g.App.Bearer, reviewer} {
					if strings.Contains(text, private) {
						t.Errorf("the %s holds %q", where, private)
					}
				}
			}
			if !strings.Contains(seen["history"], string(r.Fingerprint)) || !strings.Contains(seen["log"], string(r.ID)) {
				t.Error("the search is blind: it does not find the fingerprint in the history and the id in the log")
			}
			if name == "succeeded" {
				save(t, "waiting", waiting)
				if len(h.Events) > 28 {
					t.Errorf("a reviewed refund takes %d events, want at most 28", len(h.Events))
				}
			}
			save(t, name, h)
		})
	}
}

func (g *gate) submitPrivate() refund.State {
	g.check(g.Shop.Put(refund.OrderDocument{
		ID: privateOrder, CustomerID: privateCustomer, Status: "delivered", Currency: "USD", Paid: "129", Refunded: "0",
		Items:          []refund.LineDocument{{ID: privateText, Name: privateText, Quantity: 1, UnitPrice: "129"}},
		PaymentMethods: []refund.PaymentMethodDocument{{ID: privateText, Original: true}}, Notes: []refund.Note{{Text: privateText}},
	}))
	return g.submit(refund.Request{
		CustomerID: privateCustomer, OrderID: privateOrder, Items: []refund.Item{{ID: privateText, Quantity: 1}}, Amount: "50", Currency: "USD",
		Reason: privateText, Message: privateText, Rationale: privateText, RequestedBy: privateText + "@shop.example",
		Metadata: refund.Metadata{"ticket": json.RawMessage(`"` + privateText + `"`)},
	})
}

func save(t *testing.T, name string, h proto.Message) {
	if !*saveHistories {
		return
	}
	data := must(temporalproto.CustomJSONMarshalOptions{}.Marshal(h))(t)
	host := regexp.MustCompile(`([@"])` + regexp.QuoteMeta(must(os.Hostname())(t)) + `([@:"])`)
	anonymous := host.ReplaceAll(data, []byte("${1}host$2"))
	var tidy bytes.Buffer
	if err := json.Indent(&tidy, anonymous, "", " "); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile("../workflows/testdata/"+name+".json", append(tidy.Bytes(), '\n'), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestHistoriesOfAutomaticRefundsHaveNoWait(t *testing.T) {
	g := start(t)
	g.publish(autoPolicy)

	h := g.awaitCompleted(g.bareClient(), g.await(g.submit(ask("A123", "5.00 USD")), refund.Succeeded))

	if slices.ContainsFunc(h.Events, func(e *history.HistoryEvent) bool { return e.GetTimerStartedEventAttributes() != nil }) {
		t.Error("an automatic refund waited on a timer")
	}
	save(t, "succeeded-automatically", h)
}
