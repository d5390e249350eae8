package starter

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/refundgate/refundgate/internal/httpapi"
	"github.com/refundgate/refundgate/internal/providers/httpshop"
	"github.com/refundgate/refundgate/internal/rig"
	"github.com/refundgate/refundgate/internal/shopcheck"
	"github.com/refundgate/refundgate/refund"
)

// document is the OpenAPI document as a reader who does not use huma sees it.
type document struct {
	OpenAPI         string
	Paths, Webhooks map[string]map[string]described
	Components      struct{ Schemas json.RawMessage }
	resolved        sync.Map
}

type described struct {
	OperationID string
	Parameters  []struct {
		Name     string
		Required bool
	}
	RequestBody describedBody
	Responses   map[string]describedBody
}

type describedBody struct {
	Description string
	Content     map[string]struct{ Schema json.RawMessage }
}

func (d *document) validate(b describedBody, mediaType string, body []byte) error {
	schema := string(b.Content[mediaType].Schema)
	if schema == "" {
		return fmt.Errorf("no body of type %q is described", mediaType)
	}
	resolve, _ := d.resolved.LoadOrStore(schema, sync.OnceValues(func() (*jsonschema.Resolved, error) {
		var s jsonschema.Schema
		whole := fmt.Sprintf(`{"allOf": [%s], "$defs": %s}`, schema, d.Components.Schemas)
		if err := json.Unmarshal([]byte(strings.ReplaceAll(whole, "#/components/schemas/", "#/$defs/")), &s); err != nil {
			return nil, err
		}
		return s.Resolve(nil)
	}))
	resolved, err := resolve.(func() (*jsonschema.Resolved, error))()
	if err != nil {
		return err
	}
	var value any
	if err := json.Unmarshal(body, &value); err != nil {
		return err
	}
	return resolved.Validate(value)
}

func (d *document) check(op described, status int, header http.Header, body []byte) error {
	response, listed := op.Responses[strconv.Itoa(status)]
	var problem struct{ Code string }
	if _ = json.Unmarshal(body, &problem); !listed || !strings.Contains(response.Description, problem.Code) {
		return fmt.Errorf("%d %s is not described", status, problem.Code)
	}
	if response.Content == nil {
		return nil
	}
	return d.validate(response, header.Get("Content-Type"), body)
}

// heldTo fails the test on any answer of the chosen operations that the document
// does not describe.
func (d *document) heldTo(t *testing.T, chosen func(id string) bool, handler http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", handler)
	for path, item := range d.Paths {
		for method, op := range item {
			if !chosen(op.OperationID) {
				continue
			}
			mux.HandleFunc(strings.ToUpper(method)+" "+path, func(w http.ResponseWriter, r *http.Request) {
				answer := httptest.NewRecorder()
				handler.ServeHTTP(answer, r)
				if err := d.check(op, answer.Code, answer.Header(), answer.Body.Bytes()); err != nil {
					t.Errorf("%s: %v", op.OperationID, err)
				}
				maps.Copy(w.Header(), answer.Header())
				w.WriteHeader(answer.Code)
				_, _ = answer.Body.WriteTo(w)
			})
		}
	}
	return mux
}

func heldToDocument(t *testing.T, api *httpapi.API, handler http.Handler) http.Handler {
	var d document
	if err := json.Unmarshal(must(json.Marshal(api.OpenAPI()))(t), &d); err != nil {
		t.Fatal(err)
	}
	return d.heldTo(t, func(id string) bool { return ownRefusals[id] != nil }, handler)
}

func (f front) document() *document {
	return expect[*document](f.t, f.do(f.as(""), "GET", "/openapi.json", nil), 200)
}

func TestTheDocumentIsServedAndTellsAWrongAnswer(t *testing.T) {
	f := newFront(t)
	d := f.document()
	equal(t, "version", d.OpenAPI, "3.1.0")
	equal(t, "as YAML", f.do(f.as(""), "GET", "/openapi.yaml", nil).Status, 200)
	op := d.Paths["/v1/refunds"]["post"]
	equal(t, "parameters", fmt.Sprint(op.Parameters), "[{Idempotency-Key true}]")

	reply := f.post(f.app, ask("A123", "50.00 USD"))
	f.Check(d.check(op, 200, reply.Header, reply.Body))
	for _, wrong := range [][2]string{{`"50.00"`, `50`}, {`"receipt":null`, `"receipt":{}`}, {`"pending"`, `"done"`}, {`"items":[]`, `"items":null`}} {
		if d.check(op, 201, reply.Header, bytes.Replace(reply.Body, []byte(wrong[0]), []byte(wrong[1]), 1)) == nil {
			t.Errorf("the document allows %s", wrong[1])
		}
	}
}

func TestEveryEventIsDescribed(t *testing.T) {
	f := newFront(t)
	d, state := f.document(), expect[refund.State](t, f.post(f.app, ask("A123", "50.00 USD")), 201)
	for _, event := range refund.EventTypes() {
		body := must(json.Marshal(refund.Event{Type: event, Timestamp: time.Now(), Data: state}))(t)
		f.Check(d.validate(d.Webhooks[string(event)]["post"].RequestBody, "application/json", body))
	}
}

func TestTheConnectorAndTheSandboxKeepTheDescribedContract(t *testing.T) {
	f := newFront(t)
	d := f.document()
	held := d.heldTo(t, func(id string) bool { return strings.HasPrefix(id, "shop_") }, f.Shop.Handler("read", "write"))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if err := d.validate(d.Paths["/refunds"]["post"].RequestBody, "application/json", body); r.Method == "POST" && err != nil {
			t.Error(err)
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		held.ServeHTTP(w, r)
	}))
	defer server.Close()
	options := httpshop.Options{URL: server.URL, ReadToken: "read", WriteToken: "write"}

	// Between them, these checks get every answer that the contract has.
	findings := must(shopcheck.Run(t.Context(), shopcheck.Shop{Orders: options, Payments: &options, OrderID: "J901", IsTest: true}))(t)

	equal(t, "passed", shopcheck.Passed(findings), true)
	ledger := f.do(rig.Caller{URL: server.URL, Bearer: "read"}, "GET", "/refunds?from=2000-01-01T00:00:00Z&to=2200-01-01T00:00:00Z", nil)
	equal(t, "refunds listed", len(expect[shopLedgerPage](t, ledger, 200).Items), 2)
}
