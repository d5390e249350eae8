package e2e

import (
	"testing"

	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/refund"
)

const autoPolicy = `
name: automatic
rules: [{id: all, when: true, then: auto}]
`

func TestKilledJustAfterTheShopPaid(t *testing.T) {
	g := start(t)
	g.publish(autoPolicy)
	g.run("pause")
	r := g.submit(ask("A123", "50.00 USD"))
	first := g.Process
	g.Shop.Fail(sandbox.Fault{Route: sandbox.Send, Mode: sandbox.Careless})
	g.Shop.AfterCall(func(route sandbox.Route) {
		if route == sandbox.Send {
			first.Kill()
		}
	})
	g.run("resume")
	<-first.Ended()

	g.serve()

	g.await(r, refund.Succeeded)
	g.expectPaid("50.00 USD")
}
