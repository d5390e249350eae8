// Package client calls a Refundgate's agent API.
//
// A refusal is a [*refund.Problem], and errors.Is(err, refund.StageForbids) tells
// one code from another. A request that is denied, rejected or expired is not an
// error: it is a [refund.State] with that status.
//
// Every call is safe to repeat, so the client retries those that got no answer,
// and those that the gate says may work in a moment.
package client

import (
	"cmp"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"unicode"
)

// Options say where a gate is, and who is calling.
type Options struct {
	// URL is the gate's address, such as https://refunds.shop.example.
	URL string
	// Key is an app key or a session token.
	Key string
	// Attempts is how often one call is tried. Zero means 4.
	Attempts int
	// Transport defaults to [http.DefaultTransport].
	Transport http.RoundTripper
	// AllowPlainHTTP lets the key cross a network unencrypted, as it may inside a
	// service mesh. Without it, http:// is for loopback alone.
	AllowPlainHTTP bool
}

// Client is safe for concurrent use.
type Client struct {
	url, key string
	attempts int
	http     *http.Client
}

// New checks the options. It makes no connection.
func New(o Options) (*Client, error) {
	u, err := url.Parse(o.URL)
	o.Key = strings.TrimSpace(o.Key)
	switch {
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil || strings.ContainsAny(o.URL, "?#"):
		return nil, errors.New("the gate's URL must be http:// or https:// and a host, with no user or query")
	case u.Scheme == "http" && !o.AllowPlainHTTP && !isLoopback(u.Hostname()):
		return nil, errors.New("the gate's URL is http:// and not loopback, so the key would travel in the clear: use https://, or allow plain HTTP")
	case o.Key == "" || strings.ContainsFunc(o.Key, unicode.IsControl):
		return nil, errors.New("the key must be an app key or a session token, on one line")
	}
	return &Client{strings.TrimRight(o.URL, "/"), o.Key, cmp.Or(o.Attempts, 4), &http.Client{
		Transport: o.Transport, Timeout: attemptTimeout,
		// A redirect would turn a POST into a GET, or take the key elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// URL is the gate's address, with no slash at the end.
func (c *Client) URL() string { return c.url }

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}
