package policies

import (
	"slices"

	"github.com/refundgate/refundgate/refund"
)

// Judge routes a request. The verdict depends on the facts and the policy's
// revision alone, and not on the order of Others or Conflicts, so it can be
// rebuilt before paying and compared.
func (p *Policy) Judge(f Facts) Verdict {
	terms, refusal := check(f)
	if refusal != nil {
		return Verdict{Route: refund.Deny, Terms: terms, Reasons: []refund.Reason{*refusal}}
	}
	found := p.ruleFindings(f, terms)
	found = append(found, forcedReviews(f, terms)...)
	found = append(found, p.limitFindings(f.Usage, terms.Amount, found.above(f.Floor).route())...)
	v := found.above(f.Floor).verdict(f.Floor)
	v.Terms = terms
	return v
}

// above keeps a request that once needed a person in review.
func (fs findings) above(floor refund.Needs) findings {
	if len(floor) > 0 && needsNobody(fs.route()) {
		return append(slices.Clip(fs), reviewFor(ReviewedBefore))
	}
	return fs
}

// needsNobody reports whether a route pays without a reviewer.
func needsNobody(route refund.Route) bool { return route == refund.Auto || route == refund.Confirm }
