package refund_test

import (
	"encoding/json"
	"flag"
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"github.com/refundgate/refundgate/refund"
)

// TestMain seeds the property tests; -rapid.seed tries another.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func TestAmountsAreReadExactly(t *testing.T) {
	for _, c := range []struct {
		json     string
		currency refund.Currency
		want     string // empty if it is refused
	}{
		{`50`, "USD", "50.00 USD"},
		{`50.0`, "USD", "50.00 USD"},
		{`"50.00"`, "USD", "50.00 USD"},
		{`545.68`, "USD", "545.68 USD"},
		{`0.07`, "USD", "0.07 USD"},
		{`9999999999999.99`, "USD", "9999999999999.99 USD"},
		{`5000.0`, "JPY", "5000 JPY"},
		{`"1.234"`, "KWD", "1.234 KWD"},
		{`0`, "USD", ""},
		{`"0.00"`, "USD", ""},
		{`-5`, "USD", ""},
		{`"+5"`, "USD", ""},
		{`1.005`, "USD", ""},
		{`"1.000"`, "USD", ""},
		{`100.5`, "JPY", ""},
		{`"1,299.00"`, "USD", ""},
		{`"$5"`, "USD", ""},
		{`"٥"`, "USD", ""},
		{`"5\n"`, "USD", ""},
		{`1e2`, "USD", ""},
		{`true`, "USD", ""},
		{`10000000000000`, "USD", ""},
		{`99999999999999999999999`, "USD", ""},
	} {
		var amount refund.Decimal
		if err := json.Unmarshal([]byte(c.json), &amount); err != nil {
			t.Fatal(err)
		}
		if got, err := refund.ParseAmount(amount, c.currency); got.String() != c.want || (err == nil) != (c.want != "") {
			t.Errorf("%s %s: got %q and %v, want %q", c.json, c.currency, got, err, c.want)
		}
	}
}

func TestMoneyAgreesWithExactArithmetic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := rapid.SampledFrom([]refund.Currency{"USD", "JPY", "KWD", "CLF"}).Draw(t, "currency")
		a := refund.Minor(rapid.Int64Range(0, refund.MaxMinorUnits).Draw(t, "a"), c)
		b := refund.Minor(rapid.Int64Range(0, refund.MaxMinorUnits).Draw(t, "b"), c)
		exact := func(m refund.Money) *big.Rat {
			r, _ := new(big.Rat).SetString(string(m.Decimal()))
			return r
		}
		if back, err := refund.ParseMoney(a.String()); err != nil || back != a {
			t.Fatalf("%s was read back as %s (%v)", a, back, err)
		}
		if exact(a.Add(b)).Cmp(new(big.Rat).Add(exact(a), exact(b))) != 0 || exact(a.Sub(b)).Cmp(new(big.Rat).Sub(exact(a), exact(b))) != 0 {
			t.Fatalf("%s and %s gave the sum %s and the difference %s", a, b, a.Add(b), a.Sub(b))
		}
		if a.Compare(b) != exact(a).Cmp(exact(b)) || a.Less(b).Add(a.Min(b)) != a {
			t.Fatalf("%s and %s compare wrongly", a, b)
		}
	})
}

func TestCurrenciesDoNotMix(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("dollars were added to yen")
		}
	}()
	refund.Minor(1, "USD").Add(refund.Minor(1, "JPY"))
}
