package httpshop

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/refund"
)

// RefundRequest is the body of POST /refunds.
type RefundRequest struct {
	RequestID   refund.ID       `json:"request_id"`
	OrderID     string          `json:"order_id"`
	Amount      refund.Decimal  `json:"amount"`
	Currency    refund.Currency `json:"currency"`
	Items       []refund.Item   `json:"items"`
	Destination string          `json:"destination"`
	Reason      string          `json:"reason"`
}

// label is an id, version or count: some shops write a string, and some a number.
type label string

func (l *label) UnmarshalJSON(data []byte) error {
	if data[0] == '-' || ('0' <= data[0] && data[0] <= '9') {
		*l = label(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(l))
}

// orderJSON shadows the fields of an order that are read more leniently than
// they are written.
type orderJSON struct {
	refund.OrderDocument
	ID             label      `json:"id"`
	CustomerID     label      `json:"customer_id"`
	Version        label      `json:"version"`
	PlacedAt       string     `json:"placed_at"`
	DeliveredAt    string     `json:"delivered_at"`
	Items          []lineJSON `json:"items"`
	PaymentMethods []struct {
		refund.PaymentMethodDocument
		ID label `json:"id"`
	} `json:"payment_methods"`
}

type lineJSON struct {
	refund.LineDocument
	ID               label `json:"id"`
	Quantity         label `json:"quantity"`
	RefundedQuantity label `json:"refunded_quantity"`
}

func (w lineJSON) document(at string) (refund.LineDocument, error) {
	d := w.LineDocument
	d.ID = string(w.ID)
	err := cmp.Or(
		parseCount(at+"quantity", w.Quantity, &d.Quantity),
		parseCount(at+"refunded_quantity", cmp.Or(w.RefundedQuantity, "0"), &d.RefundedQuantity),
	)
	return d, err
}

// parseCount takes 2, "2" and 2.0, but not a missing count, which is not
// zero, or 1.000, which may be a thousand.
func parseCount(field string, text label, into *int) (err error) {
	whole, fraction, _ := strings.Cut(string(text), ".")
	if *into, err = strconv.Atoi(whole); err != nil || strings.Trim(fraction, "0") != "" || len(fraction) > 2 {
		return refund.Invalid(field, "%.32q is not a whole number", text)
	}
	return nil
}

// ParseOrder reads and checks one order as a shop writes it. The error is a
// [*refund.FieldError] wherever one field is to blame.
func ParseOrder(data []byte) (refund.Order, error) {
	var w orderJSON
	if err := decode(data, &w); err != nil {
		return refund.Order{}, err
	}
	d := w.OrderDocument
	d.ID, d.CustomerID, d.Version = string(w.ID), string(w.CustomerID), string(w.Version)
	for i, item := range w.Items {
		line, err := item.document(fmt.Sprintf("items[%d].", i))
		if err != nil {
			return refund.Order{}, err
		}
		d.Items = append(d.Items, line)
	}
	for _, method := range w.PaymentMethods {
		method.PaymentMethodDocument.ID = string(method.ID)
		d.PaymentMethods = append(d.PaymentMethods, method.PaymentMethodDocument)
	}
	err := cmp.Or(
		refund.CheckName("id", d.ID),
		checkVersion(d.Version),
		parseTime("placed_at", w.PlacedAt, &d.PlacedAt),
		parseTime("delivered_at", w.DeliveredAt, &d.DeliveredAt),
	)
	if err != nil {
		return refund.Order{}, err
	}
	return d.Order()
}

func parseTime(field, text string, into *time.Time) error {
	if text != "" && into.UnmarshalText([]byte(text)) != nil {
		return refund.Invalid(field, "%.40q is not a time with a zone, such as 2026-12-01T10:00:00Z", text)
	}
	return nil
}

// checkVersion refuses what would end the quoted string of an If-Match header.
func checkVersion(version string) error {
	if strings.ContainsFunc(version, func(r rune) bool { return r == '"' || r < ' ' }) {
		return refund.Invalid("version", "holds a double quote or a control character, which If-Match cannot carry")
	}
	return nil
}

type receiptJSON struct {
	ID            label                `json:"id"`
	Status        refund.ReceiptStatus `json:"status"`
	FailureReason string               `json:"failure_reason"`
}

func (w receiptJSON) receipt() (refund.Receipt, error) {
	if err := refund.CheckName("id", string(w.ID)); err != nil {
		return refund.Receipt{}, err
	}
	switch w.Status {
	case refund.ReceiptSucceeded, refund.ReceiptPending, refund.ReceiptFailed:
		return refund.Receipt{ID: string(w.ID), Status: w.Status, FailureReason: providers.Excerpt(w.FailureReason)}, nil
	default:
		return refund.Receipt{}, refund.Invalid("status", "%.32q is not succeeded, pending or failed", w.Status)
	}
}

func parseReceipt(body []byte) (refund.Receipt, error) {
	var w receiptJSON
	if err := decode(body, &w); err != nil {
		return refund.Receipt{}, providers.Nonsense("refund", err)
	}
	receipt, err := w.receipt()
	if err != nil {
		return refund.Receipt{}, providers.Nonsense("refund", err)
	}
	return receipt, nil
}

// parseRefusal takes the 422 as the refusal, whatever its body: a framework's
// own validation answers 422 too, before the shop's code has run.
func parseRefusal(body []byte) *providers.Refusal {
	var w receiptJSON
	_ = json.Unmarshal(body, &w)
	return &providers.Refusal{Reason: providers.Excerpt(cmp.Or(w.FailureReason, string(body), "no reason given"))}
}

// embedded strikes the names of Go types from encoding/json's path to a field.
var embedded = strings.NewReplacer("OrderDocument.", "", "LineDocument.", "", "PaymentMethodDocument.", "", "receiptJSON.", "")

func decode(data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if e.Field == "" {
			return errors.New("is not a JSON object")
		}
		return refund.Invalid(embedded.Replace(e.Field), "cannot be a JSON %.32s", e.Value)
	}
	return err
}
