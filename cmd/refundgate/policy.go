package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/refundgate/refundgate/internal/config"
	"github.com/refundgate/refundgate/internal/server"
	"github.com/refundgate/refundgate/policies"
)

type policyCommands struct {
	Check   policyCheck   `cmd:"" help:"Say whether a policy file is valid, and print its revision."`
	Test    policyTest    `cmd:"" help:"Run a table of cases against a policy file."`
	Publish policyPublish `cmd:"" help:"Make a policy file the tenant's current policy."`
	Show    policyShow    `cmd:"" help:"Print the policy in force, or an earlier one."`
	History policyHistory `cmd:"" help:"List who published which revision, and when."`
	Replay  policyReplay  `cmd:"" help:"List the stored requests that a policy file would route differently."`
	Suggest policySuggest `cmd:"" help:"Propose rules from people's decisions and feedback. Nothing is applied."`
	Cases   policyCases   `cmd:"" help:"Print supervisors' feedback as test cases, without personal data."`
}

type policyFile struct {
	tenantFlags
	File string `arg:"" help:"The policy file."`
}

func (f policyFile) parse() (*policies.Policy, error) {
	source, err := config.ReadFile(f.File)
	if err != nil {
		return nil, err
	}
	p, err := policies.Parse(source)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.File, err)
	}
	return p, nil
}

type policyCheck struct{ policyFile }

func (c policyCheck) Run() error {
	p, err := c.parse()
	if err == nil {
		fmt.Println(p.Revision)
	}
	return err
}

type policyTest struct {
	policyFile
	Cases string `arg:"" optional:"" help:"The cases; for shop.yaml, shop.test.yaml by default."`
}

func (c policyTest) Run() error {
	p, err := c.parse()
	if err != nil {
		return err
	}
	if extension := filepath.Ext(c.File); c.Cases == "" {
		c.Cases = strings.TrimSuffix(c.File, extension) + ".test" + extension
	}
	source, err := config.ReadFile(c.Cases)
	if err != nil {
		return err
	}
	results, err := p.RunCases(source)
	if err != nil {
		return fmt.Errorf("%s: %w", c.Cases, err)
	}
	failed := 0
	for _, result := range results {
		if result.Problem != "" {
			failed++
			fmt.Printf("%s:%d: %s: %s\n", c.Cases, result.Line, result.Name, result.Problem)
		}
	}
	for _, kind := range []policies.TraceKind{policies.Harmful, policies.Ordinary} {
		if stopped, of := policies.Stopped(results, kind); of > 0 {
			fmt.Printf("%s traces stopped: %d of %d\n", kind, stopped, of)
		}
	}
	fmt.Printf("%d passed, %d failed\n", len(results)-failed, failed)
	if failed > 0 {
		return fmt.Errorf("%s does not do what %s expects", c.File, c.Cases)
	}
	return nil
}

type policyShow struct {
	tenantFlags
	Revision string `arg:"" optional:"" help:"A revision from the history; the one in force by default."`
}

func (c policyShow) Run(ctx context.Context) error {
	return c.reading(ctx, func(core *server.Core) error {
		current, err := core.Gate.Policy(ctx, c.Tenant)
		p := current.Policy
		if c.Revision != "" {
			p, err = publishedPolicy(core.Store.Read(ctx), c.Tenant, c.Revision)
		}
		if err == nil {
			fmt.Printf("# revision %s\n%s", p.Revision, p.Source)
		}
		return err
	})
}
