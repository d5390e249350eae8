package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/refundgate/refundgate/internal/rig"
	"github.com/refundgate/refundgate/internal/store/storetest"
	"github.com/refundgate/refundgate/refund"
)

// separateTemporal moves the gate's Temporal server into a process of its own,
// and returns the configuration of a gate that reaches it at an address.
func (g *gate) separateTemporal() (configFor func(listen, address string) string) {
	own := string(must(os.ReadFile(g.Dir + "/refundgate.yaml"))(g.t))
	web, host := strings.TrimPrefix(g.URL, "http://"), rig.FreeAddress()
	g.check(g.Write("temporal.yaml", strings.Replace(own, web, host, 1)+"data_dir: temporal\n"))
	g.launch("http://"+host, "temporal.log", "serve", "--config", "temporal.yaml", "--roles", "api")
	return func(listen, address string) string {
		return strings.NewReplacer(web, listen, `{listen: "`+g.Temporal, `{address: "`+address).Replace(own)
	}
}

func TestAClusterBehindMutualTLSAndAnAPIKey(t *testing.T) {
	g := prepare(t)
	configFor := g.separateTemporal()
	front := lockedFront(t, g.Temporal, "key-4f2a")
	key := must(x509.MarshalPKCS8PrivateKey(front.TLS.Certificates[0].PrivateKey))(t)
	g.check(g.Write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}))))
	g.check(g.Write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))))
	g.check(g.Write("refundgate.yaml", configFor(strings.TrimPrefix(g.URL, "http://"), front.Listener.Addr().String())))
	g.Env = append(g.Env, "TEMPORAL_API_KEY=key-4f2a", "TEMPORAL_TLS_SERVER_CA_CERT_PATH=cert.pem",
		"TEMPORAL_TLS_CLIENT_CERT_PATH=cert.pem", "TEMPORAL_TLS_CLIENT_KEY_PATH=key.pem")
	g.serve()

	g.payAll([]refund.Request{ask("A123", "50.00 USD")})

	g.expectPaid("50.00 USD")
}

// lockedFront lets through to Temporal only callers with a certificate and the key.
func lockedFront(t *testing.T, temporal, apiKey string) *httptest.Server {
	cleartext := &http.Transport{Protocols: new(http.Protocols)}
	cleartext.Protocols.SetUnencryptedHTTP2(true)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: temporal})
	proxy.Transport, proxy.ErrorLog = cleartext, log.New(io.Discard, "", 0)
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+apiKey {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	front.EnableHTTP2, front.TLS = true, &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	front.StartTLS()
	t.Cleanup(front.Close)
	return front
}

func TestOneProcessARoleOnPostgreSQL(t *testing.T) {
	database := storetest.PostgresURL(t)
	g := prepare(t)
	g.Env = append(g.Env, "DATABASE_URL="+database)
	configFor := g.separateTemporal()
	urls := map[string]string{}
	for _, role := range []string{"api", "ui", "worker", "payout"} {
		listen := rig.FreeAddress()
		config := configFor(listen, g.Temporal) + fmt.Sprintf("database: {url_env: DATABASE_URL}\ndata_dir: %s\n", role)
		g.check(errors.Join(g.Write(role+".yaml", config), g.Write("refundgate.yaml", config)))
		urls[role] = "http://" + listen
		g.launch(urls[role], role+".log", "serve", "--config", role+".yaml", "--roles", role)
	}
	g.App, g.URL = rig.Caller{URL: urls["api"], Bearer: g.run("app", "add", "support")}, urls["ui"]

	g.payAll([]refund.Request{ask("A123", "50.00 USD")})

	g.expectPaid("50.00 USD")
}
