package server

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/refundgate/refundgate/internal/config"
	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/providers/httpshop"
	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/internal/providers/stripe"
	"github.com/refundgate/refundgate/internal/store"
)

// Connect builds a tenant's connectors for some roles. It calls none of them.
func (c *Core) Connect(name string, roles Roles) (gate.Tenant, error) {
	t, err := c.connect(name, roles)
	if err != nil {
		return t, fmt.Errorf("tenants.%s.%w", name, err)
	}
	return t, nil
}

func (c *Core) connect(name string, roles Roles) (t gate.Tenant, err error) {
	cfg := c.Config.Tenants[name]
	t = gate.Tenant{Provider: string(cfg.Payments.Kind), MaxOpen: cfg.MaxOpenRequests}
	if cfg.Payments.Kind == config.Sandbox {
		shop, err := c.Sandbox(name)
		if err != nil {
			return t, fmt.Errorf("orders: %w", err)
		}
		connector, err := shop.Connect()
		t.Orders, t.Payments = connector, connector
		return t, err
	}
	var orders, payments system
	if roles.Has(Worker, Payout) || cfg.Payments.Kind == config.Stripe {
		if payments, err = connectPayments(cfg.Payments, roles); err != nil {
			return t, err
		}
	}
	if orders, err = connectSystem("orders", cfg.Orders.System, "", 0); err != nil {
		return t, err
	}
	t.Orders, t.Payments = orders, payments
	if atStripe, ok := payments.(*stripe.Client); ok {
		t.Orders, err = withStripe(orders, atStripe)
	}
	return t, err
}

// system is a connector. Each kind can be read for orders and paid through.
type system interface {
	providers.Orders
	providers.Payments
}

func connectPayments(cfg config.Payments, roles Roles) (_ system, err error) {
	writeToken := ""
	if roles.Has(Payout) {
		if cfg.WriteTokenEnv == "" {
			return nil, errors.New("payments.write_token_env: is required for the payout role")
		}
		if writeToken, err = cfg.WriteTokenEnv.Read("payments.write_token_env"); err != nil {
			return nil, err
		}
	}
	return connectSystem("payments", cfg.System, writeToken, cfg.Rate)
}

func connectSystem(key string, cfg config.System, writeToken string, rate int) (s system, err error) {
	readToken, err := cfg.ReadTokenEnv.Read(key + ".read_token_env")
	if err != nil {
		return nil, err
	}
	if cfg.Kind == config.Stripe {
		s, err = stripe.New(stripe.Options{URL: cfg.URL, ReadKey: readToken, WriteKey: writeToken, Timeout: cfg.Timeout, Rate: rate})
	} else {
		s, err = httpshop.New(httpshop.Options{URL: cfg.URL, ReadToken: readToken, WriteToken: writeToken, Timeout: cfg.Timeout})
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	return s, nil
}

// withStripe says where the facts come from when the money is at Stripe.
func withStripe(orders system, payments *stripe.Client) (providers.Orders, error) {
	alone, ok := orders.(*stripe.Client)
	switch {
	case !ok:
		return payments.Over(orders), nil
	case alone.Live() != payments.Live():
		return nil, errors.New("orders.read_token_env: test and live Stripe keys are mixed")
	default:
		return payments, nil // one client, so that all reads share one rate
	}
}

// Sandbox opens a tenant's sandbox shop, which closes with the Core.
func (c *Core) Sandbox(tenant string) (*sandbox.Shop, error) {
	path, err := c.DataFile("sandbox-" + tenant + ".db")
	if err != nil {
		return nil, err
	}
	shop, err := OpenSandbox(path, c.Config.Tenants[tenant].Orders.File)
	if err == nil {
		c.onClose(shop.Close)
	}
	return shop, err
}

// OpenSandbox opens a sandbox shop and adds the orders of a file. With no file,
// a new shop gets the samples.
func OpenSandbox(path, ordersFile string) (*sandbox.Shop, error) {
	_, absent := os.Stat(path)
	if err := store.CreatePrivate(path); err != nil { // its orders may be copies of real ones
		return nil, err
	}
	shop, err := sandbox.Open(path)
	switch {
	case err != nil:
		return nil, err
	case ordersFile != "":
		err = loadOrders(shop, ordersFile)
	case absent != nil:
		err = shop.Put(sandbox.Samples(time.Now())...)
	}
	if err != nil {
		return nil, errors.Join(err, shop.Close())
	}
	return shop, nil
}

func loadOrders(shop *sandbox.Shop, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := shop.Load(file); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
