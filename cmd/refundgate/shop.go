package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/refundgate/refundgate/internal/config"
	"github.com/refundgate/refundgate/internal/providers/httpshop"
	"github.com/refundgate/refundgate/internal/shopcheck"
)

type shopCommands struct {
	Check shopCheck `cmd:"" help:"Test your shop's routes against the contract, and say what to fix."`
}

type shopCheck struct {
	tenantFlags
	Order    string `arg:"" help:"The id of an order that the shop has."`
	TestShop bool   `help:"No real money moves at this shop, so test refunds too. A faulty shop may refund the whole order."`
	JSON     bool   `help:"Print the findings as JSON."`
}

func (c shopCheck) Run(ctx context.Context) error {
	shop, err := c.shop()
	if err != nil {
		return err
	}
	findings, err := shopcheck.Run(ctx, shop)
	if err != nil {
		return err
	}
	if err := c.print(findings); err != nil || shopcheck.Passed(findings) {
		return err
	}
	return verdict{1, "the shop does not keep the contract"}
}

func (c shopCheck) print(findings []shopcheck.Finding) error {
	if c.JSON {
		return writeJSON(findings)
	}
	for _, f := range findings {
		fmt.Printf("%-5s %s\n", strings.ToUpper(string(f.Result)), f.Check)
		for _, line := range []string{f.Seen, f.Fix} {
			if line != "" {
				fmt.Printf("      %s\n", printable(line))
			}
		}
	}
	return nil
}

// shop reads the write token only for a test shop.
func (c shopCheck) shop() (shopcheck.Shop, error) {
	shop := shopcheck.Shop{OrderID: c.Order, IsTest: c.TestShop}
	cfg, err := config.Load(c.Config)
	if err != nil {
		return shop, err
	}
	tenant := cfg.Tenants[c.Tenant]
	if tenant.Orders.Kind != config.HTTP {
		return shop, fmt.Errorf("the configuration has no tenant %q with orders of kind http", c.Tenant)
	}
	if shop.Orders, err = shopOptions("orders", tenant.Orders.System); err != nil || tenant.Payments.Kind != config.HTTP {
		return shop, err
	}
	payments, err := shopOptions("payments", tenant.Payments.System)
	var writeErr error
	if shop.Payments = &payments; c.TestShop {
		payments.WriteToken, writeErr = tenant.Payments.WriteTokenEnv.Read("payments.write_token_env")
	}
	return shop, cmp.Or(err, writeErr)
}

func shopOptions(key string, system config.System) (httpshop.Options, error) {
	token, err := system.ReadTokenEnv.Read(key + ".read_token_env")
	return httpshop.Options{URL: system.URL, ReadToken: token, Timeout: system.Timeout}, err
}
