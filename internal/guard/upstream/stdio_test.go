package upstream_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/guard/upstream"
	"github.com/refundgate/refundgate/internal/providers"
)

// TestMain lets this binary play an upstream, or a gate that has one.
func TestMain(m *testing.M) {
	switch os.Getenv("PLAY") {
	case "server":
		serve()
	case "broken":
		fmt.Fprintln(os.Stderr, "cannot sign in with", os.Getenv("PASSWORD"))
	case "gate":
		pid, _ := call(context.Background(), clientOf("server"), "pid")
		fmt.Println(pid)
		time.Sleep(time.Hour)
	default:
		m.Run()
	}
}

// serve stays on after its input closes, as a careless server would.
func serve() {
	server := mcp.NewServer(&mcp.Implementation{Name: "program"}, nil)
	for name, answer := range map[string]func() string{
		"pid": func() string { return strconv.Itoa(os.Getpid()) },
		"env": func() string { return strings.Join(os.Environ(), " ") },
		"die": func() string { os.Exit(1); return "" },
	} {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(context.Context, *mcp.CallToolRequest, any) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: answer()}}}, nil, nil
		})
	}
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
	time.Sleep(2 * time.Minute)
}

const password = "fake-password"

func clientOf(part string) *upstream.Client {
	return upstream.OverStdio(upstream.Command{Args: os.Args[:1], Env: []string{"PLAY=" + part, "PASSWORD=" + password}, Secrets: []string{password}}, time.Minute)
}

func start(t *testing.T, part string) *upstream.Client {
	t.Parallel()
	client := clientOf(part)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func call(ctx context.Context, client *upstream.Client, tool string) (string, error) {
	catalog, err := client.List(ctx)
	if err != nil {
		return "", err
	}
	result, err := catalog.Call(ctx, tool, map[string]any{}, "")
	if err != nil {
		return "", err
	}
	return result.Content[0].(*mcp.TextContent).Text, nil
}

func TestAProgramGetsOnlyTheEnvironmentItIsGiven(t *testing.T) {
	if got := gatetest.Must(call(t.Context(), start(t, "server"), "env"))(t); got != "PLAY=server PASSWORD="+password {
		t.Fatalf("its environment is %q", got)
	}
}

func TestAProgramThatDiesLeavesItsCallInDoubtAndIsStartedAgain(t *testing.T) {
	client := start(t, "server")
	first := gatetest.Must(call(t.Context(), client, "pid"))(t)

	_, err := call(t.Context(), client, "die")

	if _, refused := errors.AsType[*providers.Refusal](err); err == nil || refused || errors.Is(err, providers.ErrNotSent) {
		t.Fatalf("got %v, want an error that proves nothing", err)
	}
	if second := gatetest.Must(call(t.Context(), client, "pid"))(t); second == first {
		t.Fatalf("the same process %s answered", first)
	}
}

func TestAProgramThatCannotServeSaysWhy(t *testing.T) {
	_, err := start(t, "broken").List(t.Context())
	if !strings.Contains(fmt.Sprint(err), "cannot sign in with [secret removed]") {
		t.Fatalf("got %v", err)
	}
}

func TestAProgramEndsWithItsClient(t *testing.T) {
	client := start(t, "server")
	pid := gatetest.Must(call(t.Context(), client, "pid"))(t)
	_ = client.Close()
	awaitEnd(t, pid)
}

func TestAProgramDiesWithAKilledGate(t *testing.T) {
	t.Parallel()
	gate := exec.CommandContext(t.Context(), os.Args[0])
	gate.Env = []string{"PLAY=gate"}
	output := gatetest.Must(gate.StdoutPipe())(t)
	if err := gate.Start(); err != nil {
		t.Fatal(err)
	}
	var pid string
	gatetest.Must(fmt.Fscanln(output, &pid))(t)

	_ = gate.Process.Kill()
	_ = gate.Wait()

	awaitEnd(t, pid)
}

// awaitEnd takes a zombie for ended: a container may have nobody to reap it.
func awaitEnd(t *testing.T, pid string) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux ties a program to its parent")
	}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if stat, err := os.ReadFile("/proc/" + pid + "/stat"); err != nil || strings.Contains(string(stat), ") Z ") {
			return
		}
	}
	t.Fatalf("process %s still runs", pid)
}
