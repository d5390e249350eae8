package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/refundgate/refundgate/internal/rig"
	"github.com/refundgate/refundgate/refund"
)

func TestABadStartSaysWhy(t *testing.T) {
	g := start(t)
	good := string(must(os.ReadFile(g.Dir + "/refundgate.yaml"))(t))
	web := strings.TrimPrefix(g.URL, "http://")
	elsewhere := strings.Replace(good, web, rig.FreeAddress(), 1)
	apart := strings.Replace(elsewhere, g.Temporal, rig.FreeAddress(), 1) + "data_dir: other\n"

	for saying, file := range map[string]string{
		"address already in use":  good,
		"temporal:":               elsewhere + "data_dir: other\n",
		"another":                 strings.Replace(elsewhere, g.Temporal, rig.FreeAddress(), 1),
		"lisen":                   apart + "lisen: x",
		"SHOP_WRONG is not set":   strings.Replace(apart, "SHOP_WRITE", "SHOP_WRONG", 1),
		"payments.kind":           strings.Replace(apart, "payments: {kind: http", "payments: {kind: paypal", 1),
		"so it needs TLS":         strings.Replace(apart, "listen: 127.0.0.1", "listen: 0.0.0.0", 1),
		"not the secret itself":   strings.Replace(apart, "SHOP_WRITE", "pasted-secret", 1),
		"names no tenants":        "listen: " + rig.FreeAddress(),
		"timeout: must be":        strings.Replace(apart, "orders: {", "orders: {timeout: 10m, ", 1),
		"write_token_env: is req": strings.Replace(apart, ", write_token_env: SHOP_WRITE", "", 1),
	} {
		g.check(g.Write("bad.yaml", file))
		g.expectFailure(saying, "serve", "--config", "bad.yaml")
	}
	g.expectFailure("no role", "serve", "--roles", "apii")
	g.expectFailure(`no tenant "shop"`, "pause", "--tenant", "shop")
	g.check(g.Write("policy.yaml", "name: x\nrules:\n  - id: a\n    when: order.deliverd_at > requested_at\n    then: deny\n"))
	g.expectFailure("line 4", "policy", "publish", "policy.yaml")
	g.check(holds(g.run("policy", "show"), "revision default@"))
}

func TestOnlyPayoutNeedsTheWriteCredential(t *testing.T) {
	g := prepare(t)
	g.Env = []string{"SHOP_READ=" + readToken}

	g.serve("--roles", "api,ui,worker")

	g.check(g.Process.Stop())
	g.expectFailure("SHOP_WRITE is not set", "serve", "--roles", "payout")
}

func TestTheDataDirectoryIsPrivateAndHoldsNoSecret(t *testing.T) {
	g := start(t)
	secrets := []string{g.App.Bearer, g.reviewer("dana").Bearer, g.session(refund.NewSession{CustomerID: "u7", Stage: refund.StageConsult}).Bearer, readToken, writeToken}
	g.payAll([]refund.Request{ask("A123", "5.00 USD")})
	g.Process.Kill()

	for _, path := range append(must(filepath.Glob(g.Dir+"/data/*"))(t), g.Dir+"/data") {
		info := must(os.Stat(path))(t)
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %s", path, info.Mode())
		}
		content, _ := os.ReadFile(path) // a directory has none
		for _, secret := range secrets {
			if strings.Contains(string(content), secret) {
				t.Errorf("%s holds %s", path, secret)
			}
		}
	}
}
