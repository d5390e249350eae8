package refund

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// Change is one value that differs between two rounds. Before or After is nil
// where the value came or went.
type Change struct {
	Path   string `json:"path" example:"order.items[i1].attributes.opened"`
	Before any    `json:"before"`
	After  any    `json:"after"`
}

// Changes lists what differs from one round's package to the next, leaving out
// what every new round changes: its number, deadline and digests.
func Changes(before, after Package) ([]Change, error) {
	a, err := before.comparable()
	if err != nil {
		return nil, err
	}
	b, err := after.comparable()
	if err != nil {
		return nil, err
	}
	return Diff(a, b), nil
}

// Diff lists what differs between two decoded documents. Entries of a list are
// matched by their id.
func Diff(before, after any) []Change { return diff([]Change{}, "", before, after) }

// comparable lifts the arguments and each piece of evidence to the top, so that
// paths read "amount" and "order.status".
func (p Package) comparable() (map[string]any, error) {
	parts := map[string]any{
		"route": p.Route, "policy_revision": p.PolicyRevision, "matched_rules": List(p.Rules),
		"needed_approvals": List(p.Needs), "unverified": List(p.Unverified), "target": p.Target,
	}
	for i, e := range p.Evidence {
		name := string(e.Kind)
		if _, taken := parts[name]; taken {
			name = fmt.Sprintf("%s[%d]", name, i)
		}
		parts[name] = e.Content
	}
	data, err := json.Marshal(parts)
	if err != nil {
		return nil, err
	}
	var tree map[string]any
	if err := json.Unmarshal(p.Arguments, &tree); err != nil {
		return nil, err
	}
	err = json.Unmarshal(data, &tree)
	return tree, err
}

func diff(changes []Change, path string, before, after any) []Change {
	a, stepA := children(before)
	b, stepB := children(after)
	if stepA == "" || stepA != stepB {
		if !reflect.DeepEqual(before, after) {
			changes = append(changes, Change{path, before, after})
		}
		return changes
	}
	if path == "" {
		stepA = "%s"
	}
	keys := maps.Clone(a)
	maps.Copy(keys, b)
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		changes = diff(changes, path+fmt.Sprintf(stepA, key), a[key], b[key])
	}
	return changes
}

// children returns an object's members, or a list's entries by their id, with
// the format of one step down the path. Anything else is compared whole.
func children(value any) (byKey map[string]any, step string) {
	switch v := value.(type) {
	case map[string]any:
		return v, ".%s"
	case []any:
		byKey = make(map[string]any, len(v))
		for _, entry := range v {
			key := identity(entry)
			if key == "" || byKey[key] != nil {
				return nil, ""
			}
			byKey[key] = entry
		}
		return byKey, "[%s]"
	}
	return nil, ""
}

func identity(entry any) string {
	object, _ := entry.(map[string]any)
	for _, field := range [...]string{"id", "code", "role"} {
		if id, ok := object[field].(string); ok {
			return id
		}
	}
	return ""
}
