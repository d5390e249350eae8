package config

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"
)

// Guarded is what stands behind a tenant's guarded tools.
type Guarded struct {
	Upstreams map[string]Upstream `yaml:"upstreams"`
	Assessor  *Assessor           `yaml:"assessor"` // nil if no model is asked
}

// Upstream is an MCP server: a URL, or a program that the gate starts.
type Upstream struct {
	URL      string `yaml:"url"`
	TokenEnv Secret `yaml:"token_env"`
	// ReadTokenEnv, if it is given, is all that the roles which run no tool get.
	ReadTokenEnv Secret `yaml:"read_token_env"`

	Command   []string          `yaml:"command"`
	Dir       string            `yaml:"dir"`
	Env       map[string]string `yaml:"env"`
	SecretEnv map[string]Secret `yaml:"secret_env"` // the program's name for each, and the gate's

	Timeout time.Duration `yaml:"timeout"` // of one call
}

// Assessor is a model behind an OpenAI-compatible endpoint.
type Assessor struct {
	URL      string        `yaml:"url"`
	Model    string        `yaml:"model"`
	TokenEnv Secret        `yaml:"token_env"`
	Timeout  time.Duration `yaml:"timeout"`
}

const (
	defaultCallTimeout    = 20 * time.Second
	defaultOpinionTimeout = 5 * time.Second
)

func (g *Guarded) finish(dir string) error {
	if g.Assessor != nil {
		if err := g.Assessor.finish(); err != nil {
			return fmt.Errorf("assessor.%w", err)
		}
	}
	return finishChannels("upstreams", g.Upstreams, func(u *Upstream) error { return u.finish(dir) })
}

func (u *Upstream) finish(dir string) (err error) {
	u.Timeout = cmp.Or(u.Timeout, defaultCallTimeout)
	switch isProgram := len(u.Command) > 0; {
	case isProgram == (u.URL != ""):
		return errors.New("url: give either url or command")
	case isProgram && (u.TokenEnv != "" || u.ReadTokenEnv != ""):
		return errors.New("token_env: is only for a url; give a program its credentials with secret_env")
	case isProgram:
		err = u.finishProgram(dir)
	case u.Dir != "" || len(u.Env)+len(u.SecretEnv) > 0:
		return errors.New("url: dir, env and secret_env are only for a command")
	}
	return cmp.Or(err, checkTimeout(u.Timeout))
}

func (u *Upstream) finishProgram(dir string) (err error) {
	if len(u.Command) == 1 && strings.Contains(u.Command[0], " ") && !filepath.IsAbs(u.Command[0]) {
		return errors.New("command: no shell reads it, so give the program and each argument as a list, such as [node, server.js]")
	}
	for name := range u.SecretEnv {
		if _, twice := u.Env[name]; twice {
			return fmt.Errorf("secret_env: %s is in env too", name)
		}
	}
	u.Dir, err = filepath.Abs(from(dir, cmp.Or(u.Dir, ".")))
	return err
}

func (a *Assessor) finish() error {
	if a.Timeout = cmp.Or(a.Timeout, defaultOpinionTimeout); a.Model == "" {
		return errors.New("model: is required")
	}
	return cmp.Or(CheckReceiver("url", a.URL), checkTimeout(a.Timeout))
}

func checkTimeout(timeout time.Duration) error {
	if timeout < time.Millisecond || timeout > longestTimeout {
		return fmt.Errorf("timeout: must be a duration with its unit, such as 10s, and at most %s", longestTimeout)
	}
	return nil
}
