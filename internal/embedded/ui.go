package embedded

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"regexp"
	"sync"
	"time"

	uiserver "github.com/temporalio/ui-server/v2/server"
	uiconfig "github.com/temporalio/ui-server/v2/server/config"
	uioptions "github.com/temporalio/ui-server/v2/server/server_options"
	"go.uber.org/zap"
)

const (
	// csrfCookie is the UI's own, and the only cookie that it is shown.
	csrfCookie = "_csrf"
	// uiPolicy keeps the page from calling out. The UI drops its own policy when
	// it is served under a prefix.
	uiPolicy = "default-src 'self' 'unsafe-inline' data: blob:; connect-src 'self'; object-src 'none'; form-action 'self'; frame-ancestors 'self'"
)

var publicPathPattern = regexp.MustCompile(`^(/[\w-]+)+$`)

// UIOptions says which server a UI shows, and where.
type UIOptions struct {
	// Frontend is the host:port of a Temporal server that needs no TLS.
	Frontend string
	// PublicPath is where the handler is mounted, such as "/temporal".
	PublicPath string
	// Logger gets the proxy's errors. Nil discards them.
	Logger *zap.Logger
}

// UI serves Temporal UI, read-only. It checks nobody: mount it behind a
// sign-in, and leave the public path on the requests that it gets.
type UI struct {
	server    *uiserver.Server
	transport *http.Transport
	proxy     *httputil.ReverseProxy
}

// StartUI runs Temporal UI on a free loopback port and returns a proxy to it.
// The library offers no handler, only a server of its own.
func StartUI(o UIOptions) (*UI, error) {
	if o.Logger == nil {
		o.Logger = zap.NewNop()
	}
	if _, _, err := net.SplitHostPort(o.Frontend); err != nil {
		return nil, fmt.Errorf("start Temporal UI: frontend: %w", err)
	}
	if !publicPathPattern.MatchString(o.PublicPath) {
		return nil, fmt.Errorf("start Temporal UI: the public path %q must look like /temporal", o.PublicPath)
	}

	address := freeAddress(localhost)
	ui := &UI{server: newUIServer(o, address), transport: &http.Transport{IdleConnTimeout: time.Minute}}
	ui.proxy = newUIProxy(address, ui.transport, o.Logger)
	go func() {
		if err := ui.server.Start(); err != nil {
			o.Logger.Error("Temporal UI stopped", zap.Error(err))
		}
	}()
	if err := awaitListener(address); err != nil {
		ui.server.Stop()
		return nil, fmt.Errorf("start Temporal UI: %w", err)
	}
	return ui, nil
}

func (u *UI) ServeHTTP(w http.ResponseWriter, r *http.Request) { u.proxy.ServeHTTP(w, r) }

// Close stops the UI and drops its open requests.
func (u *UI) Close() error {
	u.server.Stop()
	u.transport.CloseIdleConnections()
	return nil
}

// standardLog guards the standard logger's output while it is swapped.
var standardLog sync.Mutex

func newUIServer(o UIOptions, address netip.AddrPort) *uiserver.Server {
	// The constructor announces, whatever HideLogs says, what uiPolicy is there for.
	standardLog.Lock()
	defer standardLog.Unlock()
	defer log.SetOutput(log.Writer())
	log.SetOutput(io.Discard)

	return uiserver.NewServer(uioptions.WithConfigProvider(&uiconfig.Config{
		Host:                address.Addr().String(),
		Port:                int(address.Port()),
		PublicPath:          o.PublicPath,
		TemporalGRPCAddress: o.Frontend,
		DefaultNamespace:    namespace,
		EnableUI:            true,
		DisableWriteActions: true,
		DisableNewsFetch:    true,
		NotifyOnNewVersion:  false,
		HideLogs:            true,
		CORS:                uiconfig.CORS{CookieInsecure: true}, // the gate may be on plain HTTP
	}))
}

func newUIProxy(address netip.AddrPort, transport http.RoundTripper, logger *zap.Logger) *httputil.ReverseProxy {
	target := &url.URL{Scheme: "http", Host: address.String()}
	return &httputil.ReverseProxy{
		Transport: transport,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Del("Authorization")
			r.Out.Header.Del("Cookie")
			if cookie, err := r.In.Cookie(csrfCookie); err == nil {
				r.Out.AddCookie(cookie)
			}
		},
		ModifyResponse: func(r *http.Response) error {
			r.Header.Add("Content-Security-Policy", uiPolicy)
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			if r.Context().Err() == nil { // browsers abandon long polls all the time
				logger.Error("Temporal UI did not answer", zap.Error(err))
			}
			http.Error(w, "Temporal UI did not answer.", http.StatusBadGateway)
		},
	}
}
