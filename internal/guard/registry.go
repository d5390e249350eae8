package guard

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/refundgate/refundgate/internal/guard/upstream"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

// A look that runs nothing may rest on a list that is recentFor old, and waits
// no longer than glanceWithin for a new one.
const (
	recentFor    = time.Second
	glanceWithin = 3 * time.Second

	maxDescriptionBytes = refund.MaxTextBytes
)

// Definition is all that a model is told of an upstream's tool, and so all that
// is pinned. Titles, annotations and the rest are never passed on.
type Definition struct {
	Description string         `json:"description"`
	InputSchema map[string]any `json:"input_schema"`
}

// Standing is how a registered tool stands with its upstream.
type Standing struct {
	Tool *policies.Tool
	// Definition is what the upstream offers or, if that is Away, what it was
	// last accepted with. Digest is empty if there is neither.
	Definition Definition
	Digest     refund.Digest
	Held       string // the code of the reason why it cannot be called
	Away       error  // why the upstream could not be asked

	schema *policies.Schema
}

// standing compares a tool with its pin. The first definition that is seen
// becomes the pin; after that, only a digest in the policy moves it.
func (g *Guard) standing(ctx context.Context, tool *policies.Tool, catalog *upstream.Catalog) (s Standing, err error) {
	offered := catalog.Tools[tool.UpstreamName]
	if offered == nil && g.ReadsOnly[tool.Upstream] {
		// A token that cannot run a tool may not be shown it. The role that sends looks again.
		if s, err = g.asPinned(ctx, tool, nil); err != nil || s.Digest != "" {
			return s, err
		}
	}
	if offered == nil {
		return Standing{Tool: tool, Held: policies.UnknownTool}, nil
	}
	schema, _ := offered.InputSchema.(map[string]any)
	s = Standing{Tool: tool, Definition: Definition{offered.Description, schema}}
	if s.Digest, err = refund.DigestOf(s.Definition); err != nil {
		return s, err
	}
	pin, err := g.pin(ctx, tool)
	switch {
	case err != nil:
		return s, err
	case !accepts(tool, pin, s.Digest):
		s.Held = policies.ToolChanged
		return s, nil
	}
	if s = g.compiled(s); s.Held != "" || pin.Digest == s.Digest {
		return s, nil
	}
	if moved, err := g.movePin(ctx, s, pin.Digest); moved || err != nil {
		return s, err
	}
	return g.standing(ctx, tool, catalog) // against the pin that another process made
}

func accepts(tool *policies.Tool, pin store.Pin, digest refund.Digest) bool {
	if tool.Digest != "" {
		return tool.Digest == digest
	}
	return pin.Digest == "" || pin.Digest == digest
}

func (g *Guard) compiled(s Standing) Standing {
	if schema, ok := g.schemas.Load(s.Digest); ok {
		s.schema = schema.(*policies.Schema)
		return s
	}
	schema, err := policies.CompileSchema(s.Definition.InputSchema)
	if err != nil || s.Definition.InputSchema["type"] != "object" || len(s.Definition.Description) > maxDescriptionBytes {
		s.Held = policies.UnusableSchema
		return s
	}
	g.schemas.Store(s.Digest, schema)
	s.schema = schema
	return s
}

func (g *Guard) pinKey(tool *policies.Tool) store.PinKey {
	return store.PinKey{Tenant: g.Tenant, Upstream: tool.Upstream, Tool: tool.UpstreamName}
}

// pin returns the zero Pin for a tool that has never been seen.
func (g *Guard) pin(ctx context.Context, tool *policies.Tool) (store.Pin, error) {
	pin, err := g.Store.Read(ctx).Pin(g.pinKey(tool))
	if errors.Is(err, store.ErrNotFound) {
		return store.Pin{}, nil
	}
	return pin, err
}

func (g *Guard) movePin(ctx context.Context, s Standing, from refund.Digest) (moved bool, err error) {
	definition, err := json.Marshal(s.Definition)
	if err != nil {
		return false, err
	}
	err = g.Store.Write(ctx, func(tx *store.Tx) (err error) {
		if moved, err = tx.MovePin(g.pinKey(s.Tool), from, store.Pin{Digest: s.Digest, Definition: definition}); !moved {
			return err
		}
		return tx.Record(store.Entry{
			At: g.Now(), Tenant: g.Tenant, Event: store.ToolPinned, Actor: store.TheGate,
			Facts: store.Facts{Subject: s.Tool.Upstream + "/" + s.Tool.UpstreamName, Evidence: []refund.Digest{s.Digest}},
		})
	})
	return moved, err
}

// Accepted returns the definition that a tool was last accepted with, or the
// zero Definition and no digest.
func (g *Guard) Accepted(ctx context.Context, tool *policies.Tool) (d Definition, _ refund.Digest, _ error) {
	pin, err := g.pin(ctx, tool)
	if err == nil && pin.Digest != "" {
		err = json.Unmarshal(pin.Definition, &d)
	}
	return d, pin.Digest, err
}

// Survey says how each tool stands, asking the upstreams side by side. An
// upstream that is away fails nothing: its tools stand as they were pinned.
func (g *Guard) Survey(ctx context.Context, tools []*policies.Tool) ([]Standing, error) {
	return g.survey(ctx, tools, glanceWithin)
}

// SurveyPatiently is [Guard.Survey] with as long as each upstream's timeout.
func (g *Guard) SurveyPatiently(ctx context.Context, tools []*policies.Tool) ([]Standing, error) {
	return g.survey(ctx, tools, time.Hour)
}

// glance is one look at an upstream.
type glance struct {
	catalog *upstream.Catalog
	err     error
}

func (g *Guard) survey(ctx context.Context, tools []*policies.Tool, patience time.Duration) (_ []Standing, err error) {
	glances, standings := g.glanceAt(ctx, tools, patience), make([]Standing, len(tools))
	for i := 0; i < len(tools) && err == nil; i++ {
		switch seen := glances[tools[i].Upstream]; {
		case seen == nil:
			standings[i] = Standing{Tool: tools[i], Held: policies.NoUpstream}
		case seen.err != nil:
			standings[i], err = g.asPinned(ctx, tools[i], seen.err)
		default:
			standings[i], err = g.standing(ctx, tools[i], seen.catalog)
		}
	}
	return standings, err
}

func (g *Guard) glanceAt(ctx context.Context, tools []*policies.Tool, patience time.Duration) map[string]*glance {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var looking sync.WaitGroup
	defer looking.Wait()
	glances := map[string]*glance{}
	for _, tool := range tools {
		if client := g.Upstreams[tool.Upstream]; client != nil && glances[tool.Upstream] == nil {
			seen := &glance{}
			glances[tool.Upstream] = seen
			looking.Go(func() { seen.catalog, seen.err = client.Recent(ctx, recentFor) })
		}
	}
	return glances
}

func (g *Guard) asPinned(ctx context.Context, tool *policies.Tool, away error) (s Standing, err error) {
	s = Standing{Tool: tool, Away: g.withoutSecrets(away)}
	definition, digest, err := g.Accepted(ctx, tool)
	if err != nil || digest == "" || !accepts(tool, store.Pin{}, digest) {
		return s, err
	}
	s.Definition, s.Digest = definition, digest
	return g.compiled(s), nil
}

// PinNew pins the tools that have no pin yet, so that "as it was registered"
// does not wait for a first call. With none, it calls no upstream.
func (g *Guard) PinNew(ctx context.Context, p *policies.Policy) error {
	var unpinned []*policies.Tool
	for _, tool := range p.Tools() {
		pin, err := g.pin(ctx, tool)
		if err != nil {
			return err
		}
		if pin.Digest == "" {
			unpinned = append(unpinned, tool)
		}
	}
	_, err := g.Survey(ctx, unpinned)
	return err
}
