package policies

import (
	"maps"
	"slices"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// Session is whom a tool call is for, and what their agent has done so far.
type Session struct {
	CustomerID string
	App        string
	Tags       []string       // sorted
	Calls      map[string]int // by tool
}

// After returns the session with n more calls of a tool, which carried tags.
func (s Session) After(tool string, n int, tags ...string) Session {
	calls := map[string]int{tool: 0}
	maps.Copy(calls, s.Calls)
	calls[tool] += n
	s.Calls, s.Tags = calls, sortedSet(slices.Concat(s.Tags, tags))
	return s
}

// The languages of a tool's rules. The rationale is in neither: text grants nothing.
var (
	plainCallLanguage = sync.OnceValue(func() *cel.Env { return newLanguage(callVariables()...) })
	previewLanguage   = sync.OnceValue(func() *cel.Env {
		return newLanguage(append(callVariables(), cel.Variable("preview", jsonObjectType))...)
	})
	jsonObjectType = cel.MapType(cel.StringType, cel.DynType)
)

func callVariables() []cel.EnvOption {
	return []cel.EnvOption{
		cel.Types(sessionType),
		cel.Variable("args", jsonObjectType),
		cel.Variable("session", sessionType.Type),
		cel.Variable("now", cel.TimestampType),
	}
}

func callLanguage(withPreview bool) *cel.Env {
	if withPreview {
		return previewLanguage()
	}
	return plainCallLanguage()
}

func (p *Policy) viewOfCall(f CallFacts, args map[string]any) variables {
	preview := types.NewErr("no such key: preview")
	if f.Preview != nil {
		preview = jsonAdapter{}.NativeToValue(f.Preview)
	}
	return variables{map[string]ref.Val{
		"args":    jsonAdapter{}.NativeToValue(args),
		"session": sessionType.of(sessionView{f.Session, p}),
		"now":     types.Timestamp{Time: f.Now.UTC()},
		"preview": preview,
	}}
}

type sessionView struct {
	Session
	policy *Policy
}

var sessionType = newRecordType("Session", fields[sessionView]{
	"customer_id": stringField(func(s sessionView) string { return s.CustomerID }),
	"app":         stringField(func(s sessionView) string { return s.App }),
	"tags": {cel.ListType(cel.StringType), func(s sessionView) ref.Val {
		return types.NewStringList(types.DefaultTypeAdapter, s.Tags)
	}},
	"calls": jsonField(func(s sessionView) map[string]any {
		calls := make(map[string]any, len(s.policy.tools))
		for name := range s.policy.tools {
			calls[name] = s.Calls[name]
		}
		return calls
	}),
})
