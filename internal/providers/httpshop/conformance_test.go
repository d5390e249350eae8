package httpshop_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/providers/providertest"
	"github.com/refundgate/refundgate/refund"
)

// smallShop is the contract as a shop's own engineer might write it from the
// docs. It shares no wire type with the connector or the sandbox.
type smallShop struct {
	sync.Mutex
	orders  map[string]smallOrder
	refunds []map[string]any
	keys    map[string]map[string]any

	nextSend     http.HandlerFunc
	nextStatus   string
	readsAreDown bool
}

type smallOrder struct {
	customer string
	paid     refund.Money
}

func (s *smallShop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.Lock()
	defer s.Unlock()
	collection, id, _ := strings.Cut(r.URL.Path[1:], "/")
	switch {
	case r.Method == http.MethodPost && s.nextSend != nil:
		send := s.nextSend
		s.nextSend = nil
		send(w, r)
	case r.Method == http.MethodPost:
		s.send(w, r)
	case s.readsAreDown:
		w.WriteHeader(http.StatusServiceUnavailable)
	case collection == "orders" && s.orders[id].customer != "":
		o := s.orders[id]
		writeJSON(w, map[string]any{
			"id": id, "customer_id": o.customer, "currency": o.paid.Currency(), "paid": o.paid.Decimal(), "refunded": o.paid.Sub(s.left(id)).Decimal(),
			"payment_methods": []any{map[string]any{"id": "card", "original": true}},
		})
	case collection == "refunds" && id == "":
		s.list(w, r)
	case collection == "refunds" && s.keys[id] != nil:
		writeJSON(w, s.keys[id])
	default:
		http.NotFound(w, r)
	}
}

func writeJSON(w http.ResponseWriter, v any) { _ = json.NewEncoder(w).Encode(v) }

func amountOf(made map[string]any) refund.Money {
	return providertest.Money(fmt.Sprint(made["amount"], " ", made["currency"]))
}

func (s *smallShop) send(w http.ResponseWriter, r *http.Request) {
	key := r.Header.Get("Idempotency-Key")
	if s.keys[key] == nil {
		var made map[string]any
		_ = json.NewDecoder(r.Body).Decode(&made)
		if amountOf(made).Compare(s.left(fmt.Sprint(made["order_id"]))) > 0 {
			http.Error(w, `{"failure_reason": "too much"}`, http.StatusUnprocessableEntity)
			return
		}
		made["id"], made["status"], made["created_at"] = len(s.refunds)+1, s.nextStatus, time.Now()
		s.keys[key], s.refunds, s.nextStatus = made, append(s.refunds, made), "succeeded"
		w.WriteHeader(http.StatusCreated)
	}
	writeJSON(w, s.keys[key])
}

func (s *smallShop) list(w http.ResponseWriter, r *http.Request) {
	from, _ := time.Parse(time.RFC3339, r.FormValue("from"))
	to, _ := time.Parse(time.RFC3339, r.FormValue("to"))
	items := []any{}
	for _, made := range s.refunds {
		if at, _ := made["created_at"].(time.Time); !at.Before(from) && at.Before(to) {
			items = append(items, made)
		}
	}
	writeJSON(w, map[string]any{"items": items, "next": nil})
}

func (s *smallShop) paid(orderID string) (amounts []refund.Money) {
	for _, made := range s.refunds {
		if made["order_id"] == orderID && made["status"] != "failed" {
			amounts = append(amounts, amountOf(made))
		}
	}
	return amounts
}

func (s *smallShop) left(orderID string) refund.Money {
	left := s.orders[orderID].paid
	for _, amount := range s.paid(orderID) {
		left = left.Sub(amount)
	}
	return left
}

func (s *smallShop) change(f func()) {
	s.Lock()
	defer s.Unlock()
	f()
}

func (s *smallShop) settle(id string, status refund.ReceiptStatus) {
	for _, made := range s.refunds {
		if fmt.Sprint(made["id"]) == id {
			made["status"], made["failure_reason"] = string(status), "the bank said so"
		}
	}
}

func (s *smallShop) sendAndDrop(w http.ResponseWriter, r *http.Request) {
	s.send(w, r)
	panic(http.ErrAbortHandler)
}

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestConformance(t *testing.T) {
	t.Parallel()
	providertest.Run(t, func(t *testing.T) providertest.Rig {
		t.Helper()
		s := &smallShop{orders: map[string]smallOrder{}, keys: map[string]map[string]any{}, nextStatus: "succeeded"}
		client := connect(t, s.ServeHTTP)
		return providertest.Rig{
			Orders: client, Payments: client,
			AddOrder: func(customer string, paid refund.Money) string {
				id := "2026/" + rand.Text()
				s.change(func() { s.orders[id] = smallOrder{customer, paid} })
				return id
			},
			Paid: func(id string) (amounts []refund.Money) {
				s.change(func() { amounts = s.paid(id) })
				return amounts
			},
			AnswerNextSend: func(status int, body string) { s.change(func() { s.nextSend = answering(status, body) }) },
			LoseNextReply:  func() { s.change(func() { s.nextSend = s.sendAndDrop }) },
			HoldNextRefund: func() { s.change(func() { s.nextStatus = "pending" }) },
			Settle:         func(id string, status refund.ReceiptStatus) { s.change(func() { s.settle(id, status) }) },
			ForgetKeys:     func() {}, // this shop keeps its keys for good
			BreakReads:     func() { s.change(func() { s.readsAreDown = true }) },
		}
	})
}
