package approvalui

import (
	"github.com/refundgate/refundgate/internal/gate"
)

const operationsPath = "/operations"

type operationsPage struct {
	Paused   bool
	Troubles []*trouble
}

// trouble is the stuck requests that share a cause.
type trouble struct {
	Why, Do string
	Count   int
	Rows    []row // the oldest page of them
}

func (d *Desk) showOperations(v *visit) error {
	stuck, err := d.Gate.Stuck(v.Context(), v.person.Tenant)
	if err != nil {
		return err
	}
	maker, err := d.rowsFor(v)
	if err != nil {
		return err
	}
	var p operationsPage
	if p.Troubles, err = troubles(maker, stuck); err != nil {
		return err
	}
	if p.Paused, err = maker.q.Paused(v.person.Tenant); err != nil {
		return err
	}
	return d.show(v, page{Name: "operations", Title: "Operations", Section: operationsPath, Data: p})
}

func troubles(maker rowMaker, stuck []gate.Stuck) (list []*trouble, err error) {
	byCause := map[string]*trouble{}
	for _, s := range stuck {
		t := byCause[s.Why]
		if t == nil {
			t = &trouble{Why: s.Why, Do: s.Do}
			byCause[s.Why], list = t, append(list, t)
		}
		if t.Count++; t.Count > pageSize {
			continue
		}
		r, err := maker.q.Request(s.ID)
		if err != nil {
			return nil, err
		}
		made, err := maker.row(r)
		if err != nil {
			return nil, err
		}
		t.Rows = append(t.Rows, made)
	}
	return list, nil
}
