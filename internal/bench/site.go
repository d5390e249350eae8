package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/refundgate/refundgate/internal/config"
	"github.com/refundgate/refundgate/internal/rig"
	"github.com/refundgate/refundgate/internal/store/storetest"
	"github.com/refundgate/refundgate/refund"
)

// policy reviews the benchmark's refunds, through rules and a limit that a shop might have.
const policy = `
name: bench
rules:
  - {id: small, when: 'refund.amount <= money("5.00 USD")', then: auto}
  - {id: opened-item, when: 'refund.items.exists(i, i.attributes.opened) && refund.amount > money("5.00 USD")', then: review}
  - {id: large, when: 'refund.amount > money("100000.00 USD")', then: review, approvals: 2}
  - {id: window, when: 'requested_at - order.delivered_at > duration("720h")', then: deny}
limits:
  - {id: daily, per: customer, window: 24h, amount: 100000.00 USD, then: deny}
`

// site is a folder with a configuration for a sandbox shop of numbered orders.
type site struct {
	rig.Site
	url     string
	config  config.Config
	closers []func() error
}

// newSite's shop has the numbered orders from 0, and any others that are given.
func newSite(ctx context.Context, postgres string, orders int, others ...refund.OrderDocument) (*site, error) {
	binary, err := filepath.Abs("bin/refundgate")
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "refundgate-bench-")
	if err != nil {
		return nil, err
	}
	s := &site{Site: rig.Site{Binary: binary, Dir: dir}}
	s.onClose(func() error { return os.RemoveAll(dir) })
	if err := s.configure(ctx, postgres, orders, others); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *site) configure(ctx context.Context, postgres string, orders int, others []refund.OrderDocument) (err error) {
	listen, temporal := rig.FreeAddress(), rig.FreeAddress()
	s.url = "http://" + listen
	backing := fmt.Sprintf("temporal: {listen: %q}", temporal)
	if postgres != "" {
		if backing, err = s.separate(ctx, postgres, temporal); err != nil {
			return err
		}
	}
	documents := make([]refund.OrderDocument, orders)
	for i := range documents {
		documents[i] = order(i, 3)
	}
	file, _ := json.Marshal(append(documents, others...))
	err = errors.Join(s.Write("orders.json", string(file)), s.Write("policy.yaml", policy), s.Write(config.DefaultFile, fmt.Sprintf(`
listen: %s
log: {level: warn}
%s
tenants:
  default: {orders: {kind: sandbox, file: orders.json}, payments: {kind: sandbox}, calls_per_minute: 10000000}
`, listen, backing)))
	if err == nil {
		s.config, err = config.Load(filepath.Join(s.Dir, config.DefaultFile))
	}
	return err
}

// separate starts a process that only hosts Temporal, and makes a schema for the store.
func (s *site) separate(ctx context.Context, postgres, temporal string) (backing string, err error) {
	url, drop, err := storetest.NewSchema(ctx, postgres)
	if err != nil {
		return "", err
	}
	s.onClose(drop)
	host := rig.FreeAddress()
	variable := "BENCH_DATABASE_" + rand.Text()
	err = errors.Join(os.Setenv(variable, url), s.Write("temporal.yaml", fmt.Sprintf(
		"{listen: %q, data_dir: temporal, temporal: {listen: %q}, tenants: {default: {orders: {kind: sandbox}, payments: {kind: sandbox}}}}", host, temporal)))
	if err == nil {
		_, err = s.launch(ctx, "http://"+host, "serve", "--config", "temporal.yaml", "--roles", "api")
	}
	return fmt.Sprintf("temporal: {address: %q}\ndatabase: {url_env: %s}", temporal, variable), err
}

// launch runs the binary until the site closes, and waits for it to be ready.
func (s *site) launch(ctx context.Context, url string, args ...string) (*rig.Process, error) {
	p, err := s.Start(context.WithoutCancel(ctx), "serve.log", args...)
	if err != nil {
		return nil, err
	}
	s.onClose(func() error { p.Kill(); return nil })
	return p, p.Ready(ctx, url)
}

// serve runs the binary with every role.
func (s *site) serve(ctx context.Context) (*rig.Process, error) { return s.launch(ctx, s.url, "serve") }

// open is callers and serve.
func (s *site) open(ctx context.Context) (clients, *rig.Process, error) {
	c, err := s.callers(ctx)
	if err != nil {
		return c, nil, err
	}
	p, err := s.serve(ctx)
	return c, p, err
}

// callers publishes the policy, and adds an app and a reviewer.
func (s *site) callers(ctx context.Context) (c clients, err error) {
	run := func(args ...string) (out string) {
		if err == nil {
			out, err = s.Run(ctx, args...)
		}
		return out
	}
	run("policy", "publish", "policy.yaml")
	run("reviewer", "add", "bench@shop.example", "--role", "reviewer", "--role", "supervisor")
	c.app = rig.Caller{URL: s.url, Bearer: run("app", "add", "bench")}
	c.reviewer = rig.Caller{URL: s.url, Bearer: run("reviewer", "token", "bench@shop.example")}
	return c, err
}

func (s *site) onClose(closer func() error) { s.closers = append(s.closers, closer) }

func (s *site) close() (err error) {
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

// order is the i-th sample order, of a customer of its own.
func order(i, lines int) refund.OrderDocument {
	o := refund.OrderDocument{
		ID: fmt.Sprint("order-", i), CustomerID: fmt.Sprint("customer-", i), Status: "delivered", Currency: "USD",
		Paid: refund.Minor(int64(lines)*42_50, "USD").Decimal(), Refunded: "0", DeliveredAt: time.Now().Truncate(24 * time.Hour), Version: "1",
		PaymentMethods: []refund.PaymentMethodDocument{{ID: "pm_1", Kind: "card", Original: true}},
	}
	for line := range lines {
		o.Items = append(o.Items, refund.LineDocument{
			ID: fmt.Sprint("item-", line), Name: "Sample lamp", Quantity: 1, UnitPrice: "42.50", Attributes: map[string]any{"opened": true, "colour": "green"},
		})
	}
	return o
}

// request asks for one item of the i-th order, which the policy reviews.
func request(i int) refund.Request {
	return refund.Request{
		CustomerID: fmt.Sprint("customer-", i), OrderID: fmt.Sprint("order-", i), Items: []refund.Item{{ID: "item-0", Quantity: 1}},
		Reason: "damaged", Message: "Sample: the shade arrived cracked.", Rationale: "Sample: inside the return window.",
	}
}

// automatic asks for so little of the i-th order that the policy pays it.
func automatic(i int) refund.Request {
	r := request(i)
	r.Amount, r.Currency = "4.00", "USD"
	return r
}

const requestKey = "bench"

func idOf(i int) refund.ID { return refund.NewID("default", request(i).CustomerID, requestKey) }
