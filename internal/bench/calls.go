package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/refundgate/refundgate/internal/rig"
	"github.com/refundgate/refundgate/refund"
	"github.com/refundgate/refundgate/starter/client"
)

type callsCommand struct{ backing }

// timing is one line of a table: n calls, one after another.
type timing struct {
	name string
	n    int
	call func(i int) error
}

const (
	smallOrders = 400
	largeOrders = 20
)

// tools are only checked, so they need no upstream.
const tools = `
tools:
  export_customers: {risk: low, tags: [export]}
  send_email:
    risk: low
    allow: {to: ['[\w.]+@shop\.example']}
    rules: [{id: export-then-mail, when: '"export" in session.tags', then: review}]
`

// Run times whole calls, so the sandbox shop's own time is in them.
func (c callsCommand) Run(ctx context.Context) (err error) {
	var large []refund.OrderDocument
	for i := range 2 * largeOrders {
		large = append(large, order(smallOrders+i, []int{100, 1000}[i/largeOrders]))
	}
	s, err := newSite(ctx, c.Postgres, smallOrders, large...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	users, _, err := s.open(ctx)
	if err != nil {
		return err
	}
	session, err := rig.As[refund.Session](users.app.Do(ctx, http.MethodPost, "/v1/sessions",
		refund.NewSession{CustomerID: request(0).CustomerID, Stage: refund.StageRequest, MaxCalls: new(100_000)}))
	if err != nil {
		return err
	}
	d := dialer{ctx, s, users, rig.Caller{URL: s.url, Bearer: session.Token}}
	fmt.Printf("%-58s  %9s  %9s\n", "", "p50", "p99")
	for _, part := range []struct {
		rules   int
		timings []timing
	}{{0, append(d.checks(), d.refunds()...)}, {50, d.checks()[:3]}, {500, d.checks()[:3]}} {
		if err := d.run(part.rules, part.timings); err != nil {
			return err
		}
	}
	return nil
}

type dialer struct {
	ctx  context.Context
	site *site
	clients
	model rig.Caller
}

// run publishes the usual policy with more rules, and prints the timings under it.
func (d dialer) run(moreRules int, timings []timing) error {
	var more strings.Builder
	for i := range moreRules {
		fmt.Fprintf(&more, "  - {id: r%d, when: 'refund.reason == \"reason %[1]d\" && refund.amount > money(\"%[1]d.50 USD\")', then: deny}\n", i)
	}
	if err := d.site.Write("policy.yaml", strings.Replace(policy, "limits:", more.String()+"limits:", 1)+tools); err != nil {
		return err
	}
	if _, err := d.site.Run(d.ctx, "policy", "publish", "policy.yaml"); err != nil {
		return err
	}
	for _, t := range timings {
		took, err := timeEach(t.n+1, t.call)
		if err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
		if took = took[1:]; moreRules > 0 { // the first warms up
			t.name += fmt.Sprintf(", %d more rules", moreRules)
		}
		fmt.Printf("%-58s  %9s  %9s\n", t.name, ms(median(took)), ms(quantile(took, 0.99)))
	}
	return nil
}

// whole asks for every line of the i-th order.
func whole(i, lines int) refund.Request {
	r := request(i)
	for line := 1; line < lines; line++ {
		r.Items = append(r.Items, refund.Item{ID: fmt.Sprint("item-", line), Quantity: 1})
	}
	return r
}

func (d dialer) checks() []timing {
	eligibility := func(r refund.Request) func(int) error {
		return func(int) error { return answered(d.app.Do(d.ctx, http.MethodPost, "/v1/eligibility", r)) }
	}
	library, libraryErr := client.New(client.Options{URL: d.site.url, Key: d.app.Bearer})
	const plan = `{"calls": [{"tool": "export_customers", "arguments": {"segment": "all"}},
		{"tool": "send_email", "arguments": {"to": "sam@shop.example", "body": "Sample: your password reset token has expired."}}]}`
	const toolCall = `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "check_refund",
		"arguments": {"order_id": "order-0", "items": [{"id": "item-0", "quantity": 1}], "reason": "damaged"}}}`
	return []timing{
		{"eligibility, 3 lines", 1000, eligibility(request(0))},
		{"eligibility, 100 lines", 200, eligibility(whole(smallOrders, 100))},
		{"eligibility, 1,000 lines", 100, eligibility(whole(smallOrders+largeOrders, 1000))},
		{"guard check, a plan of two calls", 1000, func(int) error { return answered(d.model.Do(d.ctx, http.MethodPost, "/v1/guard/checks", plan)) }},
		{"MCP check_refund", 1000, func(int) error {
			reply, err := d.model.Do(d.ctx, http.MethodPost, "/mcp", toolCall, "Content-Type", "application/json", "Accept", "application/json, text/event-stream")
			if err == nil && !bytes.Contains(reply.Body, []byte(`"route":"review"`)) {
				return fmt.Errorf("answered %.300s", reply.Body)
			}
			return err
		}},
		{"Go client Check", 1000, func(int) (err error) {
			if err = libraryErr; err == nil {
				_, err = library.Check(d.ctx, request(0))
			}
			return err
		}},
		{"command: refund check", 20, func(int) error {
			_, err := d.site.Run(d.ctx, "refund", "check", "order-0", "--customer", "customer-0", "--item", "item-0", "--reason", "damaged", "--key", d.app.Bearer)
			return err
		}},
	}
}

func (d dialer) refunds() []timing {
	toReceipt := func(ask func(i int) refund.Request) func(int) error {
		return func(i int) error {
			_, err := d.take(d.ctx, ask(i), 0)
			return err
		}
	}
	return []timing{
		{"automatic refund, request to receipt", 150, toReceipt(func(i int) refund.Request { return automatic(1 + i) })},
		{"reviewed refund, request to receipt, 3 lines", 150, toReceipt(func(i int) refund.Request { return request(200 + i) })},
		{"reviewed refund, request to receipt, 100 lines", largeOrders - 2, toReceipt(func(i int) refund.Request { return whole(smallOrders+1+i, 100) })},
		{"reviewed refund, request to receipt, 1,000 lines", largeOrders - 2, toReceipt(func(i int) refund.Request { return whole(smallOrders+largeOrders+1+i, 1000) })},
	}
}
