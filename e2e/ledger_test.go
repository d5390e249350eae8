package e2e

import (
	"errors"
	"os/exec"
	"testing"

	"github.com/refundgate/refundgate/refund"
)

func TestFinanceSeesWhatWasPaidAndWhatDiffers(t *testing.T) {
	g := start(t)
	r := g.submit(ask("A123", "50.00 USD"))
	g.approve(r, "dana")
	r = g.await(r, refund.Succeeded)
	g.check(g.Process.Stop())
	g.Env = []string{"SHOP_READ=" + readToken}

	expectWords(t, g.run("ledger", "export", "--timezone", "Asia/Kolkata"), "+05:30,refund,50.00,USD,"+string(r.ID), "dana@shop.example")
	expectWords(t, g.run("ledger", "totals"), "USD,1,50.00,0,0.00,50.00")
	g.run("reconcile")

	g.check(g.Shop.Settle(r.Receipt.ID, refund.ReceiptFailed))

	out, err := g.Run(t.Context(), "reconcile")
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 3 {
		t.Fatalf("got %v, want exit code 3", err)
	}
	expectWords(t, out, "status_differs", string(r.ID))
}
