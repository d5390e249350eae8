package guard

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/refundgate/refundgate/internal/auth"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

// rationaleArgument carries a call's rationale over MCP, which has no other
// place for one. It never reaches the upstream.
const rationaleArgument = "gate_rationale"

// Offer lists the tools that the caller can call now, as they were accepted.
func (g *Guard) Offer(ctx context.Context, by auth.Agent, p *policies.Policy) (offered []*mcp.Tool, err error) {
	tools := slices.DeleteFunc(p.Tools(), func(t *policies.Tool) bool { return requireStage(by, t) != nil })
	standings, err := g.Survey(ctx, tools)
	for _, s := range standings {
		if s.Held == "" && s.Digest != "" {
			offered = append(offered, &mcp.Tool{Name: s.Tool.Name, Description: s.Definition.Description, InputSchema: schemaForModel(s)})
		}
	}
	return offered, err
}

// schemaForModel leaves out the arguments that the gate fills in, and adds the
// rationale where someone will read it.
func schemaForModel(s Standing) map[string]any {
	schema, properties := maps.Clone(s.Definition.InputSchema), map[string]any{}
	given, _ := schema["properties"].(map[string]any)
	maps.Copy(properties, given)
	required, _ := schema["required"].([]any)
	required = slices.Clone(required)
	for _, name := range s.Tool.Bound {
		delete(properties, name)
		required = slices.DeleteFunc(required, func(r any) bool { return r == name })
	}
	if s.Tool.WantsRationale() {
		properties[rationaleArgument] = map[string]any{"type": "string", "description": "Why this call is needed, for whoever reviews it."}
	}
	if s.Tool.Risk == refund.Critical {
		required = append(required, rationaleArgument)
	}
	schema["properties"], schema["required"] = properties, required
	if len(required) == 0 {
		delete(schema, "required")
	}
	return schema
}

// FromMCP reads a call of an offered tool.
func FromMCP(name string, arguments json.RawMessage) (refund.ToolCall, error) {
	call, err := refund.ToolCall{Tool: name, Arguments: arguments}.Normalize()
	if err != nil {
		return call, err
	}
	var members map[string]json.RawMessage
	if err := json.Unmarshal(call.Arguments, &members); err != nil || members[rationaleArgument] == nil {
		return call, err
	}
	if json.Unmarshal(members[rationaleArgument], &call.Rationale) != nil {
		return call, refund.Invalid(rationaleArgument, "must be a string")
	}
	delete(members, rationaleArgument)
	call.Arguments, err = json.Marshal(members)
	return call, err
}
