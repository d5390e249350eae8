package approvalui_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"go.uber.org/zap/zaptest"

	"github.com/refundgate/refundgate/approvalui"
	"github.com/refundgate/refundgate/internal/auth"
	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/httpapi"
	"github.com/refundgate/refundgate/internal/rig"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// desk is the pages and the review API on loopback, before a real gate.
type desk struct {
	*gatetest.Gate
	t   testing.TB
	URL string
}

func open(t testing.TB, g *gatetest.Gate, options ...func(*approvalui.Options)) *desk {
	t.Helper()
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	// The desk logs an error only when it fails, which no test should make it do.
	log := zaptest.NewLogger(t, zaptest.Level(zap.ErrorLevel), zaptest.WrapOptions(zap.Hooks(failOnLog(t))))
	o := approvalui.Options{Store: g.Store, Auth: g.Auth, Gate: g.Gate, Workflows: g, Log: log, PublicURL: server.URL}
	for _, option := range options {
		option(&o)
	}
	pages := must(approvalui.New(o))(t)
	api := httpapi.New(log)
	pages.Register(api)
	api.Mount(mux)
	mux.Handle("/", pages)
	return &desk{g, t, server.URL}
}

func failOnLog(t testing.TB) func(zapcore.Entry) error {
	return func(zapcore.Entry) error { t.Fail(); return nil }
}

// start is a desk on SQLite, for a parallel test.
func start(t *testing.T, options ...func(*approvalui.Options)) *desk {
	t.Helper()
	t.Parallel()
	return open(t, gatetest.New(t), options...)
}

// each runs a test on a desk on each database.
func each(t *testing.T, test func(*testing.T, *desk)) {
	t.Helper()
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) { test(t, open(t, g)) })
}

func (d *desk) secret(kind store.CredentialKind, person store.Reviewer) string {
	d.t.Helper()
	return must(d.Auth.Issue(d.t.Context(), gatetest.Admin, kind, person.Tenant, person.Email, 1000*time.Hour))(d.t)
}

// api is a person's caller of the review API.
func (d *desk) api(person store.Reviewer) rig.Caller {
	return rig.Caller{URL: d.URL, Bearer: d.secret(auth.Token, person)}
}

// outsider is a person of the other tenant, with every role.
func (d *desk) outsider() store.Reviewer {
	return must(d.Auth.AddReviewer(d.t.Context(), gatetest.Admin, gatetest.OtherTenant, "eve@other.example",
		refund.Reviewer, refund.Supervisor, refund.Auditor))(d.t)
}

// ask submits a request of any customer, and routes it.
func (d *desk) ask(customer, order, amount string) store.Request {
	d.t.Helper()
	request := gatetest.Ask(order, amount)
	request.CustomerID = customer
	return d.SubmitRequest(request)
}

func must[T any](value T, err error) func(testing.TB) T { return gatetest.Must(value, err) }
