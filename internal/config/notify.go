package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/mail"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/refundgate/refundgate/refund"
)

// Notify is whom a tenant tells of what, and when.
type Notify struct {
	Slack    map[string]Slack   `yaml:"slack"`
	Email    *Email             `yaml:"email"`
	Webhooks map[string]Webhook `yaml:"webhooks"`

	RemindAt      []Moment `yaml:"remind_at"`
	SupervisorsAt []Moment `yaml:"supervisors_at"`
	// UnknownAfter is how long a payout may be unknown before operators hear of it.
	UnknownAfter time.Duration `yaml:"unknown_after"`
	Timeout      time.Duration `yaml:"timeout"` // of one try
}

// Slack is one incoming webhook. Its URL is a secret.
type Slack struct {
	URLEnv  Secret `yaml:"url_env"`
	Events  Events `yaml:"events"`
	Mention string `yaml:"mention"` // in Slack's markup; added to urgent messages
}

// Email is the SMTP server through which a tenant's people are written to.
type Email struct {
	Host        string  `yaml:"host"`
	Port        int     `yaml:"port"`
	TLS         MailTLS `yaml:"tls"`
	CAFile      string  `yaml:"ca_file"` // trusted in place of the system's roots
	Username    string  `yaml:"username"`
	PasswordEnv Secret  `yaml:"password_env"`
	From        string  `yaml:"from"`
	Events      Events  `yaml:"events"`
}

// MailTLS is how a connection to an SMTP server is secured.
type MailTLS string

// The ways to secure it. A server that does not offer STARTTLS is sent nothing.
const (
	StartTLS    MailTLS = "starttls"
	ImplicitTLS MailTLS = "implicit"
	NoTLS       MailTLS = "none" // loopback only
)

// Webhook is one receiver of Standard Webhooks.
type Webhook struct {
	URL       string   `yaml:"url"`
	URLEnv    Secret   `yaml:"url_env"` // for a URL that holds a token
	SecretEnv Secret   `yaml:"secret_env"`
	Apps      []string `yaml:"apps"` // whose requests it hears of
	Events    Events   `yaml:"events"`
}

// EveryApp, among a webhook's apps, stands for all of the tenant's.
const EveryApp = "*"

// Events are event types, or patterns of them such as "review.*".
type Events []refund.EventType

const (
	maxChannels         = 100 // of one kind
	maxMoments          = 10
	maxMentionBytes     = 500
	defaultUnknownAfter = 30 * time.Second
	longestUnknownAfter = 24 * time.Hour
	defaultSendTimeout  = 15 * time.Second
	submissionPort      = 587
	implicitTLSPort     = 465
)

func (n *Notify) finish(dir string) error {
	n.UnknownAfter, n.Timeout = cmp.Or(n.UnknownAfter, defaultUnknownAfter), cmp.Or(n.Timeout, defaultSendTimeout)
	if n.RemindAt == nil {
		n.RemindAt = []Moment{{percent: 50}}
	}
	if n.SupervisorsAt == nil {
		n.SupervisorsAt = []Moment{{percent: 80}}
	}
	switch {
	case max(len(n.RemindAt), len(n.SupervisorsAt)) > maxMoments:
		return fmt.Errorf("notify: remind_at and supervisors_at take at most %d times each", maxMoments)
	case n.UnknownAfter < 0 || n.UnknownAfter > longestUnknownAfter:
		return fmt.Errorf("notify.unknown_after: must be more than zero, and at most %s", longestUnknownAfter)
	case n.Timeout < time.Millisecond || n.Timeout > longestTimeout:
		return fmt.Errorf("notify.timeout: must be from 1ms to %s", longestTimeout)
	}
	if n.Email != nil {
		if err := n.Email.finish(dir); err != nil {
			return fmt.Errorf("notify.email.%w", err)
		}
	}
	return cmp.Or(finishChannels("notify.slack", n.Slack, (*Slack).finish), finishChannels("notify.webhooks", n.Webhooks, (*Webhook).finish))
}

func finishChannels[T any](key string, channels map[string]T, finish func(*T) error) error {
	if len(channels) > maxChannels {
		return fmt.Errorf("%s: has %d entries, and the limit is %d", key, len(channels), maxChannels)
	}
	for _, name := range slices.Sorted(maps.Keys(channels)) {
		if !tenantName.MatchString(name) {
			return fmt.Errorf("%s: a name must be 1 to 64 letters, digits, dashes or underscores", key)
		}
		channel := channels[name]
		if err := finish(&channel); err != nil {
			return fmt.Errorf("%s.%s.%w", key, name, err)
		}
		channels[name] = channel
	}
	return nil
}

func (s *Slack) finish() error {
	if s.URLEnv == "" {
		return errors.New("url_env: is required")
	}
	return cmp.Or(refund.CheckText("mention", s.Mention, maxMentionBytes), s.Events.finish(refund.StaffEvents(), refund.StaffEvents()))
}

func (e *Email) finish(dir string) error {
	e.Port, e.CAFile = cmp.Or(e.Port, submissionPort), from(dir, e.CAFile)
	e.TLS = cmp.Or(MailTLS(strings.ToLower(string(e.TLS))), e.usualTLS())
	_, badSender := mail.ParseAddress(e.From)
	switch {
	case e.Host == "" || strings.ContainsAny(e.Host, "/@[ ") || strings.Count(e.Host, ":") == 1:
		return errors.New("host: must be a host name or address alone, such as smtp.shop.example")
	case e.Port < 1 || e.Port > 65535:
		return errors.New("port: must be from 1 to 65535")
	case e.TLS == NoTLS && !IsLoopback(e.Host):
		return errors.New("tls: can be none only if the host is this machine")
	case (e.Username == "") != (e.PasswordEnv == ""):
		return errors.New("username: give both username and password_env, or neither")
	case badSender != nil:
		return errors.New(`from: must be an address, such as "Refundgate <refunds@shop.example>"`)
	}
	return cmp.Or(oneOf("tls", e.TLS, StartTLS, ImplicitTLS, NoTLS), e.Events.finish(refund.StaffEvents(), refund.StaffEvents()))
}

func (e *Email) usualTLS() MailTLS {
	switch {
	case e.Port == implicitTLSPort:
		return ImplicitTLS
	case IsLoopback(e.Host):
		return NoTLS
	default:
		return StartTLS
	}
}

func (w *Webhook) finish() error {
	switch {
	case (w.URL == "") == (w.URLEnv == ""):
		return errors.New("url: give either url or url_env")
	case w.SecretEnv == "":
		return errors.New("secret_env: is required")
	case len(w.Apps) == 0:
		return fmt.Errorf("apps: name the apps whose requests it may hear of, or give [%q] for all", EveryApp)
	case w.URL != "":
		if err := CheckReceiver("url", w.URL); err != nil {
			return err
		}
	}
	return w.Events.finish(refund.ApplicationEvents(), refund.EventTypes())
}

// CheckReceiver keeps notifications off any network in the clear. The error does
// not quote the address, which may be a secret.
func CheckReceiver(key, address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && (u.Scheme != "http" || !IsLoopback(u.Hostname())) {
		return fmt.Errorf("%s: must be a URL that begins with https://, unless its host is this machine", key)
	}
	return nil
}

// finish spells the patterns out.
func (e *Events) finish(usual, allowed Events) error {
	if *e == nil {
		*e = usual
	}
	var types Events
	for _, pattern := range *e {
		before := len(types)
		for _, event := range allowed {
			if matches, _ := path.Match(string(pattern), string(event)); matches {
				types = append(types, event)
			}
		}
		if len(types) == before {
			return fmt.Errorf("events: %.40q matches none of %v", pattern, allowed)
		}
	}
	slices.Sort(types)
	*e = slices.Compact(types)
	return nil
}

// Moment is a time within a round: "50%" of the way through it, "4h" after it
// opens, or "-2h" from its deadline.
type Moment struct {
	percent int
	offset  time.Duration
}

// UnmarshalText reads any of the three forms.
func (m *Moment) UnmarshalText(text []byte) (err error) {
	if share, ok := strings.CutSuffix(string(text), "%"); ok {
		m.percent, err = strconv.Atoi(share)
	} else {
		m.offset, err = time.ParseDuration(string(text))
	}
	if err != nil || *m == (Moment{}) || m.percent < 0 || m.percent > 99 {
		return fmt.Errorf("%.40q is not a share of the round from 1%% to 99%%, a time into it such as 4h, or a time before its deadline such as -2h", text)
	}
	return nil
}

// In places the moment in a round. It is never before the opening, but may be
// past the deadline.
func (m Moment) In(opened, deadline time.Time) time.Time {
	length := deadline.Sub(opened)
	if m.offset < 0 {
		return opened.Add(max(0, length+m.offset))
	}
	return opened.Add(m.offset + length/100*time.Duration(m.percent))
}
