package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/refundgate/refundgate/internal/chaos/judge"
	"github.com/refundgate/refundgate/internal/chaos/shop"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

// A limit on an app or a tenant makes all its sends take turns, which would hide
// every other race. So each has a tenant of its own.
const (
	mainTenant   = "default"
	cappedByApp  = "capped-app"
	cappedWholly = "capped-tenant"
)

const usd refund.Currency = "USD"

func dollars(n int) refund.Money { return refund.Minor(int64(n)*100, usd) }

var limits = map[string][]judge.Limit{
	mainTenant: {
		{ID: "unreviewed", PerCustomer: true, Amount: dollars(60), Unreviewed: true},
		{ID: "how-many", PerCustomer: true, Count: 4},
		{ID: "how-much", PerCustomer: true, Amount: dollars(500)},
	},
	cappedByApp:  {{ID: "app", Count: 3}},
	cappedWholly: {{ID: "tenant", Amount: dollars(25)}},
}

var tenants = []string{mainTenant, cappedByApp, cappedWholly}

// expiresAfter is short, so that silence ends a request within the run.
const expiresAfter = 12 * time.Second

func (h *harness) tenantsConfig() string {
	system := fmt.Sprintf("url: %q, read_token_env: SHOP_READ, timeout: %s", h.shop.URL, shop.Timeout)
	payments := fmt.Sprintf("kind: %s, %s, write_token_env: SHOP_WRITE", h.paymentsKind(), system)
	if h.provider == stripeProvider {
		payments += ", rate: 10000"
	}
	var text strings.Builder
	for _, name := range tenants {
		fmt.Fprintf(&text, "\n  %s:\n    orders: {kind: http, %s}\n    payments: {%s}", name, system, payments)
	}
	return text.String()
}

// reviewer is someone with a token. The zero reviewer is the customer.
type reviewer struct {
	judge.Person
	token string
}

type staff struct{ first, second, supervisor reviewer }

// establish gives each tenant its app and policy, and the main one its staff.
func (h *harness) establish(ctx context.Context) {
	for _, tenant := range tenants {
		h.record.Tenants[tenant] = &judge.Tenant{Limits: limits[tenant]}
		h.appKeys[tenant] = h.command(ctx, "app", "add", "support", "--tenant", tenant)
		h.publish(ctx, tenant, 0)
	}
	h.staff = staff{h.hire(ctx, "dana", false), h.hire(ctx, "eli", false), h.hire(ctx, "sue", true)}
}

// commandTries outlasts a frozen process that holds the store's lock.
const commandTries = 4

// command runs a command that must succeed, and returns its output.
func (h *harness) command(ctx context.Context, args ...string) string {
	for try := 1; ; try++ {
		out, err := h.fleet.Admin.Run(ctx, args...)
		if err == nil || ctx.Err() != nil || try == commandTries && !h.check(err) {
			return out
		}
	}
}

func (h *harness) hire(ctx context.Context, name string, supervisor bool) reviewer {
	person := judge.Person{Email: name + "@shop.example", Supervisor: supervisor}
	args := []string{"reviewer", "add", person.Email}
	for _, role := range person.Roles() {
		args = append(args, "--role", string(role))
	}
	h.command(ctx, args...)
	return reviewer{person, h.command(ctx, "reviewer", "token", person.Email)}
}

func (h *harness) dismiss(ctx context.Context, r reviewer) {
	h.command(ctx, "reviewer", "remove", r.Email)
	h.noteDone(ctx, func(rec *judge.Record) { rec.Removed[r.Email] = time.Now() })
	h.count(faultsMade, "reviewer removed", 1)
}

// noteDone notes the end of a command, unless the end of the run cut it short.
func (h *harness) noteDone(ctx context.Context, change func(*judge.Record)) {
	if ctx.Err() == nil {
		h.note(change)
	}
}

// publish puts a tenant's nth policy in force. Loose and strict ones alternate.
func (h *harness) publish(ctx context.Context, tenant string, n int) {
	p := judge.Policy{AutoUpTo: dollars(20), ConfirmUpTo: dollars(30), TwoAbove: dollars(200)}
	if n%2 == 1 {
		p = judge.Policy{AutoUpTo: dollars(12), ConfirmUpTo: dollars(25), TwoAbove: dollars(100)}
	}
	text, file := policyText(tenant, n, p), "policy-"+tenant+".yaml"
	parsed, err := policies.Parse([]byte(text))
	if !h.check(err) || !h.check(h.fleet.Admin.Write(file, text)) {
		return
	}
	p.Revision, p.InForce.From = parsed.Revision, time.Now()
	h.note(func(rec *judge.Record) { rec.Tenants[tenant].Policies = append(rec.Tenants[tenant].Policies, p) })
	h.command(ctx, "policy", "publish", file, "--tenant", tenant)
	if n > 0 {
		h.noteDone(ctx, func(rec *judge.Record) { rec.Tenants[tenant].Policies[n-1].InForce.To = time.Now() })
	}
}

func policyText(tenant string, n int, p judge.Policy) string {
	text := fmt.Sprintf(`name: chaos-%d
expires_after: %s
rules:
  - {id: small, when: 'refund.amount <= money("%[3]s")', then: auto}
  - {id: middling, when: 'refund.amount > money("%[3]s")', then: confirm}
  - {id: large, when: 'refund.amount > money("%s")', then: review}
  - {id: huge, when: 'refund.amount > money("%s")', then: review, approvals: 2}
limits:
`, n, expiresAfter, p.AutoUpTo, p.ConfirmUpTo, p.TwoAbove)
	for _, l := range limits[tenant] {
		text += limitText(tenant, l)
	}
	return text
}

func limitText(tenant string, l judge.Limit) string {
	per, bound, then := policies.PerTenant, fmt.Sprint("count: ", l.Count), refund.Deny
	if l.PerCustomer {
		per = policies.PerCustomer
	} else if tenant == cappedByApp {
		per = policies.PerApp
	}
	if l.Count == 0 {
		bound = fmt.Sprint("amount: ", l.Amount)
	}
	if l.Unreviewed {
		then = refund.Review
	}
	return fmt.Sprintf("  - {id: %s, per: %s, window: 720h, %s, then: %s}\n", l.ID, per, bound, then)
}

func (h *harness) pause(ctx context.Context, d time.Duration) {
	h.command(ctx, "pause")
	pause := judge.Span{From: time.Now()}
	if !sleep(ctx, d) {
		return
	}
	pause.To = time.Now()
	h.note(func(rec *judge.Record) {
		rec.Tenants[mainTenant].Pauses = append(rec.Tenants[mainTenant].Pauses, pause)
	})
	h.command(ctx, "resume")
}
