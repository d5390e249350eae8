// Package telemetry makes the gate's metrics and traces. Labels and attributes
// hold routes, tenants and statuses, never a path, a customer or an order.
package telemetry

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/propagation"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/opentelemetry"
)

// Options say what is exported.
type Options struct {
	Metrics       bool    // without it, the SDK's metrics are not collected
	TraceEndpoint string  // an OTLP/gRPC URL; empty for no traces
	TraceShare    float64 // of the calls that arrive with no trace of their own
}

// Telemetry is one process's instruments.
type Telemetry struct {
	options  Options
	registry *prometheus.Registry
	tracer   trace.Tracer
	traces   *sdktrace.TracerProvider // nil without an endpoint

	calls, providerCalls        *prometheus.HistogramVec
	writes                      prometheus.Histogram
	events                      *prometheus.CounterVec
	providerDown, chores, roles *prometheus.GaugeVec
}

// seconds are the buckets of every duration.
var seconds = []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60}

// New connects to nothing until there is a span to send.
func New(ctx context.Context, o Options) (*Telemetry, error) {
	t := &Telemetry{options: o, registry: prometheus.NewRegistry(), tracer: noop.Tracer{}}
	t.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(t.registry)
	histogram := func(name, help string) prometheus.HistogramOpts {
		return prometheus.HistogramOpts{Name: name, Help: help, Buckets: seconds}
	}
	t.calls = with.NewHistogramVec(histogram("refundgate_http_request_duration_seconds", "Calls served."), []string{"route", "code"})
	t.providerCalls = with.NewHistogramVec(histogram("refundgate_provider_call_duration_seconds", "Calls to shops and providers."), []string{"tenant", "call", "outcome"})
	t.writes = with.NewHistogram(histogram("refundgate_store_write_duration_seconds", "Transactions, from queueing to disk."))
	t.events = with.NewCounterVec(prometheus.CounterOpts{Name: "refundgate_request_events_total", Help: "Changes to requests, with the status that each left."}, []string{"tenant", "event", "status"})
	t.providerDown = with.NewGaugeVec(prometheus.GaugeOpts{Name: "refundgate_provider_down", Help: "1 while retries of a call are held back."}, []string{"tenant", "call"})
	t.chores = with.NewGaugeVec(prometheus.GaugeOpts{Name: "refundgate_chore_last_success_timestamp_seconds", Help: "When a background chore last worked, or was started."}, []string{"chore"})
	t.roles = with.NewGaugeVec(prometheus.GaugeOpts{Name: "refundgate_role", Help: "1 for each role of this process."}, []string{"role"})
	if o.TraceEndpoint == "" {
		return t, nil
	}
	exporter, err := otlptracegrpc.New(ctx, otlptracegrpc.WithEndpointURL(o.TraceEndpoint))
	if err != nil {
		return nil, err
	}
	service, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "refundgate")), resource.WithFromEnv())
	t.traces = sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service),
		sdktrace.WithSampler(sdktrace.ParentBased(sdktrace.TraceIDRatioBased(o.TraceShare))))
	t.tracer = t.traces.Tracer("refundgate")
	return t, err
}

// Handler serves the metrics. If the store is away, the rest are still served.
func (t *Telemetry) Handler() http.Handler {
	return promhttp.HandlerFor(t.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, MaxRequestsInFlight: 4})
}

// Temporal adds the SDK's own metrics and spans to a client's options. Baggage
// is left out: a caller's would end up in histories.
func (t *Telemetry) Temporal(options *client.Options) error {
	if t.options.Metrics {
		exporter, err := otelprometheus.New(otelprometheus.WithRegisterer(t.registry), otelprometheus.WithoutScopeInfo(), otelprometheus.WithoutTargetInfo())
		if err != nil {
			return err
		}
		meters := sdkmetric.NewMeterProvider(sdkmetric.WithReader(exporter), sdkmetric.WithView(sdkmetric.NewView(
			sdkmetric.Instrument{Kind: sdkmetric.InstrumentKindHistogram},
			sdkmetric.Stream{Aggregation: sdkmetric.AggregationExplicitBucketHistogram{Boundaries: seconds}})))
		options.MetricsHandler = opentelemetry.NewMetricsHandler(opentelemetry.MetricsHandlerOptions{
			Meter: meters.Meter("temporal"), UseMonotonicCounters: true, OnError: func(error) {},
		})
	}
	if t.traces == nil {
		return nil
	}
	tracing, err := opentelemetry.NewTracingInterceptor(opentelemetry.TracerOptions{
		Tracer: t.tracer, TextMapPropagator: propagation.TraceContext{}, DisableBaggage: true, AllowInvalidParentSpans: true,
	})
	options.Interceptors = append(options.Interceptors, tracing)
	return err
}

// Close sends the last spans. A collector that is away does not fail the stop.
func (t *Telemetry) Close() error {
	if t.traces == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	if err := t.traces.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return nil
}
