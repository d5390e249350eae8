// Package upstream is the gate's client of the MCP servers that it guards. Its
// errors are those of package providers, and mean the same.
package upstream

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/singleflight"

	"github.com/refundgate/refundgate/internal/providers"
)

const (
	maxTools = 5_000
	maxPages = 100
	// restartAfter keeps a program that dies at once from being started in a loop.
	restartAfter = time.Second
)

// Client is one upstream. It connects when it is first used, and again after
// any failure, so an upstream that is down holds up only its own calls.
type Client struct {
	transport func() (mcp.Transport, error)
	timeout   time.Duration
	// Secrets are the credentials that the upstream was given, and so could echo.
	Secrets []string

	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup // the programs that have not ended yet
	dialing singleflight.Group
	session atomic.Pointer[mcp.ClientSession]
	last    atomic.Pointer[Catalog]
}

func newClient(timeout time.Duration, secrets ...string) *Client {
	c := &Client{timeout: timeout, Secrets: secrets}
	c.life, c.end = context.WithCancel(context.Background())
	return c
}

// Close hangs up, and waits until any program that it started has ended.
func (c *Client) Close() error {
	c.end()
	if session := c.session.Swap(nil); session != nil {
		_ = session.Close() // how the far side took it changes nothing
	}
	c.running.Wait()
	return nil
}

// Catalog is an upstream's tools at one moment. Only a Catalog can call one, and
// only over the connection that listed it, so a restart cannot swap a tool
// between its check and its call.
type Catalog struct {
	Tools map[string]*mcp.Tool

	at      time.Time
	session *mcp.ClientSession
	timeout time.Duration
}

// Recent is [Client.List], unless that has answered within maxAge.
func (c *Client) Recent(ctx context.Context, maxAge time.Duration) (*Catalog, error) {
	if last := c.last.Load(); last != nil && time.Since(last.at) < maxAge {
		return last, nil
	}
	return c.List(ctx)
}

// List asks for the tools. That also finds a dead connection while doing so is
// harmless: a call lost on one would be unknown.
func (c *Client) List(ctx context.Context) (*Catalog, error) {
	bounded, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	for mayRetry := c.session.Load() != nil; ; mayRetry = false {
		session, err := c.connect(bounded)
		if err != nil {
			return nil, err
		}
		catalog, err := c.list(bounded, session)
		if err == nil {
			c.last.Store(catalog)
			return catalog, nil
		}
		if ctx.Err() == nil && c.session.CompareAndSwap(session, nil) {
			go session.Close() // it waits for the calls under way
		}
		if !mayRetry || bounded.Err() != nil {
			return nil, err
		}
	}
}

func (c *Client) list(ctx context.Context, session *mcp.ClientSession) (*Catalog, error) {
	catalog := &Catalog{map[string]*mcp.Tool{}, time.Now(), session, c.timeout}
	for cursor, pages := "", 0; pages < maxPages && len(catalog.Tools) <= maxTools; pages++ {
		page, err := session.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
		if err != nil {
			return nil, err
		}
		for _, tool := range page.Tools {
			catalog.Tools[tool.Name] = tool
		}
		if cursor = page.NextCursor; cursor == "" {
			return catalog, nil
		}
	}
	return nil, &providers.Failure{Phrase: fmt.Sprintf("listed more than %d tools or %d pages", maxTools, maxPages)}
}

// connect goes on when its caller leaves, since a program may take longer to
// start than any one caller waits.
func (c *Client) connect(ctx context.Context) (*mcp.ClientSession, error) {
	if session := c.session.Load(); session != nil {
		return session, nil
	}
	select {
	case dialed := <-c.dialing.DoChan("", func() (any, error) { return c.dial() }):
		return dialed.Val.(*mcp.ClientSession), dialed.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *Client) dial() (*mcp.ClientSession, error) {
	if session := c.session.Load(); session != nil {
		return session, nil
	}
	transport, err := c.transport()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(c.life, c.timeout)
	defer cancel()
	session, err := newMCPClient().Connect(ctx, transport, nil)
	if p, ok := transport.(*program); ok && err != nil {
		err = errors.Join(err, p.lastWords())
	}
	c.session.Store(session)
	return session, err
}

// newMCPClient offers an upstream nothing: no roots, no model, no questions to a
// person. Left to itself, the SDK would also send a call again when asked to.
func newMCPClient() *mcp.Client {
	client := mcp.NewClient(&mcp.Implementation{Name: "refundgate", Version: "1"}, &mcp.ClientOptions{
		Capabilities: &mcp.ClientCapabilities{}, MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true},
	})
	client.AddSendingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			result, err := next(ctx, method, request)
			if page, ok := result.(*mcp.ListToolsResult); ok && err == nil {
				page.TTLMs = 0 // or the upstream would choose how long a change goes unseen
			}
			return result, err
		}
	})
	return client
}
