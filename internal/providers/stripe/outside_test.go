package stripe_test

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/providers/providertest"
	"github.com/refundgate/refundgate/internal/providers/stripe"
	"github.com/refundgate/refundgate/internal/providers/stripe/stripetest"
	"github.com/refundgate/refundgate/refund"
)

// judge shows each request to stripe-mock, and has the stand-in answer it.
// stripe-mock's own canned answers would never lead to a second page or a replay.
type judge struct {
	t       *testing.T
	mock    string
	standIn http.Handler

	mu   sync.Mutex
	seen map[string]bool
}

func (j *judge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if verdict := j.ask(r, string(body)); verdict != "" {
		j.t.Errorf("stripe-mock refused %s %s %s: %s", r.Method, r.URL, body, verdict)
	}
	j.mu.Lock()
	j.seen[r.Method+" "+strings.Split(r.URL.Path, "/")[2]+strings.Repeat("/id", strings.Count(r.URL.Path, "/")-2)] = true
	j.mu.Unlock()
	r.Body = io.NopCloser(strings.NewReader(string(body)))
	j.standIn.ServeHTTP(w, r)
}

// ask returns stripe-mock's objection, if it has one.
func (j *judge) ask(r *http.Request, body string) string {
	req, err := http.NewRequestWithContext(r.Context(), r.Method, j.mock+r.RequestURI, strings.NewReader(body))
	if err != nil {
		return err.Error()
	}
	req.Header = r.Header.Clone()
	req.Header.Set("Authorization", "Bearer "+stripetest.MockKey)
	req.Header.Del("Accept-Encoding")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusOK {
		return ""
	}
	var answer struct{ Error struct{ Message string } }
	_ = json.NewDecoder(resp.Body).Decode(&answer)
	return cmp.Or(answer.Error.Message, resp.Status)
}

func TestStripeMockAcceptsEveryRequest(t *testing.T) {
	t.Parallel()
	a := account{Server: stripetest.New(), t: t}
	j := &judge{t: t, mock: stripetest.StartStripeMock(t), standIn: a.Server, seen: map[string]bool{}}
	if j.ask(httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/v1/refunds?made_up=1", nil), "") == "" {
		t.Fatal("stripe-mock accepts a parameter that does not exist")
	}
	server := httptest.NewServer(j)
	defer server.Close()
	a.url = server.URL
	a.client = a.connect(stripe.Options{WriteKey: stripetest.WriteKey})
	a.Behave(stripetest.Behaviour{PageSize: 1})

	paid := a.charge("cus_7", money("129 USD"))
	for _, id := range []string{paid.Charge, paid.Intent} {
		check(t, a.Dispute(id, true))
		p := providertest.Payout(a.read(a.client, id).Order, id, "10 USD")
		p.ProviderRef = id
		check(t, errors.Join(a.send(p), a.send(p)))
		_, err := a.client.Lookup(t.Context(), p)
		check(t, err)
	}
	_, err := providertest.Collect(a.client.Refunds(t.Context(), time.Now().Add(-time.Hour), time.Now().Add(time.Hour)))
	check(t, err)

	a.wantPaid(2)
	want := []string{"GET charges/id", "GET disputes", "GET payment_intents/id", "GET refunds", "GET refunds/id", "POST refunds"}
	if got := slices.Sorted(maps.Keys(j.seen)); !slices.Equal(got, want) {
		t.Errorf("stripe-mock saw %q, want %q", got, want)
	}
}

func TestARefundAtTheStatefulMock(t *testing.T) {
	t.Parallel()
	url := stripetest.StartStatefulMock(t)
	refundOnce(t, url, stripetest.MockKey)
}

// This test alone reaches Stripe, and only when given a key.
func TestARefundInYourOwnSandbox(t *testing.T) {
	t.Parallel()
	key := os.Getenv("REFUNDGATE_STRIPE_SANDBOX_KEY")
	if key == "" {
		t.Skip("set REFUNDGATE_STRIPE_SANDBOX_KEY to run a refund in your own Stripe sandbox")
	}
	refundOnce(t, "https://api.stripe.com", key)
}

// refundOnce takes a test payment of 129.00 USD, and refunds 50.00 USD of it
// with every repeat that must not pay again.
func refundOnce(t *testing.T, url, key string) {
	t.Helper()
	client, err := stripe.New(stripe.Options{URL: url, ReadKey: key, WriteKey: key})
	check(t, err)
	if client.Live() {
		t.Fatal("this test takes a payment, so it refuses a live key")
	}
	a := account{t: t, client: client}
	order := a.read(client, stripetest.Charge(t, url, key, 12900, "usd")).Order
	p := providertest.Payout(order, rand.Text(), "50 USD")
	if _, err := client.Lookup(t.Context(), p); !errors.Is(err, providers.ErrNotFound) {
		t.Fatalf("a lookup before the send: %v", err)
	}
	first, firstErr := client.Send(t.Context(), p)
	again, againErr := client.Send(t.Context(), p)
	found, foundErr := client.Lookup(t.Context(), p)
	check(t, errors.Join(firstErr, againErr, foundErr))
	if again.ID != first.ID || found.ID != first.ID || found.Status == refund.ReceiptFailed {
		t.Errorf("sent %+v, then %+v, and found %+v", first, again, found)
	}
	p.Terms.Amount = money("40 USD")
	if err := a.send(p); !providertest.Unknown(err) {
		t.Errorf("the key with another amount: %v", err)
	}
	if err := a.send(providertest.Payout(order, rand.Text(), "79.01 USD")); !providertest.Refused(err) {
		t.Errorf("a cent too much: %v", err)
	}
	if got := a.read(client, order.ID).Order.Refunded; got != money("50 USD") {
		t.Errorf("Stripe refunded %s, want 50.00 USD", got)
	}
}
