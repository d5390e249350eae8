package e2e

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"

	"github.com/refundgate/refundgate/examples/temporalagent"
	"github.com/refundgate/refundgate/internal/rig"
	"github.com/refundgate/refundgate/internal/store/storetest"
	"github.com/refundgate/refundgate/refund"
	gateclient "github.com/refundgate/refundgate/starter/client"
)

// program is a site for a user's program, which has the gate's address and key.
func (g *gate) program(name string) rig.Site {
	g.t.Helper()
	return rig.Site{Binary: installed(g.t, name), Dir: g.Dir, Env: []string{"REFUNDGATE_URL=" + g.URL, "REFUNDGATE_KEY=" + g.App.Bearer}}
}

func installed(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		storetest.Missing(t, name)
	}
	return path
}

func (g *gate) appClient() *gateclient.Client {
	return must(gateclient.New(gateclient.Options{URL: g.URL, Key: g.App.Bearer}))(g.t)
}

func (g *gate) listed(filter gateclient.Filter) (requests []refund.State) {
	g.t.Helper()
	for r, err := range g.appClient().List(g.t.Context(), filter) {
		g.check(err)
		requests = append(requests, r)
	}
	return requests
}

// approveTheWaiting approves the one request that somebody else is about to make.
func (g *gate) approveTheWaiting() {
	g.t.Helper()
	var waiting []refund.State
	g.eventually(func() error {
		if waiting = g.listed(gateclient.Filter{Status: refund.Pending}); len(waiting) != 1 {
			return fmt.Errorf("%d requests are waiting, want one", len(waiting))
		}
		return nil
	})
	g.expectPaid()
	g.approve(waiting[0], "dana")
}

// runExample runs a program that asks for A123's headphones, approves its
// request once it has said that it waits, and returns what it printed.
func (g *gate) runExample(site rig.Site, args ...string) string {
	g.t.Helper()
	p := must(site.Start(g.t.Context(), "example.log", args...))(g.t)
	g.eventually(func() error { return mentions(p.Output(), "pending: Tell the customer that a person will review") })
	g.approveTheWaiting()
	g.eventually(func() error { return mentions(p.Output(), "receipt: ") })
	<-p.Ended()
	g.check(p.Stop())
	g.expectPaid("129.00 USD")
	receipt := "receipt: " + must(g.Shop.Refunds("A123"))(g.t)[0].ID + " for 129.00 USD"
	g.check(mentions(p.Output(), "refundable: 129.00 USD", "route: review", receipt))
	return p.Output()
}

func mentions(text string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("no %q in:\n%s", part, text)
		}
	}
	return nil
}

func TestThePythonExample(t *testing.T) {
	g := prepare(t)
	python, script := g.program("python3"), must(filepath.Abs("../examples/python/refund.py"))(t)
	g.serve()

	g.runExample(python, script, "u7", "A123", "i1", "ticket 4711")

	g.check(mentions(must(python.Run(t.Context(), script, "u7", "A123", "i1", "ticket 4711"))(t), "receipt: "))
	_, err := python.Run(t.Context(), script, "u7", "B456", "i1", "ticket 4712")
	g.check(mentions(fmt.Sprint(err), "order_not_found"))
	g.expectPaid("129.00 USD")
}

func TestTheTemporalAgentOutlivesItsWorker(t *testing.T) {
	g := start(t)
	temporal := g.bareClient()
	startWorker := func() worker.Worker {
		w := worker.New(temporal, "support-agent", worker.Options{})
		w.RegisterWorkflow(temporalagent.Refund)
		w.RegisterActivity(&temporalagent.Activities{Gate: g.appClient()})
		g.check(w.Start())
		return w
	}
	first := startWorker()
	options := client.StartWorkflowOptions{ID: "ticket-4711", TaskQueue: "support-agent"}
	run := must(temporal.ExecuteWorkflow(t.Context(), options, temporalagent.Refund, ask("A123", "50.00 USD")))(t)
	g.eventually(func() error { return mentions(fmt.Sprint(g.listed(gateclient.Filter{})), "pending") })
	first.Stop()

	g.approveTheWaiting()
	defer startWorker().Stop()

	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	defer cancel()
	var outcome refund.State
	if err := run.Get(ctx, &outcome); outcome.Status != refund.Succeeded {
		t.Errorf("the agent got %s, %v", outcome.Status, err)
	}
	g.expectPaid("50.00 USD")
}

// The guide's shell blocks run as one script, with only the ports changed.
func TestTheQuickstart(t *testing.T) {
	t.Parallel()
	installed(t, "curl")
	ports := strings.NewReplacer("127.0.0.1:8080", rig.FreeAddress(), "127.0.0.1:7233", rig.FreeAddress())
	script := "exec >output 2>&1\n"
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(must(os.ReadFile("../docs/quickstart.md"))(t), -1) {
		script += ports.Replace(string(block[1]))
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	defer cancel()
	shell := rig.Site{Binary: installed(t, "bash"), Dir: t.TempDir(), Env: []string{"PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH")}}
	cmd := shell.Command(ctx, "-e", "-c", script+"wait\n")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}

	err := cmd.Run()

	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // the gate, if the script stopped early
	output := string(must(os.ReadFile(filepath.Join(shell.Dir, "output")))(t))
	if err = cmp.Or(mentions(output, `"refundable":"129.00"`, `"status":"pending"`, "129.00 USD has been refunded"), err); err != nil {
		t.Fatal(err)
	}
	shell.Binary = binary
	if ledger := must(shell.Run(t.Context(), "sandbox", "ledger"))(t); strings.Count(ledger, "\n") != 1 || !strings.Contains(ledger, "129.00 USD") {
		t.Errorf("the shop paid:\n%s", ledger)
	}
}
