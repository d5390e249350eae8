package approvalui

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/httpapi"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

const (
	// refreshWithin is how long a page waits for the shop before it shows the
	// stored round, and says so.
	refreshWithin = 3 * time.Second
	othersShown   = 5
)

// requestPage is all that is known of one request.
type requestPage struct {
	row
	Review  gate.Review
	Package *refund.Package // nil until the evidence has been read
	Order   *orderView      // nil without an order, as for a tool call
	// Private says that the viewer may read evidence and people's words.
	Private bool

	Refreshed time.Time // when this page found the facts unchanged; zero if it did not look
	Unread    bool      // it looked, and the shop did not answer
	Paused    bool

	Story      []moment
	Others     []row // the customer's latest
	Holds      []holdOption
	MayReopen  bool
	ReopenedAs string // the path of the request that reopened it
	SecondLook *secondLookView
	Feedback   *feedbackView
	History    string
	Previous   *row

	Problem *refund.Problem // why the form that was just sent was refused
	Sent    url.Values      // that form, so that nothing typed is lost
}

func (d *Desk) showRequest(v *visit) error { return d.showRequestAfter(v, nil) }

// showRequestAfter shows the request as it now stands, under the refusal of a
// form if there was one.
func (d *Desk) showRequestAfter(v *visit, refusal error) error {
	p := &requestPage{Sent: v.PostForm}
	if err := d.find(v, p); err != nil {
		return err
	}
	shown := page{Name: "request", Title: "Request", Section: "/", Live: p.Path(), Stamp: p.stamp(), Data: p}
	if v.Header.Get(stampHeader) == shown.Stamp {
		v.w.WriteHeader(http.StatusNoContent)
		return nil
	}
	if p.Previous != nil {
		shown.Live += "?decided=" + string(p.Previous.ID)
	}
	if !p.IsCall() {
		shown.Title = "Refund of " + p.What()
	}
	if refusal != nil {
		p.Problem = new(httpapi.ProblemOf(refusal))
		shown.Status = p.Problem.Status
	}
	for _, fill := range []func(*visit, *requestPage) error{d.fillReview, d.fillStory, d.fillOthers, d.fillChoices, d.fillSecondLook} {
		if err := fill(v, p); err != nil {
			return err
		}
	}
	return d.show(v, shown)
}

// find loads what the stamp is made of, which is all that a poll costs while
// nothing changes.
func (d *Desk) find(v *visit, p *requestPage) error {
	r, err := d.Gate.Request(v.Context(), v.requestID(), gate.InTenant(v.person.Tenant))
	if err != nil {
		return err
	}
	if !v.isPoll() && v.Method != http.MethodHead && !r.Status.Final() {
		if r, err = d.refresh(v, r, p); err != nil {
			return err
		}
	}
	maker, err := d.rowsFor(v)
	if err != nil {
		return err
	}
	if p.row, err = maker.row(r); err != nil {
		return err
	}
	p.Previous, err = d.previous(v)
	return err
}

// refresh reads the facts again, so that nobody is shown a doomed round.
func (d *Desk) refresh(v *visit, r store.Request, p *requestPage) (store.Request, error) {
	ctx, cancel := context.WithTimeout(v.Context(), refreshWithin)
	defer cancel()
	began := d.Gate.Now()
	fresh, err := d.Gate.Refresh(ctx, r)
	if _, later := errors.AsType[*gate.Later](err); later || isRefusal(err) || err != nil && ctx.Err() != nil {
		p.Unread = true
		return r, nil
	}
	if fresh.Version != r.Version {
		d.Workflows.Wake(v.Context(), fresh)
	}
	if fresh.Status == refund.Pending {
		p.Refreshed = began
	}
	return fresh, err
}

// stamp changes with anything on the page that should be seen at once.
func (p *requestPage) stamp() string {
	var previous refund.Status
	if p.Previous != nil {
		previous = p.Previous.Status
	}
	return url.QueryEscape(fmt.Sprint(p.Version, p.ClaimedBy, p.TimeLeft(), previous))
}

func (d *Desk) fillReview(v *visit, p *requestPage) (err error) {
	p.Private = gate.SeesPackage(v.person, p.Request)
	if p.Feedback, err = d.feedbackOn(v, p.Request); err != nil {
		return err
	}
	if d.HistoryURL != nil && v.person.Holds(refund.Operator) {
		p.History = d.HistoryURL(p.WorkflowID)
	}
	if p.Paused, err = d.Store.Read(v.Context()).Paused(p.Tenant); err != nil {
		return err
	}
	if p.Review, err = d.Gate.Review(v.Context(), p.Request); err != nil || p.Review.Round == nil {
		return err
	}
	p.Package = &p.Review.Round.Package
	if !slices.ContainsFunc(p.Package.Evidence, func(e refund.Evidence) bool { return e.Kind == refund.OrderEvidence }) {
		return nil
	}
	order, err := p.Package.Order()
	if err != nil {
		return err
	}
	recorded, err := d.Gate.AsRecorded(v.Context(), p.Request, order)
	p.Order = viewOrder(order, recorded, p.Request)
	return err
}

func (d *Desk) fillOthers(v *visit, p *requestPage) error {
	if p.Erased() {
		return nil // the empty id would match every customer
	}
	latest, err := d.Store.Read(v.Context()).Requests(store.Filter{Tenant: p.Tenant, CustomerID: p.CustomerID, Limit: othersShown + 1})
	for _, r := range latest {
		if r.ID != p.ID && len(p.Others) < othersShown {
			p.Others = append(p.Others, row{Request: r, viewer: p.viewer, now: p.now})
		}
	}
	return err
}

// Because says why there is a new round.
func (p *requestPage) Because() string {
	cause := p.Review.Round.Cause
	return cmp.Or(causes[cause], string(cause))
}

// Flagged looks at the evidence too.
func (p *requestPage) Flagged() bool {
	return p.row.Flagged() || p.Package != nil && gate.PackageFlagged(*p.Package)
}

// ground is one reason for the route.
type ground struct {
	refund.Reason
	Warning bool
}

// Grounds are the reasons for the route, without those listed as unverified.
func (p *requestPage) Grounds() (grounds []ground) {
	for _, reason := range p.Package.Rules {
		if !slices.Contains(p.Package.Unverified, reason) {
			grounds = append(grounds, ground{reason, gate.IsWarning(reason)})
		}
	}
	return grounds
}

// SkipPath opens the next request after this one.
func (p *requestPage) SkipPath() string { return "/next?cursor=" + cursorOf(p.Place()) }

// Arguments are a tool call's: the package's own once there is one, since those
// are what a decision binds.
func (p *requestPage) Arguments() (json.RawMessage, error) {
	call := refund.ToolCall{}
	if p.Package == nil {
		return p.Asked.Call.Arguments, nil
	}
	err := json.Unmarshal(p.Package.Arguments, &call)
	return call.Arguments, err
}
