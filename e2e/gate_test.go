package e2e

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/internal/rig"
	"github.com/refundgate/refundgate/refund"
)

// patience is how long a test waits for something that must happen. It is long
// so that a busy machine fails no test; nothing waits it out when all is well.
const patience = 90 * time.Second

// The shop's credentials.
const (
	readToken  = "shop-read-7c1f09"
	writeToken = "shop-write-93ab5e"
)

// gate is the binary in a folder of its own, beside a shop that counts the money.
type gate struct {
	rig.Site
	t        *testing.T
	URL      string
	Temporal string // the embedded server's address
	Shop     *sandbox.Shop
	ShopURL  string
	Process  *rig.Process
	App      rig.Caller // with the key of the app "support"
	tokens   map[string]rig.Caller
}

// start is prepare and serve.
func start(t *testing.T) *gate {
	t.Helper()
	g := prepare(t)
	g.serve()
	return g
}

// prepare sets a gate up, for a test that configures it further before serve.
// It marks the test as parallel.
func prepare(t *testing.T) *gate {
	t.Helper()
	t.Parallel()
	// A cached pass must not outlive the binary that it tested.
	must(os.Stat(binary))(t)
	g := &gate{t: t, URL: "http://" + rig.FreeAddress(), Temporal: rig.FreeAddress(), tokens: map[string]rig.Caller{}}
	g.Site = rig.Site{Binary: binary, Dir: t.TempDir(), Env: []string{"SHOP_READ=" + readToken, "SHOP_WRITE=" + writeToken}}
	g.Shop = must(sandbox.Open(":memory:"))(t)
	g.check(g.Shop.Put(sandbox.Samples(time.Now())...))
	shop := httptest.NewServer(g.Shop.Handler(readToken, writeToken))
	t.Cleanup(func() { g.check(g.Shop.Close()); shop.Close() })
	g.ShopURL = shop.URL
	g.configure("", "")
	g.App = rig.Caller{URL: g.URL, Bearer: g.run("app", "add", "support")}
	return g
}

// configure writes refundgate.yaml, with more top-level keys and more keys of
// the default tenant. Both are given unindented.
func (g *gate) configure(top, tenant string) {
	g.t.Helper()
	g.check(g.Write("refundgate.yaml", fmt.Sprintf(`
listen: %s
temporal: {listen: "%s"}
%s
tenants:
  default:
    orders: {kind: http, url: "%[4]s", read_token_env: SHOP_READ}
    payments: {kind: http, url: "%[4]s", read_token_env: SHOP_READ, write_token_env: SHOP_WRITE}
    %s
`, strings.TrimPrefix(g.URL, "http://"), g.Temporal, top, g.ShopURL, strings.ReplaceAll(tenant, "\n", "\n    "))))
}

// serve starts the gate, at first or again.
func (g *gate) serve(args ...string) {
	g.t.Helper()
	g.Process = g.launch(g.URL, "serve.log", append([]string{"serve"}, args...)...)
}

// launch starts a process and waits until it is ready at url.
func (g *gate) launch(url, logName string, args ...string) *rig.Process {
	g.t.Helper()
	p := must(g.Start(context.WithoutCancel(g.t.Context()), logName, args...))(g.t)
	g.t.Cleanup(func() {
		if p.Kill(); g.t.Failed() {
			g.t.Logf("%s:\n%s", logName, p.Output())
		}
	})
	ctx, cancel := context.WithTimeout(g.t.Context(), patience)
	defer cancel()
	g.check(p.Ready(ctx, url))
	return p
}

// run runs a command that must succeed, and returns its standard output.
func (g *gate) run(args ...string) string {
	g.t.Helper()
	return must(g.Run(g.t.Context(), args...))(g.t)
}

// expectFailure stops the test unless a command fails, saying something.
func (g *gate) expectFailure(saying string, args ...string) {
	g.t.Helper()
	ctx, cancel := context.WithTimeout(g.t.Context(), patience)
	defer cancel()
	if _, err := g.Run(ctx, args...); err == nil || !strings.Contains(err.Error(), saying) {
		g.t.Fatalf("%v gave %v, want a failure that says %q", args, err, saying)
	}
}

func holds(text, part string) error {
	if !strings.Contains(text, part) {
		return fmt.Errorf("%q is not in:\n%s", part, text)
	}
	return nil
}

// signIn is a browser without scripts, signed in as name@shop.example.
func (g *gate) signIn(name string, roles ...string) rig.Caller {
	g.t.Helper()
	g.reviewer(name, roles...)
	return must(rig.SignIn(g.t.Context(), g.run("reviewer", "link", name+"@shop.example")))(g.t)
}

// page is the text of a page that a browser gets with status 200.
func (g *gate) page(browser rig.Caller, path string) string {
	g.t.Helper()
	reply := must(browser.Do(g.t.Context(), http.MethodGet, path, nil))(g.t)
	if reply.Status != http.StatusOK {
		g.t.Fatalf("%s answered %d: %s", path, reply.Status, reply.Body)
	}
	return string(reply.Body)
}

func (g *gate) publish(policy string) {
	g.t.Helper()
	g.check(g.Write("policy.yaml", policy))
	g.run("policy", "publish", "policy.yaml")
}

// reviewer is name@shop.example's caller of the review API. The first call for a
// name adds the person, with the roles.
func (g *gate) reviewer(name string, roles ...string) rig.Caller {
	g.t.Helper()
	if _, known := g.tokens[name]; !known {
		args := []string{"reviewer", "add", name + "@shop.example"}
		for _, role := range roles {
			args = append(args, "--role", role)
		}
		g.run(args...)
		g.tokens[name] = rig.Caller{URL: g.URL, Bearer: g.run("reviewer", "token", name+"@shop.example")}
	}
	return g.tokens[name]
}

// session is a model's caller.
func (g *gate) session(ask refund.NewSession) rig.Caller {
	g.t.Helper()
	session := must(rig.As[refund.Session](g.App.Do(g.t.Context(), http.MethodPost, "/v1/sessions", ask)))(g.t)
	return rig.Caller{URL: g.URL, Bearer: session.Token}
}

// ask is customer u7's request for an amount, such as "50.00 USD", on an order.
var ask = gatetest.Ask

// submit makes a request under a new key, and returns it once it is routed.
func (g *gate) submit(request refund.Request) refund.State {
	g.t.Helper()
	r := must(g.App.Submit(g.t.Context(), rand.Text(), request))(g.t)
	return g.until(r, "routed", func(r refund.State) bool { return r.Status != refund.Checking })
}

func approval(r refund.State) refund.Decision {
	return refund.Decision{Choice: refund.Approve, Fingerprint: r.Fingerprint}
}

func (g *gate) approve(r refund.State, name string) {
	g.t.Helper()
	g.check(g.reviewer(name).Decide(g.t.Context(), r.ID, approval(r)))
}

// await waits for a request to have a status.
func (g *gate) await(r refund.State, want refund.Status) refund.State {
	g.t.Helper()
	return g.until(r, string(want), func(r refund.State) bool { return r.Status == want })
}

func (g *gate) until(r refund.State, what string, reached func(refund.State) bool) refund.State {
	g.t.Helper()
	g.eventually(func() error {
		if r = must(g.App.Get(g.t.Context(), r.ID, 0))(g.t); !reached(r) {
			return fmt.Errorf("request is %s in round %d (%v), want %s", r.Status, r.Round, r.Reasons, what)
		}
		return nil
	})
	return r
}

// eventually waits for a condition to give no error.
func (g *gate) eventually(condition func() error) {
	g.t.Helper()
	deadline := time.Now().Add(patience)
	for err := condition(); err != nil; err = condition() {
		if time.Now().After(deadline) {
			g.t.Fatal(err)
		}
		time.Sleep(25 * time.Millisecond)
	}
}

// expectPaid stops the test unless the shop has paid exactly these amounts.
func (g *gate) expectPaid(want ...string) {
	g.t.Helper()
	gatetest.ExpectPaid(g.t, g.Shop, "", want...)
}

// expectRefusal stops the test unless err is a problem with this status and code.
func (g *gate) expectRefusal(err error, status int, code refund.Code) refund.Problem {
	g.t.Helper()
	problem, ok := errors.AsType[*refund.Problem](err)
	if !ok || problem.Status != status || problem.Code != code {
		g.t.Fatalf("got %#v, want %d %s", err, status, string(code))
	}
	return *problem
}

// bareClient is a Temporal client, as anyone who can reach the server has.
func (g *gate) bareClient() client.Client {
	g.t.Helper()
	c := must(client.DialContext(g.t.Context(), client.Options{HostPort: g.Temporal, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))}))(g.t)
	g.t.Cleanup(c.Close)
	return c
}

func (g *gate) check(err error) {
	g.t.Helper()
	if err != nil {
		g.t.Fatal(err)
	}
}

// must unwraps a result, as in must(f())(t).
func must[T any](value T, err error) func(testing.TB) T { return gatetest.Must(value, err) }
