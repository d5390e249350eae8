// Package shopcheck tests a shop's own implementation of the shop contract. It
// calls through the gate's connector, so what passes here is what the gate reads.
package shopcheck

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/providers/httpshop"
	"github.com/refundgate/refundgate/refund"
)

// Shop is what to test.
type Shop struct {
	Orders   httpshop.Options
	Payments *httpshop.Options // nil where the money is elsewhere
	OrderID  string            // an order that the shop has
	// IsTest allows refunds. Without it, every call is a GET.
	IsTest bool
}

// Result is how one check came out.
type Result string

// The results. Only [Fail] breaks the contract.
const (
	Pass Result = "pass"
	Warn Result = "warn"
	Fail Result = "fail"
	Skip Result = "skip"
)

// Finding is one check's outcome.
type Finding struct {
	Check  string `json:"check"`
	Result Result `json:"result"`
	Seen   string `json:"seen,omitempty"` // may quote the shop
	Fix    string `json:"fix,omitempty"`
}

// Passed reports whether the shop keeps the contract, as far as it was tested.
func Passed(findings []Finding) bool {
	return !slices.ContainsFunc(findings, func(f Finding) bool { return f.Result == Fail })
}

// check is one thing that the contract asks of a shop.
type check struct {
	name, fix string
	run       func(*probe, context.Context) error
	advisory  bool // the gate works without it, less well
	decisive  bool // if it fails, the checks after it would mean nothing
}

// skipped says why a check does not apply.
type skipped string

func (s skipped) Error() string { return string(s) }

// probe is the shop, and what the checks have learned of it so far.
type probe struct {
	Shop
	orders, payments *httpshop.Client
	order            refund.Order // as last read
	payout           providers.Payout
	receipt          refund.Receipt
}

// Run tests a shop. Its error is for options that cannot be used.
func Run(ctx context.Context, shop Shop) (findings []Finding, err error) {
	p := &probe{Shop: shop}
	if err := p.connect(); err != nil {
		return nil, err
	}
	for _, c := range p.checks() {
		finding := c.judge(c.run(p, ctx))
		if findings = append(findings, finding); finding.Result == Fail && c.decisive {
			break
		}
	}
	return findings, ctx.Err()
}

func (p *probe) connect() (err error) {
	if p.orders, err = httpshop.New(p.Orders); err != nil {
		return fmt.Errorf("orders: %w", err)
	}
	if p.Payments == nil {
		return nil
	}
	if p.IsTest && p.Payments.WriteToken == "" {
		return errors.New("payments: testing refunds needs the write token")
	}
	if p.payments, err = httpshop.New(*p.Payments); err != nil {
		return fmt.Errorf("payments: %w", err)
	}
	return nil
}

func (p *probe) checks() []check {
	switch {
	case p.Payments == nil:
		return append(slices.Clip(orderChecks), skip("The refund routes", "Payments are not of kind http."))
	case !p.IsTest:
		return append(slices.Concat(orderChecks, lookupChecks), skip("POST /refunds", "It runs only with --test-shop, on a shop where no real money moves."))
	default:
		return slices.Concat(orderChecks, lookupChecks, payChecks)
	}
}

func skip(name string, why skipped) check {
	return check{name: name, run: func(*probe, context.Context) error { return why }}
}

func (c check) judge(err error) Finding {
	why, isSkipped := errors.AsType[skipped](err)
	switch {
	case err == nil:
		return Finding{Check: c.name, Result: Pass}
	case isSkipped:
		return Finding{Check: c.name, Result: Skip, Seen: string(why)}
	case c.advisory:
		return Finding{c.name, Warn, "Seen: " + err.Error(), "Fix: " + c.fix}
	default:
		return Finding{c.name, Fail, "Seen: " + err.Error(), "Fix: " + c.fix}
	}
}

// want returns nil if a call ended in the error that the contract asks for.
func want(got, wanted error) error {
	switch {
	case errors.Is(got, wanted):
		return nil
	case got == nil:
		return errors.New("the call succeeded")
	default:
		return got
	}
}

// unless returns what was seen, unless all is well.
func unless(well bool, seen string, args ...any) error {
	if well {
		return nil
	}
	return fmt.Errorf(seen, args...)
}
