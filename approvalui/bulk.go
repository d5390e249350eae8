package approvalui

import (
	"slices"
	"strings"
	"sync"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/httpapi"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

// bulkPageSize bounds how many packages one page reads.
const bulkPageSize = 50

type bulkPage struct {
	Caps    policies.Bulk
	Fit     []row
	LeftOut []verdict
	Later   string
	Problem *refund.Problem
	picked  []string // in the form that has just been refused
}

// verdict is a request, and why it was left out if it was.
type verdict struct {
	row
	Why string
}

// Pick is the value of a request's checkbox, which binds it to the round shown.
func (r row) Pick() string { return string(r.ID) + " " + string(r.Fingerprint) }

// WasPicked reports whether a refused form had a request checked.
func (p bulkPage) WasPicked(r row) bool { return slices.Contains(p.picked, r.Pick()) }

func (d *Desk) showBulk(v *visit) error { return d.showBulkAfter(v, nil) }

func (d *Desk) showBulkAfter(v *visit, refusal error) error {
	policy, err := d.Gate.Policy(v.Context(), v.person.Tenant)
	if err != nil {
		return err
	}
	p := &bulkPage{Caps: policy.Bulk, picked: v.PostForm["pick"]}
	if err := d.fillBulk(v, p); err != nil {
		return err
	}
	shown := page{Name: "bulk", Title: "Approve several", Section: "/", Data: p}
	if refusal != nil {
		p.Problem = new(httpapi.ProblemOf(refusal))
		shown.Status = p.Problem.Status
	}
	return d.show(v, shown)
}

func (d *Desk) fillBulk(v *visit, p *bulkPage) (err error) {
	var waiting []row
	waiting, p.Later, err = d.waiting(v, bulkPageSize, func(r row) bool { return r.WhyNotApprove() == "" })
	for _, r := range waiting {
		switch err := d.Gate.MayBulk(v.Context(), v.person, r.Request, p.Caps); {
		case err == nil:
			p.Fit = append(p.Fit, r)
		case isRefusal(err):
			p.LeftOut = append(p.LeftOut, verdict{r, err.Error()})
		default:
			return err
		}
	}
	return err
}

type bulkResult struct{ Approved, Refused []verdict }

func (d *Desk) approveInBulk(v *visit) error {
	var picks []gate.Pick
	for _, value := range v.PostForm["pick"] {
		id, fingerprint, _ := strings.Cut(value, " ")
		picks = append(picks, gate.Pick{ID: refund.ID(id), Fingerprint: refund.Fingerprint(fingerprint)})
	}
	picked, err := d.Gate.ApproveInBulk(v.lasting(), v.person, picks)
	var result bulkResult
	var wakes sync.WaitGroup // together, since each waits a while for a Temporal that is away
	defer wakes.Wait()
	for _, p := range picked {
		wakes.Go(func() { d.Workflows.Wake(v.Context(), p.Request) })
		if r := (row{Request: p.Request, viewer: v.person, now: d.Gate.Now()}); p.Refusal == nil {
			result.Approved = append(result.Approved, verdict{row: r})
		} else {
			result.Refused = append(result.Refused, verdict{r, p.Refusal.Error()})
		}
	}
	switch {
	case isRefusal(err):
		return d.showBulkAfter(v, err)
	case err != nil:
		return err
	default:
		return d.show(v, page{Name: "bulkresult", Title: "Approve several", Section: "/", Data: result})
	}
}
