package stripe

import (
	"errors"
	"fmt"

	sdk "github.com/stripe/stripe-go/v85"

	"github.com/refundgate/refundgate/refund"
)

// digits is the number of decimals that Stripe gives a currency. It is not
// always ISO 4217's: Stripe counts ISK in hundredths and MGA in whole ariary.
func digits(c refund.Currency) (int, error) {
	switch c {
	case "UGX":
		return 0, errors.New("UGX is not supported, because Stripe's documentation gives it both no decimals and two")
	case "BIF", "CLP", "DJF", "GNF", "JPY", "KMF", "KRW", "MGA", "PYG", "RWF", "VND", "VUV", "XAF", "XOF", "XPF":
		return 0, nil
	case "BHD", "JOD", "KWD", "OMR", "TND":
		return 3, nil
	default:
		return 2, nil
	}
}

// toUnits gives the integer that Stripe takes for m. It never rounds.
func toUnits(m refund.Money) (int64, error) {
	theirs, err := digits(m.Currency())
	if err != nil {
		return 0, err
	}
	units, exact := rescale(m.Minor(), m.Currency().Digits(), theirs)
	if !exact {
		return 0, fmt.Errorf("%s cannot be paid exactly, because Stripe gives %s %d decimals", m, m.Currency(), theirs)
	}
	return units, nil
}

// fromUnits reads one of Stripe's integers. The error names the field.
func fromUnits(field string, units int64, code sdk.Currency) (refund.Money, error) {
	c, err := refund.ParseCurrency(string(code))
	if err != nil {
		return refund.Money{}, refund.Invalid("currency", "%v", err)
	}
	theirs, err := digits(c)
	if err != nil {
		return refund.Money{}, refund.Invalid("currency", "%v", err)
	}
	minor, exact := rescale(units, theirs, c.Digits())
	if !exact || units < 0 || max(units, minor) > refund.MaxMinorUnits {
		return refund.Money{}, refund.Invalid(field, "%d is not an amount of %s", units, c)
	}
	return refund.Minor(minor, c), nil
}

func rescale(n int64, from, to int) (scaled int64, exact bool) {
	for ; from < to; from++ {
		n *= 10
	}
	for ; from > to; from-- {
		if n%10 != 0 {
			return 0, false
		}
		n /= 10
	}
	return n, true
}
