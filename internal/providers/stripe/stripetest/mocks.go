package stripetest

import (
	"bufio"
	"go/build"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"testing"
	"time"

	sdk "github.com/stripe/stripe-go/v85"
)

// MockKey is a key that both outside servers accept.
const MockKey = "sk_test_sample"

const startTimeout = time.Minute

// StartStripeMock runs Stripe's own stripe-mock on loopback until the test ends,
// and returns its URL. It checks requests against Stripe's OpenAPI description,
// and keeps no state.
func StartStripeMock(t testing.TB) string {
	t.Helper()
	program, err := exec.LookPath("stripe-mock")
	if err != nil {
		program, err = exec.LookPath(filepath.Join(build.Default.GOPATH, "bin", "stripe-mock"))
	}
	need(t, err, "go install github.com/stripe/stripe-mock@v0.208.0")
	cmd := exec.CommandContext(t.Context(), program, "-http-addr", "127.0.0.1:0", "-https-addr", "127.0.0.1:0")
	return start(t, cmd, regexp.MustCompile(`HTTP at address: (127\.0\.0\.1:\d+)`))
}

// StartStatefulMock runs npm's stripe-stateful-mock on loopback until the test
// ends, and returns its URL. It knows charges and refunds, but no PaymentIntents.
func StartStatefulMock(t testing.TB) string {
	t.Helper()
	_, thisFile, _, _ := runtime.Caller(0)
	tools := filepath.Join(filepath.Dir(thisFile), "../../../../testdata/node")
	_, err := os.Stat(filepath.Join(tools, "node_modules/stripe-stateful-mock"))
	need(t, err, "npm ci --prefix testdata/node")
	_, err = exec.LookPath("node")
	need(t, err, "install Node.js 20 or later")
	cmd := exec.CommandContext(t.Context(), "node", filepath.Join(tools, "stripe-stateful-mock.js"))
	if _, err := cmd.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	return start(t, cmd, regexp.MustCompile(`^http://(127\.0\.0\.1:\d+)$`))
}

// Charge takes a guest's payment with Stripe's test card, at the stateful mock
// or in a Stripe sandbox, and returns the charge's id.
func Charge(t testing.TB, url, key string, amount int64, currency string) string {
	t.Helper()
	client := sdk.NewClient(key, sdk.WithBackends(sdk.NewBackendsWithConfig(&sdk.BackendConfig{URL: &url})))
	params := &sdk.ChargeCreateParams{Amount: &amount, Currency: &currency}
	params.AddExtra("source", "tok_visa")
	charge, err := client.V1Charges.Create(t.Context(), params)
	if err != nil {
		t.Fatal(err)
	}
	return charge.ID
}

// need skips the test for want of a program, except in CI.
func need(t testing.TB, err error, remedy string) {
	t.Helper()
	if err == nil {
		return
	}
	if ci, _ := strconv.ParseBool(os.Getenv("CI")); ci {
		t.Fatalf("%v; to run this test: %s", err, remedy)
	}
	t.Skipf("%v; to run this test: %s", err, remedy)
}

// start runs a server, and returns its URL once it has printed its address.
func start(t testing.TB, cmd *exec.Cmd, announcement *regexp.Regexp) string {
	t.Helper()
	out, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it by then
	defer time.AfterFunc(startTimeout, func() { _ = cmd.Process.Kill() }).Stop()
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if found := announcement.FindStringSubmatch(lines.Text()); found != nil {
			go func() { _, _ = io.Copy(io.Discard, out) }()
			return "http://" + found[1]
		}
	}
	t.Fatalf("%s ended, or took more than %v, without printing its address", cmd.Path, startTimeout)
	return ""
}
