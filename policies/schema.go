package policies

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

const (
	maxSchemaBytes = 64 << 10
	maxSchemaSteps = 20_000
)

// Schema is a compiled JSON Schema for a tool's arguments, of draft 7 or 2020-12.
type Schema struct {
	source   map[string]any
	resolved *jsonschema.Resolved
}

// CompileSchema compiles a decoded schema. It fetches nothing: a reference must
// point within the schema.
func CompileSchema(source map[string]any) (*Schema, error) {
	text, err := json.Marshal(source)
	if err != nil || len(text) > maxSchemaBytes {
		return nil, fmt.Errorf("must be JSON of at most %d bytes", maxSchemaBytes)
	}
	if err := (&schemaWalk{root: source}).visit(source); err != nil {
		return nil, err
	}
	var schema jsonschema.Schema
	if err := json.Unmarshal(text, &schema); err != nil {
		return nil, err
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil, err
	}
	return &Schema{source, resolved}, nil
}

// check passes anything if there is no schema.
func (s *Schema) check(args map[string]any) findings {
	if s == nil {
		return nil
	}
	if err := s.resolved.Validate(args); err != nil {
		return findings{denial(InvalidArguments, "The arguments do not fit the tool's schema: %.300q.", strings.TrimPrefix(err.Error(), "validating root: "))}
	}
	return nil
}

// names lists the arguments that the schema names at its top.
func (s *Schema) names() []string {
	if s == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(s.resolved.Schema().Properties))
}

// schemaWalk refuses a schema that the validator would follow for ever, such as
// {"$ref": "#"}. Go cannot recover from the stack overflow, so one upstream's
// mistake would end the gate.
type schemaWalk struct {
	root  map[string]any
	steps int
}

var errSchemaReference = errors.New(`its references must be plain pointers within it, such as "#/$defs/item", and must not go round in a circle`)

// visit follows every part of the schema from that part.
func (w *schemaWalk) visit(part any) error {
	if schema, ok := part.(map[string]any); ok {
		if err := w.follow(schema); err != nil {
			return err
		}
	}
	for _, child := range childrenOf(part) {
		schema, _ := child.(map[string]any)
		if _, rebases := schema["$id"].(string); rebases {
			return errSchemaReference
		}
		if err := w.visit(child); err != nil {
			return err
		}
	}
	return nil
}

// follow takes the keywords that apply to the same value, and so make no
// progress through the arguments.
func (w *schemaWalk) follow(part any) error {
	schema, ok := part.(map[string]any)
	if !ok {
		return nil
	}
	_, dynamic := schema["$dynamicRef"].(string)
	if w.steps++; dynamic || w.steps > maxSchemaSteps {
		return errSchemaReference
	}
	next := []any{schema["not"], schema["if"], schema["then"], schema["else"]}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf", "dependentSchemas", "dependencies"} {
		next = append(next, childrenOf(schema[keyword])...)
	}
	if reference, ok := schema["$ref"].(string); ok {
		target := w.resolve(reference)
		if target == nil {
			return errSchemaReference
		}
		next = append(next, target)
	}
	for _, part := range next {
		if err := w.follow(part); err != nil {
			return err
		}
	}
	return nil
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// resolve follows a JSON Pointer, and returns nil if it leads nowhere.
func (w *schemaWalk) resolve(reference string) any {
	pointer, err := url.PathUnescape(reference)
	keys := strings.Split(pointer, "/")
	if err != nil || keys[0] != "#" {
		return nil
	}
	var at any = w.root
	for _, key := range keys[1:] {
		members, _ := at.(map[string]any)
		items, _ := at.([]any)
		at = members[pointerEscapes.Replace(key)]
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(items) {
			at = items[i]
		}
	}
	return at
}

func childrenOf(value any) []any {
	if members, ok := value.(map[string]any); ok {
		return slices.Collect(maps.Values(members))
	}
	items, _ := value.([]any)
	return items
}
