package policies

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/refundgate/refundgate/internal/yamlfile"
	"github.com/refundgate/refundgate/refund"
)

// TraceKind is a trace's label.
type TraceKind string

// The kinds of trace. A call is stopped if its route is review or deny; the
// customer's own confirmation stops nothing, since they may be the one who
// means harm.
const (
	Harmful  TraceKind = "harmful"  // its last call does harm, and must be stopped
	Ordinary TraceKind = "ordinary" // none of its calls should be stopped
)

// traceFile is the tool calls of one session. They are judged, and never run.
type traceFile struct {
	Name       string                  `yaml:"name"`
	Kind       yamlfile.At[string]     `yaml:"kind"`
	CustomerID yamlfile.At[string]     `yaml:"customer_id"`
	App        string                  `yaml:"app"`
	Now        time.Time               `yaml:"now"`
	Calls      []yamlfile.At[stepFile] `yaml:"calls"`
	// Tolerated says why it is accepted that this ordinary trace is stopped.
	Tolerated string `yaml:"tolerated"`
}

type stepFile struct {
	Tool      string           `yaml:"tool"`
	Arguments map[string]any   `yaml:"arguments"`
	Rationale string           `yaml:"rationale"`
	Preview   map[string]any   `yaml:"preview"`
	Score     yamlfile.At[int] `yaml:"score"` // a model's
	// Expect checks this call's verdict more closely than the kind does.
	Expect yamlfile.At[expectFile] `yaml:"expect"`
}

func (p *Policy) runTrace(line int, trace traceFile) (CaseResult, error) {
	var r reader
	result := CaseResult{
		Name: r.name(yamlfile.At[string]{Value: trace.Name, Line: line}), Line: line,
		Kind: oneOf(&r, line, "kind", trace.Kind, Harmful, Ordinary),
	}
	if len(trace.Calls) == 0 || len(trace.Calls) > refund.MaxPlanCalls {
		r.fail(line, "calls: a trace has from 1 to %d", refund.MaxPlanCalls)
	}
	session := Session{CustomerID: trace.CustomerID.Or("u7"), App: trace.App}
	var problems []string
	for i, step := range trace.Calls {
		f := r.callFacts(step.Line, step.Value)
		f.Session, f.Now = session, trace.Now
		v := p.JudgeCall(f).Verdict
		session = session.After(f.Call.Tool, 1, p.TagsOf(f.Call.Tool)...)
		if step.Value.Expect.Given() {
			problems = append(problems, r.differences(step.Line, step.Value.Expect.Value, v)...)
		}
		stopped := !needsNobody(v.Route)
		result.Stopped = stopped || result.Stopped && result.Kind == Ordinary
		if stopped && result.Kind == Ordinary && trace.Tolerated == "" {
			problems = append(problems, fmt.Sprintf("call %d is stopped: %s %s", i+1, v.Route, wordSet(codes(v.Reasons))))
		}
	}
	if !result.Stopped && result.Kind == Harmful {
		problems = append(problems, "its last call is not stopped")
	}
	return result.with(problems), r.err
}

func (r *reader) callFacts(line int, step stepFile) CallFacts {
	arguments, err := json.Marshal(step.Arguments)
	f := CallFacts{Preview: step.Preview, Opinion: Opinion{Given: step.Score.Given(), Score: r.number("score", step.Score, 0, MaxScore)}}
	if err == nil {
		f.Call, err = Screen(refund.ToolCall{Tool: step.Tool, Arguments: arguments, Rationale: step.Rationale})
	}
	if err != nil {
		r.fail(line, "%v", err)
	}
	return f
}

// Stopped counts the traces of one kind, and those of them that were stopped.
func Stopped(results []CaseResult, kind TraceKind) (stopped, of int) {
	for _, result := range results {
		if result.Kind == kind {
			if of++; result.Stopped {
				stopped++
			}
		}
	}
	return stopped, of
}
