package e2e

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"

	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/internal/rig"
	"github.com/refundgate/refundgate/refund"
)

func TestARestoredBackupPaysNothingTwice(t *testing.T) {
	g := start(t)
	g.Shop.Fail(sandbox.Fault{Route: sandbox.Send, Mode: sandbox.Careless})
	other := ask("B456", "5.00 USD")
	other.CustomerID = "u8"
	whole, withdrawn := g.submit(ask("A123", "129.00 USD")), g.submit(other)
	g.run("pause")
	g.approve(withdrawn, "dana")
	g.run("backup", "backup.zip")

	must(g.App.Do(t.Context(), http.MethodPost, "/v1/refunds/"+string(withdrawn.ID)+"/cancel", nil))(t)
	g.run("resume")
	g.approve(whole, "dana")
	receipt := g.await(whole, refund.Succeeded).Receipt.ID
	g.Process.Kill()
	g.expectFailure("move the directory aside", "restore", "backup.zip")
	g.check(os.Rename(g.Dir+"/data", g.Dir+"/lost"))
	g.expectFailure("not a valid zip", "restore", "refundgate.yaml")
	g.run("restore", "backup.zip")
	g.serve()

	if got := g.await(whole, refund.Succeeded).Receipt.ID; got != receipt {
		t.Errorf("the receipt is %s, and was %s", got, receipt)
	}
	again := g.await(withdrawn, refund.Pending) // its approval is asked for again
	g.expectRefusal(g.reviewer("dana").Decide(t.Context(), again.ID, approval(again)), http.StatusUnauthorized, refund.Unauthorized)
	g.approve(again, "lee")
	g.check(holds(g.run("doctor"), "It is paused"))
	g.await(again, refund.Paying)
	g.expectPaid("129.00 USD")

	g.run("resume")
	g.await(again, refund.Succeeded)
	g.expectPaid("129.00 USD", "5.00 USD")
	g.run("audit", "verify")
}

func TestASignalToStopLetsASendFinish(t *testing.T) {
	g := start(t)
	g.publish(autoPolicy)
	sending, release := make(chan struct{}), make(chan struct{})
	g.Shop.OnCall(func(route sandbox.Route) {
		if route == sandbox.Send {
			close(sending)
			<-release
		}
	})
	r, stopping := g.submit(ask("A123", "50.00 USD")), g.Process
	<-sending

	stopping.Signal(syscall.SIGTERM)
	g.eventually(func() error { return holds(stopping.Output(), "stopping") })
	close(release)
	<-stopping.Ended()

	g.check(stopping.Stop())
	g.serve("--roles", "api") // no worker could finish it now
	g.await(r, refund.Succeeded)
	g.expectPaid("50.00 USD")
}

func TestDoctorSaysWhatToFix(t *testing.T) {
	g := prepare(t)
	g.serve("--roles", "api,ui,worker")
	examine := func(want string) {
		t.Helper()
		g.eventually(func() error {
			report, _ := g.Run(t.Context(), "doctor")
			return holds(report, want)
		})
	}
	examine("FAIL  payout pollers: Nothing polls refundgate-payout")
	examine("warn  default: reviewers")

	g.check(g.Process.Stop())
	examine("FAIL  Temporal")

	g.serve()
	g.reviewer("dana")
	g.eventually(func() error { _, err := g.Run(t.Context(), "doctor"); return err })

	g.Env = append(g.Env, "SHOP_READ=wrong")
	examine("FAIL  default: orders: Asked for a made-up id: answered 401")
	g.check(holds(g.run("refund", "list", "--stuck", "--json"), "[]"))
	g.expectPaid()
}

func TestMetricsAreOnAPortOfTheirOwn(t *testing.T) {
	g := prepare(t)
	metrics := rig.FreeAddress()
	g.configure(fmt.Sprintf("metrics: {listen: %q}", metrics), "")
	g.serve()
	must(g.App.Do(t.Context(), http.MethodGet, "/v1/orders/A123?customer_id=u7", nil))(t)
	g.payAll([]refund.Request{ask("A123", "50.00 USD")})

	text := string(must(rig.Caller{URL: "http://" + metrics}.Do(t.Context(), http.MethodGet, "/metrics", nil))(t).Body)

	g.check(holds(text, `refundgate_request_events_total{event="request.ended",status="succeeded",tenant="default"} 1`))
	g.check(holds(text, `route="GET /v1/orders/{id}"`))
	g.check(holds(text, "temporal_request_total"))
	if strings.Contains(text, "A123") || strings.Contains(text, `"u7"`) {
		t.Error("the metrics name the order or the customer")
	}
	if public := must(g.App.Do(t.Context(), http.MethodGet, "/metrics", nil))(t); strings.Contains(string(public.Body), "refundgate_") {
		t.Error("the public port serves metrics")
	}
}

// spans is an OTLP collector.
type spans struct {
	collector.UnimplementedTraceServiceServer
	sync.Mutex
	byTrace map[string][]string
	all     strings.Builder
}

func (s *spans) Export(_ context.Context, r *collector.ExportTraceServiceRequest) (*collector.ExportTraceServiceResponse, error) {
	s.Lock()
	defer s.Unlock()
	s.all.WriteString(r.String())
	for _, resource := range r.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			for _, span := range scope.Spans {
				id := fmt.Sprintf("%x", span.TraceId)
				s.byTrace[id] = append(s.byTrace[id], span.Name)
			}
		}
	}
	return &collector.ExportTraceServiceResponse{}, nil
}

func TestOneTraceRunsFromTheCallToTheProvider(t *testing.T) {
	g := prepare(t)
	got, server := &spans{byTrace: map[string][]string{}}, grpc.NewServer()
	collector.RegisterTraceServiceServer(server, got)
	listener := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))(t)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	g.configure(fmt.Sprintf("tracing: {endpoint: 'http://%s'}", listener.Addr()), "")
	g.serve()
	const traceID = "0af7651916cd43dd8448eb211c80319c"

	r := must(rig.As[refund.State](g.App.Do(t.Context(), http.MethodPost, "/v1/refunds", ask("A123", "50.00 USD"),
		"Idempotency-Key", "k", "traceparent", "00-"+traceID+"-b7ad6b7169203331-01", "baggage", "user="+privateText)))(t)
	g.approve(g.await(r, refund.Pending), "dana")
	g.awaitCompleted(g.bareClient(), r)
	g.check(g.Process.Stop())

	got.Lock()
	defer got.Unlock()
	for _, name := range []string{"POST /v1/refunds", "RunWorkflow:Refund", "RunActivity:VerifyAndSend", "provider read_order", "provider send"} {
		g.check(holds(strings.Join(got.byTrace[traceID], "\n"), name))
	}
	if all := got.all.String(); strings.Contains(all, `"A123`) || strings.Contains(all, "/A123") || strings.Contains(all, privateText) {
		t.Error("a span holds the order's id or the caller's baggage")
	}
}

func TestInitWritesAGateThatStarts(t *testing.T) {
	g := prepare(t)
	g.expectFailure("already exists", "init")
	g.Dir = t.TempDir()

	g.run("init")

	file := string(must(os.ReadFile(g.Dir + "/refundgate.yaml"))(t))
	g.check(g.Write("refundgate.yaml", strings.NewReplacer("127.0.0.1:8080", strings.TrimPrefix(g.URL, "http://"), "127.0.0.1:7233", g.Temporal).Replace(file)))
	g.App.Bearer = g.run("app", "add", "support")
	g.run("policy", "publish", "policy.yaml")
	g.serve()
	g.payAll([]refund.Request{ask("A123", "50.00 USD")})
	g.check(holds(g.run("sandbox", "ledger"), "50.00 USD"))
}
