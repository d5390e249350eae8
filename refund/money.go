package refund

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/bojanz/currency"
)

// MaxMinorUnits bounds every amount, so that thousands of them add up inside
// an int64.
const MaxMinorUnits = 1e15 - 1

// Currency is an upper-case ISO 4217 code.
type Currency string

// ParseCurrency reads an ISO 4217 code in any letter case.
func ParseCurrency(code string) (Currency, error) {
	upper := strings.ToUpper(code)
	if _, ok := currency.GetDigits(upper); !ok {
		return "", fmt.Errorf("%.16q is not an ISO 4217 currency code, such as USD", code)
	}
	return Currency(upper), nil
}

// Digits is the number of decimals that the currency has: 2 for USD, 0 for JPY.
func (c Currency) Digits() int {
	digits, _ := currency.GetDigits(string(c))
	return int(digits)
}

// Decimal is an amount as it was written, before it has met its currency. It
// reads a JSON string or number digit for digit, never through a float.
type Decimal string

// UnmarshalJSON keeps anything that is not a string as its JSON text, for
// [NewMoney] to accept or refuse.
func (d *Decimal) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || string(data) == "null" {
		return json.Unmarshal(data, (*string)(d))
	}
	*d = Decimal(data)
	return nil
}

// Money is an exact amount of one currency. The zero value has no currency and
// stands for "no amount". Mixing currencies in arithmetic is a bug, and panics.
type Money struct {
	minor    int64
	currency Currency
}

// Minor returns n of the currency's smallest ISO 4217 unit.
func Minor(n int64, c Currency) Money { return Money{n, c} }

var plainDecimal = regexp.MustCompile(`^(\d+)(?:\.(\d+))?$`)

// NewMoney reads an amount that is zero or more. "500.00" yen is 500, but
// "1.000" dollars is refused: in much of the world it means a thousand.
func NewMoney(amount Decimal, c Currency) (Money, error) {
	parts := plainDecimal.FindStringSubmatch(string(amount))
	if parts == nil {
		return Money{}, fmt.Errorf("%.32q is not a plain amount: write digits and at most one point, with no sign or separators, as in 1299.00", amount)
	}
	whole, fraction := parts[1], strings.TrimRight(parts[2], "0")
	digits := c.Digits()
	if len(fraction) > digits || len(parts[2]) > max(digits, 2) {
		return Money{}, fmt.Errorf("%.32q has more decimals than %s, which has %d", amount, c, digits)
	}
	minor, err := strconv.ParseInt(whole+fraction+strings.Repeat("0", digits-len(fraction)), 10, 64)
	if err != nil || minor > MaxMinorUnits {
		return Money{}, fmt.Errorf("%.32q is more than the largest amount, %s", amount, Minor(MaxMinorUnits, c))
	}
	return Money{minor, c}, nil
}

// ParseMoney reads the form that [Money.String] writes, "20.00 USD".
func ParseMoney(text string) (Money, error) {
	words := strings.Fields(text)
	if len(words) != 2 {
		return Money{}, fmt.Errorf("%.32q is not money: write an amount and a currency, as in \"20.00 USD\"", text)
	}
	c, err := ParseCurrency(words[1])
	if err != nil {
		return Money{}, err
	}
	return NewMoney(Decimal(words[0]), c)
}

// Minor is the amount in the currency's smallest ISO 4217 unit.
func (m Money) Minor() int64 { return m.minor }

// Currency is empty only for the zero value.
func (m Money) Currency() Currency { return m.currency }

// IsZero reports whether m is "no amount". 0.00 USD is an amount.
func (m Money) IsZero() bool { return m == Money{} }

// Decimal writes the amount with exactly its currency's decimals.
func (m Money) Decimal() Decimal {
	switch digits := m.currency.Digits(); {
	case m.IsZero():
		return ""
	case m.minor < 0:
		return "-" + Money{-m.minor, m.currency}.Decimal()
	case digits == 0:
		return Decimal(strconv.FormatInt(m.minor, 10))
	default:
		text := fmt.Sprintf("%0*d", digits+1, m.minor)
		return Decimal(text[:len(text)-digits] + "." + text[len(text)-digits:])
	}
}

func (m Money) String() string {
	if m.IsZero() {
		return ""
	}
	return string(m.Decimal()) + " " + string(m.currency)
}

// MarshalText writes "20.00 USD".
func (m Money) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (m *Money) UnmarshalText(text []byte) (err error) {
	*m = Money{}
	if len(text) > 0 {
		*m, err = ParseMoney(string(text))
	}
	return err
}

// Add returns m + n.
func (m Money) Add(n Money) Money { return Money{m.minor + m.same(n), m.currency} }

// Sub returns m - n, which may be negative.
func (m Money) Sub(n Money) Money { return Money{m.minor - m.same(n), m.currency} }

// Less returns what remains of m after n is taken: m - n, but never below zero.
func (m Money) Less(n Money) Money { return Money{max(0, m.minor-m.same(n)), m.currency} }

// Max returns the larger of m and n.
func (m Money) Max(n Money) Money { return Money{max(m.minor, m.same(n)), m.currency} }

// Min returns the smaller of m and n.
func (m Money) Min(n Money) Money { return Money{min(m.minor, m.same(n)), m.currency} }

// Compare returns -1, 0 or 1 as m is less than, equal to or more than n.
func (m Money) Compare(n Money) int { return cmp.Compare(m.minor, m.same(n)) }

// Times returns the price of quantity units. It cannot overflow for the lines
// of a parsed [Order].
func (m Money) Times(quantity int) Money { return Money{m.minor * int64(quantity), m.currency} }

var errMixedCurrencies = errors.New("refund: arithmetic on two currencies")

func (m Money) same(n Money) int64 {
	if m.currency != n.currency {
		panic(errMixedCurrencies)
	}
	return n.minor
}
