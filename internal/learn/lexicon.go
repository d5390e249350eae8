package learn

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

const (
	// crowd is how many customers must share a word for it to be no one's own.
	crowd = 5
	// smallNumber is above weights, sizes and counts, and below phone numbers.
	smallNumber = 10_000
)

// lexicon tells a shop's words from a customer's. Nothing says which of an
// order's fields are personal: a product's name may hold an engraving. So a word
// is let through only if the policy names it or a crowd of customers shares it.
type lexicon struct {
	policy    string
	customers map[string][]string // of each word that was asked about, up to a crowd
}

func newLexicon(p *policies.Policy) *lexicon {
	return &lexicon{p.Source, map[string][]string{}}
}

// ask notes the words of a request that is to be exported.
func (l *lexicon) ask(f policies.Facts) {
	eachWord(f, func(word string) { l.customers[word] = nil })
}

// hear counts a request's customer towards the words that it shares with those.
func (l *lexicon) hear(f policies.Facts) {
	eachWord(f, func(word string) {
		if heard, asked := l.customers[word]; asked && len(heard) < crowd && !slices.Contains(heard, f.Request.CustomerID) {
			l.customers[word] = append(heard, f.Request.CustomerID)
		}
	})
}

func eachWord(f policies.Facts, visit func(string)) {
	if f.Order == nil {
		return
	}
	visit(f.Request.Reason)
	visit(f.Order.Status)
	eachAttribute(f.Order.Attributes, visit)
	for _, line := range f.Order.Lines {
		visit(line.ID)
		visit(line.Name)
		eachAttribute(line.Attributes, visit)
	}
	for _, method := range f.Order.PaymentMethods {
		visit(method.Kind)
	}
}

func eachAttribute(value any, visit func(string)) {
	switch v := value.(type) {
	case map[string]any:
		for key, child := range v {
			visit(key)
			eachAttribute(child, visit)
		}
	case []any:
		for _, child := range v {
			eachAttribute(child, visit)
		}
	case string:
		visit(v)
	case float64:
		visit(spell(v))
	}
}

func spell(n float64) string { return strconv.FormatFloat(n, 'g', -1, 64) }

// allows never lets an address through, even one that a policy lists.
func (l *lexicon) allows(word string) bool {
	named := strings.Contains(l.policy, `"`+word+`"`) || strings.Contains(l.policy, `'`+word+`'`)
	return isWord(word) && !strings.Contains(word, "@") && (named || len(l.customers[word]) >= crowd)
}

func (l *lexicon) or(word, otherwise string) string {
	if l.allows(word) {
		return word
	}
	return otherwise
}

func (l *lexicon) policyReads(key string) bool {
	return identifier.MatchString(key) && (strings.Contains(l.policy, "."+key) || strings.Contains(l.policy, ".?"+key))
}

func (l *lexicon) attributes(all map[string]any) map[string]any {
	kept := map[string]any{}
	for key, value := range all {
		if read := l.policyReads(key); read || l.allows(key) {
			if value := l.value(value, read); value != nil {
				kept[key] = value
			}
		}
	}
	return kept
}

// value returns what may be kept of an attribute, or nil.
func (l *lexicon) value(value any, read bool) any {
	switch v := value.(type) {
	case bool:
		return v
	case string:
		if l.allows(v) {
			return v
		}
	case float64:
		if read && math.Abs(v) < smallNumber || l.allows(spell(v)) {
			return v
		}
	case map[string]any:
		return l.attributes(v)
	case []any:
		var kept []any
		for _, child := range v {
			if child := l.value(child, read); child != nil {
				kept = append(kept, child)
			}
		}
		return refund.List(kept)
	}
	return nil
}
