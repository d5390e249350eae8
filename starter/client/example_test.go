package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"

	"github.com/refundgate/refundgate/refund"
	"github.com/refundgate/refundgate/starter/client"
)

// Ask for a refund, and wait for its outcome.
func Example() {
	ctx := context.Background()
	gate, err := client.New(client.Options{URL: os.Getenv("REFUNDGATE_URL"), Key: os.Getenv("REFUNDGATE_KEY")})
	if err != nil {
		log.Fatal(err)
	}
	r, err := gate.Request(ctx, "ticket-4711", refund.Request{
		CustomerID: "u10", OrderID: "D012", Items: []refund.Item{{ID: "i1", Quantity: 1}}, Reason: "damaged",
	})
	if err != nil {
		log.Fatal(err)
	}
	if r, err = gate.Wait(ctx, r.ID); err != nil {
		log.Fatal(err)
	}
	fmt.Println(r.Status, r.Amount, r.Currency)
	// Output: succeeded 8.99 USD
}

// Give a model a token that can only look.
func ExampleClient_OpenSession() {
	ctx := context.Background()
	session, err := app.OpenSession(ctx, refund.NewSession{CustomerID: "u7", Stage: refund.StageConsult})
	if err != nil {
		log.Fatal(err)
	}
	model, err := client.New(client.Options{URL: app.URL(), Key: session.Token})
	if err != nil {
		log.Fatal(err)
	}
	_, err = model.Request(ctx, "first", refund.Request{OrderID: "A123", Amount: "50.00", Currency: "USD", Reason: "damaged"})
	if problem, refused := errors.AsType[*refund.Problem](err); refused {
		fmt.Println(errors.Is(err, refund.StageForbids), problem.Status, problem.Retryable)
	}
	// Output: true 403 false
}

// Show the customer exactly what would be paid, and pass on their answer.
func ExampleClient_Confirm() {
	ctx := context.Background()
	r, err := app.Request(ctx, "ticket-4712", refund.Request{CustomerID: "u8", OrderID: "B456", Amount: "59", Currency: "usd", Reason: "changed mind"})
	if err == nil {
		fmt.Printf("Refund %s %s to %s?\n", r.Amount, r.Currency, r.Destination)
		r, err = app.Confirm(ctx, r, true)
	}
	if err == nil {
		r, err = app.Wait(ctx, r.ID)
	}
	fmt.Println(r.Status, err)
	// Output:
	// Refund 59.00 USD to pm_1?
	// succeeded <nil>
}

func ExampleVerifyWebhook() {
	http.HandleFunc("POST /refund-events", func(w http.ResponseWriter, r *http.Request) {
		hook, err := client.VerifyWebhook(os.Getenv("REFUNDGATE_WEBHOOK_SECRET"), r)
		if err != nil {
			http.Error(w, "not the gate's", http.StatusBadRequest)
			return
		}
		if hook.Type == refund.EventRefundSucceeded {
			fmt.Println("paid:", hook.Data.ID) // hook.ID tells a repeat
		}
	})
}
