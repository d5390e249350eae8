package policies

import (
	"slices"
	"strings"
)

// ReadsCustomer reports whether a rule may look at the customer's requests on
// other orders. If none does, [Facts.Others] need hold only this order's. It
// errs towards yes.
func (p *Policy) ReadsCustomer() bool {
	return slices.ContainsFunc(p.rules, func(r rule) bool { return strings.Contains(r.when.canonical, "customer") })
}
