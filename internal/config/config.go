// Package config reads the gate's configuration file. The file holds no secret,
// only the names of the environment variables that do.
package config

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/refundgate/refundgate/internal/yamlfile"
)

// DefaultFile is read, if it exists, when no file is named.
const DefaultFile = "refundgate.yaml"

// Starting is the file that `refundgate init` writes.
//
//go:embed starting.yaml
var Starting string

// Config is a checked configuration, with its defaults filled in.
type Config struct {
	Listen string `yaml:"listen"`
	// PublicURL is where people and agents reach the gate, with no final slash.
	// If it is empty, that is the address that the gate listens on.
	PublicURL string `yaml:"public_url"`
	// BehindProxy declares that a proxy ends TLS in front of the gate.
	BehindProxy bool              `yaml:"behind_proxy"`
	TLS         TLS               `yaml:"tls"`
	DataDir     string            `yaml:"data_dir"`
	Database    Database          `yaml:"database"`
	Temporal    Temporal          `yaml:"temporal"`
	Audit       Audit             `yaml:"audit"`
	Log         Log               `yaml:"log"`
	Metrics     Metrics           `yaml:"metrics"`
	Tracing     Tracing           `yaml:"tracing"`
	Tenants     map[string]Tenant `yaml:"tenants"`
}

// TLS is the gate's own certificate.
type TLS struct {
	CertFile string `yaml:"cert_file"`
	KeyFile  string `yaml:"key_file"`
}

// Database puts the store in PostgreSQL. Without it, the store is SQLite.
type Database struct {
	URLEnv Secret `yaml:"url_env"`
}

// Temporal is either the embedded server or, given an Address, a cluster.
type Temporal struct {
	Listen    string `yaml:"listen"`
	Address   string `yaml:"address"`
	Namespace string `yaml:"namespace"`
	TaskQueue string `yaml:"task_queue"`
	UIURL     string `yaml:"ui_url"` // a cluster's Temporal UI, for links
}

// Audit says which keys sign the audit log. Without it, each data directory
// makes its own.
type Audit struct {
	KeyEnv      Secret   `yaml:"key_env"`
	TrustedKeys []string `yaml:"trusted_keys"`
}

// Log says how much is logged.
type Log struct {
	Level string `yaml:"level"`
}

// Metrics are served only if they are given an address. It has no sign-in, so
// it is never the public one.
type Metrics struct {
	Listen   string `yaml:"listen"`
	Profiles bool   `yaml:"profiles"` // also serve Go's /debug/pprof/
}

// Tracing sends spans only if it is given an endpoint.
type Tracing struct {
	Endpoint string  `yaml:"endpoint"`
	Share    float64 `yaml:"share"`
}

func (t Tracing) check() error {
	if u, err := url.Parse(t.Endpoint); t.Endpoint != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return errors.New("tracing.endpoint: must be an OTLP/gRPC URL, such as http://127.0.0.1:4317")
	}
	if t.Share < 0 || t.Share > 1 {
		return errors.New("tracing.share: must be from 0 to 1")
	}
	return nil
}

// Secret is the name of an environment variable.
type Secret string

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// Read returns the variable's value, or "" if no variable is named. key says
// where in the file it was named.
func (s Secret) Read(key string) (string, error) {
	value := strings.TrimSpace(os.Getenv(string(s)))
	switch {
	case s == "" || value != "":
		return value, nil
	case !variableName.MatchString(string(s)) || strings.Contains(string(s), "k_"):
		// It looks like a URL or a Stripe key, so it must not be shown.
		return "", fmt.Errorf("%s: must be the name of an environment variable, not the secret itself", key)
	default:
		return "", fmt.Errorf("%s: the environment variable %s is not set", key, s)
	}
}

// Load reads a file, or with an empty path [DefaultFile] or nothing. Relative
// paths in it start from the file's own folder.
func Load(path string) (Config, error) {
	file := cmp.Or(path, DefaultFile)
	source, err := ReadFile(file)
	if err != nil && (path != "" || !errors.Is(err, fs.ErrNotExist)) {
		return Config{}, err
	}
	c := Config{Tracing: Tracing{Share: 1}}
	if len(source) > 0 {
		if err := yamlfile.Decode(source, &c); err != nil {
			return Config{}, fmt.Errorf("%s: %w", file, err)
		}
	}
	if err := c.finish(filepath.Dir(file)); err != nil {
		return Config{}, fmt.Errorf("%s: %w", file, err)
	}
	return c, nil
}

func (c *Config) finish(dir string) error {
	c.Listen = cmp.Or(c.Listen, "127.0.0.1:8080")
	c.PublicURL = strings.TrimRight(c.PublicURL, "/")
	c.DataDir = from(dir, cmp.Or(c.DataDir, "data"))
	c.TLS = TLS{from(dir, c.TLS.CertFile), from(dir, c.TLS.KeyFile)}
	c.Log.Level = strings.ToLower(cmp.Or(c.Log.Level, "info"))
	if err := cmp.Or(c.checkAddresses(), c.Temporal.finish(), c.Tracing.check(), oneOf("log.level", c.Log.Level, "debug", "info", "warn", "error")); err != nil {
		return err
	}
	for _, name := range c.TenantNames() {
		tenant := c.Tenants[name]
		if err := tenant.finish(name, dir); err != nil {
			return err
		}
		c.Tenants[name] = tenant
	}
	return nil
}

// TenantNames lists the tenants in order.
func (c Config) TenantNames() []string { return slices.Sorted(maps.Keys(c.Tenants)) }

// URL is where people reach a gate that listens on an address.
func (c Config) URL(listening string) string {
	if c.TLS.CertFile != "" {
		return cmp.Or(c.PublicURL, "https://"+listening)
	}
	return cmp.Or(c.PublicURL, "http://"+listening)
}

// checkAddresses keeps keys and sign-ins off any network in the clear.
func (c Config) checkAddresses() error {
	host, _, err := net.SplitHostPort(c.Listen)
	if err != nil {
		return fmt.Errorf("listen: %q is not a host and port, such as 127.0.0.1:8080", c.Listen)
	}
	public, err := url.Parse(c.PublicURL)
	switch {
	case err != nil || c.PublicURL != "" && (public.Host == "" || c.PublicURL != public.Scheme+"://"+public.Host):
		return fmt.Errorf("public_url: %q is not a scheme and host alone, such as https://refunds.shop.example", c.PublicURL)
	case (c.TLS.CertFile == "") != (c.TLS.KeyFile == ""):
		return errors.New("tls: give both cert_file and key_file")
	case c.BehindProxy && c.PublicURL == "":
		return errors.New("behind_proxy: also give public_url, the proxy's https address")
	case c.PublicURL != "" && public.Scheme != "https" && (public.Scheme != "http" || !IsLoopback(public.Hostname())):
		return errors.New("public_url: must begin with https://, unless its host is this machine")
	case !IsLoopback(host) && c.TLS.CertFile == "" && !c.BehindProxy:
		return fmt.Errorf("listen: %s can be reached from other machines, so it needs TLS: set tls.cert_file and tls.key_file, or behind_proxy: true with public_url", c.Listen)
	}
	return nil
}

// IsLoopback reports whether only this machine can reach a host.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

func (t *Temporal) finish() error {
	t.Namespace, t.TaskQueue = cmp.Or(t.Namespace, "default"), cmp.Or(t.TaskQueue, "refundgate")
	t.UIURL = strings.TrimRight(t.UIURL, "/")
	switch {
	case t.Address != "" && t.Listen != "":
		return errors.New("temporal: give listen for the embedded server or address for a cluster, not both")
	case t.Address == "" && t.Namespace != "default":
		return errors.New("temporal.namespace: the embedded server serves only default; give address to use a cluster")
	case t.Address == "":
		t.Listen = cmp.Or(t.Listen, "127.0.0.1:7233")
	}
	return nil
}

func from(dir, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func oneOf[T ~string](key string, value T, allowed ...T) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%s: is %q, and must be one of %v", key, value, allowed)
}

// maxFileBytes is past what any reader of a configuration, policy or cases file
// accepts, so each can name its own limit.
const maxFileBytes = 16 << 20

// ReadFile reads a file that a person wrote, and stops early on a huge one.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxFileBytes))
}
