// Package startertest serves the agent API before a test gate, for the tests of
// its clients.
package startertest

import (
	"net/http"

	"go.uber.org/zap"

	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/httpapi"
	"github.com/refundgate/refundgate/starter"
)

// Handler is g's agent API.
func Handler(g *gatetest.Gate) http.Handler {
	api := httpapi.New(zap.NewNop())
	starter.New(starter.Options{
		Store: g.Store, Auth: g.Auth, Gate: g.Gate, Workflows: g, CallsPerMinute: map[string]int{gatetest.Tenant: 100_000},
	}).Register(api)
	return api
}
