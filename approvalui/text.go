package approvalui

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html/template"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/refundgate/refundgate/internal/gate"
)

var functions = template.FuncMap{
	"text":        visible,
	"when":        when,
	"count":       count,
	"leaves":      leaves,
	"members":     members,
	"plain":       plain,
	"instruction": gate.ReadsLikeInstruction,
	"hidden":      gate.HidesCharacters,
	"quote":       func(who, words string) quote { return quote{who, words} },
	"spaced":      func(name any) string { return strings.ReplaceAll(fmt.Sprint(name), "_", " ") },
}

// quote is someone's own words.
type quote struct{ Who, Words string }

// visible is how all text from outside reaches a page: escaped, kept from
// reordering what is around it, and with each hidden character spelled out.
func visible(value any) template.HTML {
	var html strings.Builder
	html.WriteString("<bdi>")
	text, start := strings.ToValidUTF8(fmt.Sprint(value), "\ufffd"), 0
	var previous rune
	for i, r := range text {
		if gate.IsHidden(previous, r) {
			fmt.Fprintf(&html, `%s<span class="glyph">U+%04X</span>`, template.HTMLEscapeString(text[start:i]), r)
			start = i + len(string(r))
		}
		previous = r
	}
	return template.HTML(html.String() + template.HTMLEscapeString(text[start:]) + "</bdi>") //nolint:gosec // escaped piece by piece
}

// when writes a time in UTC, which the script turns into the reader's zone.
func when(t time.Time) template.HTML {
	t = t.UTC()
	return template.HTML(fmt.Sprintf(`<time datetime="%s">%s</time>`, t.Format(time.RFC3339), t.Format("2 Jan 2006, 15:04 UTC"))) //nolint:gosec // holds only a time
}

// count writes "1 day" or "2 days".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

const day = 24 * time.Hour

// timeLeft rounds down, so that it never promises time that is not there.
func timeLeft(d time.Duration) string {
	switch {
	case d <= 0:
		return "overdue"
	case d < time.Minute:
		return "under a minute left"
	case d < time.Hour:
		return fmt.Sprintf("%d min left", d/time.Minute)
	case d < 3*day:
		return fmt.Sprintf("%d h left", d/time.Hour)
	default:
		return fmt.Sprintf("%d days left", d/day)
	}
}

// leaf is one value of a JSON document.
type leaf struct {
	Path, Value string
	IsText      bool // so that "true" and true do not look alike
}

// leaves lists every value of anything that has a JSON form, digit for digit.
func leaves(value any) ([]leaf, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var tree any
	if err := decoder.Decode(&tree); err != nil || tree == nil {
		return nil, err
	}
	return appendLeaves(nil, "", tree), nil
}

func appendLeaves(found []leaf, path string, value any) []leaf {
	before := len(found)
	switch v := value.(type) {
	case string:
		return append(found, leaf{path, v, true})
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			found = appendLeaves(found, childPath(path, key), v[key])
		}
	case []any:
		for i, child := range v {
			found = appendLeaves(found, fmt.Sprintf("%s[%d]", path, i), child)
		}
	}
	if len(found) > before {
		return found
	}
	literal, _ := json.Marshal(value) // it was decoded from JSON
	return append(found, leaf{Path: path, Value: string(literal)})
}

// childPath quotes a key that could pass for a path.
func childPath(path, key string) string {
	switch {
	case key == "" || strings.ContainsAny(key, ".[]"):
		return fmt.Sprintf("%s[%q]", path, key)
	case path == "":
		return key
	default:
		return path + "." + key
	}
}

// plain writes a decoded JSON value on one line.
func plain(value any) string {
	switch v := value.(type) {
	case nil:
		return "none"
	case map[string]any:
		return "{" + members(v) + "}"
	case []any:
		var entries []string
		for _, entry := range v {
			entries = append(entries, plain(entry))
		}
		return "[" + strings.Join(entries, ", ") + "]"
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	default:
		return fmt.Sprint(v)
	}
}

func members(object map[string]any) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(object)) {
		pairs = append(pairs, key+": "+plain(object[key]))
	}
	return strings.Join(pairs, ", ")
}
