package server

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/refundgate/refundgate/internal/config"
	"github.com/refundgate/refundgate/internal/embedded"
	"github.com/refundgate/refundgate/workflows"
)

// temporalUIPath is where the embedded Temporal UI is served, behind sign-in.
const temporalUIPath = "/temporal"

// TemporalOptions say how to reach the configured Temporal server.
func TemporalOptions(cfg config.Config, log *zap.Logger) (options client.Options, err error) {
	if cfg.Temporal.Address != "" {
		options, err = envconfig.LoadDefaultClientOptions() // TLS, mTLS and API keys
	}
	options.HostPort, options.Namespace = cmp.Or(cfg.Temporal.Address, cfg.Temporal.Listen), cfg.Temporal.Namespace
	options.Logger = sdkLogger{log.Named("temporal").Sugar()}
	if host, _, _ := net.SplitHostPort(options.HostPort); config.IsLoopback(host) {
		options.ConnectionOptions.GrpcCompression = &client.GrpcCompressionNone{} // there is no network to spare
	}
	// The SDK's own ceiling of 10 s would use up half the time a restart may take.
	reconnect := backoff.Config{BaseDelay: 200 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second}
	options.ConnectionOptions.DialOptions = append(options.ConnectionOptions.DialOptions,
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: 5 * time.Second}))
	return options, err
}

// connectTemporal starts the embedded server, or gets ready to reach a cluster.
// A cluster need not be up: requests and decisions wait in the store.
func (s *Server) connectTemporal(ctx context.Context) error {
	options, err := TemporalOptions(s.Config, s.log)
	if s.Config.Temporal.Address == "" {
		options.HostPort, err = s.embedTemporal(ctx)
	}
	if err = cmp.Or(err, s.telemetry.Temporal(&options)); err != nil {
		return err
	}
	temporal, err := client.NewLazyClient(options)
	if err != nil {
		return err
	}
	s.onClose(func() error { temporal.Close(); return nil })
	s.Workflows = workflows.NewClient(temporal, s.Config.Temporal.TaskQueue, s.log)
	return nil
}

func (s *Server) embedTemporal(ctx context.Context) (address string, err error) {
	server, err := embedded.Start(ctx, embedded.Options{
		Dir: s.Config.DataDir, Listen: s.Config.Temporal.Listen, Logger: s.log.Named("temporal-server"),
		SearchAttributes: []string{workflows.TenantAttribute, workflows.AppAttribute},
	})
	if err != nil {
		return "", err
	}
	s.onClose(server.Close)
	if s.roles.Has(UI) {
		ui, err := embedded.StartUI(embedded.UIOptions{Frontend: server.Address(), PublicPath: temporalUIPath, Logger: s.log})
		if err != nil {
			return "", err
		}
		s.onClose(ui.Close)
		s.temporalUI = ui
	}
	return server.Address(), nil
}

// addSearchAttributes is a courtesy to a cluster: where the gate may not add
// them, workflows run without them.
func (s *Server) addSearchAttributes(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	keyword := enums.INDEXED_VALUE_TYPE_KEYWORD
	_, err := s.Workflows.Temporal.OperatorService().AddSearchAttributes(ctx, &operatorservice.AddSearchAttributesRequest{
		Namespace:        s.Config.Temporal.Namespace,
		SearchAttributes: map[string]enums.IndexedValueType{workflows.TenantAttribute: keyword, workflows.AppAttribute: keyword},
	})
	if err != nil {
		s.log.Info("search attributes were not added to the namespace", zap.Error(err))
	}
}

// historyURL links to a workflow in Temporal UI, or is "" if there is none.
func (s *Server) historyURL(workflowID string) string {
	base := s.Config.Temporal.UIURL
	if s.temporalUI != nil {
		base = temporalUIPath
	}
	if base == "" {
		return ""
	}
	return base + "/namespaces/" + url.PathEscape(s.Config.Temporal.Namespace) + "/workflows/" + url.PathEscape(workflowID)
}

// sdkLogger gives the SDK's log to zap. Its Info lines are routine, so they are
// demoted.
type sdkLogger struct{ log *zap.SugaredLogger }

func (l sdkLogger) Debug(message string, pairs ...any) { l.log.Debugw(message, pairs...) }
func (l sdkLogger) Info(message string, pairs ...any)  { l.log.Debugw(message, pairs...) }
func (l sdkLogger) Warn(message string, pairs ...any)  { l.log.Warnw(message, pairs...) }
func (l sdkLogger) Error(message string, pairs ...any) { l.log.Errorw(message, pairs...) }
