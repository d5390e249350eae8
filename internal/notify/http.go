package notify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/refundgate/refundgate/internal/config"
	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/providers/transport"
)

// longestRetryAfter bounds how long one answer can silence a channel.
const longestRetryAfter = time.Hour

// endpoint is a URL that takes JSON. Its client follows no redirect.
type endpoint struct {
	url    string
	client *http.Client
}

// newEndpoint takes the URL from a variable, if one is named.
func newEndpoint(url string, env config.Secret, timeout time.Duration) (_ endpoint, err error) {
	if env != "" {
		if url, err = env.Read("url_env"); err == nil {
			err = config.CheckReceiver("url_env", url)
		}
	}
	return endpoint{url, transport.NewClient(timeout)}, err
}

// post never returns net/http's own errors, which quote the URL.
func (e endpoint) post(ctx context.Context, header http.Header, body []byte) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(body))
	if err != nil {
		return errors.New("the URL is malformed")
	}
	req.Header = header
	header.Set("Content-Type", "application/json")
	header.Set("User-Agent", "refundgate")
	resp, err := e.client.Do(req)
	if err != nil {
		return errors.New(providers.Summary(err))
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 == 2 {
		return nil
	}
	return refusalIn(resp)
}

// errorCode matches a body such as Slack's channel_is_archived, and no free text.
var errorCode = regexp.MustCompile(`^[a-z]+(_[a-z]+)+$`)

func refusalIn(resp *http.Response) *refusal {
	r := &refusal{
		why:     fmt.Sprintf("answered %d", resp.StatusCode),
		wait:    retryAfter(resp.Header.Get("Retry-After")),
		forGood: resp.StatusCode == http.StatusGone,
	}
	if code, _ := io.ReadAll(io.LimitReader(resp.Body, 64)); errorCode.Match(code) {
		r.why += " " + string(code)
	}
	if resp.StatusCode/100 == 3 {
		r.why += ", and redirects are not followed"
	}
	return r
}

// retryAfter reads either form of the header, and gives zero for anything else.
func retryAfter(header string) (wait time.Duration) {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(header); err == nil {
		wait = time.Until(at)
	}
	return min(max(wait, 0), longestRetryAfter)
}
