package temporalagent

import (
	"errors"
	"log/slog"
	"net/http/httptest"
	"testing"
	"time"

	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"

	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
	"github.com/refundgate/refundgate/starter/client"
	"github.com/refundgate/refundgate/starter/startertest"
)

const twoDays = 48*time.Hour + time.Minute

// run runs the workflow against a real gate, on a clock that skips. It calls
// meanwhile after two days.
func run(t *testing.T, g *gatetest.Gate, amount string, meanwhile func(*testsuite.TestWorkflowEnvironment, store.Request)) (r refund.State, took time.Duration, err error) {
	server := httptest.NewServer(startertest.Handler(g))
	defer server.Close()
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env := suite.NewTestWorkflowEnvironment().SetTestTimeout(time.Minute)
	env.RegisterActivity(&Activities{gatetest.Must(client.New(client.Options{URL: server.URL, Key: g.AppKey}))(t)})
	env.RegisterDelayedCallback(func() {
		g.ExpectPaid("")
		meanwhile(env, gatetest.Must(g.Store.Read(t.Context()).Requests(store.Filter{Tenant: gatetest.Tenant, Limit: 1}))(t)[0])
	}, twoDays)
	began := env.Now()
	env.ExecuteWorkflow(Refund, gatetest.Ask("A123", amount))
	err = env.GetWorkflowResult(&r)
	return r, env.Now().Sub(began), err
}

func TestItWaitsDaysAndASecondRunPaysNothing(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	first, took, err := run(t, g, "50.00 USD", func(_ *testsuite.TestWorkflowEnvironment, r store.Request) {
		g.Expect(g.Approve(r, "dana"), refund.Succeeded)
	})
	if err != nil || first.Receipt == nil || took < twoDays || took > twoDays+2*longestPause {
		t.Fatalf("got %s after %s, %v", first.Status, took, err)
	}
	if second, _, err := run(t, g, "50.00 USD", nil); second.ID != first.ID {
		t.Errorf("the second run got request %s, %v", second.ID, err)
	}
	g.ExpectPaid("", "50.00 USD")
}

func TestCancelingItWithdrawsTheRequest(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	r, _, err := run(t, g, "50.00 USD", func(env *testsuite.TestWorkflowEnvironment, _ store.Request) { env.CancelWorkflow() })
	if r.Status != refund.Canceled {
		t.Errorf("got %s, %v", r.Status, err)
	}
	g.ExpectPaid("")
}

func TestCancelingItTooLateStillTellsTheTruth(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	r, _, err := run(t, g, "50.00 USD", func(env *testsuite.TestWorkflowEnvironment, r store.Request) {
		g.Expect(g.Approve(r, "dana"), refund.Succeeded)
		env.CancelWorkflow()
	})
	if r.Status != refund.Succeeded {
		t.Errorf("got %s, %v", r.Status, err)
	}
	g.ExpectPaid("", "50.00 USD")
}

func TestASignalEndsThePause(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	r, took, err := run(t, g, "50.00 USD", func(env *testsuite.TestWorkflowEnvironment, r store.Request) {
		g.Expect(g.Approve(r, "dana"), refund.Succeeded)
		env.SignalWorkflow(ChangedSignal, nil)
	})
	if r.Status != refund.Succeeded || took > twoDays+2*time.Minute {
		t.Errorf("got %s after %s, %v", r.Status, took, err)
	}
	g.ExpectPaid("", "50.00 USD")
}

func TestAMistakeIsNotRetried(t *testing.T) {
	t.Parallel()
	_, _, err := run(t, gatetest.New(t), "0 USD", nil)
	if cause, ok := errors.AsType[*temporal.ApplicationError](err); !ok || cause.Type() != string(refund.InvalidField) || !cause.NonRetryable() {
		t.Errorf("got %v", err)
	}
}
