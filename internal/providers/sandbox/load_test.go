package sandbox_test

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/refundgate/refundgate/internal/providers"
)

const ordersFile = `[
{"id": "#W1", "customer_id": "zoë", "currency": "USD", "paid": "100.00", "refunded": "0", "payment_methods": [{"id": "pm_1"}]},
{"id": "#W2", "currency": "JPY", "paid": 500, "refunded": 0, "version": 3}
]`

func TestAFileLoadsHoweverItWasSaved(t *testing.T) {
	t.Parallel()
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(ordersFile)
	check(t, err)
	for name, file := range map[string]string{
		"clean": ordersFile, "BOM and CRLF": "\ufeff" + strings.ReplaceAll(ordersFile, "\n", "\r\n"), "UTF-16": utf16,
	} {
		s := open(t, ":memory:")
		if added, err := s.Load(strings.NewReader(file)); added != 2 || err != nil {
			t.Fatalf("%s: added %d, %v", name, added, err)
		}
		if s.read("#W1").CustomerID != "zoë" || s.read("#W2").Left() != money("500 JPY") {
			t.Errorf("%s: read %+v and %+v", name, s.read("#W1"), s.read("#W2"))
		}
	}
}

func TestABadFileNamesItsLineAndAddsNothing(t *testing.T) {
	t.Parallel()
	s := open(t, ":memory:")
	for file, want := range map[string]string{
		"":               "line 1: unexpected end",
		`{"orders": []}`: "line 1: the file must be a JSON array",
		strings.Replace(ordersFile, "3}", "3},", 1):      "line 4: invalid character ']'",
		strings.Replace(ordersFile, "500", `"1,500"`, 1): "line 3: order 2: paid:",
		strings.Replace(ordersFile, "#W2", "#W1", 1):     `line 3: order 2: id "#W1" is also on line 2`,
		strings.Replace(ordersFile, "ë", "\xeb", 1):      "line 2: holds a character that is not UTF-8",
	} {
		if _, err := s.Load(strings.NewReader(file)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if _, err := s.client.Order(t.Context(), "#W1"); !errors.Is(err, providers.ErrNotFound) {
		t.Errorf("a bad file's first order: %v", err)
	}
}

func TestLoadingAgainUndoesNoRefund(t *testing.T) {
	t.Parallel()
	s := open(t, ":memory:")
	_, err := s.Load(strings.NewReader(ordersFile))
	check(t, err)
	check(t, s.send(s.payout("#W1", "a", "40 USD")))
	added, err := s.Load(strings.NewReader(ordersFile))
	if left := s.read("#W1").Left(); added != 0 || err != nil || left != money("60 USD") {
		t.Errorf("added %d, %v; %s left", added, err, left)
	}
}

func TestTheRetailOrdersLoad(t *testing.T) {
	t.Parallel()
	file, err := os.Open("../../../../shared/retail/orders.json")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the retail orders are not beside the repository, in ../shared/retail")
	}
	check(t, err)
	defer file.Close()
	s := open(t, ":memory:")
	if added, err := s.Load(file); added != 1000 || err != nil {
		t.Fatalf("added %d, %v", added, err)
	}
	if got := s.read("#W2611340").Paid; got != money("536.65 USD") {
		t.Errorf("the first order cost %s", got)
	}
}
