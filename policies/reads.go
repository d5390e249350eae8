package policies

// ReadsCustomer reports whether a rule may look at the customer's requests on
// other orders. If none does, [Facts.Others] need hold only this order's. It
// errs towards yes.
func (p *Policy) ReadsCustomer() bool { return mentions(p.rules, "customer") }
