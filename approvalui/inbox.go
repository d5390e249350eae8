package approvalui

import (
	"errors"
	"slices"
	"strconv"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// These bound a list's cost, however many requests wait.
const (
	pageSize  = 25
	scanLimit = 200 // waiting requests that a filter looks through for one page
	countCap  = 500
)

// filter is one tab of the inbox.
type filter struct {
	Name, Label string
	keeps       func(row) bool
}

var filters = []filter{
	{"", "All", func(row) bool { return true }},
	{"mine", "For me", func(r row) bool { return r.WhyNotApprove() == "" }},
	{"flagged", "Flagged", row.Flagged},
	{"held", "On hold", row.OnHold},
	{"calls", "Tool calls", row.IsCall},
}

// scan finds up to want waiting requests that keeps accepts. It returns where
// to go on from, or nil at the end of the list.
func (m rowMaker) scan(after store.Place, want int, keeps func(row) bool) (found []row, next *store.Place, err error) {
	for seen := 0; ; {
		batch, err := m.q.Waiting(m.viewer.Tenant, after, pageSize+1)
		if err != nil {
			return nil, nil, err
		}
		for _, r := range batch {
			if seen++; len(found) == want || seen > max(want, scanLimit) {
				return found, &after, nil
			}
			made, err := m.row(r)
			if err != nil {
				return nil, nil, err
			}
			if after = r.Place(); keeps(made) {
				found = append(found, made)
			}
		}
		if len(batch) <= pageSize {
			return found, nil, nil
		}
	}
}

type inboxPage struct {
	Filters  []filter
	Filter   filter
	Rows     []row
	Waiting  string // the count
	Later    string // the next page's address
	IsFirst  bool
	Decides  bool // the person is not only an operator or an auditor
	Bulk     bool
	Paused   bool
	Previous *row
}

func (d *Desk) showInbox(v *visit) (err error) {
	chosen := slices.IndexFunc(filters, func(f filter) bool { return f.Name == v.Form.Get("show") })
	p := inboxPage{Filters: filters, Filter: filters[max(chosen, 0)], IsFirst: v.Form.Get("cursor") == "", Decides: decides(v.person)}
	if p.Rows, p.Later, err = d.waiting(v, pageSize, p.Filter.keeps); err != nil {
		return err
	}
	if err := d.fillInboxHead(v, &p); err != nil {
		return err
	}
	return d.show(v, page{Name: "inbox", Title: "Inbox (" + p.Waiting + ")", Section: "/", Live: v.URL.RequestURI(), Data: p})
}

func decides(person store.Reviewer) bool {
	return slices.ContainsFunc(person.Roles, func(role refund.Role) bool { return role != refund.Operator && role != refund.Auditor })
}

// waiting is one page of the waiting requests from the visit's cursor, and the
// address of the next page if there is one.
func (d *Desk) waiting(v *visit, want int, keeps func(row) bool) (found []row, later string, err error) {
	after, err := parseCursor(v.Form.Get("cursor"))
	if err != nil {
		return nil, "", err
	}
	maker, err := d.rowsFor(v)
	if err != nil {
		return nil, "", err
	}
	found, next, err := maker.scan(after, want, keeps)
	if next != nil {
		later = v.withParam("cursor", cursorOf(*next))
	}
	return found, later, err
}

func (d *Desk) fillInboxHead(v *visit, p *inboxPage) error {
	q := d.Store.Read(v.Context())
	n, err := q.CountWaiting(v.person.Tenant, countCap+1)
	if err != nil {
		return err
	}
	if p.Waiting = strconv.Itoa(min(n, countCap)); n > countCap {
		p.Waiting += "+"
	}
	policy, err := d.Gate.Policy(v.Context(), v.person.Tenant)
	if err != nil {
		return err
	}
	p.Bulk = policy.Bulk.Count > 0
	if p.Paused, err = q.Paused(v.person.Tenant); err != nil {
		return err
	}
	p.Previous, err = d.previous(v)
	return err
}

// previous is the request that the person has just decided. It is read from the
// store, so the page says what became of it and not what was hoped.
func (d *Desk) previous(v *visit) (*row, error) {
	id := refund.ID(v.URL.Query().Get("decided"))
	if id == "" {
		return nil, nil
	}
	r, err := d.Gate.Request(v.Context(), id, gate.InTenant(v.person.Tenant))
	if errors.Is(err, refund.NotFound) {
		return nil, nil
	}
	return &row{Request: r, viewer: v.person, now: d.Gate.Now()}, err
}

// openNext opens the most pressing request that the person can approve and no
// colleague has open.
func (d *Desk) openNext(v *visit) error {
	path, err := d.nextPath(v, "")
	if err != nil {
		return err
	}
	return v.redirect(path)
}

// nextPath is the inbox if there is nothing to open.
func (d *Desk) nextPath(v *visit, not refund.ID) (string, error) {
	found, _, err := d.waiting(v, 1, func(r row) bool {
		return r.ID != not && r.WhyNotApprove() == "" && r.ClaimedBy == "" && (!r.OnHold() || r.Urgent())
	})
	if len(found) == 0 {
		return "/", err
	}
	return found[0].Path(), nil
}
