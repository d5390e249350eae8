// Package approvalui is the reviewers' side of the gate: the pages and the
// review API. Both only show and ask; every decision is judged by the gate.
//
// A new page is a handler, a file in templates/pages, a line in [Desk.routes]
// and, for a place in the navigation, a line in sections.
package approvalui

import (
	"fmt"
	"net/http"
	"slices"

	"go.uber.org/zap"

	"github.com/refundgate/refundgate/internal/auth"
	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/sso"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
	"github.com/refundgate/refundgate/workflows"
)

// Options are what a desk works with.
type Options struct {
	Store     *store.Store
	Auth      *auth.Auth
	Gate      *gate.Gate
	Workflows workflows.Nudger
	Log       *zap.Logger

	// PublicURL is the scheme and host that browsers reach the gate at.
	PublicURL string
	// Sandbox holds the tenants whose pages say that no real money moves.
	Sandbox map[string]bool
	// SSO holds the identity provider of each tenant that has one.
	SSO map[string]*sso.Provider
	// TemporalUI is served under /temporal/ to operators. It may be nil.
	TemporalUI http.Handler
	// HistoryURL gives the address of a workflow's history, or "" if there is none.
	HistoryURL func(workflowID string) string
}

// Desk serves the pages, as the handler of "/".
type Desk struct {
	http.Handler
	Options
	cookies cookies
	views   views
}

// New returns a desk.
func New(o Options) (d *Desk, err error) {
	d = &Desk{Options: o}
	origins := http.NewCrossOriginProtection()
	// For an old browser behind a proxy that rewrites Host.
	if err := origins.AddTrustedOrigin(o.PublicURL); err != nil {
		return nil, fmt.Errorf("the public URL: %w", err)
	}
	if d.cookies, err = cookiesFor(o.PublicURL); err != nil {
		return nil, fmt.Errorf("the public URL: %w", err)
	}
	if d.views, err = loadViews(); err != nil {
		return nil, err
	}
	origins.SetDenyHandler(d.public(func(*visit) error {
		return refund.Refuse(refund.RoleRequired, "That form was sent from another site, so nothing was done.")
	}))
	d.Handler = origins.Handler(d.routes())
	return d, nil
}

func (d *Desk) routes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("/", d.public(func(*visit) error { return errNoPage }))
	mux.HandleFunc("GET /static/{name}", d.views.serveAsset)

	mux.Handle("GET "+signInPath, d.public(d.showSignIn))
	mux.Handle("GET "+auth.LinkPath, d.public(d.showLink))
	mux.Handle("POST "+auth.LinkPath, d.public(d.redeemLink))
	mux.Handle("GET /signin/sso/{tenant}", d.public(d.beginSSO))
	mux.Handle("GET "+sso.CallbackPath, d.public(d.finishSSO))
	mux.Handle("POST /signout", d.private(d.signOut))

	mux.Handle("GET /{$}", d.private(d.showInbox))
	mux.Handle("GET /next", d.private(d.openNext))
	mux.Handle("GET /requests", d.private(d.showSearch))
	mux.Handle("GET /reviews/{id}", d.private(d.showRequest))
	mux.Handle("POST /reviews/{id}/decisions", d.private(d.takeDecision))
	mux.Handle("POST /reviews/{id}/reopen", d.private(d.reopen))
	mux.Handle("POST /reviews/{id}/claim", d.private(d.claim))
	mux.Handle("POST /reviews/{id}/release", d.private(d.release))
	mux.Handle("POST /reviews/{id}/second-look", d.private(d.markSecondLook))
	mux.Handle("GET /bulk", d.private(d.showBulk))
	mux.Handle("POST /bulk", d.private(d.approveInBulk))
	mux.Handle("GET /second-looks", d.private(d.showSecondLooks, secondLookers...))
	mux.Handle("GET "+operationsPath, d.private(d.showOperations, refund.Operator))
	d.routeInsights(mux)
	if d.TemporalUI != nil {
		mux.Handle("/temporal/", d.private(d.showTemporal, refund.Operator))
	}
	return mux
}

var errNoPage = refund.Refuse(refund.NotFound, "There is no such page.")

// section is one entry of the navigation.
type section struct {
	Label, Path string
	roles       []refund.Role // none for everyone
}

var sections = []section{
	{"Inbox", "/", nil},
	{"Requests", "/requests", nil},
	{"Second looks", "/second-looks", secondLookers},
	{"Insights", insightsPath, insightReaders},
	{"Operations", operationsPath, []refund.Role{refund.Operator}},
}

func sectionsFor(person store.Reviewer) []section {
	return slices.DeleteFunc(slices.Clone(sections), func(s section) bool { return !admits(s.roles, person) })
}

func admits(roles []refund.Role, person store.Reviewer) bool {
	return len(roles) == 0 || person.Holds(roles...)
}

// showTemporal leaves the content security policy to Temporal UI, which cannot
// run under ours.
func (d *Desk) showTemporal(v *visit) error {
	clear(v.w.Header())
	d.TemporalUI.ServeHTTP(v.w, v.Request)
	return nil
}
