package refund_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/refundgate/refundgate/refund"
)

func expectField(t *testing.T, err error, want string) {
	t.Helper()
	if field, ok := errors.AsType[*refund.FieldError](err); !ok || field.Field != want {
		t.Errorf("got %v, want a mistake in %s", err, want)
	}
}

func TestARequestHasOneSpelling(t *testing.T) {
	got, err := refund.Request{
		CustomerID: "u7", OrderID: "A123", Amount: "50.0", Currency: "usd", Reason: " damaged ", RequestedBy: "Sam@Shop.example",
		Items: []refund.Item{{ID: "b", Quantity: 1}, {ID: "a", Quantity: 1}, {ID: "b", Quantity: 2}},
	}.Normalize()

	want := refund.Request{
		CustomerID: "u7", OrderID: "A123", Amount: "50.00", Currency: "USD", Reason: "damaged", RequestedBy: "sam@shop.example",
		Items: []refund.Item{{ID: "a", Quantity: 1}, {ID: "b", Quantity: 3}},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v and %v, want %+v", got, err, want)
	}
}

func TestABadRequestNamesItsField(t *testing.T) {
	for field, spoil := range map[string]func(*refund.Request){
		"amount":            func(r *refund.Request) { r.Amount = "" },
		"currency":          func(r *refund.Request) { r.Currency = "dollars" },
		"reason":            func(r *refund.Request) { r.Reason = " " },
		"order_id":          func(r *refund.Request) { r.OrderID = "A\x00" },
		"message":           func(r *refund.Request) { r.Message = strings.Repeat("x", refund.MaxTextBytes+1) },
		"items[0].quantity": func(r *refund.Request) { r.Items = []refund.Item{{ID: "i1"}} },
		"items[1].quantity": func(r *refund.Request) {
			r.Items = []refund.Item{{ID: "i1", Quantity: 1}, {ID: "i1", Quantity: 1<<63 - 1}}
		},
		"metadata": func(r *refund.Request) {
			r.Metadata = refund.Metadata{"deep": json.RawMessage(strings.Repeat("[", 20) + strings.Repeat("]", 20))}
		},
	} {
		r := refund.Request{CustomerID: "u7", OrderID: "A123", Amount: "5", Currency: "USD", Reason: "damaged"}
		spoil(&r)
		_, err := r.Normalize()
		expectField(t, err, field)
	}
}

func document() refund.OrderDocument {
	return refund.OrderDocument{
		ID: "A1", Currency: "usd", Paid: "100.0000", Refunded: "0",
		Items: []refund.LineDocument{{ID: "i1", Quantity: 2, UnitPrice: "50"}},
	}
}

func TestAnOrderWithNoCustomerIsItsGuests(t *testing.T) {
	o, err := document().Order()
	if err != nil || o.CustomerID != "guest:A1" || o.Left().String() != "100.00 USD" {
		t.Fatalf("got %+v and %v", o, err)
	}
}

func TestABadOrderNamesItsField(t *testing.T) {
	for field, spoil := range map[string]func(*refund.OrderDocument){
		"paid":                       func(d *refund.OrderDocument) { d.Paid = "100.005" },
		"refunded":                   func(d *refund.OrderDocument) { d.Refunded = "" },
		"items":                      func(d *refund.OrderDocument) { d.Items = make([]refund.LineDocument, refund.MaxLines+1) },
		"items[1].id":                func(d *refund.OrderDocument) { d.Items = append(d.Items, d.Items[0]) },
		"items[0].refunded_quantity": func(d *refund.OrderDocument) { d.Items[0].RefundedQuantity = -1 },
		"items[0].unit_price":        func(d *refund.OrderDocument) { d.Items[0].UnitPrice = "9999999999999" },
	} {
		d := document()
		spoil(&d)
		_, err := d.Order()
		expectField(t, err, field)
	}
}

func TestAQuantityIsAWholeNumberHoweverItIsWritten(t *testing.T) {
	var items []refund.Item
	err := json.Unmarshal([]byte(`[{"quantity": 2.0}, {"quantity": 2.5}, {"quantity": 1e30}]`), &items)
	if want := []refund.Item{{Quantity: 2}, {}, {}}; err != nil || !reflect.DeepEqual(items, want) {
		t.Fatalf("got %v and %v, want %v", items, err, want)
	}
}
