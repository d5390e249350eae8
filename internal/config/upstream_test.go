package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/refundgate/refundgate/internal/config"
)

func TestTheGuardianExampleLoads(t *testing.T) {
	t.Parallel()
	c, err := config.Load("../../examples/guardian/refundgate.yaml")
	if files := c.Tenants["default"].Upstreams["files"]; err != nil || !strings.HasSuffix(files.Dir, "guardian") || files.Timeout == 0 {
		t.Fatalf("got %+v, %v", files, err)
	}
}

func TestAMistakeInAnUpstreamNamesItsKey(t *testing.T) {
	t.Parallel()
	for keys, want := range map[string]string{
		`upstreams: {a: {}}`: "upstreams.a.url: give either",
		`upstreams: {a: {url: "http://127.0.0.1", command: [x]}}`:         "upstreams.a.url: give either",
		`upstreams: {a: {url: "http://127.0.0.1", env: {A: b}}}`:          "only for a command",
		`upstreams: {a: {url: "http://127.0.0.1", timeout: 1h}}`:          "upstreams.a.timeout:",
		`upstreams: {a: {command: [x], token_env: T}}`:                    "secret_env",
		`upstreams: {a: {command: node server.js}}`:                       "no shell reads it",
		`upstreams: {a: {command: [x], env: {A: b}, secret_env: {A: B}}}`: "A is in env too",
		`assessor: {url: "http://127.0.0.1"}`:                             "assessor.model: is required",
		`assessor: {url: "http://models.example", model: m}`:              "assessor.url: must be a URL that begins with https://",
	} {
		file := filepath.Join(t.TempDir(), config.DefaultFile)
		if err := os.WriteFile(file, []byte("tenants: {default: {orders: {kind: sandbox}, payments: {kind: sandbox}, "+keys+"}}"), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := config.Load(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", keys, err, want)
		}
	}
}
