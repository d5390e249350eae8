package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/refundgate/refundgate/refund"
)

const (
	attemptTimeout = 45 * time.Second // longer than a held read
	firstBackoff   = 250 * time.Millisecond
	longestBackoff = time.Minute
	maxAnswerBytes = 64 << 20
)

// ErrNoAnswer wraps a failure to hear from the gate itself. The call may or may
// not have taken effect: repeat it, with the same key.
var ErrNoAnswer = errors.New("no answer from the gate")

// Temporary reports whether the same call may work later.
func Temporary(err error) bool {
	problem, refused := errors.AsType[*refund.Problem](err)
	return refused && problem.Retryable || errors.Is(err, ErrNoAnswer)
}

type call struct {
	method, path string
	body         any    // nil for none
	key          string // the Idempotency-Key, if any
}

// segment escapes an id for a path. Dots are escaped so that ".." stays an id.
func segment[S ~string](id S) string {
	return strings.ReplaceAll(url.PathEscape(string(id)), ".", "%2E")
}

func do[T any](ctx context.Context, c *Client, call call) (T, error) {
	var none T
	for attempt, backoff := 1, firstBackoff; ; attempt, backoff = attempt+1, min(2*backoff, longestBackoff) {
		var answer T
		retryAfter, err := c.try(ctx, call, &answer)
		if err == nil {
			return answer, nil
		}
		// Open requests wait for people, so no pause of ours would be long enough.
		hopeless := !Temporary(err) || errors.Is(err, refund.TooManyOpen)
		if hopeless || attempt >= c.attempts || !pause(ctx, max(retryAfter, backoff/2+rand.N(backoff/2))) {
			return none, err
		}
	}
}

// pause reports false, at once, if ctx would end before the pause does.
func pause(ctx context.Context, d time.Duration) bool {
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < d {
		return false
	}
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

func (c *Client) try(ctx context.Context, call call, into any) (retryAfter time.Duration, err error) {
	request, err := c.request(ctx, call)
	if err != nil {
		return 0, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return 0, fmt.Errorf("%w: %w", ErrNoAnswer, err)
	}
	defer response.Body.Close()
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
	return min(time.Duration(seconds)*time.Second, longestBackoff), read(response, into)
}

func (c *Client) request(ctx context.Context, call call) (*http.Request, error) {
	var body bytes.Buffer
	if call.body != nil {
		encoder := json.NewEncoder(&body)
		encoder.SetEscapeHTML(false) // metadata is measured as it is sent
		if err := encoder.Encode(call.body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, call.method, c.url+call.path, &body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.key)
	request.Header.Set("Content-Type", "application/json")
	if call.key != "" {
		request.Header.Set("Idempotency-Key", call.key)
	}
	return request, nil
}

func read(response *http.Response, into any) error {
	body := json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes))
	body.UseNumber()
	var problem refund.Problem
	switch status := response.StatusCode; {
	case status == http.StatusOK || status == http.StatusCreated:
		if err := body.Decode(into); err != nil {
			return fmt.Errorf("%w: reading the body: %w", ErrNoAnswer, err)
		}
		return nil
	case body.Decode(&problem) == nil && problem.Code != "" && problem.Status == status:
		return &problem
	case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests:
		return fmt.Errorf("%w: something before it answered %d", ErrNoAnswer, status)
	default:
		return fmt.Errorf("the answer, %d, is not a Refundgate's: check the URL", status)
	}
}
