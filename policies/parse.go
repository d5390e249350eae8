package policies

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/refundgate/refundgate/internal/yamlfile"
	"github.com/refundgate/refundgate/refund"
)

// MaxFileBytes bounds a policy file and a file of cases.
const MaxFileBytes = yamlfile.MaxBytes

const (
	maxRules            = 1_000
	maxLimits           = 50
	maxBulkCount        = 1_000
	maxApprovalValidFor = 12 * time.Hour // half the time for which providers remember a key
	// maxDuration keeps a sum of a policy's durations inside a time.Duration.
	maxDuration = 100 * 365 * 24 * time.Hour
)

type policyFile struct {
	Name             yamlfile.At[string]        `yaml:"name"`
	Text             yamlfile.At[string]        `yaml:"text"`
	ExpiresAfter     yamlfile.At[time.Duration] `yaml:"expires_after"`
	ApprovalValidFor yamlfile.At[time.Duration] `yaml:"approval_valid_for"`
	EvidenceTimeout  yamlfile.At[time.Duration] `yaml:"evidence_timeout"`
	MaxHold          yamlfile.At[time.Duration] `yaml:"max_hold"`
	Bulk             yamlfile.At[bulkFile]      `yaml:"bulk"`
	SecondLook       secondLookFile             `yaml:"second_look"`
	Rules            []yamlfile.At[ruleFile]    `yaml:"rules"`
	Limits           []yamlfile.At[limitFile]   `yaml:"limits"`

	Tools yamlfile.At[map[string]yamlfile.At[toolFile]] `yaml:"tools"`
}

type bulkFile struct {
	Count yamlfile.At[int]      `yaml:"count"`
	Total []yamlfile.At[string] `yaml:"total"`
}

type secondLookFile struct {
	Auto     yamlfile.At[string] `yaml:"auto"`
	Approved yamlfile.At[string] `yaml:"approved"`
}

// Parse checks a policy file and compiles its rules. A mistake names its line
// and cause.
func Parse(src []byte) (*Policy, error) {
	source, err := yamlfile.Text(src)
	if err != nil {
		return nil, err
	}
	var file policyFile
	if err := yamlfile.Decode(src, &file); err != nil {
		return nil, err
	}
	r := reader{ids: map[string]int{}}
	p := &Policy{
		Name:             r.name(file.Name),
		Text:             r.text("text", file.Text, refund.MaxTextBytes),
		Source:           source,
		ExpiresAfter:     r.duration("expires_after", file.ExpiresAfter, 72*time.Hour, maxDuration),
		ApprovalValidFor: r.duration("approval_valid_for", file.ApprovalValidFor, time.Hour, maxApprovalValidFor),
		EvidenceTimeout:  r.duration("evidence_timeout", file.EvidenceTimeout, 24*time.Hour, maxDuration),
		MaxHold:          r.duration("max_hold", file.MaxHold, 14*24*time.Hour, maxDuration),
		Bulk:             r.bulk(file.Bulk),
		SecondLook:       SecondLook{r.share("auto", file.SecondLook.Auto), r.share("approved", file.SecondLook.Approved)},
		rules:            r.rules(refundLanguage(), file.Rules),
		Limits:           r.limits(file.Limits),
		tools:            r.tools(file.Tools),
	}
	if r.err != nil {
		return nil, r.err
	}
	if p.Revision, err = p.revision(); err != nil {
		return nil, err
	}
	return p, nil
}

// reader checks the parts of one file and keeps the first mistake.
type reader struct {
	ids map[string]int // the line of each rule's and limit's id, in lower case
	err error
}

func (r *reader) fail(line int, format string, args ...any) {
	if r.err == nil {
		r.err = yamlfile.Errorf(line, format, args...)
	}
}

func (r *reader) name(given yamlfile.At[string]) string {
	if err := refund.CheckName("name", given.Value); err != nil {
		r.fail(given.Line, "%v", err)
	}
	return strings.TrimSpace(given.Value)
}

func (r *reader) text(key string, given yamlfile.At[string], maxBytes int) string {
	if err := refund.CheckText(key, given.Value, maxBytes); err != nil {
		r.fail(given.Line, "%v", err)
	}
	return strings.TrimSpace(given.Value)
}

var label = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN_.-]{0,63}$`)

func (r *reader) label(key string, given yamlfile.At[string]) string {
	word := strings.TrimSpace(given.Value)
	if !label.MatchString(word) {
		r.fail(given.Line, "%s: %.80q must be up to 64 letters, digits, dots, dashes and underscores, with no spaces", key, word)
	}
	return word
}

// id reads the id of the rule or limit on the given line. Ids are reason codes,
// so no two may be alike, and none may pass for one of the gate's own.
func (r *reader) id(line int, given yamlfile.At[string]) string {
	if !given.Given() {
		r.fail(line, "id: is required; it becomes the reason's code")
	}
	id := r.label("id", given)
	folded := strings.ToLower(id)
	if first, taken := r.ids[folded]; taken {
		r.fail(given.Line, "id: duplicate %q; it is already used on line %d", id, first)
	}
	if _, taken := builtIn[folded]; taken {
		r.fail(given.Line, "id: %q is the code of a built-in reason; choose another", id)
	}
	r.ids[folded] = given.Line
	return id
}

// oneOf reads a required word, in any letter case, of the entry on the given line.
func oneOf[T ~string](r *reader, line int, key string, given yamlfile.At[string], choices ...T) T {
	word := T(strings.ToLower(strings.TrimSpace(given.Value)))
	if slices.Contains(choices, word) {
		return word
	}
	problem := "is required:"
	if given.Given() {
		problem = fmt.Sprintf("%.40q is not", given.Value)
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	r.fail(cmp.Or(given.Line, line), "%s: %s one of %s", key, problem, strings.Join(names, ", "))
	return ""
}

func (r *reader) duration(key string, given yamlfile.At[time.Duration], fallback, most time.Duration) time.Duration {
	if given.Given() && (given.Value <= 0 || given.Value > most) {
		r.fail(given.Line, "%s: must be more than zero and at most %dh", key, most/time.Hour)
	}
	return given.Or(fallback)
}

func (r *reader) number(key string, given yamlfile.At[int], least, most int) int {
	if given.Given() && (given.Value < least || given.Value > most) {
		r.fail(given.Line, "%s: must be from %d to %d", key, least, most)
	}
	return given.Value
}

// amounts reads at most one amount a currency, and sorts them by currency.
func (r *reader) amounts(key string, given []yamlfile.At[string]) []refund.Money {
	var amounts []refund.Money
	for _, text := range given {
		amount, err := refund.ParseMoney(text.Value)
		if err != nil {
			r.fail(text.Line, "%s: %v", key, err)
			return nil
		}
		if _, twice := inCurrency(amounts, amount.Currency()); twice {
			r.fail(text.Line, "%s: %s is listed twice", key, amount.Currency())
			return nil
		}
		amounts = append(amounts, amount)
	}
	slices.SortFunc(amounts, func(a, b refund.Money) int { return cmp.Compare(a.Currency(), b.Currency()) })
	return amounts
}

func inCurrency(amounts []refund.Money, c refund.Currency) (refund.Money, bool) {
	for _, amount := range amounts {
		if amount.Currency() == c {
			return amount, true
		}
	}
	return refund.Money{}, false
}

func (r *reader) bulk(given yamlfile.At[bulkFile]) Bulk {
	if given.Given() && (!given.Value.Count.Given() || len(given.Value.Total) == 0) {
		r.fail(given.Line, "bulk: needs both count and total, as in {count: 20, total: 500.00 USD}")
	}
	return Bulk{r.number("count", given.Value.Count, 1, maxBulkCount), r.amounts("total", given.Value.Total)}
}

var percentage = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?%$`)

// share insists on the percent sign, since a bare 1 may mean 1% or all.
func (r *reader) share(key string, given yamlfile.At[string]) float64 {
	text := strings.TrimSpace(given.Or("0"))
	if text == "0" {
		return 0
	}
	if parts := percentage.FindStringSubmatch(text); parts != nil {
		if share, err := strconv.ParseFloat(parts[1]+"e-2", 64); err == nil && share <= 1 {
			return share
		}
	}
	r.fail(given.Line, "%s: %.40q is not a percentage from 0%% to 100%%; write it with the sign, as in 2.5%%", key, text)
	return 0
}
