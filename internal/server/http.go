package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"go.uber.org/zap"

	"github.com/refundgate/refundgate/approvalui"
	"github.com/refundgate/refundgate/internal/config"
	"github.com/refundgate/refundgate/internal/httpapi"
	"github.com/refundgate/refundgate/internal/providers/stripe"
	"github.com/refundgate/refundgate/internal/sso"
	"github.com/refundgate/refundgate/refund"
	"github.com/refundgate/refundgate/starter"
)

const (
	// At a stop, calls get finishWithin to finish. Held reads and live pages are
	// then told to answer with what they have, and get closeWithin for that.
	finishWithin = 2 * time.Second
	closeWithin  = 10 * time.Second

	readyWithin = 2 * time.Second
)

func (s *Server) routes() (http.Handler, error) {
	mux := http.NewServeMux()
	s.mountProbes(mux)
	api := httpapi.New(s.log)
	api.Mount(mux)
	if s.roles.Has(API) {
		s.mountAgents(mux, api)
		if err := s.mountWebhooks(mux); err != nil {
			return nil, err
		}
	}
	if s.roles.Has(UI) {
		return mux, s.mountDesk(mux, api)
	}
	return mux, nil
}

func (s *Server) mountAgents(mux *http.ServeMux, api *httpapi.API) {
	o := starter.Options{Store: s.Store, Auth: s.Auth, Gate: s.Gate, Workflows: s.Workflows, Log: s.log, CallsPerMinute: map[string]int{}}
	for name, tenant := range s.Config.Tenants {
		o.CallsPerMinute[name] = tenant.CallsPerMinute
	}
	agents := starter.New(o)
	agents.Register(api)
	agents.Guard(api, s.Guards)
	mux.Handle("/mcp", agents.MCP())
}

func (s *Server) mountDesk(mux *http.ServeMux, api *httpapi.API) error {
	o := approvalui.Options{
		Store: s.Store, Auth: s.Auth, Gate: s.Gate, Workflows: s.Workflows, Log: s.log,
		PublicURL: s.URL, Sandbox: map[string]bool{}, SSO: map[string]*sso.Provider{}, TemporalUI: s.temporalUI, HistoryURL: s.historyURL,
	}
	for name, tenant := range s.Config.Tenants {
		o.Sandbox[name] = tenant.Payments.Kind == config.Sandbox
		if tenant.SSO.Enabled() {
			secret, err := config.Secret(tenant.SSO.ClientSecretEnv).Read("tenants." + name + ".sso.client_secret_env")
			if err != nil {
				return err
			}
			o.SSO[name] = sso.New(tenant.SSO, secret, s.URL)
		}
	}
	desk, err := approvalui.New(o)
	if err != nil {
		return err
	}
	desk.Register(api)
	mux.Handle("/", desk)
	return nil
}

func (s *Server) mountWebhooks(mux *http.ServeMux) error {
	for name, tenant := range s.Config.Tenants {
		secret, err := tenant.Payments.WebhookSecretEnv.Read("tenants." + name + ".payments.webhook_secret_env")
		if err != nil {
			return err
		}
		if secret != "" {
			mux.Handle("POST /webhooks/stripe/"+name, stripe.WebhookHandler(secret, func(ctx context.Context, id refund.ID) error {
				return s.Gate.Prompt(ctx, name, id)
			}))
		}
	}
	return nil
}

func (s *Server) mountProbes(mux *http.ServeMux) {
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", s.ready)
}

// ready does not ask Temporal: while it is away, requests and decisions are
// still taken, and wait in the store.
func (s *Server) ready(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), readyWithin)
	defer cancel()
	switch {
	case s.starting.Load() > 0:
		http.Error(w, "the workers have not reached Temporal yet", http.StatusServiceUnavailable)
	case s.Store.Ping(ctx) != nil:
		http.Error(w, "the store does not answer", http.StatusServiceUnavailable)
	default:
		fmt.Fprintln(w, "ready")
	}
}

func (s *Server) serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	if files := s.Config.TLS; files.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(files.CertFile, files.KeyFile)
		if err != nil {
			return fmt.Errorf("tls: %w", err)
		}
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}})
	}
	calls, endCalls := context.WithCancel(ctx)
	server := &http.Server{
		Handler: handler, ErrorLog: zap.NewStdLog(s.log.Named("http")), BaseContext: func(net.Listener) context.Context { return calls },
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
	}
	go s.run(server, listener)
	s.onClose(func() error {
		defer endCalls()
		time.AfterFunc(finishWithin, endCalls)
		ctx, cancel := context.WithTimeout(ctx, closeWithin)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			return server.Close()
		}
		return nil
	})
	return nil
}

func (s *Server) run(server *http.Server, listener net.Listener) {
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		s.fail(err)
	}
}
