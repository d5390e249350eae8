package httpshop_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/providers/httpshop"
	"github.com/refundgate/refundgate/internal/providers/providertest"
	"github.com/refundgate/refundgate/internal/providers/transport"
	"github.com/refundgate/refundgate/refund"
)

const (
	readToken  = "sample-read-token"
	writeToken = "sample-write-token"
	paidAnswer = `{"id":"rf_1","status":"succeeded"}`
)

func serve(t *testing.T, shop http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(shop)
	t.Cleanup(server.Close)
	return server.URL
}

func client(t *testing.T, o httpshop.Options) *httpshop.Client {
	t.Helper()
	c, err := httpshop.New(o)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func connect(t *testing.T, shop http.HandlerFunc) *httpshop.Client {
	t.Helper()
	return client(t, httpshop.Options{URL: serve(t, shop), ReadToken: readToken, WriteToken: writeToken})
}

func payout() providers.Payout {
	return providers.Payout{Key: "k1", RequestID: "r1", OrderVersion: "7", Terms: refund.Terms{
		OrderID: "A123", Amount: providertest.Money("50 USD"), Destination: "pm_1", Reason: "damaged",
	}}
}

// order writes a valid order, in which later fields override earlier ones.
func order(fields string) string {
	return `{"id":"A123","currency":"USD","paid":"129.00","refunded":"0.00",` + fields + `}`
}

func TestIDsStayOneSegmentUnderTheBasePath(t *testing.T) {
	t.Parallel()
	asked := make(chan string, 1)
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		asked <- r.RequestURI + " " + r.Header.Get("Authorization")
		http.NotFound(w, r)
	})
	c := client(t, httpshop.Options{URL: url + "/my%20shop/v2/", ReadToken: readToken})
	for id, segment := range map[string]string{
		"#W123": "%23W123", "a/b": "a%2Fb", ".": "%2E", "..": "%2E%2E", "../refunds": "..%2Frefunds", "a?b c": "a%3Fb%20c", "%2F": "%252F", "é": "%C3%A9",
	} {
		_, err := c.Order(t.Context(), id)
		if got, want := <-asked, "/my%20shop/v2/orders/"+segment+" Bearer "+readToken; got != want || !errors.Is(err, providers.ErrNotFound) {
			t.Errorf("%q: asked %q, want %q; error %v", id, got, want, err)
		}
	}
}

func TestSendIsAsTheContractSays(t *testing.T) {
	t.Parallel()
	sent := make(chan string, 1)
	c := connect(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		sent <- fmt.Sprintln(r.Method, r.URL, r.Header["Authorization"], r.Header["Idempotency-Key"], r.Header["If-Match"], string(body))
		w.WriteHeader(http.StatusPreconditionFailed)
	})
	for version, ifMatch := range map[string]string{"7": `["7"]`, "": `[]`} {
		p := payout()
		p.OrderVersion = version
		_, err := c.Send(t.Context(), p)
		want := "POST /refunds [Bearer " + writeToken + "] [k1] " + ifMatch +
			` {"request_id":"r1","order_id":"A123","amount":"50.00","currency":"USD","items":[],"destination":"pm_1","reason":"damaged"}` + "\n"
		if got := <-sent; got != want || !errors.Is(err, providers.ErrOrderChanged) {
			t.Errorf("sent %swant %serror %v", got, want, err)
		}
	}
}

func TestOrdersAsRealShopsWriteThem(t *testing.T) {
	t.Parallel()
	body := "\ufeff" + order(`"id":9007199254740993,"customer_id":7,"version":12,"paid":129.10,"refunded":"0.0000","currency":"usd","extra":[1],`+"\r\n"+
		`"disputed":null,"placed_at":"","delivered_at":null,"notes":null,"attributes":null,"aliases":null,"status":null,`+
		`"items":[{"id":1,"quantity":2.0,"refunded_quantity":null,"unit_price":129.1,"attributes":null}],`+
		`"payment_methods":[{"id":2,"original":true,"refundable":null,"provider_ref":null}]`)
	reading, err := connect(t, answering(200, body)).Order(t.Context(), "x")
	if err != nil {
		t.Fatal(err)
	}
	o := reading.Order
	got := fmt.Sprintln(reading.Source, o.ID, o.CustomerID, o.Version, o.Left(), o.Lines[0].ID, o.Lines[0].Quantity, o.Lines[0].UnitPrice, o.DefaultDestination())
	if want := "shop 9007199254740993 7 12 129.10 USD 1 2 129.10 USD 2\n"; got != want {
		t.Errorf("read %swant %s", got, want)
	}
}

func TestNonsenseIsSummedUpWithoutTheShopsWords(t *testing.T) {
	t.Parallel()
	const invalid = "answered with an invalid order"
	for body, want := range map[string]string{
		`<html>private</html>`:         invalid,
		`["private"]`:                  invalid,
		strings.Repeat("[", 100_000):   invalid,
		`{}`:                           invalid + ": id",
		order(`"paid":"private"`):      invalid + ": paid",
		order(`"disputed":"private"`):  invalid + ": disputed",
		order(`"placed_at":"private"`): invalid + ": placed_at",
		order(`"version":"a\"b"`):      invalid + ": version",
		order(`"items":[{"id":"i1","quantity":1,"unit_price":"private"}]`): invalid + ": items[0].unit_price",
		order(`"items":[{"id":"i1","quantity":"private"}]`):                invalid + ": items[0].quantity",
		order(`"items":[{"id":"i1","unit_price":"1"}]`):                    invalid + ": items[0].quantity",
		order(`"items":[{"id":"i1","quantity":1.5}]`):                      invalid + ": items[0].quantity",
		order(`"items":[{"id":"i1","name":["private"]}]`):                  invalid + ": items.name",
		order(`"attributes":{"private":1e999}`):                            invalid + ": attributes",
		order(`"x":1`) + strings.Repeat(" ", transport.MaxBodyBytes):       "answered with more than 8 MiB",
	} {
		_, err := connect(t, answering(200, body)).Order(t.Context(), "private")
		if got := providers.Summary(err); got != want {
			t.Errorf("%.120s: %q, want %q", body, got, want)
		}
	}
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	c := connect(t, func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	})
	_, readErr := c.Order(t.Context(), "A123")
	_, sendErr := c.Send(t.Context(), payout())
	if providers.Summary(readErr) != "answered 307" || !providertest.Unknown(sendErr) || calls.Load() != 2 {
		t.Errorf("read: %v; send: %v; %d calls", readErr, sendErr, calls.Load())
	}
}

func TestNotSentOnlyWhenNothingLeft(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	count := func(http.ResponseWriter, *http.Request) { calls.Add(1) }
	url, untrusted := serve(t, count), httptest.NewTLSServer(http.HandlerFunc(count))
	defer untrusted.Close()
	for _, c := range []struct{ url, token, version, summary string }{
		{url, "", "7", "not sent"},
		{url, writeToken, "7\r\nX-Other: 1", "not sent"},
		{url, writeToken, `7", "8`, "not sent"},
		{untrusted.URL, writeToken, "7", "certificate not trusted"},
	} {
		p := payout()
		p.OrderVersion = c.version
		_, err := client(t, httpshop.Options{URL: c.url, WriteToken: c.token}).Send(t.Context(), p)
		if !errors.Is(err, providers.ErrNotSent) || providers.Summary(err) != c.summary || calls.Load() != 0 {
			t.Errorf("%+v: %v, in short %q, after %d calls", c, err, providers.Summary(err), calls.Load())
		}
	}
}

// The first client's open connection keeps the kernel from handing the port to
// another test.
func TestARefusedConnectionIsNotSent(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(answering(200, paidAnswer))
	defer server.Close()
	o := httpshop.Options{URL: server.URL, WriteToken: writeToken}
	if _, err := client(t, o).Lookup(t.Context(), payout()); err != nil {
		t.Fatal(err)
	}
	_ = server.Listener.Close()
	_, err := client(t, o).Send(t.Context(), payout())
	if !errors.Is(err, providers.ErrNotSent) || providers.Summary(err) != "connection refused" {
		t.Errorf("%v, in short %q", err, providers.Summary(err))
	}
}

func TestAStalledAnswerTimesOutAsUnknown(t *testing.T) {
	t.Parallel()
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, paidAnswer[:10])
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	_, err := client(t, httpshop.Options{URL: url, WriteToken: writeToken, Timeout: 2 * time.Second}).Send(t.Context(), payout())
	if !providertest.Unknown(err) || providers.Summary(err) != "timed out" {
		t.Errorf("%v, in short %q", err, providers.Summary(err))
	}
}

func TestErrorsHoldNoToken(t *testing.T) {
	t.Parallel()
	for _, status := range []int{401, 422, 500} {
		_, err := connect(t, answering(status, "bad\x00token "+writeToken)).Send(t.Context(), payout())
		if err == nil || !strings.HasSuffix(err.Error(), ": bad token [redacted]") {
			t.Errorf("%d: %v", status, err)
		}
	}
}

func TestSixtyFourCallsKeepTheirConnections(t *testing.T) {
	t.Parallel()
	const callers = 64
	var arrived sync.WaitGroup
	var connections sync.Map
	var opened atomic.Int32
	c := connect(t, func(w http.ResponseWriter, r *http.Request) {
		if _, seen := connections.LoadOrStore(r.RemoteAddr, true); !seen {
			opened.Add(1)
		}
		arrived.Done()
		arrived.Wait()
		_, _ = io.WriteString(w, paidAnswer)
	})
	for range 2 {
		var calls sync.WaitGroup
		arrived.Add(callers)
		for range callers {
			calls.Go(func() { _, _ = c.Lookup(t.Context(), payout()) })
		}
		calls.Wait()
	}
	if opened.Load() != callers {
		t.Errorf("two waves of %d calls opened %d connections", callers, opened.Load())
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	t.Parallel()
	for o, field := range map[httpshop.Options]string{
		{}:                                     "url:",
		{URL: "shop.example"}:                  "url:",
		{URL: "https://u:secret@shop.example"}: "url:",
		{URL: "https://shop.example?k=secret"}: "url:",
		{URL: "https://shop.example", WriteToken: "secret\n"}: "write token:",
		{URL: "https://shop.example", Timeout: -1}:            "timeout:",
	} {
		if _, err := httpshop.New(o); err == nil || !strings.HasPrefix(err.Error(), field) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%+v: %v", o, err)
		}
	}
}

func TestAListThatCannotBeTrustedSaysSo(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{404, ``, "cannot list refunds"},
		{405, ``, "cannot list refunds"},
		{501, ``, "cannot list refunds"},
		{200, `{}`, "answered with an invalid list: items"},
		{200, `{"items":[{"id":"1","status":"succeeded","amount":"1","currency":"USD"}]}`, "answered with an invalid list: created_at"},
		{200, `{"items":[],"next":"again"}`, "answered with pages that never end"},
	} {
		_, err := providertest.Collect(connect(t, answering(c.status, c.body)).Refunds(t.Context(), time.Time{}, time.Now()))
		if got := providers.Summary(err); got != c.want {
			t.Errorf("%d %s: %q, want %q", c.status, c.body, got, c.want)
		}
	}
}
