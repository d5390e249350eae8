package secrets

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/viper"
	"github.com/zricethezav/gitleaks/v8/config"
)

// rule is a gitleaks rule. Its own detector is not used: it brings in git and
// archive readers, and lets through any line that says "gitleaks:allow".
type rule struct{ config.Rule }

// Most gitleaks rules expect a secret to end as it would in source code. In a
// sentence or a URL, punctuation follows it.
const (
	endInCode  = `(?:[\x60'"\s;]|\\[nr]|$)`
	endInProse = `(?:[^\w-]|$)`
)

// ownRules find what a payments gate must not miss, whatever its entropy.
var ownRules = []rule{
	own(`((?:\b[sr]k_(?:live|test)_\w{6,})|(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{10,})`, "k_live_", "k_test_", "whsec_"),
	own(`\b(rg_[a-z]{3,8}_[A-Za-z0-9]{26,})`, "rg_"), // the gate's keys and tokens
	own(`://[^\s:/@?#]*:([^\s/@?#]{3,})@`, "://"),
	own(`(?i)passw(?:or)?d"\s*:\s*"((?:[^"\\]|\\.){4,})"`, "passw"), // as JSON has it
	own(`(?i)\bauthorization["']?\s*[:=]\s*["']?(?:bearer|basic) +([\w.~+/=-]{12,})`, "authorization"),
}

func own(pattern string, keywords ...string) rule {
	return rule{config.Rule{Regex: regexp.MustCompile(pattern), Keywords: keywords}}
}

// cursors are named like credentials, and an agent must be able to pass them back.
var cursors = &config.Allowlist{
	RegexTarget: "match",
	Regexes:     []*regexp.Regexp{regexp.MustCompile(`(?i)(?:page|next|cursor|continuation|idempotency)[_ -]?(?:token|key)`)},
}

// rules are compiled at first use, so that a gate with no guarded tools never
// pays for them.
var rules = sync.OnceValue(func() []rule {
	published, err := publishedRules()
	if err != nil {
		panic("secrets: reading the gitleaks rules: " + err.Error())
	}
	all := slices.Clone(ownRules)
	for _, r := range published.GetOrderedRules() {
		if r.Regex != nil && r.Path == nil { // the rest are for files of some name
			r.Allowlists = slices.Concat(r.Allowlists, published.Allowlists, []*config.Allowlist{cursors})
			all = append(all, rule{r})
		}
	}
	return all
})

func publishedRules() (config.Config, error) {
	v := viper.New()
	v.SetConfigType("toml")
	if err := v.ReadConfig(strings.NewReader(strings.ReplaceAll(config.DefaultConfig, endInCode, endInProse))); err != nil {
		return config.Config{}, err
	}
	var file config.ViperConfig
	if err := v.Unmarshal(&file); err != nil {
		return config.Config{}, err
	}
	file.MinVersion = "" // or it logs a complaint about a library build
	return file.Translate()
}

func (r rule) find(text string) []span {
	var spans []span
	for _, groups := range r.Regex.FindAllStringSubmatchIndex(text, -1) {
		at := r.secretIn(groups)
		secret, match := text[at.from:at.to], text[groups[0]:groups[1]]
		if entropy(secret) >= r.Entropy && !r.allows(secret, match) {
			spans = append(spans, at)
		}
	}
	return spans
}

// secretIn picks the rule's own group, or else the first that matched anything,
// or else the whole match.
func (r rule) secretIn(groups []int) span {
	for i := 2 * max(1, r.SecretGroup); i < len(groups); i += 2 {
		if groups[i] < groups[i+1] {
			return span{groups[i], groups[i+1]}
		}
	}
	return span{groups[0], groups[1]}
}

// allows passes over the lists that look at a file's name or at the rest of a
// line: whoever writes the text could put anything there.
func (r rule) allows(secret, match string) bool {
	return slices.ContainsFunc(r.Allowlists, func(list *config.Allowlist) bool {
		if list.MatchCondition == config.AllowlistMatchAnd || list.RegexTarget == "line" {
			return false
		}
		target := secret
		if list.RegexTarget == "match" {
			target = match
		}
		isWord, _ := list.ContainsStopWord(secret)
		return isWord || list.RegexAllowed(target)
	})
}

// entropy is Shannon's, in bits a byte.
func entropy(text string) (bits float64) {
	var counts [256]int
	for i := range len(text) {
		counts[text[i]]++
	}
	for _, n := range counts {
		if share := float64(n) / float64(len(text)); n > 0 {
			bits -= share * math.Log2(share)
		}
	}
	return bits
}
