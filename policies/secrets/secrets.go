// Package secrets finds credentials in text and removes them, by the rules that
// gitleaks publishes and a few of the gate's own.
package secrets

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Removed stands where a secret was.
const Removed = "[secret removed]"

// lookahead is how far past a cut a secret is followed; a 4096-bit private key
// takes 3.3 KB.
const lookahead = 16 << 10

// Remove returns text with [Removed] in place of each credential, and of each
// of the known strings.
func Remove(text string, known ...string) string { return Excerpt(text, len(text), known...) }

// Excerpt is [Remove] on the first maxBytes of text. It leaves no part of a
// secret that the cut falls in.
func Excerpt(text string, maxBytes int, known ...string) string {
	text = text[:min(len(text), maxBytes+lookahead)]
	return strings.ToValidUTF8(strike(text, 0, min(len(text), maxBytes), find(text, known)), "")
}

// credentialName matches the name of a member whose value is likely to be a
// credential. A bare "key" and a "page_token" are not.
var credentialName = regexp.MustCompile(`(?i)passw(or)?d|secret|credential|authorization|^token$|(api|access|auth|refresh|private|session)[_ -]?(key|token)`)

// passwordName matches a member whose value is a secret however it looks.
var passwordName = regexp.MustCompile(`(?i)passw(or)?d$`)

// RemoveFromJSON is [Remove] on every string and key of a decoded JSON value,
// at any depth. It returns a copy.
func RemoveFromJSON(value any, known ...string) any { return removeFromMember("", value, known) }

func removeFromMember(name string, value any, known []string) any {
	switch v := value.(type) {
	case string:
		if passwordName.MatchString(name) && v != "" {
			return Removed
		}
		if !credentialName.MatchString(name) {
			return Remove(v, known...)
		}
		line := name + ": " + v // many rules know a secret only by its name
		return strike(line, len(line)-len(v), len(line), find(line, known))
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = removeFromMember(name, item, known)
		}
		return items
	case map[string]any:
		members := make(map[string]any, len(v))
		for _, key := range slices.Sorted(maps.Keys(v)) { // two keys may become one
			members[Remove(key, known...)] = removeFromMember(key, v[key], known)
		}
		return members
	default:
		return value
	}
}

// span is where a secret lies in a text.
type span struct{ from, to int }

// minSecretBytes is shorter than any rule's secret, and keeps a known string
// such as "1" from being struck out everywhere.
const minSecretBytes = 8

func find(text string, known []string) []span {
	if len(text) < minSecretBytes {
		return nil
	}
	var spans []span
	lower := strings.ToLower(text)
	for _, r := range rules() {
		if slices.ContainsFunc(r.Keywords, func(word string) bool { return strings.Contains(lower, word) }) {
			spans = append(spans, r.find(text)...)
		}
	}
	for _, secret := range known {
		for at := 0; len(secret) >= minSecretBytes && strings.Contains(text[at:], secret); {
			at += strings.Index(text[at:], secret) + len(secret)
			spans = append(spans, span{at - len(secret), at})
		}
	}
	return spans
}

// strike returns text[from:to] without the spans, which may overlap.
func strike(text string, from, to int, spans []span) string {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	at := from
	for _, s := range spans {
		if s.to <= at || s.from >= to {
			continue
		}
		if s.from > at || out.Len() == 0 {
			out.WriteString(text[at:max(at, s.from)] + Removed)
		}
		at = min(s.to, to)
	}
	return out.String() + text[at:to]
}
