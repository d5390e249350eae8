package starter

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/auth"
	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/rig"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// pair is two processes' worth of the API, which share only the store.
type pair [2]front

func pairOf(t *testing.T, g *gatetest.Gate, now func() time.Time, perMinute int) (p pair) {
	for i := range p {
		p[i] = frontOf(t, g, func(o *Options) { o.Auth, o.CallsPerMinute[gatetest.Tenant] = auth.New(g.Store, now), perMinute })
	}
	return p
}

// race makes n calls at once, half at each process, and counts their codes.
func (p pair) race(n int, bearer, method, path string, body func(i int) any) string {
	return fmt.Sprint(race(n, func(i int) string {
		_, err := rig.As[any](p[i%2].as(bearer).Do(p[0].t.Context(), method, path, body(i), "Idempotency-Key", rand.Text()))
		if code, refused := errors.AsType[refund.Code](err); refused {
			return string(code)
		}
		return fmt.Sprint(err)
	}))
}

func noBody(int) any { return nil }

func distinctRefund(i int) any { return ask("A123", fmt.Sprintf("0.%02d USD", i+1)) }

func (f front) state(s refund.Session) string {
	s = expect[refund.Session](f.t, f.do(f.app, "GET", "/v1/sessions/"+s.ID, nil), 200)
	return fmt.Sprintf("%s after %d calls and %d requests", s.State, s.Calls, s.Requests)
}

func TestALoopingAgentIsStoppedAtItsBudgetAndToldSo(t *testing.T) {
	eachFront(t, func(t *testing.T, f front) {
		session := f.open(refund.NewSession{CustomerID: "u7", Stage: refund.StageRequest})
		model := f.as(session.Token)
		r := expect[refund.State](t, f.post(model, fifty), 201)
		for range 99 {
			expect[refund.State](t, f.post(model, fifty), 200)
		}

		p := refused(t, f.post(model, fifty), 429, refund.BudgetExhausted)

		equal(t, "told to stop", !p.Retryable && strings.HasPrefix(p.NextStep, "Stop"), true)
		refused(t, f.do(model, "GET", "/v1/refunds", nil), 429, refund.BudgetExhausted)
		equal(t, "session", f.state(session), "budget_exhausted after 100 calls and 1 requests")
		equal(t, "stops on record", f.recorded("", store.SessionStopped, refund.BudgetExhausted), 1)
		f.approve(r.ID)
		equal(t, "a status read", must(model.Get(t.Context(), r.ID, 0))(t).Status, refund.Succeeded)
		f.ExpectPaid("", "50.00 USD")
	})
}

func TestTheCallBudgetHoldsAcrossProcesses(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		p := pairOf(t, g, time.Now, 100_000)
		session := p[0].open(refund.NewSession{CustomerID: "u7", Stage: refund.StageConsult, MaxCalls: new(7)})
		equal(t, "answers", p.race(30, session.Token, "GET", "/v1/orders/A123", noBody), "map[<nil>:7 budget_exhausted:23]")
		equal(t, "stops on record", p[0].recorded("", store.SessionStopped, refund.BudgetExhausted), 1)
	})
}

func TestTheRequestBudgetHoldsAcrossProcesses(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		p := pairOf(t, g, time.Now, 100_000)
		session := p[0].open(refund.NewSession{CustomerID: "u7", Stage: refund.StageRequest})
		equal(t, "answers", p.race(16, session.Token, "POST", "/v1/refunds", distinctRefund), "map[<nil>:5 budget_exhausted:11]")
		equal(t, "requests", len(p[1].list(p[1].as(session.Token), "").Items), 5)
		equal(t, "refusals on record", p[0].recorded("", store.Refused, refund.BudgetExhausted), 11)
	})
}

func TestOpenRequestsAreBoundedAcrossProcesses(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		p := pairOf(t, g, time.Now, 100_000)
		equal(t, "answers", p.race(26, g.AppKey, "POST", "/v1/refunds", distinctRefund), "map[<nil>:20 too_many_open_requests:6]")
		f := p[0]
		equal(t, "refusals on record", f.recorded("", store.Refused, refund.TooManyOpen), 6)
		refused(t, f.post(f.app, ask("A123", "1.00 USD")), 429, refund.TooManyOpen)
		f.do(f.app, "POST", pathOf(f.list(f.app, "").Items[0], "/cancel"), nil)
		f.request("A123", "1.00 USD")
	})
}

func TestAnAppsRateHoldsAcrossProcesses(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		at := time.Now()
		p := pairOf(t, g, func() time.Time { return at }, 12)
		f, token := p[0], p[0].model("u7").Bearer

		equal(t, "answers", p.race(30, token, "GET", "/v1/refunds", noBody), "map[<nil>:11 rate_limited:19]")

		reply := f.do(f.app, "GET", "/v1/refunds", nil)
		equal(t, "retryable", refused(t, reply, 429, refund.RateLimited).Retryable && reply.Header.Get("Retry-After") != "", true)
		equal(t, "on record, once a process", f.recorded("", store.Refused, refund.RateLimited), 2)
		f.list(f.newApp(gatetest.Tenant, "billing"), "")
		nextMinute := pairOf(t, g, func() time.Time { return at.Add(time.Minute) }, 12)
		equal(t, "the next minute", nextMinute.race(12, token, "GET", "/v1/refunds", noBody), "map[<nil>:12]")
	})
}

func TestASessionThatKeepsBeingRefusedIsStopped(t *testing.T) {
	eachFront(t, func(t *testing.T, f front) {
		session := f.open(refund.NewSession{CustomerID: "u7", Stage: refund.StageRequest})
		c := f.connect(session.Token)
		for range 25 {
			c.refused("get_order", `{}`, refund.InvalidField) // a mistake is no attempt
		}
		for i := range 20 {
			c.refused("get_order", fmt.Sprintf(`{"order_id": "B%d"}`, 450+i), refund.OrderNotFound)
		}

		refused(t, f.post(f.as(session.Token), fifty), 429, refund.SessionStopped)

		equal(t, "session", f.state(session), "session_stopped after 45 calls and 0 requests")
		equal(t, "stops on record", f.recorded("", store.SessionStopped, refund.SessionStopped), 1)
	})
}

func TestAnExpiredSessionIsOnRecordAndItsRequestGoesOn(t *testing.T) {
	eachFront(t, func(t *testing.T, f front) {
		session := f.open(refund.NewSession{CustomerID: "u7", Stage: refund.StageRequest, TTL: "10m"})
		model := f.as(session.Token)
		r := expect[refund.State](t, f.post(model, fifty), 201)
		f.Advance(10 * time.Minute)

		refused(t, f.post(model, fifty), 401, refund.SessionExpired)
		refused(t, f.do(model, "GET", pathOf(r, ""), nil), 401, refund.SessionExpired)

		equal(t, "session", f.state(session), "session_expired after 1 calls and 1 requests")
		equal(t, "stops on record", f.recorded("", store.SessionStopped, refund.SessionExpired), 1)
		f.approve(r.ID)
		f.ExpectPaid("", "50.00 USD")
	})
}
