// Package approvalui is the reviewers' side of the gate: the pages and the
// review API. Both only show and ask; every decision is judged by the gate.
package approvalui

import (
	"net/http"

	"go.uber.org/zap"

	"github.com/refundgate/refundgate/internal/auth"
	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/store"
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
	// TemporalUI is served under /temporal/ to operators. It may be nil.
	TemporalUI http.Handler
	// HistoryURL gives the address of a workflow's history, or "" if there is none.
	HistoryURL func(workflowID string) string
}

// Desk serves the pages, as the handler of "/".
type Desk struct {
	http.Handler
	Options
}

// New returns a desk.
func New(o Options) (*Desk, error) {
	return &Desk{Handler: http.NewServeMux(), Options: o}, nil
}
