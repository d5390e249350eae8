package telemetry

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/felixge/httpsnoop"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// HTTP times and traces calls by their route's pattern, since a path can hold an
// order's id.
func (t *Telemetry) HTTP(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx := r.Context()
		if t.traces != nil {
			ctx = propagation.TraceContext{}.Extract(ctx, propagation.HeaderCarrier(r.Header))
		}
		ctx, span := t.tracer.Start(ctx, "call", trace.WithSpanKind(trace.SpanKindServer))
		defer span.End()
		r = r.WithContext(ctx)
		served := httpsnoop.CaptureMetrics(next, w, r)
		route := cmp.Or(r.Pattern, "none")
		t.calls.WithLabelValues(route, strconv.Itoa(served.Code)).Observe(served.Duration.Seconds())
		span.SetName(route)
		span.SetAttributes(attribute.Int("http.response.status_code", served.Code))
		if served.Code >= http.StatusInternalServerError {
			span.SetStatus(codes.Error, "")
		}
	})
}

// Write is a hook for [store.Store.Around].
func (t *Telemetry) Write(_ context.Context, write func() error) error {
	began := time.Now()
	defer func() { t.writes.Observe(time.Since(began).Seconds()) }()
	return write()
}

// Event counts a committed change to a request.
func (t *Telemetry) Event(e store.Entry) {
	t.events.WithLabelValues(e.Tenant, string(e.Event), string(e.Facts.Status)).Inc()
}

// Runs notes that this process has a role, so that an alert can miss it.
func (t *Telemetry) Runs(role string) { t.roles.WithLabelValues(role).Set(1) }

// ChoreWorked notes that a background chore has just worked.
func (t *Telemetry) ChoreWorked(name string) { t.chores.WithLabelValues(name).SetToCurrentTime() }

// Systems are a tenant's orders and payments, timed, traced, and backed off from
// as a whole when they are down.
type Systems struct {
	t        *Telemetry
	tenant   string
	orders   providers.Orders
	payments providers.Payments

	reads, lookups, sends providers.Outage
}

// Systems wraps a tenant's connectors. It also starts the tenant's rare events at
// zero, so that an alert sees the first one as an increase.
func (t *Telemetry) Systems(tenant string, orders providers.Orders, payments providers.Payments) *Systems {
	for _, status := range refund.Statuses() {
		if status.Final() {
			t.events.WithLabelValues(tenant, string(store.RequestEnded), string(status))
		}
	}
	t.events.WithLabelValues(tenant, string(store.OutcomeChanged), string(refund.Failed))
	t.events.WithLabelValues(tenant, string(store.OutcomeChanged), string(refund.Succeeded))
	return &Systems{t: t, tenant: tenant, orders: orders, payments: payments}
}

// Order implements [providers.Orders].
func (s *Systems) Order(ctx context.Context, id string) (providers.Reading, error) {
	return call(ctx, s, "read_order", &s.reads, s.orders.Order, id)
}

// Lookup implements [providers.Payments].
func (s *Systems) Lookup(ctx context.Context, p providers.Payout) (refund.Receipt, error) {
	return call(ctx, s, "lookup", &s.lookups, s.payments.Lookup, p)
}

// Send implements [providers.Payments].
func (s *Systems) Send(ctx context.Context, p providers.Payout) (refund.Receipt, error) {
	return call(ctx, s, "send", &s.sends, s.payments.Send, p)
}

func call[In, Out any](ctx context.Context, s *Systems, name string, outage *providers.Outage, do func(context.Context, In) (Out, error), in In) (out Out, err error) {
	began := time.Now()
	err = outage.Call(ctx, began, func() (err error) {
		ctx, span := s.t.tracer.Start(ctx, "provider "+name, trace.WithSpanKind(trace.SpanKindClient))
		defer span.End()
		outcome := "answered"
		if out, err = do(ctx, in); ctx.Err() != nil {
			outcome = "abandoned"
		} else if !providers.IsAnswer(err) {
			outcome = "failed"
			span.SetStatus(codes.Error, providers.Summary(err))
		}
		s.t.providerCalls.WithLabelValues(s.tenant, name, outcome).Observe(time.Since(began).Seconds())
		return err
	})
	s.t.providerDown.WithLabelValues(s.tenant, name).Set(bit(outage.Down()))
	return out, err
}

func bit(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
