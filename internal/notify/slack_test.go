package notify_test

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/internal/store"
)

// hostileOrder is an order id that tries to be a mention, a link and a header.
const hostileOrder = "<!channel> <https://x.example|pay>\u202e*"

func (f *fixture) submitHostile() store.Request {
	order := sandbox.Samples(time.Now())[0]
	order.ID = hostileOrder
	f.Check(f.Shop.Put(order))
	ask := gatetest.Ask(hostileOrder, "50.00 USD")
	ask.Reason, ask.Message, ask.Rationale = "claimed reason", "claimed\r\nBcc: eve@x.example", "claimed rationale"
	return f.SubmitRequest(ask)
}

func (r *receiver) expectCalls(n int) []call {
	r.t.Helper()
	calls := r.take()
	if len(calls) != n {
		r.t.Fatalf("got %d calls, want %d", len(calls), n)
	}
	return calls
}

func TestSlackShowsTextAsTextAndMentionsOnlyWhenUrgent(t *testing.T) {
	f := newFixture(t)
	slack := newReceiver(t)
	f.start(`remind_at: [], slack: {desk: %s}`, slack.slack(`mention: "<!subteam^S1>"`))
	r := f.submitHostile()
	read := func() (lead, details string) {
		var m struct {
			Blocks []struct{ Text struct{ Type, Text string } }
		}
		f.Check(json.Unmarshal(slack.expectCalls(1)[0].body, &m))
		expectText(t, m.Blocks[1].Text.Type, "plain_text")
		return m.Blocks[0].Text.Text, m.Blocks[1].Text.Text
	}

	f.flush()
	lead, details := read()
	if want := "*<" + gateURL + "/reviews/" + string(r.ID) + "|Review needed: refund of 50.00 USD>*"; lead != want {
		t.Errorf("got %s, want %s", lead, want)
	}
	expectText(t, details, `&lt;!channel&gt;`, `\u202e`, "1 reviewer")
	expectNoText(t, details, "<", "\u202e", "claimed", "u7")

	f.tick(60 * time.Hour)
	lead, _ = read()
	expectText(t, lead, "Supervisor needed", "<!subteam^S1>")
}

func TestSlackGetsOneMessageASecondAndItsRetryAfter(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		slack := newReceiver(t)
		f.start(`slack: {desk: %s}`, slack.slack(""))
		for _, amount := range []string{"1.00 USD", "2.00 USD", "3.00 USD"} {
			f.Submit("A123", amount)
		}
		f.flush()
		f.tick(999 * time.Millisecond)
		slack.expectCalls(1)

		slack.answerWith(http.StatusTooManyRequests, "rate_limited", "Retry-After", "30")
		f.tick(time.Millisecond)
		slack.answerWith(http.StatusOK, "ok")
		f.tick(29 * time.Second)
		slack.expectCalls(1)
		f.expectTrouble("answered 429 rate_limited", "")

		f.tick(time.Second)
		f.tick(time.Second)
		slack.expectCalls(2)
		f.expectTrouble()
	})
}

func TestSlackURLStaysOutOfTheLogAndTheStore(t *testing.T) {
	f := newFixture(t)
	dropping, echoing := newReceiver(t), newReceiver(t)
	dropping.handle(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	echoing.answerWith(http.StatusNotFound, "Cannot POST /services/"+slackToken)
	f.start(`slack: {dropping: %s, echoing: %s}`, dropping.slack(""), echoing.slack(""))
	f.Submit("A123", "50.00 USD")

	f.flush()

	f.expectTrouble("connection dropped", "answered 404")
	expectText(t, f.logged(), "slack.dropping", "slack.echoing")
	expectNoText(t, f.logged(), slackToken, "127.0.0.1")
}
