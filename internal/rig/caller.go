package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/refundgate/refundgate/refund"
)

var client = &http.Client{
	Timeout:       90 * time.Second,
	Transport:     &http.Transport{MaxIdleConnsPerHost: 512, IdleConnTimeout: 30 * time.Second},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Caller makes plain HTTP calls with one bearer. It never retries, so a test
// sees each answer as it came.
type Caller struct {
	URL    string
	Bearer string
	Cookie string
}

// Reply is an answer of any status.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// Do sends body as it is if it is a string, and otherwise as JSON. Headers are
// pairs of name and value.
func (c Caller) Do(ctx context.Context, method, path string, body any, headers ...string) (Reply, error) {
	text, raw := body.(string)
	data := []byte(text)
	if !raw && body != nil {
		var err error
		if data, err = json.Marshal(body); err != nil {
			return Reply{}, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.URL+path, bytes.NewReader(data))
	if err != nil {
		return Reply{}, err
	}
	if c.Bearer != "" {
		request.Header.Set("Authorization", "Bearer "+c.Bearer)
	}
	if c.Cookie != "" {
		request.Header.Set("Cookie", c.Cookie)
	}
	for i := 0; i+1 < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := client.Do(request)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	data, err = io.ReadAll(response.Body)
	return Reply{response.StatusCode, response.Header, data}, err
}

// As reads a successful reply's body. Any other reply is a [*refund.Problem].
func As[T any](reply Reply, err error) (T, error) {
	var value T
	if err != nil {
		return value, err
	}
	if reply.Status >= http.StatusMultipleChoices {
		problem := &refund.Problem{Status: reply.Status, Detail: string(reply.Body)}
		_ = json.Unmarshal(reply.Body, problem) // what is not a problem keeps its body as the detail
		return value, problem
	}
	if err := json.Unmarshal(reply.Body, &value); err != nil {
		return value, fmt.Errorf("%w in %.200q", err, reply.Body)
	}
	return value, nil
}

// Submit asks for a refund.
func (c Caller) Submit(ctx context.Context, key string, request refund.Request) (refund.State, error) {
	return As[refund.State](c.Do(ctx, http.MethodPost, "/v1/refunds", request, "Idempotency-Key", key))
}

// Get reads a request, holding up to wait for its end.
func (c Caller) Get(ctx context.Context, id refund.ID, wait time.Duration) (refund.State, error) {
	return As[refund.State](c.Do(ctx, http.MethodGet, fmt.Sprintf("/v1/refunds/%s?wait=%s", id, wait), nil))
}

// Decide sends a reviewer's decision.
func (c Caller) Decide(ctx context.Context, id refund.ID, d refund.Decision) error {
	_, err := As[struct{}](c.Do(ctx, http.MethodPost, fmt.Sprintf("/v1/reviews/%s/decisions", id), d))
	return err
}

// SignIn uses a sign-in link as a browser would, and returns a caller with its cookie.
func SignIn(ctx context.Context, link string) (Caller, error) {
	u, err := url.Parse(link)
	if err != nil {
		return Caller{}, err
	}
	browser := Caller{URL: u.Scheme + "://" + u.Host}
	reply, err := browser.Do(ctx, http.MethodPost, u.Path, u.RawQuery, "Content-Type", "application/x-www-form-urlencoded")
	if browser.Cookie, _, _ = strings.Cut(reply.Header.Get("Set-Cookie"), ";"); err == nil && browser.Cookie == "" {
		err = fmt.Errorf("the link gave %d and no cookie", reply.Status)
	}
	return browser, err
}
