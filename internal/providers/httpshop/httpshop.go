// Package httpshop is the connector for a shop that serves the shop contract,
// which docs/shop-contract.md describes.
package httpshop

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/providers/transport"
	"github.com/refundgate/refundgate/refund"
)

// Source is the name under which the shop's orders are cited.
const Source = "shop"

// Options say where the shop is.
type Options struct {
	URL        string // may have a path
	ReadToken  string
	WriteToken string        // empty outside the payout role
	Timeout    time.Duration // of one call; zero means 10 s
}

// Client is a [providers.Orders], [providers.Payments] and [providers.Lister].
type Client struct {
	base                  string
	readToken, writeToken string
	http                  *http.Client
}

// New checks the options. It makes no connection.
func New(o Options) (*Client, error) {
	base, err := transport.BaseURL(o.URL)
	err = cmp.Or(err, transport.CheckToken("read token", o.ReadToken), transport.CheckToken("write token", o.WriteToken), transport.CheckTimeout(o.Timeout))
	if err != nil {
		return nil, err
	}
	return &Client{base, o.ReadToken, o.WriteToken, transport.NewClient(o.Timeout, o.ReadToken, o.WriteToken)}, nil
}

// Order implements [providers.Orders].
func (c *Client) Order(ctx context.Context, id string) (providers.Reading, error) {
	body, err := c.find(ctx, "/orders/", id)
	if err != nil {
		return providers.Reading{}, err
	}
	order, err := ParseOrder(body)
	if err != nil {
		return providers.Reading{}, providers.Nonsense("order", err)
	}
	return providers.Reading{Order: order, Source: Source}, nil
}

// Lookup implements [providers.Payments].
func (c *Client) Lookup(ctx context.Context, p providers.Payout) (refund.Receipt, error) {
	body, err := c.find(ctx, "/refunds/", p.Key)
	if err != nil {
		return refund.Receipt{}, err
	}
	return parseReceipt(body)
}

// Send implements [providers.Payments].
func (c *Client) Send(ctx context.Context, p providers.Payout) (refund.Receipt, error) {
	req, err := c.refundRequest(ctx, p)
	if err != nil {
		return refund.Receipt{}, fmt.Errorf("%w: %w", providers.ErrNotSent, err)
	}
	a, err := c.do(req, c.writeToken)
	if err != nil {
		return refund.Receipt{}, err
	}
	switch a.status {
	case http.StatusOK, http.StatusCreated:
		return parseReceipt(a.body)
	case http.StatusPreconditionFailed:
		return refund.Receipt{}, providers.ErrOrderChanged
	case http.StatusUnprocessableEntity:
		return refund.Receipt{}, parseRefusal(a.body)
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests:
		return refund.Receipt{}, a.failure(providers.ErrNotSent)
	default:
		return refund.Receipt{}, a.failure(nil)
	}
}

func (c *Client) refundRequest(ctx context.Context, p providers.Payout) (*http.Request, error) {
	if c.writeToken == "" {
		return nil, errors.New("this process holds no write token")
	}
	if err := cmp.Or(p.Check(), checkVersion(p.OrderVersion)); err != nil {
		return nil, err
	}
	t := p.Terms
	body, err := json.Marshal(RefundRequest{p.RequestID, t.OrderID, t.Amount.Decimal(), t.Amount.Currency(), refund.List(t.Items), t.Destination, t.Reason})
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.base+"/refunds", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Idempotency-Key", p.Key)
	if p.OrderVersion != "" {
		req.Header.Set("If-Match", `"`+p.OrderVersion+`"`)
	}
	return req, nil
}

// find reads one member of a collection.
func (c *Client) find(ctx context.Context, collection, id string) ([]byte, error) {
	if id == "" {
		return nil, providers.ErrNotFound
	}
	a, err := c.get(ctx, collection+pathSegment(id))
	switch {
	case err != nil:
		return nil, err
	case a.status == http.StatusNotFound:
		return nil, providers.ErrNotFound
	case a.status != http.StatusOK:
		return nil, a.failure(nil)
	}
	return a.body, nil
}

// pathSegment also escapes "." and "..", which would otherwise name a folder.
func pathSegment(id string) string {
	if id == "." || id == ".." {
		return strings.Repeat("%2E", len(id))
	}
	return url.PathEscape(id)
}

func (c *Client) get(ctx context.Context, path string) (answer, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.base+path, nil)
	if err != nil {
		return answer{}, err
	}
	req.Header.Set("Cache-Control", "no-cache")
	return c.do(req, c.readToken)
}

func (c *Client) do(req *http.Request, token string) (answer, error) {
	req.Header.Set("Accept", "application/json")
	req.Header.Set("User-Agent", "refundgate")
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return answer{}, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(unicode.UTF8BOM.NewDecoder().Reader(resp.Body))
	return answer{resp.StatusCode, body}, err
}

type answer struct {
	status int
	body   []byte
}

func (a answer) failure(kind error) error {
	return providers.Answered(a.status, string(a.body), kind)
}
