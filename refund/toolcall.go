package refund

import "encoding/json"

// ToolCall is what an agent asks of one of its other tools.
type ToolCall struct {
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments,omitempty" doc:"An object that fits the tool's input schema."`
	Rationale string          `json:"rationale,omitempty" doc:"Why the call is needed."`
}
