package notify

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/refundgate/refundgate/internal/config"
)

// Slack allows an incoming webhook one message a second.
var slackManner = manner{atOnce: 1, pause: time.Second}

type slack struct {
	endpoint
	mention string
}

func newSlack(cfg config.Slack, timeout time.Duration) (sender, error) {
	e, err := newEndpoint("", cfg.URLEnv, timeout)
	return slack{e, cfg.Mention}, err
}

// slackEscape covers the three characters with which Slack writes links and mentions.
var slackEscape = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace

// send puts markup only around the gate's own words. The details are plain text.
func (s slack) send(ctx context.Context, m message) error {
	lead := fmt.Sprintf("*<%s|%s>*", slackEscape(m.link()), slackEscape(m.headline()))
	if wordings[m.Event].urgent && s.mention != "" {
		lead += " " + s.mention
	}
	type object = map[string]any
	body, err := json.Marshal(object{
		"text": slackEscape(m.headline()), // for the push notification
		"blocks": []object{
			{"type": "section", "text": object{"type": "mrkdwn", "text": lead}},
			{"type": "section", "text": object{"type": "plain_text", "text": slackEscape(m.details()), "emoji": false}},
		},
		"unfurl_links": false,
	})
	if err != nil {
		return err
	}
	return s.post(ctx, http.Header{}, body)
}
