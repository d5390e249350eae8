package approvalui

import (
	"cmp"
	"context"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/refundgate/refundgate/internal/auth"
	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/httpapi"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// ReviewSummary is a request as a list shows it.
type ReviewSummary struct {
	ID          refund.ID          `json:"id"`
	Status      refund.Status      `json:"status"`
	Action      refund.Action      `json:"action" enum:"issue_refund,call_tool"`
	Round       int                `json:"round"`
	Fingerprint refund.Fingerprint `json:"fingerprint,omitempty"`
	CustomerID  string             `json:"customer_id"`
	OrderID     string             `json:"order_id,omitempty"`
	Amount      refund.Decimal     `json:"amount,omitempty"`
	Currency    refund.Currency    `json:"currency,omitempty"`
	Tool        string             `json:"tool,omitempty"`
	Reasons     []refund.Reason    `json:"reasons"`
	Needs       refund.Needs       `json:"needed_approvals"`
	ExpiresAt   time.Time          `json:"expires_at,omitzero"`
	Receipt     *refund.Receipt    `json:"receipt"`
}

// Review is a request with all that there is to decide on.
type Review struct {
	ReviewSummary
	Package   *refund.Package `json:"package" doc:"Of the latest round; null until the evidence has been read."`
	ReadAt    time.Time       `json:"read_at,omitzero" doc:"When the package's evidence was read."`
	Cause     store.Cause     `json:"cause,omitempty" doc:"Why the round was opened. The first has no cause."`
	Changes   []refund.Change `json:"changes" doc:"What differs from the round before."`
	Decisions []Vote          `json:"decisions" doc:"Of every round, oldest first."`
}

// Vote is a decision that counted when it was made.
type Vote struct {
	refund.Decision
	Round    int       `json:"round"`
	Reviewer string    `json:"reviewer,omitempty" doc:"Absent on the customer's own confirmation."`
	At       time.Time `json:"at"`
}

type reply[T any] struct{ Body T }

// Register adds the review API.
func (d *Desk) Register(api *httpapi.API) {
	api.OpenAPI().Components.SecuritySchemes["reviewerToken"] = &huma.SecurityScheme{
		Type: "http", Scheme: "bearer", Description: "One person's token, from `refundgate reviewer token`. Never give it to a model.",
	}
	operate(d, api, "list_reviews", "GET", "/v1/reviews", "List the waiting requests, nearest deadline first", d.listReviews)
	operate(d, api, "get_review", "GET", "/v1/reviews/{id}", "Read a request's package, changes and decisions", d.getReview)
	operate(d, api, "decide", "POST", "/v1/reviews/{id}/decisions", "Decide on one fingerprint", d.postDecision)
}

func operate[I, O any](d *Desk, api *httpapi.API, name, method, path, summary string, handler func(context.Context, store.Reviewer, *I) (*reply[O], error)) {
	op := huma.Operation{
		OperationID: name, Method: method, Path: path, Summary: summary, Tags: []string{"Reviewers"},
		Security: []map[string][]string{{"reviewerToken": {}}},
	}
	httpapi.Handle(api, op, func(ctx context.Context, bearer string, serve func(store.Reviewer) error) error {
		person, err := d.holder(ctx, auth.Token, bearer)
		if err != nil {
			return err
		}
		return d.audited(ctx, person, name, serve(person))
	}, handler)
}

// audited puts a refusal on record, unless the gate has, and hands it back.
func (d *Desk) audited(ctx context.Context, by store.Reviewer, attempt string, refusal error) error {
	e := store.Entry{Tenant: by.Tenant, Actor: by.Actor(), Facts: store.Facts{Attempt: attempt}}
	return cmp.Or(d.Gate.RecordRefusal(context.WithoutCancel(ctx), e, refusal), refusal)
}

type listInput struct {
	Cursor string `query:"cursor" doc:"The next of the page before."`
	Next   string `query:"next" doc:"Another name for cursor."`
	Limit  int    `query:"limit" default:"50" minimum:"1" maximum:"200"`
}

func (d *Desk) listReviews(ctx context.Context, by store.Reviewer, in *listInput) (*reply[refund.Page[ReviewSummary]], error) {
	after, err := parseCursor(cmp.Or(in.Cursor, in.Next))
	if err != nil {
		return nil, err
	}
	waiting, err := d.Store.Read(ctx).Waiting(by.Tenant, after, in.Limit+1)
	page := refund.Page[ReviewSummary]{Items: []ReviewSummary{}}
	if len(waiting) > in.Limit {
		waiting = waiting[:in.Limit]
		page.Next = new(cursorOf(waiting[in.Limit-1].Place()))
	}
	for _, r := range waiting {
		page.Items = append(page.Items, summaryOf(r))
	}
	return &reply[refund.Page[ReviewSummary]]{page}, err
}

type reviewInput struct {
	ID refund.ID `path:"id"`
}

func (d *Desk) getReview(ctx context.Context, by store.Reviewer, in *reviewInput) (*reply[Review], error) {
	r, err := d.Gate.Request(ctx, in.ID, gate.InTenant(by.Tenant))
	if err != nil {
		return nil, err
	}
	if !gate.SeesPackage(by, r) {
		return nil, refund.Refuse(refund.RoleRequired, "The operator role alone does not let you read a package.")
	}
	found, err := d.Gate.Review(ctx, r)
	review := Review{ReviewSummary: summaryOf(r), Changes: refund.List(found.Changes), Decisions: []Vote{}}
	if round := found.Round; round != nil {
		review.Package, review.ReadAt, review.Cause = &round.Package, round.ReadAt, round.Cause
	}
	for _, decision := range found.Decisions {
		review.Decisions = append(review.Decisions, Vote{decision.Decision, decision.Round, decision.By.Email, decision.At})
	}
	return &reply[Review]{review}, err
}

type decisionInput struct {
	ID   refund.ID `path:"id"`
	Body refund.Decision
}

func (d *Desk) postDecision(ctx context.Context, by store.Reviewer, in *decisionInput) (*reply[ReviewSummary], error) {
	r, err := d.decide(ctx, by, in.ID, in.Body)
	return &reply[ReviewSummary]{summaryOf(r)}, err
}

// decide is the way from the API and the pages to the gate. A refused decision
// wakes the workflow too: it may have found the round expired or overtaken.
func (d *Desk) decide(ctx context.Context, by store.Reviewer, id refund.ID, decision refund.Decision) (store.Request, error) {
	r, err := d.Gate.Decide(ctx, by, id, decision)
	d.Workflows.Wake(ctx, r)
	return r, err
}

func summaryOf(r store.Request) ReviewSummary {
	s := gate.StateOf(r)
	summary := ReviewSummary{
		ID: s.ID, Status: s.Status, Action: r.Action, Round: s.Round, Fingerprint: s.Fingerprint,
		CustomerID: s.CustomerID, OrderID: s.OrderID, Amount: s.Amount, Currency: s.Currency,
		Reasons: s.Reasons, Needs: refund.List(r.Needs), ExpiresAt: s.ExpiresAt, Receipt: s.Receipt,
	}
	if r.Asked.Call != nil {
		summary.Tool = r.Asked.Call.Tool
	}
	return summary
}
