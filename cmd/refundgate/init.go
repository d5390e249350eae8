package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/refundgate/refundgate/internal/config"
	"github.com/refundgate/refundgate/policies"
)

type initCommand struct {
	Config string `help:"The configuration file to write." default:"refundgate.yaml" placeholder:"FILE"`
}

func (c initCommand) Run() error {
	policy := filepath.Join(filepath.Dir(c.Config), "policy.yaml")
	for _, path := range []string{c.Config, policy} {
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s already exists, and nothing was written", path)
		}
	}
	err := errors.Join(os.MkdirAll(filepath.Dir(c.Config), 0o750),
		os.WriteFile(c.Config, []byte(config.Starting), 0o600), os.WriteFile(policy, policies.Example(), 0o600))
	if err != nil {
		return err
	}
	say(`Wrote %s, for a sandbox shop, and an example %s. Next, in that folder:

  refundgate app add support                 # prints your application's key
  refundgate reviewer add you@shop.example
  refundgate reviewer link you@shop.example  # prints a sign-in link
  refundgate serve

Every refund is reviewed until you run: refundgate policy publish policy.yaml`, c.Config, policy)
	return nil
}
