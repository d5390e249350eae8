package server

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"go.uber.org/zap"

	"github.com/refundgate/refundgate/internal/auth"
	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/internal/telemetry"
)

// instrument puts timing, tracing and backing off around the Core's parts.
func (s *Server) instrument(ctx context.Context) (err error) {
	s.telemetry, err = telemetry.New(ctx, telemetry.Options{
		Metrics: s.Config.Metrics.Listen != "", TraceEndpoint: s.Config.Tracing.Endpoint, TraceShare: s.Config.Tracing.Share,
	})
	if err != nil {
		return fmt.Errorf("tracing: %w", err)
	}
	s.onClose(s.telemetry.Close)
	for _, role := range s.roles {
		s.telemetry.Runs(string(role))
	}
	for name, tenant := range s.Tenants {
		systems := s.telemetry.Systems(name, tenant.Orders, tenant.Payments)
		tenant.Orders, tenant.Payments = systems, systems
		s.Tenants[name] = tenant
	}
	s.Store = s.Store.Around(s.telemetry.Write)
	s.Auth, s.Gate = auth.New(s.Store, time.Now), gate.New(s.Store, s.Tenants, time.Now)
	s.Gate.Observe(s.observe)
	if s.roles.Has(Worker) {
		s.telemetry.WatchBacklog(s.Store, s.Gate, s.Config.TenantNames())
	}
	return s.serveMetrics(ctx)
}

// observe logs an entry's facts, which hold nothing private.
func (s *Server) observe(e store.Entry) {
	s.telemetry.Event(e)
	level := zap.DebugLevel
	switch e.Event {
	case store.RequestEnded:
		level = zap.InfoLevel
	case store.PayoutUnknown, store.OutcomeChanged:
		level = zap.WarnLevel
	default:
	}
	if line := s.log.Check(level, string(e.Event)); line != nil {
		line.Write(zap.String("request_id", string(e.RequestID)), zap.String("tenant", e.Tenant),
			zap.String("status", string(e.Facts.Status)), zap.Int("round", e.Facts.Round), zap.String("code", e.Facts.Code))
	}
}

// serveMetrics uses a port of its own, which has no sign-in.
func (s *Server) serveMetrics(ctx context.Context) error {
	if s.Config.Metrics.Listen == "" {
		return nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.Config.Metrics.Listen)
	if err != nil {
		return fmt.Errorf("metrics.listen: %w", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", s.telemetry.Handler())
	s.mountProbes(mux)
	if s.Config.Metrics.Profiles {
		mux.HandleFunc("GET /debug/pprof/", pprof.Index)
		mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	}
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	s.onClose(server.Close)
	go s.run(server, listener)
	return nil
}
