package starter

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/refundgate/refundgate/internal/auth"
	"github.com/refundgate/refundgate/internal/httpapi"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// route is one operation of the agent API.
type route struct {
	Operation
	method, path, summary string
	appOnly               bool
	creates               bool // answers 201, or 200 for a repeat
}

// reply is a response and its status.
type reply[T any] struct {
	Status int
	Body   T
}

func ok[T any](body T, err error) (*reply[T], error) { return &reply[T]{http.StatusOK, body}, err }

func created[T any](body T, isNew bool, err error) (*reply[T], error) {
	if !isNew {
		return ok(body, err)
	}
	return &reply[T]{http.StatusCreated, body}, err
}

// Register adds the agent API.
func (s *Service) Register(api *httpapi.API) {
	schemes := api.OpenAPI().Components.SecuritySchemes
	schemes["appKey"] = &huma.SecurityScheme{Type: "http", Scheme: "bearer", Description: "A host application's key. Never give it to a model."}
	schemes["sessionToken"] = &huma.SecurityScheme{Type: "http", Scheme: "bearer", Description: "A model's token, for one customer and stage."}

	handle(s, api, route{Operation{Name: "open_session"}, "POST", "/v1/sessions", "Open a session for one customer", true, true}, s.openSession)
	handle(s, api, route{Operation{Name: "get_session"}, "GET", "/v1/sessions/{id}", "Read a session's state and budgets", true, false}, s.getSession)
	handle(s, api, route{Operation{Name: "set_stage"}, "PATCH", "/v1/sessions/{id}", "Change a session's stage", true, false}, s.setStage)
	handle(s, api, route{GetOrder, "GET", "/v1/orders/{id}", "Read an order and what is left to refund", false, false}, s.getOrder)
	handle(s, api, route{CheckRefund, "POST", "/v1/eligibility", "See which route a refund would take", false, false}, s.checkRefund)
	handle(s, api, route{RequestRefund, "POST", "/v1/refunds", "Ask for a refund", false, true}, s.requestRefund)
	handle(s, api, route{Operation{Name: "list_refunds"}, "GET", "/v1/refunds", "List requests, newest first", false, false}, s.listRefunds)
	handle(s, api, route{GetRefund, "GET", "/v1/refunds/{id}", "Read a request, or wait for its end", false, false}, s.getRefund)
	handle(s, api, route{CancelRefund, "POST", "/v1/refunds/{id}/cancel", "Withdraw a request", false, false}, s.cancelRefund)
	handle(s, api, route{Operation{Name: "confirm_refund"}, "POST", "/v1/refunds/{id}/confirmation", "Pass on the customer's yes or no", true, false}, s.confirmRefund)
	describeRest(api)
}

// The operations that a model has, by HTTP and as MCP tools.
var (
	GetOrder      = Operation{Name: "get_order"}
	CheckRefund   = Operation{Name: "check_refund"}
	RequestRefund = Operation{Name: "request_refund"}
	GetRefund     = Operation{Name: "get_refund", Free: true}
	CancelRefund  = Operation{Name: "cancel_refund"}
)

func handle[I, O any](s *Service, api *httpapi.API, r route, handler func(context.Context, auth.Agent, *I) (*reply[O], error)) {
	op := huma.Operation{
		OperationID: r.Name, Method: r.method, Path: r.path, Summary: r.summary, Tags: []string{"Agents"},
		Security: []map[string][]string{{"appKey": {}}},
	}
	if !r.appOnly {
		op.Security = append(op.Security, map[string][]string{"sessionToken": {}})
	}
	if r.creates {
		op.DefaultStatus = http.StatusCreated
	}
	httpapi.Handle(api, op, func(ctx context.Context, bearer string, serve func(auth.Agent) error) error {
		by, err := s.Auth.Agent(ctx, bearer)
		if err != nil {
			return err
		}
		return s.Attempt(ctx, by, r.Operation, func() error {
			if err := by.RequireApp(); r.appOnly && err != nil {
				return err
			}
			return serve(by)
		})
	}, handler)
	describeRoute(api, r)
}

func (s *Service) openSession(ctx context.Context, by auth.Agent, in *struct{ Body refund.NewSession }) (*reply[refund.Session], error) {
	session, err := s.Auth.OpenSession(ctx, by, in.Body)
	return created(session, true, err)
}

type sessionInput struct {
	ID string `path:"id"`
}

func (s *Service) getSession(ctx context.Context, by auth.Agent, in *sessionInput) (*reply[refund.Session], error) {
	return ok(s.Auth.Session(ctx, by, in.ID))
}

type stageInput struct {
	ID   string `path:"id"`
	Body struct {
		Stage refund.Stage `json:"stage" enum:"consult,request"`
	}
}

func (s *Service) setStage(ctx context.Context, by auth.Agent, in *stageInput) (*reply[refund.Session], error) {
	return ok(s.Auth.SetStage(ctx, by, in.ID, in.Body.Stage))
}

type orderInput struct {
	ID         string `path:"id" doc:"Path-escaped: #W123 is %23W123."`
	CustomerID string `query:"customer_id" doc:"Required with an app key."`
}

func (s *Service) getOrder(ctx context.Context, by auth.Agent, in *orderInput) (*reply[refund.OrderView], error) {
	return ok(s.Order(ctx, by, in.CustomerID, in.ID))
}

func (s *Service) checkRefund(ctx context.Context, by auth.Agent, in *struct{ Body refund.Request }) (*reply[refund.Eligibility], error) {
	return ok(s.Check(ctx, by, in.Body))
}

type requestInput struct {
	Key  string `header:"Idempotency-Key" doc:"Required. New for each request, the same for a retry, and remembered for good."`
	Body refund.Request
}

func (s *Service) requestRefund(ctx context.Context, by auth.Agent, in *requestInput) (*reply[refund.State], error) {
	return created(s.Submit(ctx, by, in.Key, in.Body))
}

type listInput struct {
	CustomerID   string        `query:"customer_id"`
	OrderID      string        `query:"order_id"`
	Status       refund.Status `query:"status" enum:"checking,pending,paying,unknown,succeeded,failed,denied,rejected,canceled,expired,unverified"`
	UpdatedSince time.Time     `query:"updated_since"`
	Cursor       refund.ID     `query:"cursor" doc:"The next of the page before."`
	Next         refund.ID     `query:"next" doc:"Another name for cursor."`
	Limit        int           `query:"limit" default:"50" minimum:"1" maximum:"200"`
}

func (s *Service) listRefunds(ctx context.Context, by auth.Agent, in *listInput) (*reply[refund.Page[refund.State]], error) {
	return ok(s.List(ctx, by, store.Filter{
		CustomerID: in.CustomerID, OrderID: in.OrderID, Status: in.Status, UpdatedSince: in.UpdatedSince,
		After: cmp.Or(in.Cursor, in.Next), Limit: in.Limit,
	}))
}

type followInput struct {
	ID   refund.ID `path:"id"`
	Wait string    `query:"wait" doc:"Hold until the status is final, for a duration such as 20s; 60s at most."`
}

func (s *Service) getRefund(ctx context.Context, by auth.Agent, in *followInput) (*reply[refund.State], error) {
	wait, err := ParseWait(in.Wait)
	if err != nil {
		return nil, err
	}
	return ok(s.Get(ctx, by, in.ID, wait))
}

type idInput struct {
	ID refund.ID `path:"id"`
}

func (s *Service) cancelRefund(ctx context.Context, by auth.Agent, in *idInput) (*reply[refund.State], error) {
	return ok(s.Cancel(ctx, by, in.ID))
}

type confirmInput struct {
	ID   refund.ID `path:"id"`
	Body refund.Confirmation
}

func (s *Service) confirmRefund(ctx context.Context, by auth.Agent, in *confirmInput) (*reply[refund.State], error) {
	return ok(s.Confirm(ctx, by, in.ID, in.Body))
}
