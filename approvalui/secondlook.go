package approvalui

import (
	"errors"
	"strconv"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// secondLookers may read the queue. Only an auditor marks.
var secondLookers = []refund.Role{refund.Auditor, refund.Supervisor}

type secondLooksPage struct {
	Finding store.Finding
	Rows    []row
	Later   string
}

func (d *Desk) showSecondLooks(v *visit) error {
	p := secondLooksPage{Finding: store.Finding(v.Form.Get("finding"))}
	after, _ := strconv.ParseInt(v.Form.Get("cursor"), 10, 64) // the start, if there is none
	q := d.Store.Read(v.Context())
	looks, err := q.SecondLooks(v.person.Tenant, p.Finding, after, pageSize+1)
	if err != nil {
		return err
	}
	if len(looks) > pageSize {
		looks = looks[:pageSize]
		p.Later = v.withParam("cursor", strconv.FormatInt(looks[pageSize-1].Seq, 10))
	}
	for _, look := range looks {
		r, err := q.Request(look.RequestID)
		if err != nil {
			return err
		}
		p.Rows = append(p.Rows, row{Request: r, viewer: v.person, now: d.Gate.Now()})
	}
	return d.show(v, page{Name: "secondlooks", Title: "Second looks", Section: "/second-looks", Data: p})
}

// secondLookView is a second look that is still to be given.
type secondLookView struct{ WhyNot string }

func (d *Desk) fillSecondLook(v *visit, p *requestPage) error {
	if p.PaidAt.IsZero() || !v.person.Holds(refund.Auditor) {
		return nil
	}
	look, err := d.Store.Read(v.Context()).SecondLook(p.ID)
	if errors.Is(err, store.ErrNotFound) || look.Finding != store.Unmarked {
		return nil
	}
	p.SecondLook = &secondLookView{}
	if refusal := gate.MayMark(v.person, p.Request, p.Review.Decisions); refusal != nil {
		p.SecondLook.WhyNot = refusal.Error()
	}
	return err
}

func (d *Desk) markSecondLook(v *visit) error {
	err := d.Gate.MarkSecondLook(v.Context(), v.person, v.requestID(), store.Finding(v.PostForm.Get("finding")), v.typed("note"))
	if err != nil {
		return d.refuseForm(v, "mark_second_look", err)
	}
	return v.redirect("/second-looks")
}
