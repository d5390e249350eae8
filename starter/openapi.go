package starter

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/refundgate/refundgate/internal/httpapi"
	"github.com/refundgate/refundgate/internal/providers/httpshop"
	"github.com/refundgate/refundgate/refund"
)

// anyRefusals may meet any call, and bodyRefusals any that has a body.
var (
	anyRefusals = []refund.Code{
		refund.Malformed, refund.InvalidField, refund.Unauthorized, refund.SessionExpired,
		refund.RateLimited, refund.BudgetExhausted, refund.SessionStopped, refund.Unavailable,
	}
	bodyRefusals = []refund.Code{refund.TooLarge}

	cancelRefusals  = []refund.Code{refund.NotFound, refund.StageForbids, refund.AlreadySent, refund.AlreadyDecided}
	confirmRefusals = []refund.Code{refund.AppKeyRequired, refund.NotFound, refund.WrongRoute, refund.Stale, refund.AlreadyDecided, refund.TooLate}
)

// ownRefusals are each operation's further codes.
var ownRefusals = map[string][]refund.Code{
	"open_session":   {refund.AppKeyRequired},
	"get_session":    {refund.AppKeyRequired, refund.NotFound},
	"set_stage":      {refund.AppKeyRequired, refund.NotFound},
	"get_order":      {refund.CustomerMismatch, refund.OrderNotFound, refund.EvidenceUnavailable},
	"check_refund":   {refund.CustomerMismatch, refund.EvidenceUnavailable},
	"request_refund": {refund.KeyRequired, refund.KeyReused, refund.StageForbids, refund.CustomerMismatch, refund.TooManyOpen, refund.Overloaded},
	"list_refunds":   {refund.CustomerMismatch},
	"get_refund":     {refund.NotFound, refund.Overloaded},
	"cancel_refund":  cancelRefusals,
	"confirm_refund": confirmRefusals,

	"check_plan":        {refund.SessionRequired},
	"call_tool":         {refund.SessionRequired, refund.KeyRequired, refund.KeyReused, refund.StageForbids, refund.TooManyOpen, refund.Overloaded},
	"get_tool_call":     {refund.NotFound, refund.Overloaded},
	"cancel_tool_call":  cancelRefusals,
	"confirm_tool_call": confirmRefusals,
}

// describeRoute adds what huma cannot read from a handler's types.
func describeRoute(api *httpapi.API, r route) {
	item := api.OpenAPI().Paths[r.path]
	op := map[string]*huma.Operation{http.MethodGet: item.Get, http.MethodPost: item.Post, http.MethodPatch: item.Patch}[r.method]
	codes := slices.Concat(anyRefusals, ownRefusals[r.Name])
	if op.RequestBody != nil {
		codes = append(codes, bodyRefusals...)
	}
	maps.Copy(op.Responses, api.Refusals(codes...))
	for _, param := range op.Parameters {
		// As a tag, this would have huma answer 422 where the gate answers 400.
		if param.Name == "Idempotency-Key" {
			param.Required = true
			op.Responses["200"] = &huma.Response{Description: "A repeat: the first request, as it now stands.", Content: op.Responses["201"].Content}
		}
	}
}

// describeRest adds the calls that the gate itself makes, and narrows the amounts
// that it writes.
func describeRest(api *httpapi.API) {
	describeWebhooks(api)
	describeShop(api)
	for _, written := range []*huma.Schema{
		httpapi.Component[refund.State](api), httpapi.Component[refund.Eligibility](api),
		httpapi.Component[refund.OrderView](api), httpapi.Component[httpshop.RefundRequest](api),
	} {
		for _, property := range written.Properties {
			if property.OneOf != nil {
				property.Type, property.OneOf = huma.TypeString, nil
			}
		}
	}
	httpapi.Component[refund.Receipt](api).Properties["status"].Enum = []any{refund.ReceiptSucceeded, refund.ReceiptPending, refund.ReceiptFailed}
}

func textParam(in, name, description string, required bool) *huma.Param {
	return &huma.Param{In: in, Name: name, Description: description, Required: required, Schema: &huma.Schema{Type: huma.TypeString}}
}

func describeWebhooks(api *httpapi.API) {
	api.OpenAPI().Webhooks = map[string]*huma.PathItem{}
	for _, event := range append(refund.EventTypes(), refund.EventTest) {
		api.OpenAPI().Webhooks[string(event)] = &huma.PathItem{Post: &huma.Operation{
			OperationID: "on_" + strings.ReplaceAll(string(event), ".", "_"), Tags: []string{"Webhooks"},
			Summary: "The event " + string(event), Description: "Signed as Standard Webhooks says. It may arrive twice, and out of order.",
			Parameters: []*huma.Param{
				textParam("header", "webhook-id", "The same for each delivery of one event.", true),
				textParam("header", "webhook-timestamp", "When it was signed, in seconds since 1970.", true),
				textParam("header", "webhook-signature", "Signatures of the id, timestamp and body, separated by spaces.", true),
			},
			RequestBody: &huma.RequestBody{Required: true, Content: httpapi.JSON[refund.Event](api)},
			Responses:   map[string]*huma.Response{"2XX": {Description: "Received."}},
		}}
	}
}

// The shop's answers that the gate has no type of its own for.
type (
	shopRefusal struct {
		FailureReason string `json:"failure_reason,omitempty"`
	}
	shopLedgerPage struct {
		Items []shopLedgerEntry `json:"items"`
		Next  string            `json:"next,omitempty" doc:"Comes back as after. Absent on the last page."`
	}
	shopLedgerEntry struct {
		refund.Receipt
		RequestID refund.ID       `json:"request_id,omitempty" doc:"Absent if the refund was made outside the gate."`
		OrderID   string          `json:"order_id"`
		Amount    refund.Decimal  `json:"amount"`
		Currency  refund.Currency `json:"currency"`
		CreatedAt time.Time       `json:"created_at"`
	}
)

func describeShop(api *httpapi.API) {
	doc := api.OpenAPI()
	doc.Components.SecuritySchemes["shopReadToken"] = &huma.SecurityScheme{Type: "http", Scheme: "bearer", Description: "The gate's token for reading from your shop."}
	doc.Components.SecuritySchemes["shopWriteToken"] = &huma.SecurityScheme{Type: "http", Scheme: "bearer", Description: "The gate's token for refunds at your shop."}
	for _, op := range shopOperations(api) {
		token := "shopReadToken"
		if op.Method == http.MethodPost {
			token = "shopWriteToken"
		}
		op.Tags, op.Security = []string{"Shop contract"}, []map[string][]string{{token: {}}}
		op.Servers = []*huma.Server{{URL: "https://shop.example", Description: "Your shop serves this route, and the gate calls it."}}
		op.Responses["401"] = &huma.Response{Description: "The token is wrong, and nothing was done."}
		doc.AddOperation(op)
	}
	for _, read := range []*huma.Schema{
		httpapi.Component[refund.OrderDocument](api), httpapi.Component[refund.LineDocument](api), httpapi.Component[refund.Note](api),
		httpapi.Component[refund.PaymentMethodDocument](api), httpapi.Component[refund.Receipt](api),
		httpapi.Component[shopRefusal](api), httpapi.Component[shopLedgerPage](api), httpapi.Component[shopLedgerEntry](api),
	} {
		read.AdditionalProperties = true // the gate ignores a shop's other fields
	}
}

func shopOperations(api *httpapi.API) []*huma.Operation {
	type responses = map[string]*huma.Response
	receipt := &huma.Response{Description: "The refund as it now stands.", Content: httpapi.JSON[refund.Receipt](api)}
	absent, later := &huma.Response{Description: "There is none."}, &huma.Response{Description: "Nothing was done; the gate tries later."}
	return []*huma.Operation{{
		OperationID: "shop_get_order", Method: http.MethodGet, Path: "/orders/{id}", Summary: "Give the facts of an order",
		Parameters: []*huma.Param{textParam("path", "id", "One escaped path segment.", true)},
		Responses:  responses{"200": {Description: "The order.", Content: httpapi.JSON[refund.OrderDocument](api)}, "404": absent},
	}, {
		OperationID: "shop_pay_refund", Method: http.MethodPost, Path: "/refunds", Summary: "Pay one refund",
		Parameters: []*huma.Param{
			textParam("header", "Idempotency-Key", "Look it up first: a known key gets its refund back.", true),
			textParam("header", "If-Match", "The order's version, in quotes, if it has one.", false),
		},
		RequestBody: &huma.RequestBody{Required: true, Content: httpapi.JSON[httpshop.RefundRequest](api)},
		Responses: responses{
			"200": receipt, "201": receipt, "403": later, "429": later,
			"412":     {Description: "The order has changed, and nothing was done."},
			"422":     {Description: "Refused for good.", Content: httpapi.JSON[shopRefusal](api)},
			"default": {Description: "Money may have moved; the gate looks the key up until it knows."},
		},
	}, {
		OperationID: "shop_get_refund", Method: http.MethodGet, Path: "/refunds/{key}", Summary: "Say what became of a refund",
		Parameters: []*huma.Param{textParam("path", "key", "The refund's Idempotency-Key.", true)},
		Responses:  responses{"200": receipt, "404": absent},
	}, {
		OperationID: "shop_list_refunds", Method: http.MethodGet, Path: "/refunds", Summary: "List refunds, for reconciling (optional)",
		Parameters: []*huma.Param{
			textParam("query", "from", "Made at or after this RFC 3339 time.", true), textParam("query", "to", "Made before this time.", true),
			textParam("query", "after", "The next of the page before.", false),
		},
		Responses: responses{"200": {Description: "One page.", Content: httpapi.JSON[shopLedgerPage](api)}, "404": {Description: "The shop has no list."}},
	}}
}
