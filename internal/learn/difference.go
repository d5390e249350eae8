package learn

import (
	"strings"

	"github.com/refundgate/refundgate/internal/yamlfile"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

// Difference lists the settings, rules, limits and tools in which two policies
// differ. Comments and the order of entries are no difference.
func Difference(before, after *policies.Policy) ([]refund.Change, error) {
	if before.Revision == after.Revision {
		return nil, nil
	}
	a, err := document(before)
	if err != nil {
		return nil, err
	}
	b, err := document(after)
	return refund.Diff(a, b), err
}

// document always has its lists, so that a first rule shows as one rule.
func document(p *policies.Policy) (map[string]any, error) {
	var file map[string]any
	err := yamlfile.Decode([]byte(p.Source), &file)
	file = lowerKeys(file)
	for _, key := range []string{"rules", "limits"} {
		given, _ := file[key].([]any)
		entries := []any{}
		for _, entry := range given {
			if fields, ok := entry.(map[string]any); ok {
				entries = append(entries, lowerKeys(fields))
			}
		}
		file[key] = entries
	}
	return file, err
}

func lowerKeys(fields map[string]any) map[string]any {
	lowered := make(map[string]any, len(fields))
	for key, value := range fields {
		lowered[strings.ToLower(key)] = value
	}
	return lowered
}
