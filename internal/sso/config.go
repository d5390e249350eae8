package sso

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"slices"

	"github.com/refundgate/refundgate/refund"
)

// Config is one tenant's identity provider. The zero Config means none.
type Config struct {
	Issuer   string `yaml:"issuer"`
	ClientID string `yaml:"client_id"`
	// ClientSecretEnv names an environment variable. A public client has none.
	ClientSecretEnv string `yaml:"client_secret_env"`
	// Scopes are asked for beside openid and email. Left out, they are groups,
	// where the provider says that it has that scope.
	Scopes      []string `yaml:"scopes"`
	GroupsClaim string   `yaml:"groups_claim"` // "groups" if empty
	// Groups gives the roles of each of the provider's groups.
	Groups map[string][]refund.Role `yaml:"groups"`
	// Local keeps sign-in links and review API tokens working too.
	Local bool `yaml:"local"`
}

// Enabled reports whether a checked Config names a provider.
func (c Config) Enabled() bool { return c.Issuer != "" }

// AllowsLocal reports whether links and tokens may be issued and used.
func (c Config) AllowsLocal() bool { return !c.Enabled() || c.Local }

// Check returns an error that begins with the key at fault.
func (c Config) Check() error {
	switch {
	case !c.Enabled() && c.ClientID == "" && c.ClientSecretEnv == "" && len(c.Groups) == 0:
		return nil
	case !isSafeURL(c.Issuer):
		return fmt.Errorf("issuer: %q must be the provider's https:// address; http:// will do only on this machine", c.Issuer)
	case c.ClientID == "":
		return errors.New("client_id: is required")
	case len(c.Groups) == 0:
		return errors.New("groups: give at least one group its roles, as in {support-leads: [reviewer]}, or nobody can sign in")
	}
	for _, group := range slices.Sorted(maps.Keys(c.Groups)) {
		if len(c.Groups[group]) == 0 {
			return fmt.Errorf("groups.%s: needs at least one role", group)
		}
	}
	return nil
}

func isSafeURL(address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.User != nil {
		return false
	}
	ip, err := netip.ParseAddr(u.Hostname())
	return u.Scheme == "https" || u.Scheme == "http" && (u.Hostname() == "localhost" || err == nil && ip.IsLoopback())
}

func (c Config) rolesOf(groups []string) []refund.Role {
	var roles []refund.Role
	for _, group := range groups {
		roles = append(roles, c.Groups[group]...)
	}
	return roles
}
