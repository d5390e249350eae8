package starter

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/refundgate/refundgate/internal/httpapi"
	"github.com/refundgate/refundgate/refund"
)

// Bridge serves a gate's tools on another transport, such as a desktop client's
// stdio, until that client leaves. The token goes to the gate alone.
func Bridge(ctx context.Context, gateURL, token string, to mcp.Transport) error {
	session, err := dialMCP(ctx, gateURL, token)
	if err != nil {
		return fmt.Errorf("connecting to the gate: %w", err)
	}
	defer session.Close()
	return newMCPServer(ctx, remoteTools{session}).Run(ctx, to)
}

func dialMCP(ctx context.Context, gateURL, token string) (*mcp.ClientSession, error) {
	return mcp.NewClient(&mcp.Implementation{Name: "refundgate-bridge", Version: "1"}, nil).Connect(ctx, &mcp.StreamableClientTransport{
		Endpoint: gateURL + "/mcp", DisableStandaloneSSE: true,
		HTTPClient: &http.Client{Transport: withToken(token), Timeout: 2 * MaxWait},
	}, nil)
}

// withToken makes an error of a redirect, which would take the token elsewhere,
// and of a problem, which the SDK would hide and then hang up on.
type withToken string

func (token withToken) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	response, err := http.DefaultTransport.RoundTrip(r)
	if err != nil || response.StatusCode/100 != 3 && response.Header.Get("Content-Type") != httpapi.ProblemType {
		return response, err
	}
	defer response.Body.Close()
	var problem refund.Problem
	if json.NewDecoder(io.LimitReader(response.Body, httpapi.MaxBodyBytes)).Decode(&problem) != nil {
		return nil, fmt.Errorf("the answer was %d %s; check the gate's URL", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return nil, &problem
}

type remoteTools struct{ session *mcp.ClientSession }

func (r remoteTools) list(ctx context.Context) ([]*mcp.Tool, error) {
	page, err := r.session.ListTools(ctx, nil) // the gate's list is one page
	if err != nil {
		return nil, err
	}
	return page.Tools, nil
}

func (r remoteTools) call(ctx context.Context, name string, arguments json.RawMessage) (*mcp.CallToolResult, error) {
	return r.session.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: arguments})
}
