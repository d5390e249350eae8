package policies

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/refundgate/refundgate/internal/yamlfile"
	"github.com/refundgate/refundgate/refund"
)

// Limit caps what is paid or perhaps paid inside a sliding window. It has
// Amounts, a Count or both, and a refund that reaches one exactly is within it.
type Limit struct {
	ID      string
	Per     Scope
	Window  time.Duration
	Amounts []refund.Money // one a currency; empty where only Count is capped
	Count   int            // zero where only Amounts are capped
	Then    refund.Route   // review or deny
	Message string         // empty for the usual one
}

type limitFile struct {
	ID      yamlfile.At[string]        `yaml:"id"`
	Per     yamlfile.At[string]        `yaml:"per"`
	Window  yamlfile.At[time.Duration] `yaml:"window"`
	Amount  []yamlfile.At[string]      `yaml:"amount"`
	Count   yamlfile.At[int]           `yaml:"count"`
	Then    yamlfile.At[string]        `yaml:"then"`
	Message yamlfile.At[string]        `yaml:"message"`
}

func (r *reader) limits(entries []yamlfile.At[limitFile]) []Limit {
	if len(entries) > maxLimits {
		r.fail(entries[maxLimits].Line, "a policy has at most %d limits", maxLimits)
		return nil
	}
	var limits []Limit
	for _, entry := range entries {
		limits = append(limits, r.limit(entry.Line, entry.Value))
	}
	slices.SortFunc(limits, func(a, b Limit) int { return cmp.Compare(a.ID, b.ID) })
	return limits
}

func (r *reader) limit(line int, file limitFile) Limit {
	l := Limit{
		ID:      r.id(line, file.ID),
		Per:     oneOf(r, line, "per", file.Per, PerCustomer, PerApp, PerTenant),
		Window:  r.duration("window", file.Window, 0, maxDuration),
		Amounts: r.amounts("amount", file.Amount),
		Count:   r.number("count", file.Count, 1, math.MaxInt32),
		Then:    oneOf(r, line, "then", file.Then, refund.Review, refund.Deny),
		Message: r.text("message", file.Message, maxMessageBytes),
	}
	if l.Window == 0 {
		r.fail(line, "window: is required, as in 24h")
	}
	if l.Count == 0 && len(l.Amounts) == 0 {
		r.fail(line, "the limit %q needs an amount, a count or both", l.ID)
	}
	return l
}

// Passed reports whether one more refund of amount would go past the limit. An
// amount in a currency that the limit does not list passes only the count.
func (l Limit) Passed(used Usage, amount refund.Money) bool {
	if l.Count > 0 && used.Count >= l.Count {
		return true
	}
	most, listed := inCurrency(l.Amounts, amount.Currency())
	return listed && used.Amount.Minor() > most.Sub(amount).Minor()
}

// limitFindings judges a refund that would otherwise take the given route.
//
// A passed review limit speaks only where nothing else brings in a person.
// Otherwise other customers' refunds could add a reason to a request under
// review, and void an approval that already meets the limit.
func (p *Policy) limitFindings(usage map[string]Usage, amount refund.Money, otherwise refund.Route) findings {
	var found, wantPerson findings
	for _, l := range p.Limits {
		_, listed := inCurrency(l.Amounts, amount.Currency())
		switch passed := l.Passed(usage[l.ID], amount); {
		case passed && l.Then == refund.Deny:
			found = append(found, l.finding("This refund would pass the limit %q. It may fit later."))
		case len(l.Amounts) > 0 && !listed:
			message := fmt.Sprintf("The limit %q sets no amount in %s, so a person reviews this refund.", l.ID, amount.Currency())
			found = append(found, finding{route: refund.Review, reason: refund.Reason{Code: l.ID, Message: message}})
		case passed || usage[l.ID].UnderReview && l.Then == refund.Review:
			wantPerson = append(wantPerson, l.finding("This refund would pass the limit %q, so a person reviews it."))
		}
	}
	if len(found) == 0 && needsNobody(otherwise) {
		return wantPerson
	}
	return found
}

func (l Limit) finding(usual string) finding {
	return finding{route: l.Then, reason: refund.Reason{Code: l.ID, Message: cmp.Or(l.Message, fmt.Sprintf(usual, l.ID))}}
}
