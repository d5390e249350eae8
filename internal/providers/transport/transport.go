// Package transport is the HTTP client of every connector. It differs from
// net/http's where money needs it to: a POST leaves at most once, an error says
// whether it can have left at all, and no redirect is followed.
package transport

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/refundgate/refundgate/internal/providers"
)

const (
	// MaxBodyBytes bounds an answer, after any decompression.
	MaxBodyBytes = 8 << 20
	// DefaultTimeout is what a timeout of zero means.
	DefaultTimeout = 10 * time.Second

	idleConnections = 64
	// minSecretBytes keeps a token such as "r" from being struck out of every
	// word of an answer.
	minSecretBytes = 8
)

// NewClient returns a client whose every call, body included, ends within the
// timeout. Its errors wrap a [*providers.Failure]. The secrets are struck from
// errors and from answers that are not 2xx, where servers like to echo them.
func NewClient(timeout time.Duration, secrets ...string) *http.Client {
	var pairs []string
	for _, secret := range secrets {
		if len(secret) >= minSecretBytes {
			pairs = append(pairs, secret, "[redacted]")
		}
	}
	return &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &roundTripper{
			timeout: cmp.Or(timeout, DefaultTimeout),
			redact:  strings.NewReplacer(pairs...),
			pool: &http.Transport{
				Proxy:                  http.ProxyFromEnvironment,
				MaxIdleConnsPerHost:    idleConnections,
				IdleConnTimeout:        time.Minute,
				TLSHandshakeTimeout:    DefaultTimeout,
				MaxResponseHeaderBytes: 1 << 20,
			},
		},
	}
}

type roundTripper struct {
	pool    *http.Transport
	timeout time.Duration
	redact  *strings.Replacer
}

func (t *roundTripper) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(req.Context(), t.timeout)
	defer cancel()
	var connected atomic.Bool
	req = req.WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	}))
	if trace.SpanContextFromContext(ctx).IsValid() {
		req.Header = req.Header.Clone()
		propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(req.Header))
	}
	// When a reused connection drops, net/http silently sends a POST that has
	// an Idempotency-Key again, unless it cannot get the body back.
	if req.Method != http.MethodGet {
		req.GetBody = nil
	}

	resp, err := t.pool.RoundTrip(req)
	if err == nil {
		err = t.buffer(resp)
	}
	if err == nil {
		return resp, nil
	}
	failure := &providers.Failure{Phrase: providers.Summary(err), Detail: t.redact.Replace(err.Error())}
	if !connected.Load() {
		failure.Kind = providers.ErrNotSent
	}
	return nil, failure
}

func (t *roundTripper) CloseIdleConnections() { t.pool.CloseIdleConnections() }

func (t *roundTripper) buffer(resp *http.Response) error {
	body, err := io.ReadAll(io.LimitReader(resp.Body, MaxBodyBytes+1))
	_ = resp.Body.Close()
	if len(body) > MaxBodyBytes {
		return &providers.Failure{Phrase: fmt.Sprintf("answered with more than %d MiB", MaxBodyBytes>>20)}
	}
	if resp.StatusCode >= http.StatusMultipleChoices {
		body = []byte(t.redact.Replace(string(body)))
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return err
}

// BaseURL checks the address of a provider and returns it with no final slash.
// The error does not quote it, since a mistyped one may hold a password.
func BaseURL(address string) (string, error) {
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https"):
		return "", errors.New("url: must be http:// or https:// and a host")
	case u.User != nil || strings.ContainsAny(address, "?#"):
		return "", errors.New("url: must hold no user, password, query or fragment")
	}
	return strings.TrimRight(u.String(), "/"), nil
}

// CheckTimeout refuses a timeout that would end every call before it began.
func CheckTimeout(timeout time.Duration) error {
	if timeout < 0 {
		return errors.New("timeout: must not be negative")
	}
	return nil
}

// CheckToken refuses a credential that a header cannot carry as it is.
func CheckToken(name, token string) error {
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return fmt.Errorf("%s: holds a space, a line break or a character outside ASCII", name)
	}
	return nil
}
