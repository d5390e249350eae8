// Package server wires a configuration into a running gate: the store, the
// tenants' connectors, Temporal, and the listeners and workers of each role.
package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/refundgate/refundgate/internal/config"
	"github.com/refundgate/refundgate/internal/telemetry"
	"github.com/refundgate/refundgate/workflows"
)

// Server is a running gate.
type Server struct {
	*Core
	URL       string
	Workflows workflows.Client

	roles      Roles
	log        *zap.Logger
	telemetry  *telemetry.Telemetry
	temporalUI http.Handler // nil with a cluster
	background sync.WaitGroup
	starting   atomic.Int32 // parts that have not started yet
	failed     chan error
}

// Start returns a gate that is listening. What can be refused quickly is
// refused first: a busy port, then a missing secret.
func Start(ctx context.Context, cfg config.Config, roles Roles, log *zap.Logger) (*Server, error) {
	if len(cfg.Tenants) == 0 {
		return nil, errors.New("the configuration names no tenants: give --config FILE, or try `refundgate demo`")
	}
	TuneCollector()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cfg.Listen)
	if err != nil {
		return nil, fmt.Errorf("listen: %w", err)
	}
	core, err := Open(ctx, cfg, roles)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	s := &Server{Core: core, URL: cfg.URL(listener.Addr().String()), roles: roles, log: log, failed: make(chan error, 1)}
	s.logGuards()
	if err := s.start(ctx, listener); err != nil {
		return nil, errors.Join(err, listener.Close(), s.Close())
	}
	log.Info("listening", zap.String("url", s.URL), zap.Any("roles", roles))
	return s, nil
}

// start opens things in the reverse of the order they must close in: calls
// drain first, then workers, then Temporal, then the store.
func (s *Server) start(ctx context.Context, listener net.Listener) error {
	s.starting.Add(1)
	defer s.starting.Add(-1)
	if err := s.instrument(ctx); err != nil {
		return err
	}
	if s.roles.Has(Worker) {
		if _, err := s.Audit.PublicKey(); err != nil {
			return err
		}
		s.onClose(s.sealTheRest)
	}
	if err := s.connectTemporal(ctx); err != nil {
		return fmt.Errorf("temporal: %w", err)
	}
	handler, err := s.routes()
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.onClose(func() error { stop(); s.background.Wait(); return nil })
	if err := s.startNotifying(ctx); err != nil {
		return err
	}
	s.startBackground(ctx)
	return s.serve(ctx, listener, s.telemetry.HTTP(handler))
}

// Wait blocks until ctx ends or the gate fails, and then drains and closes it.
func (s *Server) Wait(ctx context.Context) (err error) {
	select {
	case <-ctx.Done():
		s.log.Info("stopping")
	case err = <-s.failed:
	}
	return errors.Join(err, s.Close())
}

func (s *Server) fail(err error) {
	select {
	case s.failed <- err:
	default:
	}
}
