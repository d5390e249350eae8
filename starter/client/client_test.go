package client_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/httpapi"
	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/refund"
	"github.com/refundgate/refundgate/starter/client"
	"github.com/refundgate/refundgate/starter/startertest"
)

// between stands between a client and a gate. n counts the calls from 1.
type between func(n int64, w http.ResponseWriter, r *http.Request, gate http.Handler)

func direct(_ int64, w http.ResponseWriter, r *http.Request, gate http.Handler) { gate.ServeHTTP(w, r) }

func connect(t *testing.T, g *gatetest.Gate, between between) *client.Client {
	var calls atomic.Int64
	gate := startertest.Handler(g)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { between(calls.Add(1), w, r, gate) }))
	t.Cleanup(server.Close)
	return must(client.New(client.Options{URL: server.URL + "/", Key: g.AppKey + "\r\n"}))(t)
}

func TestLostAnswersPayOnce(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	g.SetPolicy("name: automatic\nrules: [{id: all, when: true, then: auto}]")
	c := connect(t, g, func(n int64, w http.ResponseWriter, r *http.Request, gate http.Handler) {
		if n > 3 {
			gate.ServeHTTP(w, r)
			return
		}
		switch gate.ServeHTTP(httptest.NewRecorder(), r); n {
		case 1:
			panic(http.ErrAbortHandler)
		case 2:
			http.Error(w, "<h1>Bad Gateway</h1>", http.StatusBadGateway)
		default:
			fmt.Fprint(w, `{"id": "cut sh`)
		}
	})

	r := must(c.Request(t.Context(), "k", gatetest.Ask("A123", "50.00 USD")))(t)

	if r = must(c.Wait(t.Context(), r.ID))(t); r.Status != refund.Succeeded {
		t.Errorf("the request is %s", r.Status)
	}
	g.ExpectPaid("", "50.00 USD")
}

func TestWaitOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	r := g.Submit("A123", "50.00 USD")
	g.Expect(g.Approve(r, "dana"), refund.Succeeded)
	c := connect(t, g, func(n int64, w http.ResponseWriter, r *http.Request, gate http.Handler) {
		if n <= 5 { // more than one call's attempts
			panic(http.ErrAbortHandler)
		}
		gate.ServeHTTP(w, r)
	})
	if state := must(c.Wait(t.Context(), r.ID))(t); state.Receipt == nil {
		t.Errorf("got %v", state)
	}
	if _, err := c.Wait(t.Context(), "unknown"); !errors.Is(err, refund.NotFound) {
		t.Errorf("got %v", err)
	}
}

func TestWaitGivesTheLastStateWhenItsContextEnds(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	c := connect(t, g, func(n int64, w http.ResponseWriter, r *http.Request, gate http.Handler) {
		if n == 2 {
			cancel()
		}
		gate.ServeHTTP(w, r)
	})
	if state, err := c.Wait(ctx, g.Submit("A123", "50.00 USD").ID); state.Status != refund.Pending || !errors.Is(err, context.Canceled) {
		t.Errorf("got %s, %v", state.Status, err)
	}
	g.ExpectPaid("")
}

// answering is a transport with no network, so that a test's clock can skip.
type answering func(http.ResponseWriter)

func (a answering) RoundTrip(*http.Request) (*http.Response, error) {
	answer := httptest.NewRecorder()
	a(answer)
	return answer.Result(), nil
}

func TestOnlyWhatMayWorkIsRetriedAndNoSoonerThanAsked(t *testing.T) {
	refuse := func(code refund.Code) answering {
		return func(w http.ResponseWriter) { httpapi.WriteProblem(w, code) }
	}
	redirect := func(w http.ResponseWriter) {
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(http.StatusTemporaryRedirect)
	}
	for name, c := range map[string]struct {
		answer          answering
		patience, least time.Duration
		calls           int
	}{
		"overloaded":         {refuse(refund.Overloaded), time.Hour, 3 * time.Second, 4},
		"rate limited":       {refuse(refund.RateLimited), time.Hour, 3 * time.Minute, 4},
		"with no time left":  {refuse(refund.RateLimited), time.Second, 0, 1},
		"out of budget":      {refuse(refund.BudgetExhausted), time.Hour, 0, 1},
		"with too many open": {refuse(refund.TooManyOpen), time.Hour, 0, 1},
		"redirected":         {redirect, time.Hour, 0, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			calls, began := 0, time.Now()
			count := answering(func(w http.ResponseWriter) { calls++; c.answer(w) })
			ctx, cancel := context.WithTimeout(t.Context(), c.patience)
			defer cancel()
			_, err := must(client.New(client.Options{URL: "http://127.0.0.1", Key: "k", Transport: count}))(t).Cancel(ctx, "id")
			if err == nil || ctx.Err() != nil || calls != c.calls || time.Since(began) < c.least {
				t.Errorf("%s: got %v after %d calls and %s", name, err, calls, time.Since(began))
			}
		})
	}
}

func TestIDsStayText(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	c := connect(t, g, direct)
	for _, id := range []string{"#W1/2?a=b&c", "..", "50% off"} {
		order := sandbox.Samples(time.Now())[0]
		order.ID, order.CustomerID = id, id+"+"
		g.Check(g.Shop.Put(order))
		if got := must(c.Order(t.Context(), id+"+", id))(t); got.ID != id {
			t.Errorf("got order %q, want %q", got.ID, id)
		}
	}
	if _, err := c.Request(t.Context(), "a\r\nb", gatetest.Ask("A123", "5 USD")); !errors.Is(err, refund.InvalidField) {
		t.Errorf("got %v", err)
	}
}

func TestListReadsEveryPage(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	g.Submit("A123", "1 USD")
	for range 53 {
		g.Submit("Z999", "1 USD")
	}
	seen := map[refund.ID]bool{}
	filter := client.Filter{CustomerID: "u7", Status: refund.Denied, UpdatedSince: time.Now().Add(-time.Hour)}
	for r, err := range connect(t, g, direct).List(t.Context(), filter) {
		g.Check(err)
		seen[r.ID] = true
	}
	if len(seen) != 53 {
		t.Errorf("got %d requests", len(seen))
	}
}

func TestASessionsStageCanBeChanged(t *testing.T) {
	session := must(app.OpenSession(t.Context(), refund.NewSession{CustomerID: "u7", Stage: refund.StageConsult}))(t)
	must(app.SetStage(t.Context(), session.ID, refund.StageRequest))(t)
	if got := must(app.Session(t.Context(), session.ID))(t).Stage; got != refund.StageRequest {
		t.Errorf("the stage is %s", got)
	}
}

func TestUnsafeOptionsAreRefused(t *testing.T) {
	for _, o := range []client.Options{
		{URL: "http://gate.example", Key: "k"}, {URL: "gate.example", Key: "k"}, {URL: "https://me:secret@gate.example", Key: "k"},
		{URL: "https://gate.example?a", Key: "k"}, {URL: "https://gate.example"}, {URL: "https://gate.example", Key: "a\nb"},
	} {
		if _, err := client.New(o); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%v: got %v", o, err)
		}
	}
	must(client.New(client.Options{URL: "http://gate.example", Key: "k", AllowPlainHTTP: true}))(t)
}

func TestOnlyTheGatesFreshWebhookIsBelieved(t *testing.T) {
	const secret, body = "whsec_c2FtcGxlIHNlY3JldCBmb3IgdGVzdHM=", `{"type": "refund.succeeded", "data": {"amount": "50.00"}}`
	verify := func(secretHere, sent string, at time.Time) (client.Webhook, error) {
		r := httptest.NewRequestWithContext(t.Context(), "POST", "/", strings.NewReader(sent))
		r.Header.Set("webhook-id", "evt_1")
		r.Header.Set("webhook-timestamp", strconv.FormatInt(at.Unix(), 10))
		r.Header.Set("webhook-signature", must(must(standardwebhooks.NewWebhook(secret))(t).Sign("evt_1", at, []byte(body)))(t))
		return client.VerifyWebhook(secretHere, r)
	}
	if hook := must(verify(secret, body, time.Now()))(t); hook.ID != "evt_1" || hook.Type != refund.EventRefundSucceeded || hook.Data.Amount != "50.00" {
		t.Errorf("got %v", hook)
	}
	_, changed := verify(secret, strings.Replace(body, "50", "99", 1), time.Now())
	_, old := verify(secret, body, time.Now().Add(-time.Hour))
	_, foreign := verify("whsec_b3RoZXI=", body, time.Now())
	for _, err := range []error{changed, old, foreign} {
		if !errors.Is(err, client.ErrBadSignature) {
			t.Errorf("got %v", err)
		}
	}
	if _, err := verify("", body, time.Now()); err == nil {
		t.Error("an unset secret was accepted")
	}
}
