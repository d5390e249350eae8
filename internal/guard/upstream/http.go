package upstream

import (
	"cmp"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/providers/transport"
)

// OverHTTP returns a client of a streamable HTTP server. The token may be empty.
func OverHTTP(url, token string, timeout time.Duration) (*Client, error) {
	_, err := transport.BaseURL(url)
	if err = cmp.Or(err, transport.CheckToken("token_env", token)); err != nil {
		return nil, err
	}
	web := transport.NewClient(timeout, token)
	web.Transport = withToken{token, web.Transport}
	c := newClient(timeout, token)
	c.transport = func() (mcp.Transport, error) {
		return &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: web, DisableStandaloneSSE: true}, nil
	}
	return c, nil
}

// withToken also makes errors of the statuses that the SDK does not tell apart:
// those that turn a call away at the door, and those that prove nothing.
type withToken struct {
	token string
	next  http.RoundTripper
}

func (t withToken) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	if t.token != "" {
		r.Header.Set("Authorization", "Bearer "+t.token)
	}
	response, err := t.next.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	var kind error
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized, status == http.StatusForbidden, status == http.StatusTooManyRequests:
		kind = providers.ErrNotSent
	case status < http.StatusInternalServerError:
		return response, nil
	}
	defer response.Body.Close()
	return nil, providers.Answered(response.StatusCode, "", kind)
}
