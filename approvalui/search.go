package approvalui

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

type searchPage struct {
	Query    string
	Status   refund.Status
	Statuses []statusOption
	Rows     []row
	Older    string // the next page's address
}

type statusOption struct {
	Value refund.Status
	Label string
}

func (d *Desk) showSearch(v *visit) error {
	p := searchPage{Query: strings.TrimSpace(v.Form.Get("q")), Status: refund.Status(v.Form.Get("status"))}
	if err := refund.CheckOptionalName("search", p.Query); err != nil {
		return err
	}
	switch r, err := d.Gate.Request(v.Context(), refund.ID(strings.TrimPrefix(p.Query, "refund/")), gate.InTenant(v.person.Tenant)); {
	case err == nil:
		return v.redirect(requestPath(r.ID))
	case !errors.Is(err, refund.NotFound):
		return err
	}
	if err := d.fillSearch(v, &p); err != nil {
		return err
	}
	return d.show(v, page{Name: "search", Title: "Requests", Section: "/requests", Data: p})
}

func (d *Desk) fillSearch(v *visit, p *searchPage) error {
	for _, status := range refund.Statuses() {
		p.Statuses = append(p.Statuses, statusOption{status, standings[status].Label})
	}
	maker, err := d.rowsFor(v)
	if err != nil {
		return err
	}
	found, err := search(maker.q, store.Filter{Tenant: v.person.Tenant, Status: p.Status, After: refund.ID(v.Form.Get("cursor")), Limit: pageSize + 1}, p.Query)
	if err != nil {
		return err
	}
	if len(found) > pageSize {
		found = found[:pageSize]
		p.Older = v.withParam("cursor", string(found[pageSize-1].ID))
	}
	p.Rows, err = maker.rows(found)
	return err
}

// search lists newest first. It matches whole ids only, so that each try is one
// walk of an index.
func search(q store.Queries, f store.Filter, query string) (found []store.Request, err error) {
	byCustomer := f
	byCustomer.CustomerID = query
	tries := []store.Filter{byCustomer}
	for _, f.OrderID = range orderSpellings(query) {
		tries = append(tries, f)
	}
	for _, try := range tries {
		more, err := q.Requests(try)
		if err != nil {
			return nil, err
		}
		found = append(found, more...)
	}
	slices.SortFunc(found, func(a, b store.Request) int { return cmp.Compare(b.Seq, a.Seq) })
	return slices.CompactFunc(found, func(a, b store.Request) bool { return a.Seq == b.Seq }), nil
}

// orderSpellings lets "w123" find "#W123", and "#A123" find "A123".
func orderSpellings(query string) []string {
	bare := strings.ToUpper(strings.TrimPrefix(query, "#"))
	if bare == "" {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values([]string{query, bare, "#" + bare})))
}
