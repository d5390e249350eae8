package notify_test

import (
	"fmt"
	"testing"

	"go.uber.org/zap"

	"github.com/refundgate/refundgate/internal/config"
	"github.com/refundgate/refundgate/internal/notify"
)

// The hosts here are never called: each configuration is only read.
func TestBadConfigurationNamesItsKey(t *testing.T) {
	t.Parallel()
	setenv("CLEAR_URL", "http://hooks.shop.example/"+slackToken)
	setenv("SHORT_SECRET", "whsec_c2hvcnQ=")
	const (
		mail = `email: {host: smtp.shop.example, from: gate@shop.example, `
		hook = `webhooks: {a: {url: "https://shop.example", apps: [support], `
	)
	for source, want := range map[string]string{
		`remind_at: [100%]`:      "remind_at",
		`remind_at: [soon]`:      "remind_at",
		`unknown_after: -1s`:     "notify.unknown_after",
		`timeout: 1h`:            "notify.timeout",
		`slack: {a: {}}`:         "notify.slack.a.url_env: is required",
		mail + `tls: none}`:      "notify.email.tls",
		mail + `username: gate}`: "notify.email.username",

		`slack: {a: {url_env: UNSET_URL}}`:                                        "notify.slack.a.url_env: the environment variable UNSET_URL",
		`slack: {a: {url_env: CLEAR_URL}}`:                                        "notify.slack.a.url_env: must be a URL that begins with https://",
		`slack: {a: {url_env: "https://x.example/` + slackToken + `"}}`:           "not the secret itself",
		`slack: {a: {url_env: CLEAR_URL, events: [refund.failed]}}`:               "notify.slack.a.events",
		`email: {host: "smtp.shop.example:25", from: gate@shop.example}`:          "notify.email.host",
		`email: {host: smtp.shop.example}`:                                        "notify.email.from",
		mail + `ca_file: refundgate.yaml}`:                                        "notify.email.ca_file",
		hook + `secret_env: SHORT_SECRET}}`:                                       "notify.webhooks.a.secret_env",
		`webhooks: {a: {url: "https://shop.example", secret_env: HOOK_SECRET}}`:   "notify.webhooks.a.apps",
		`webhooks: {a: {url: "http://shop.example", secret_env: S, apps: ["*"]}}`: "notify.webhooks.a.url",
	} {
		cfg, err := load(t, source)
		if err == nil {
			_, err = notify.Post{Log: zap.NewNop()}.Courier(notify.Channels("default", cfg)[0])
		}
		expectText(t, fmt.Sprint(err), want)
		expectNoText(t, fmt.Sprint(err), slackToken, "c2hvcnQ")
	}
}

func TestMailOffThisMachineRequiresTLSByDefault(t *testing.T) {
	t.Parallel()
	for server, want := range map[string]config.MailTLS{
		"host: smtp.shop.example":            config.StartTLS,
		"host: smtp.shop.example, port: 25":  config.StartTLS,
		"host: smtp.shop.example, port: 465": config.ImplicitTLS,
		"host: localhost":                    config.NoTLS,
	} {
		if got := must(load(t, "email: {from: gate@shop.example, "+server+"}"))(t).Email.TLS; got != want {
			t.Errorf("%s: got %s, want %s", server, got, want)
		}
	}
}
