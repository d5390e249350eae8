package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/refundgate/refundgate/internal/guard"
	"github.com/refundgate/refundgate/internal/server"
	"github.com/refundgate/refundgate/policies"
)

type toolCommands struct {
	List toolList `cmd:"" help:"Ask the upstreams how the policy's tools stand."`
	Show toolShow `cmd:"" help:"Print what an upstream says of a tool, beside what was accepted."`
}

// withTools runs do on a tenant's guard and the policy in force.
func (f tenantFlags) withTools(ctx context.Context, do func(*guard.Guard, *policies.Policy) error) error {
	return f.with(ctx, func(core *server.Core) error {
		policy, err := core.Gate.Policy(ctx, f.Tenant)
		if err != nil {
			return err
		}
		tools, err := core.OpenGuard(f.Tenant, nil)
		if err != nil {
			return err
		}
		return do(tools, policy.Policy)
	})
}

type toolList struct{ tenantFlags }

func (c toolList) Run(ctx context.Context) error {
	return c.withTools(ctx, func(tools *guard.Guard, p *policies.Policy) error {
		standings, err := tools.SurveyPatiently(ctx, p.Tools())
		if err != nil {
			return err
		}
		return printTable([]string{"TOOL", "UPSTREAM", "RISK", "DIGEST", "STATE"}, standings, func(s guard.Standing) []string {
			return []string{s.Tool.Name, cmp.Or(s.Tool.Upstream, "-"), string(s.Tool.Risk), cmp.Or(string(s.Digest), "-"), stateOfTool(s)}
		})
	})
}

func stateOfTool(s guard.Standing) string {
	if s.Away != nil {
		return "unreachable: " + s.Away.Error()
	}
	return cmp.Or(s.Held, "ready")
}

type toolShow struct {
	tenantFlags
	Name string `arg:"" help:"The tool, by its name in the policy."`
}

func (c toolShow) Run(ctx context.Context) error {
	return c.withTools(ctx, func(tools *guard.Guard, p *policies.Policy) error {
		tool := p.Tool(c.Name)
		if tool == nil {
			return fmt.Errorf("the policy in force has no tool %q", c.Name)
		}
		standings, err := tools.SurveyPatiently(ctx, []*policies.Tool{tool})
		if err != nil {
			return err
		}
		now := standings[0]
		shown := map[string]any{"state": stateOfTool(now), "digest": now.Digest, "definition": now.Definition}
		if now.Held == policies.ToolChanged {
			if shown["accepted_definition"], shown["accepted_digest"], err = tools.Accepted(ctx, tool); err != nil {
				return err
			}
			say("If the change is sound, accept it by publishing `digest: %s` under the tool.", now.Digest)
		}
		text, err := json.MarshalIndent(shown, "", "  ")
		for line := range strings.SplitSeq(string(text), "\n") {
			fmt.Println(printable(line)) // or a description could hide words from its reader
		}
		return err
	})
}
