package server

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/refundgate/refundgate/internal/config"
	"github.com/refundgate/refundgate/internal/guard"
	"github.com/refundgate/refundgate/internal/guard/upstream"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/worker"
)

// openGuards gives each connected tenant its guard. It calls no upstream and
// starts no program, so one that is down stops nothing.
func (c *Core) openGuards(roles Roles) error {
	c.Guards = map[string]*guard.Guard{}
	for name, tenant := range c.Tenants {
		tools, err := c.OpenGuard(name, roles)
		if err != nil {
			return err
		}
		c.Guards[name], tenant.Tools = tools, tools
		c.Tenants[name] = tenant
	}
	return nil
}

// OpenGuard returns a tenant's guard, which closes with the Core. With no roles
// it can only look at the upstreams, and asks no model.
func (c *Core) OpenGuard(tenant string, roles Roles) (_ *guard.Guard, err error) {
	cfg := c.Config.Tenants[tenant].Guarded
	o := guard.Options{Tenant: tenant, Store: c.Store, Upstreams: map[string]*upstream.Client{}, ReadsOnly: map[string]bool{}, Now: time.Now}
	for name, u := range cfg.Upstreams {
		o.ReadsOnly[name] = u.ReadTokenEnv != "" && !roles.Has(API, Payout)
		if o.Upstreams[name], err = connectUpstream(u, o.ReadsOnly[name]); err != nil {
			return nil, fmt.Errorf("tenants.%s.upstreams.%s.%w", tenant, name, err)
		}
	}
	if cfg.Assessor != nil && len(roles) > 0 {
		if o.Assessor, err = connectAssessor(*cfg.Assessor); err != nil {
			return nil, fmt.Errorf("tenants.%s.assessor.%w", tenant, err)
		}
	}
	tools := guard.New(o)
	c.onClose(tools.Close)
	return tools, nil
}

// connectUpstream keeps the credential that runs tools from the roles that only
// list and preview them, where the upstream has two.
func connectUpstream(cfg config.Upstream, readsOnly bool) (*upstream.Client, error) {
	if len(cfg.Command) > 0 {
		return connectProgram(cfg)
	}
	variable, key := cfg.TokenEnv, "token_env"
	if readsOnly {
		variable, key = cfg.ReadTokenEnv, "read_token_env"
	}
	token, err := variable.Read(key)
	if err != nil {
		return nil, err
	}
	return upstream.OverHTTP(cfg.URL, token, cfg.Timeout)
}

func connectProgram(cfg config.Upstream) (*upstream.Client, error) {
	command := upstream.Command{Args: cfg.Command, Dir: cfg.Dir}
	for name, value := range cfg.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	for name, variable := range cfg.SecretEnv {
		secret, err := variable.Read("secret_env." + name)
		if err != nil {
			return nil, err
		}
		command.Env, command.Secrets = append(command.Env, name+"="+secret), append(command.Secrets, secret)
	}
	return upstream.OverStdio(command, cfg.Timeout), nil
}

func connectAssessor(cfg config.Assessor) (*guard.Assessor, error) {
	token, err := cfg.TokenEnv.Read("token_env")
	if err != nil {
		return nil, err
	}
	return guard.NewAssessor(guard.AssessorOptions{URL: cfg.URL, Model: cfg.Model, Token: token, Timeout: cfg.Timeout})
}

// logGuards gives the guards the log that a command does not have.
func (s *Server) logGuards() {
	for name, tools := range s.Guards {
		tools.Log = s.log.Named("guard").With(zap.String("tenant", name))
	}
}

func (s *Server) guardChores() []worker.Chore {
	return []worker.Chore{
		{Name: "pin tools", Every: 5 * time.Second, Do: s.pinNewTools},
		{Name: "forget opinions", Every: time.Hour, Do: func(ctx context.Context) (bool, error) {
			return false, s.Store.Write(ctx, func(tx *store.Tx) error { return tx.ForgetOpinions(time.Now().Add(-guard.KeepOpinions)) })
		}},
	}
}

func (s *Server) pinNewTools(ctx context.Context) (more bool, failures error) {
	for name, tools := range s.Guards {
		policy, err := s.Gate.Policy(ctx, name)
		if err == nil {
			err = tools.PinNew(ctx, policy.Policy)
		}
		failures = errors.Join(failures, err)
	}
	return false, failures
}
