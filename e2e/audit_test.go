package e2e

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/refundgate/refundgate/internal/rig"
	"github.com/refundgate/refundgate/refund"
)

func expectWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Fatalf("no %q in:\n%s", word, text)
		}
	}
}

func TestTheRecordSurvivesAKillAndShowsAChange(t *testing.T) {
	g := start(t)
	r := g.submit(ask("A123", "50.00 USD"))
	g.approve(r, "dana")
	r = g.await(r, refund.Succeeded)
	g.Process.Kill()
	expectWords(t, g.run("audit", "verify"), "is whole", "It is trusted because")

	g.serve()
	g.check(g.Process.Stop())
	g.check(g.Write("checkpoint", g.run("audit", "checkpoint")))
	expectWords(t, g.run("audit", "verify", "--checkpoint", "checkpoint", "--key", g.run("audit", "key")), " 0 not sealed yet")
	expectWords(t, g.run("audit", "show", string(r.ID)), "dana@shop.example", r.Receipt.ID)

	db := must(sql.Open("sqlite", filepath.Join(g.Dir, "data", "refundgate.db")))(t)
	must(db.ExecContext(t.Context(), `UPDATE audit_entries SET actor = 'gate' WHERE seq = 1`))(t)
	g.check(db.Close())
	for _, args := range [][]string{{"audit", "verify"}, {"audit", "show", string(r.ID)}} {
		if _, err := g.Run(t.Context(), args...); err == nil || !strings.Contains(err.Error(), "entry 1 (id 2)") {
			t.Fatalf("%v gave %v", args, err)
		}
	}
}

func TestAReceiptOutlivesAnErasureAndVerifiesOffline(t *testing.T) {
	g := start(t)
	g.publish(autoPolicy)
	request := ask("A123", "50.00 USD")
	request.Message = "I live at 5 Quince Road"
	r := g.await(g.submit(request), refund.Succeeded)
	receipt := g.run("audit", "receipt", string(r.ID))
	expectWords(t, g.run("audit", "export", "--request", string(r.ID), "--private"), "Quince")

	g.run("erase", "--customer", "u7")

	for _, path := range must(filepath.Glob(filepath.Join(g.Dir, "data", "*")))(t) {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), "Quince") {
			t.Errorf("%s still holds the customer's words", path)
		}
	}
	expectWords(t, g.run("audit", "verify"), "erased on the record: 1")
	g.await(r, refund.Succeeded)
	away := rig.Site{Binary: binary, Dir: t.TempDir()}
	g.check(away.Write("receipt.json", receipt))
	expectWords(t, must(away.Run(t.Context(), "audit", "verify-receipt", "receipt.json", "--key", g.run("audit", "key")))(t), "genuine", "50.00 USD")
	if files := must(os.ReadDir(away.Dir))(t); len(files) != 1 {
		t.Fatalf("verifying left %v", files)
	}
}
