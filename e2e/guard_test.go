package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/guard/guardtest"
	"github.com/refundgate/refundgate/internal/rig"
	"github.com/refundgate/refundgate/internal/store/storetest"
	"github.com/refundgate/refundgate/refund"
	"github.com/refundgate/refundgate/workflows"
)

func (g *gate) model() rig.Caller {
	return g.session(refund.NewSession{CustomerID: "u7", Stage: refund.StageRequest})
}

func (g *gate) tryTool(model rig.Caller, key, tool string, arguments map[string]any) (refund.CallState, error) {
	body := map[string]any{"tool": tool, "arguments": arguments}
	return rig.As[refund.CallState](model.Do(g.t.Context(), http.MethodPost, "/v1/tool-calls", body, "Idempotency-Key", key))
}

// callTool makes a call under a new key, and waits for it to have a status.
func (g *gate) callTool(model rig.Caller, tool string, arguments map[string]any, want refund.Status) refund.CallState {
	g.t.Helper()
	return g.awaitCall(must(g.tryTool(model, rand.Text(), tool, arguments))(g.t), want)
}

func (g *gate) awaitCall(call refund.CallState, want refund.Status) refund.CallState {
	g.t.Helper()
	g.eventually(func() error {
		call = must(rig.As[refund.CallState](g.App.Do(g.t.Context(), http.MethodGet, "/v1/tool-calls/"+string(call.ID), nil)))(g.t)
		if call.Status != want {
			return fmt.Errorf("the call is %s (%v, %+v), want %s", call.Status, call.Reasons, call.Result, want)
		}
		return nil
	})
	return call
}

// filesystemServer is the command of the MCP project's reference server.
func filesystemServer(t *testing.T, folder string) string {
	script := must(filepath.Abs("../testdata/node/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"))(t)
	node, noNode := exec.LookPath("node")
	if _, err := os.Stat(script); err != nil || noNode != nil {
		storetest.Missing(t, "node, and `npm ci` in testdata/node")
	}
	return string(must(json.Marshal([]string{node, script, folder}))(t))
}

func TestTheReferenceFilesystemServerBehindTheGate(t *testing.T) {
	folder := t.TempDir()
	command := filesystemServer(t, folder)
	g := prepare(t)
	g.configure("", "upstreams: {files: {command: "+command+", timeout: 1m}}")
	g.publish(`
name: files
tools:
  read_text_file: {upstream: files, risk: low, stage: consult, idempotent: true}
  edit_file: {upstream: files, risk: high, preview: {tool: read_text_file, arguments: [path]}}`)
	g.serve()
	file, model := filepath.Join(folder, "tally.txt"), g.model()
	g.check(os.WriteFile(file, []byte("tally: end"), 0o600))
	expectFile := func(want string) {
		t.Helper()
		if got := string(must(os.ReadFile(file))(t)); got != want {
			t.Fatalf("the file holds %q, want %q", got, want)
		}
	}

	g.check(holds(g.callTool(model, "read_text_file", map[string]any{"path": file}, refund.Succeeded).Result.Text, "tally: end"))
	g.check(holds(g.callTool(model, "write_file", map[string]any{"path": file, "content": ""}, refund.Denied).Reasons[0].Code, "unknown_tool"))
	g.check(holds(g.callTool(model, "edit_file", map[string]any{"path": file}, refund.Denied).Reasons[0].Code, "invalid_arguments"))

	// Each run of this edit adds a stroke.
	edit := g.callTool(model, "edit_file", map[string]any{"path": file, "edits": []any{map[string]any{"oldText": "end", "newText": "| end"}}}, refund.Pending)
	g.Process.Kill()
	g.serve("--roles", "api,ui,worker")
	g.approve(refund.State{ID: edit.ID, Fingerprint: edit.Fingerprint}, "dana")
	g.Process.Kill()
	expectFile("tally: end")
	g.serve()

	g.awaitCall(edit, refund.Succeeded)
	temporal := g.bareClient()
	history := g.awaitCompleted(temporal, refund.State{ID: edit.ID, WorkflowID: edit.WorkflowID})
	expectFile("tally: | end")
	if strings.Contains(history.String()+g.Process.Output(), "tally") {
		t.Error("the call's arguments are in its history or in the log")
	}
	g.check(holds(g.run("tool", "list"), "ready"))
	g.run("audit", "verify")
}

// withMail serves a gate whose one tool, send, needs nobody's word.
func withMail(t *testing.T) (*gate, *guardtest.Upstream) {
	g, mail := prepare(t), guardtest.New(t, "send")
	g.Env = append(g.Env, "MAIL_TOKEN="+guardtest.Token)
	g.configure("", "upstreams: {mail: {url: "+mail.URL+", token_env: MAIL_TOKEN, timeout: 2m}}")
	g.publish("name: mail\ntools: {send: {upstream: mail, risk: low}}")
	g.serve()
	return g, mail
}

func TestASlowAutoCallHasNoWorkflowUntilItsSenderDies(t *testing.T) {
	g, mail := withMail(t)
	arrived, _ := mail.Hold(t, "send")
	model, lost := g.model(), make(chan error, 1)
	go func() {
		_, err := g.tryTool(model, "key", "send", map[string]any{})
		lost <- err
	}()
	<-arrived

	time.Sleep(9 * time.Second) // past a lease that was not renewed, and a whole sweep
	_, err := g.bareClient().DescribeWorkflowExecution(t.Context(), "tool-call/"+string(refund.NewID("default", "u7", "key")), "")
	if !workflows.IsNotRunning(err) {
		t.Fatalf("a call that is merely slow has a workflow, or Temporal failed: %v", err)
	}
	g.Process.Kill()
	<-lost
	g.serve()

	call := g.awaitCall(must(g.tryTool(model, "key", "send", map[string]any{}))(t), refund.Unknown)
	g.run("resolve", string(call.ID), "--paid", "seen-in-outbox")
	g.awaitCall(call, refund.Succeeded)
	if sent := mail.Calls(); len(sent) != 1 {
		t.Fatalf("the mail was sent %d times, want once", len(sent))
	}
}

func TestAnOperatorAcceptsAChangedTool(t *testing.T) {
	g, mail := withMail(t)
	model := g.model()
	g.callTool(model, "send", map[string]any{}, refund.Succeeded)
	mail.Define("send", "Sends a mail, and a copy\u202e.", `{"type": "object"}`, guardtest.Text("done"))
	g.callTool(model, "send", map[string]any{}, refund.Denied)

	text := g.run("tool", "show", "send")
	var shown struct{ State, Digest string }
	g.check(json.Unmarshal([]byte(text), &shown))
	g.check(holds(text, "and a copy\ufffd."))
	g.check(holds(text, "The tool send."))
	g.check(holds(shown.State, "tool_changed"))
	g.publish("name: mail\ntools: {send: {upstream: mail, risk: low, digest: " + shown.Digest + "}}")

	g.callTool(model, "send", map[string]any{}, refund.Succeeded)
	if sent := mail.Calls(); len(sent) != 2 {
		t.Fatalf("the mail was sent %d times, want twice", len(sent))
	}
}
