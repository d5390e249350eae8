// Package stripe is the connector for Stripe, alone or under a shop's own
// orders. docs/stripe.md describes both.
package stripe

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"time"

	sdk "github.com/stripe/stripe-go/v85"

	"github.com/refundgate/refundgate/internal/providers/transport"
)

// Source is the name under which Stripe's facts are cited.
const Source = "stripe"

// DefaultRate keeps one process, with its bursts, inside the lowest of Stripe's
// limits: 25 requests a second.
const DefaultRate = 20

// Options say how to reach Stripe.
type Options struct {
	URL      string // empty means Stripe's own API
	ReadKey  string
	WriteKey string        // empty outside the payout role
	Timeout  time.Duration // of one call; zero means 10 s
	Rate     int           // requests a second from this client; zero means DefaultRate
}

// Client is a [providers.Orders], [providers.Payments] and [providers.Lister].
type Client struct {
	backend           sdk.Backend
	readKey, writeKey string
	live              bool
}

// New checks the options. It makes no connection.
func New(o Options) (*Client, error) {
	base, urlErr := baseURL(cmp.Or(o.URL, sdk.APIURL))
	live, keyErr := keysAreLive(o.ReadKey, o.WriteKey)
	if err := cmp.Or(urlErr, keyErr, transport.CheckTimeout(o.Timeout)); err != nil {
		return nil, err
	}
	if o.Rate < 0 {
		return nil, errors.New("rate: must not be negative")
	}
	client := transport.NewClient(o.Timeout, o.ReadKey, o.WriteKey)
	client.Transport = newPacer(client.Transport, cmp.Or(o.Rate, DefaultRate), cmp.Or(o.Timeout, transport.DefaultTimeout))
	backend := sdk.GetBackendWithConfig(sdk.APIBackend, &sdk.BackendConfig{
		URL:               &base,
		HTTPClient:        client,
		MaxNetworkRetries: new(int64(0)), // the gate records each send, so the SDK may add none
		EnableTelemetry:   new(false),
		LeveledLogger:     &sdk.LeveledLogger{Level: sdk.LevelNull}, // it would print Stripe's words
	})
	return &Client{backend, o.ReadKey, o.WriteKey, live}, nil
}

// Live reports whether the keys move real money.
func (c *Client) Live() bool { return c.live }

// baseURL refuses a path: under one, the SDK sends the request and only then
// fails, whatever the answer.
func baseURL(address string) (string, error) {
	base, err := transport.BaseURL(address)
	if err != nil {
		return "", err
	}
	if u, err := url.Parse(base); err != nil || (u.Path != "" && u.Path != "/v1") {
		return "", errors.New("url: must have no path")
	}
	return base, nil
}

var keyShape = regexp.MustCompile(`^[rs]k_(test|live)_[!-~]+$`)

func keysAreLive(readKey, writeKey string) (bool, error) {
	const hint = "is not a Stripe key: it must begin rk_test_, rk_live_, sk_test_ or sk_live_, and hold no space or line break"
	read, write := keyShape.FindStringSubmatch(readKey), keyShape.FindStringSubmatch(cmp.Or(writeKey, readKey))
	switch {
	case read == nil:
		return false, errors.New("the read key " + hint)
	case write == nil:
		return false, errors.New("the write key " + hint)
	case read[1] != write[1]:
		return false, fmt.Errorf("the read key is a %s key and the write key a %s key: take both from one mode of one account", read[1], write[1])
	}
	return read[1] == "live", nil
}
