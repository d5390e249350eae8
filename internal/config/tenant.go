package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/refundgate/refundgate/internal/sso"
)

// Tenant is one shop: its systems and its bounds.
type Tenant struct {
	Orders   Orders   `yaml:"orders"`
	Payments Payments `yaml:"payments"`
	Notify   Notify   `yaml:"notify"`
	Guarded  `yaml:",inline"`
	SSO      sso.Config `yaml:"sso"`
	// MaxOpenRequests is how many open requests one customer may have.
	MaxOpenRequests int `yaml:"max_open_requests"`
	// CallsPerMinute is each app's rate, shared with its sessions.
	CallsPerMinute int `yaml:"calls_per_minute"`
}

// Kind is a kind of system.
type Kind string

// The kinds of system that can hold orders or money.
const (
	HTTP    Kind = "http"
	Stripe  Kind = "stripe"
	Sandbox Kind = "sandbox"
)

// System is how to reach and read one system.
type System struct {
	Kind         Kind          `yaml:"kind"`
	URL          string        `yaml:"url"`
	ReadTokenEnv Secret        `yaml:"read_token_env"`
	Timeout      time.Duration `yaml:"timeout"`
}

// Orders is where the facts are.
type Orders struct {
	System `yaml:",inline"`
	File   string `yaml:"file"` // the sandbox's orders; its samples if empty
}

// Payments is where the money is.
type Payments struct {
	System           `yaml:",inline"`
	WriteTokenEnv    Secret `yaml:"write_token_env"`
	WebhookSecretEnv Secret `yaml:"webhook_secret_env"`
	Rate             int    `yaml:"rate"` // calls a second to Stripe, from each process
}

const (
	defaultMaxOpen        = 20
	largestMaxOpen        = 1_000
	defaultCallsPerMinute = 120_000
	defaultTimeout        = 10 * time.Second
	longestTimeout        = 2 * time.Minute
)

// SandboxTenant is a tenant whose shop is the sandbox, with the sample orders.
func SandboxTenant() Tenant {
	sandbox := System{Kind: Sandbox}
	return Tenant{Orders: Orders{System: sandbox}, Payments: Payments{System: sandbox}, MaxOpenRequests: defaultMaxOpen, CallsPerMinute: defaultCallsPerMinute}
}

// A tenant's name goes into file names, URLs and Temporal.
var tenantName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

func (t *Tenant) finish(name, dir string) error {
	if !tenantName.MatchString(name) {
		return fmt.Errorf("tenants: the name %q must be 1 to 64 letters, digits, dashes or underscores", name)
	}
	t.MaxOpenRequests, t.CallsPerMinute = cmp.Or(t.MaxOpenRequests, defaultMaxOpen), cmp.Or(t.CallsPerMinute, defaultCallsPerMinute)
	if err := t.SSO.Check(); err != nil {
		return fmt.Errorf("tenants.%s.sso.%w", name, err)
	}
	t.Orders.File = from(dir, t.Orders.File)
	if err := cmp.Or(t.Orders.finish("orders"), t.Payments.finish("payments"), t.Notify.finish(dir), t.Guarded.finish(dir), t.check()); err != nil {
		return fmt.Errorf("tenants.%s.%w", name, err)
	}
	return nil
}

func (t *Tenant) check() error {
	switch orders, payments := t.Orders.Kind, t.Payments.Kind; {
	case (orders == Sandbox) != (payments == Sandbox):
		return errors.New("payments.kind: the sandbox refunds only its own orders, so both kinds are sandbox or neither is")
	case orders == Stripe && payments != Stripe:
		return errors.New("payments.kind: must be stripe, since the orders are Stripe's payments")
	case t.Orders.File != "" && orders != Sandbox:
		return errors.New("orders.file: only the sandbox loads a file")
	case orders == Stripe && t.Orders.URL != "" && t.Orders.URL != t.Payments.URL:
		return errors.New("orders.url: must be the same as payments.url, since both are one Stripe account")
	case (t.Payments.WebhookSecretEnv != "" || t.Payments.Rate != 0) && payments != Stripe:
		return errors.New("payments: webhook_secret_env and rate are only for kind stripe")
	case t.Payments.Rate < 0:
		return errors.New("payments.rate: must be 1 or more")
	case t.MaxOpenRequests < 1 || t.MaxOpenRequests > largestMaxOpen:
		return fmt.Errorf("max_open_requests: must be from 1 to %d", largestMaxOpen)
	case t.CallsPerMinute < 1:
		return errors.New("calls_per_minute: must be 1 or more")
	}
	return nil
}

func (s *System) finish(key string) error {
	s.Kind, s.Timeout = Kind(strings.ToLower(string(s.Kind))), cmp.Or(s.Timeout, defaultTimeout)
	switch {
	case s.Kind == HTTP && s.URL == "":
		return fmt.Errorf("%s.url: is required for kind http", key)
	case s.Kind == Stripe && s.ReadTokenEnv == "":
		return fmt.Errorf("%s.read_token_env: is required for kind stripe", key)
	case checkTimeout(s.Timeout) != nil:
		return fmt.Errorf("%s.%w", key, checkTimeout(s.Timeout))
	}
	return oneOf(key+".kind", s.Kind, HTTP, Stripe, Sandbox)
}
