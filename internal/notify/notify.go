// Package notify tells reviewers, operators and host applications what has
// happened, by Slack, e-mail and signed webhooks.
//
// It adds nothing to a change of state. Each of those already writes an audit
// entry, so a [Collector] follows the sealed log and turns entries into stored
// notices, and one [Courier] a channel delivers them, at least once. Any number
// of processes may run both.
package notify

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/refundgate/refundgate/internal/config"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// Channel is one place that a tenant's notices go to.
type Channel struct {
	// Its name is its key under `notify` in the configuration.
	store.Channel
	Apps []string // whose requests it hears of

	events  config.Events
	times   config.Notify
	manner  manner
	connect func() (sender, error)
}

// manner is how a kind of channel likes to be sent to.
type manner struct {
	atOnce   int           // sends under way in one process
	pause    time.Duration // between sends, across all processes
	personal bool          // each person gets their own message
}

// sender makes one try at a delivery, within ctx. Its errors are fit for a log:
// they hold no secret, no address and none of the receiver's free text.
type sender interface {
	send(ctx context.Context, m message) error
}

// refusal is a failed try with the receiver's word on trying again.
type refusal struct {
	why     string
	wait    time.Duration // before anything more is sent on the channel
	forGood bool
}

func (r *refusal) Error() string { return r.why }

// Channels lists a tenant's channels by name. It reads no secret.
func Channels(tenant string, cfg config.Notify) []Channel {
	var channels []Channel
	add := func(name string, events config.Events, apps []string, m manner, connect func() (sender, error)) {
		channels = append(channels, Channel{store.Channel{Tenant: tenant, Name: name}, apps, events, cfg, m, connect})
	}
	everyApp := []string{config.EveryApp}
	if cfg.Email != nil {
		add("email", cfg.Email.Events, everyApp, mailManner, func() (sender, error) { return newMailer(*cfg.Email, cfg.Timeout) })
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Slack)) {
		s := cfg.Slack[name]
		add("slack."+name, s.Events, everyApp, slackManner, func() (sender, error) { return newSlack(s, cfg.Timeout) })
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Webhooks)) {
		w := cfg.Webhooks[name]
		add("webhooks."+name, w.Events, w.Apps, webhookManner, func() (sender, error) { return newWebhook(w, cfg.Timeout) })
	}
	return channels
}

func (c Channel) hears(event refund.EventType, app string) bool {
	return slices.Contains(c.events, event) && (slices.Contains(c.Apps, app) || slices.Contains(c.Apps, config.EveryApp))
}
