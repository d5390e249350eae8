package e2e

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/refundgate/refundgate/internal/audit"
	"github.com/refundgate/refundgate/internal/rig"
	"github.com/refundgate/refundgate/internal/store/storetest"
	"github.com/refundgate/refundgate/refund"
)

// deployment is a setup running as plain processes behind one URL. Only its
// addresses and folders are changed, and each process gets only the variables
// that the setup gives it. Commands run where a worker does.
type deployment struct {
	*gate
	setup    setup
	secrets  map[string]string
	replicas map[string][]*replica // by service
	calls    atomic.Int64
}

type replica struct {
	gate    // the deployment's, with a folder, an environment and a process of its own
	service service
	listen  string
	metrics string
}

func deploy(t *testing.T, s setup) *deployment {
	d := &deployment{gate: prepare(t), setup: s, replicas: map[string][]*replica{}}
	auditKey, _, err := audit.NewKey()
	d.check(err)
	d.secrets = map[string]string{"ORDERS_TOKEN": readToken, "PAYMENTS_READ_TOKEN": readToken, "PAYMENTS_WRITE_TOKEN": writeToken, "AUDIT_KEY": auditKey}
	if namespace := captures(`namespace: (\w+)`, s.config); namespace != nil {
		d.secrets["DATABASE_URL"] = storetest.PostgresURL(t)
		d.separateTemporal()
		d.addNamespace(namespace[0])
	}

	front := httptest.NewUnstartedServer(d)
	t.Cleanup(front.Close)
	d.URL = "http://" + front.Listener.Addr().String()
	for _, service := range s.services {
		for range service.replicas {
			r := d.replica(service)
			d.replicas[service.name] = append(d.replicas[service.name], r)
			r.start()
			if service.name == "worker" || len(s.services) == 1 {
				d.Site = r.Site
			}
		}
	}
	front.Start()
	d.App = rig.Caller{URL: d.URL, Bearer: d.run("app", "add", "support")}
	return d
}

func (d *deployment) addNamespace(name string) {
	must(d.bareClient().WorkflowService().RegisterNamespace(d.t.Context(), &workflowservice.RegisterNamespaceRequest{
		Namespace: name, WorkflowExecutionRetentionPeriod: durationpb.New(24 * time.Hour),
	}))(d.t)
}

func (d *deployment) replica(s service) *replica {
	r := &replica{gate: *d.gate, service: s, listen: rig.FreeAddress(), metrics: rig.FreeAddress()}
	r.Site = rig.Site{Binary: binary, Dir: d.t.TempDir()}
	for name := range s.env {
		r.Env = append(r.Env, name+"="+d.secrets[name])
	}
	moves := []string{"https://refunds.shop.example", d.URL, "https://shop.example/refundgate", d.ShopURL, "/var/lib/refundgate", "state"}
	for port, address := range map[string]string{"8080": r.listen, "9090": r.metrics, "7233": d.Temporal} {
		moves = append(moves, captures(`(\S+:`+port+`)$`, d.setup.config)[0], address)
	}
	d.check(r.Write("refundgate.yaml", strings.NewReplacer(moves...).Replace(d.setup.config)))
	return r
}

// start waits on the metrics port, where the setups' probes are.
func (r *replica) start() {
	r.Process = r.launch("http://"+r.metrics, r.service.name+".log", r.service.args...)
}

// ServeHTTP is the proxy. It takes replicas in turn, stopped ones too, and
// leaves trying again to the caller.
func (d *deployment) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	longest := ""
	for path := range d.setup.routes {
		if strings.HasPrefix(r.URL.Path, path) && len(path) > len(longest) {
			longest = path
		}
	}
	replicas := d.replicas[d.setup.routes[longest]]
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: replicas[int(d.calls.Add(1))%len(replicas)].listen})
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.ServeHTTP(w, r)
}

// expectHealthy checks what an operator would after a change.
func (d *deployment) expectHealthy() {
	d.t.Helper()
	d.eventually(func() error {
		report, err := d.Run(d.t.Context(), "doctor", "--roles", "worker")
		if err != nil || strings.Contains(report, "warn") {
			return errors.Join(err, fmt.Errorf("the doctor says:\n%s", report))
		}
		return nil
	})
	d.run("audit", "verify")
}

func TestEachSetupPaysAReviewedRefund(t *testing.T) {
	t.Parallel()
	for name, read := range map[string]func(*testing.T) setup{"compose": composeSetup, "kubernetes": kubernetesSetup, "systemd": systemdSetup} {
		t.Run(name, func(t *testing.T) {
			d := deploy(t, read(t))

			d.payAll([]refund.Request{ask("A123", "50.00 USD")})

			d.expectPaid("50.00 USD")
			d.expectHealthy()
			d.check(holds(string(must(d.App.Do(t.Context(), http.MethodGet, "/openapi.json", nil))(t).Body), "/v1/refunds"))
			if reply := must(rig.Caller{URL: d.URL}.Do(t.Context(), http.MethodPost, "/mcp", "{}"))(t); reply.Status != http.StatusUnauthorized {
				t.Errorf("/mcp answers %d to a call with no token", reply.Status)
			}
			if reply := must(rig.Caller{URL: d.URL}.Do(t.Context(), http.MethodGet, "/metrics", nil))(t); reply.Status == http.StatusOK {
				t.Error("the metrics are public")
			}
		})
	}
}
