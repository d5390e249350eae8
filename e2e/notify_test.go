package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/refundgate/refundgate/internal/rig"
	"github.com/refundgate/refundgate/refund"
)

const notifySecret = "whsec_ZTJlLWUyZS1lMmUtZTJlLWUyZS1lMmUtZTJl"

// notified is a host application's webhook and a Slack channel in one server.
type notified struct {
	*gate
	mu     sync.Mutex
	status int      // what the webhook answers
	heard  []string // what was accepted: a Slack body, or an event's type and request
}

func prepareNotified(t *testing.T, status int) *notified {
	n := &notified{gate: prepare(t), status: status}
	server := httptest.NewServer(n)
	t.Cleanup(server.Close)
	n.Env = append(n.Env, "HOOK_SECRET="+notifySecret, "SLACK_URL="+server.URL+"/slack/token-4be1")
	n.configure("", fmt.Sprintf(`notify:
  slack: {desk: {url_env: SLACK_URL}}
  webhooks: {support: {url: "%s/hook", secret_env: HOOK_SECRET, apps: [support]}}`, server.URL))
	return n
}

func (n *notified) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	n.mu.Lock()
	defer n.mu.Unlock()
	body, _ := io.ReadAll(r.Body)
	verifier, _ := standardwebhooks.NewWebhook(notifySecret)
	var e refund.Event
	switch {
	case r.URL.Path != "/hook":
		n.heard = append(n.heard, string(body))
	case verifier.Verify(body, r.Header) != nil || json.Unmarshal(body, &e) != nil:
		w.WriteHeader(http.StatusUnauthorized)
	case n.status != http.StatusOK:
		w.WriteHeader(n.status)
	default:
		n.heard = append(n.heard, fmt.Sprint(e.Type, " ", e.Data.ID))
	}
}

func (n *notified) recoverWebhook() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.status = http.StatusOK
}

func (n *notified) awaitHeard(text string) {
	n.t.Helper()
	n.awaitText(text, func() string {
		n.mu.Lock()
		defer n.mu.Unlock()
		return strings.Join(n.heard, "\n")
	})
}

func (n *notified) awaitListed(text string) {
	n.t.Helper()
	n.awaitText(text, func() string { return n.run("notify", "list") })
}

func (n *notified) awaitText(text string, read func() string) {
	n.t.Helper()
	n.eventually(func() error {
		if got := read(); !strings.Contains(got, text) {
			return fmt.Errorf("%q is missing from:\n%s", text, got)
		}
		return nil
	})
}

func TestNotificationsOutliveADeadReceiverAndAKill(t *testing.T) {
	n := prepareNotified(t, http.StatusServiceUnavailable)
	n.serve()
	r := n.submit(ask("A123", "50.00 USD"))
	n.awaitHeard(n.URL + "/reviews/" + string(r.ID))

	// A link scanner comes first.
	for _, method := range []string{http.MethodHead, http.MethodGet} {
		must(rig.Caller{URL: n.URL}.Do(t.Context(), method, "/reviews/"+string(r.ID), nil))(t)
	}
	n.await(r, refund.Pending)
	n.approve(r, "dana")
	n.await(r, refund.Succeeded)
	n.awaitListed("answered 503")

	n.Process.Kill()
	n.recoverWebhook()
	n.serve()

	n.awaitHeard("refund.succeeded " + string(r.ID))
	n.expectPaid("50.00 USD")
	if log := n.Process.Output(); strings.Contains(log, "token-4be1") || strings.Contains(log, notifySecret) {
		t.Errorf("a secret is in the log:\n%s", log)
	}
}

func TestNotifyCommandsFindAndRepairAFailure(t *testing.T) {
	n := prepareNotified(t, http.StatusGone)
	out, err := n.Run(t.Context(), "notify", "test")
	if want := "slack.desk delivered webhooks.support failed: answered 410"; err == nil || !strings.HasSuffix(strings.Join(strings.Fields(out), " "), want) {
		t.Fatalf("notify test gave %v and printed:\n%s", err, out)
	}
	n.serve()
	r := n.submit(ask("B456", "5.00 USD"))
	n.awaitListed("given up")

	n.recoverWebhook()
	n.run("notify", "test")
	n.run("notify", "retry")

	n.awaitHeard("refund.denied " + string(r.ID))
	n.run("audit", "verify")
}
