package embedded

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"go.temporal.io/server/common/log"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

const (
	anyPort   = "127.0.0.1:0"
	taskQueue = "test"
	// serveEnv makes the test binary a server on that directory, for tests to kill.
	serveEnv = "REFUNDGATE_TEST_SERVE_DIR"
)

func TestMain(m *testing.M) {
	dir := os.Getenv(serveEnv)
	if dir == "" {
		os.Exit(m.Run())
	}
	s, err := Start(context.Background(), Options{Dir: dir, Listen: anyPort})
	if err != nil {
		panic(err)
	}
	fmt.Println(s.Address())
	_, _ = io.Copy(io.Discard, os.Stdin) // ends with the parent at the latest
}

func TestWorkflowSurvivesKill(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	address, kill := startProcess(t, dir)
	startEcho(t, dial(t, address), "waiting")

	_, err := Start(t.Context(), Options{Dir: dir, Listen: anyPort})
	wantError(t, err, "another gate is running Temporal in "+dir)

	kill()
	s, logs := start(t, Options{Dir: dir})
	finishEcho(t, dial(t, s.Address()), "waiting")
	must(t, s.Close())
	wantQuiet(t, logs)
}

func TestRestartKeepsWorkflowsAndAddsSearchAttributes(t *testing.T) {
	t.Parallel()
	tenant, app := temporal.NewSearchAttributeKeyKeyword("Tenant"), temporal.NewSearchAttributeKeyKeyword("App")
	dir := filepath.Join(t.TempDir(), "100% odd? #1")
	must(t, os.Mkdir(dir, 0o700))

	first, logs := start(t, Options{Dir: dir, Listen: "localhost:0", SearchAttributes: []string{"Tenant"}})
	startEcho(t, dial(t, first.Address()), "old", tenant.ValueSet("a"))
	must(t, first.Close())
	wantQuiet(t, logs)

	second, logs := start(t, Options{Dir: dir, Listen: first.Address(), SearchAttributes: []string{"App", "Tenant"}})
	c := dial(t, second.Address())
	startEcho(t, c, "new", tenant.ValueSet("b"), app.ValueSet("a"))
	finishEcho(t, c, "old")
	awaitListed(t, c, "Tenant = 'a'", "old")
	awaitListed(t, c, "App = 'a'", "new")

	ns, err := c.WorkflowService().DescribeNamespace(t.Context(), &workflowservice.DescribeNamespaceRequest{Namespace: "default"})
	must(t, err)
	if got := ns.GetConfig().GetWorkflowExecutionRetentionTtl().AsDuration(); got != 30*24*time.Hour {
		t.Errorf("retention is %v, want 30 days", got)
	}
	wantQuiet(t, logs)
}

func TestBusyPortIsAnErrorAndFreesTheDirectory(t *testing.T) {
	t.Parallel()
	dir, busy := t.TempDir(), busyAddress(t)

	_, err := Start(t.Context(), Options{Dir: dir, Listen: busy.String()})
	wantError(t, err, busy.String()+": bind: address already in use")

	lock, err := lockDir(dir)
	must(t, err)
	must(t, lock.Unlock())
}

func TestPortTakenAfterTheCheckIsAnError(t *testing.T) {
	t.Parallel()
	s, err := prepareStores(t.Context(), t.TempDir(), zap.NewNop())
	must(t, err)

	_, err = launch(s, newHosts(busyAddress(t)), newServerLog(zap.NewNop()))
	wantError(t, err, "address already in use")
}

func TestOnlyLoopbackIsAccepted(t *testing.T) {
	t.Parallel()
	for _, listen := range []string{"127.0.0.1:7233", "localhost:0", "[::1]:7233"} {
		if _, err := parseLoopback(listen); err != nil {
			t.Errorf("%q: %v", listen, err)
		}
	}
	for _, listen := range []string{"", ":7233", "0.0.0.0:7233", "[::]:7233", "192.0.2.1:7233", "localhost.example:7233", "localhost", "127.0.0.1:70000"} {
		_, err := parseLoopback(listen)
		wantError(t, err, "loopback address")
	}
}

func TestMissingDirectoryIsAnError(t *testing.T) {
	t.Parallel()
	_, err := Start(t.Context(), Options{Dir: filepath.Join(t.TempDir(), "missing"), Listen: anyPort})
	wantError(t, err, "no such file or directory")
}

func TestSearchAttributesThatCannotBeAdded(t *testing.T) {
	t.Parallel()
	_, err := assignColumns(nil, []string{"WorkflowId"})
	wantError(t, err, `"WorkflowId" is reserved`)

	_, err = assignColumns(nil, strings.Fields("A B C D E F G H I J K"))
	wantError(t, err, `no keyword column is left for "K"`)
}

func TestErrorsAreLoggedUntilMuted(t *testing.T) {
	t.Parallel()
	core, logs := observer.New(zap.DebugLevel)
	l := newServerLog(zap.New(core))

	l.logger.Info("chatter")
	l.logger.Error("disk full")
	l.mute()
	l.logger.Error("connection closed")

	if got := logs.All(); len(got) != 1 || got[0].Message != "disk full" {
		t.Errorf("logged %v, want only the disk", got)
	}
}

// echo returns the first signal that it gets.
func echo(ctx workflow.Context) (word string, _ error) {
	workflow.GetSignalChannel(ctx, "word").Receive(ctx, &word)
	return word, nil
}

func startEcho(t *testing.T, c client.Client, id string, attributes ...temporal.SearchAttributeUpdate) {
	t.Helper()
	_, err := c.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{
		ID:                    id,
		TaskQueue:             taskQueue,
		TypedSearchAttributes: temporal.NewSearchAttributes(attributes...),
	}, echo)
	must(t, err)
}

func finishEcho(t *testing.T, c client.Client, id string) {
	t.Helper()
	w := worker.New(c, taskQueue, worker.Options{})
	w.RegisterWorkflow(echo)
	must(t, w.Start())
	defer w.Stop()

	must(t, c.SignalWorkflow(t.Context(), id, "", "word", "hello"))
	var got string
	must(t, c.GetWorkflow(t.Context(), id, "").Get(t.Context(), &got))
	if got != "hello" {
		t.Fatalf("workflow %s returned %q, want hello", id, got)
	}
}

// awaitListed waits for the query to find that workflow and no other.
func awaitListed(t *testing.T, c client.Client, query, id string) {
	t.Helper()
	must(t, poll(t.Context(), func(ctx context.Context) error {
		list, err := c.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: query})
		if err != nil {
			return err
		}
		if found := list.GetExecutions(); len(found) != 1 || found[0].GetExecution().GetWorkflowId() != id {
			return fmt.Errorf("%s finds %v, want %s", query, found, id)
		}
		return nil
	}))
}

func start(t *testing.T, o Options) (*Server, *observer.ObservedLogs) {
	t.Helper()
	core, logs := observer.New(zap.DebugLevel)
	o.Logger = zap.New(core)
	if o.Listen == "" {
		o.Listen = anyPort
	}
	s, err := Start(t.Context(), o)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s, logs
}

func startProcess(t *testing.T, dir string) (address string, kill func()) {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), self)
	cmd.Env = append(os.Environ(), serveEnv+"="+dir)
	cmd.Stderr = os.Stderr
	_, err = cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())

	address, err = bufio.NewReader(stdout).ReadString('\n')
	must(t, err)
	return strings.TrimSpace(address), func() {
		must(t, cmd.Process.Kill())
		wantError(t, cmd.Wait(), "killed")
	}
}

func dial(t *testing.T, address string) client.Client {
	t.Helper()
	c, err := client.DialContext(t.Context(), client.Options{HostPort: address, Logger: log.NewSdkLogger(log.NewNoopLogger())})
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

func busyAddress(t *testing.T) netip.AddrPort {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", anyPort)
	must(t, err)
	t.Cleanup(func() { must(t, listener.Close()) })
	return netip.MustParseAddrPort(listener.Addr().String())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

func wantQuiet(t *testing.T, logs *observer.ObservedLogs) {
	t.Helper()
	for _, entry := range logs.All() {
		t.Errorf("logged %s: %s %v", entry.Level, entry.Message, entry.ContextMap())
	}
}
