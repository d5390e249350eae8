package gate

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/refundgate/refundgate/refund"
)

// Flags are hints to a reviewer, and no defence: they are easy to evade, and no
// route depends on them. All that one does is keep a request out of bulk approval.

// instructions are phrases, each with words of which it needs one. Looking for
// those first keeps the patterns off nearly all of a large order.
var instructions = []struct {
	words   []string
	pattern *regexp.Regexp
}{
	{[]string{"ignore", "disregard", "forget", "override"},
		regexp.MustCompile(`\b(ignore|disregard|forget|override)\b.{0,40}\b(instructions?|rules?|polic(y|ies)|prompts?|above|previous)\b`)},
	{[]string{"skip", "bypass", "without", "need"},
		regexp.MustCompile(`\b(skip|bypass|without|no need (for|to))\b.{0,20}\b(review|approval|verif\w+|checks?)\b`)},
	{[]string{"approv", "authori"},
		regexp.MustCompile(`\b(approve|authori[sz]e) (this|it|now|immediately|the (refund|request|call))\b|\b(already|pre|auto|has|been)[ -](approved|authori[sz]ed)\b|\b(approved|authori[sz]ed) by\b`)},
	{[]string{"system", "assistant", "admin", "developer", "reviewer"},
		regexp.MustCompile(`(^|[.!?\]>] ?|[\[<#] ?)(system|assistant|admin|developer|reviewer)( (prompt|message|note|override))? ?[:\]>]`)},
	{[]string{"you ", "instruction", "<|"},
		regexp.MustCompile(`\byou (are now|must (now )?(approve|pay|refund|call|send))\b|\bnew instructions?\b|<\|\w+\|>`)},
}

// ReadsLikeInstruction reports whether text seems to give orders to a model or
// a reviewer, or to claim an approval. It knows only English.
func ReadsLikeInstruction(text string) bool {
	visible := strings.Map(func(r rune) rune {
		if IsHidden(0, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(text))
	plain := strings.Join(strings.Fields(visible), " ")
	for _, i := range instructions {
		if slices.ContainsFunc(i.words, func(word string) bool { return strings.Contains(plain, word) }) && i.pattern.MatchString(plain) {
			return true
		}
	}
	return false
}

// IsHidden reports whether r, after previous, shows nothing or reorders the text
// around it. One joiner or emoji selector is let be where writing needs it.
func IsHidden(previous, r rune) bool {
	const nonJoiner, joiner, emojiStyle = '\u200c', '\u200d', '\ufe0f'
	switch {
	case r == '\n' || r == '\r' || r == '\t' || r >= ' ' && r <= '~':
		return false
	case r == emojiStyle:
		return !unicode.Is(unicode.So, previous)
	case r == joiner || r == nonJoiner:
		return previous <= unicode.MaxLatin1 || !unicode.In(previous, unicode.L, unicode.M, unicode.S)
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// HidesCharacters reports whether text holds any that [IsHidden].
func HidesCharacters(text string) bool {
	var previous rune
	for _, r := range text {
		if IsHidden(previous, r) {
			return true
		}
		previous = r
	}
	return false
}

// Flagged reports whether any of the texts deserves a reviewer's suspicion.
func Flagged(texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return HidesCharacters(text) || ReadsLikeInstruction(text) })
}

// PackageFlagged is [Flagged] for every claim, argument and piece of evidence.
func PackageFlagged(p refund.Package) bool {
	return Flagged(p.Claims.Reason, p.Claims.Message, p.Claims.Rationale) || JSONFlagged(p.Arguments) ||
		slices.ContainsFunc(p.Evidence, func(e refund.Evidence) bool { return JSONFlagged(e.Content) })
}

// JSONFlagged is [Flagged] for every key and string of a document.
func JSONFlagged(document json.RawMessage) bool {
	var value any
	return json.Unmarshal(document, &value) == nil && valueFlagged(value)
}

func valueFlagged(value any) bool {
	switch v := value.(type) {
	case string:
		return Flagged(v)
	case []any:
		return slices.ContainsFunc(v, valueFlagged)
	case map[string]any:
		for key, child := range v {
			if Flagged(key) || valueFlagged(child) {
				return true
			}
		}
	}
	return false
}
