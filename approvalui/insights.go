package approvalui

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/refundgate/refundgate/internal/insights"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

const (
	insightsPath = "/insights"
	usualDays    = 30
	maxDays      = 366
	// countingPatience is how long a first visit reads before it says how far it has got.
	countingPatience = 1500 * time.Millisecond
)

// insightReaders may see how each reviewer decides.
var insightReaders = []refund.Role{refund.Supervisor, refund.Auditor}

type insightPages struct {
	*Desk
	index *insights.Index
}

func (d *Desk) routeInsights(mux *http.ServeMux) {
	pages := insightPages{d, &insights.Index{Store: d.Store, Now: d.Gate.Now, Patience: countingPatience}}
	mux.Handle("GET "+insightsPath, d.private(pages.showFigures, insightReaders...))
	mux.Handle("GET "+insightsPath+"/requests", d.private(pages.showBehind, insightReaders...))
	mux.Handle("POST /reviews/{id}/feedback", d.private(d.takeFeedback))
}

// period is a scope of whole days in UTC.
type period struct {
	insights.Scope
	today time.Time
}

func (d insightPages) periodOf(v *visit) (period, error) {
	today := d.Gate.Now().Truncate(day)
	last, err := dateIn(v, "to", today)
	if err != nil {
		return period{}, err
	}
	first, err := dateIn(v, "from", last.AddDate(0, 0, 1-usualDays))
	p := period{insights.Scope{Tenant: v.person.Tenant, App: v.Form.Get("app"), From: first, Until: last.Add(day)}, today}
	if err == nil && (p.days() < 1 || p.days() > maxDays) {
		err = refund.Invalid("from", "the period must be from 1 to %d days long", maxDays)
	}
	return p, cmp.Or(err, refund.CheckOptionalName("app", p.App))
}

func dateIn(v *visit, field string, usual time.Time) (time.Time, error) {
	if v.Form.Get(field) == "" {
		return usual, nil
	}
	date, err := time.Parse(time.DateOnly, v.Form.Get(field))
	if err != nil {
		return usual, refund.Invalid(field, "must be a date, such as 2027-03-01")
	}
	return date, nil
}

func (p period) days() int { return int(p.Until.Sub(p.From) / day) }

// step keeps a chart to 53 bars.
func (p period) step() time.Duration {
	if p.days() > 53 {
		return 7 * day
	}
	return day
}

// First is the first day, as a form writes it.
func (p period) First() string { return p.From.Format(time.DateOnly) }

// Last is the last day, as a form writes it.
func (p period) Last() string { return p.Until.Add(-day).Format(time.DateOnly) }

// Words names the period.
func (p period) Words() string {
	if p.days() == 1 {
		return p.From.Format("2 Jan 2006")
	}
	return p.From.Format("2 Jan 2006") + " to " + p.Until.Add(-day).Format("2 Jan 2006")
}

func (p period) query() url.Values {
	query := url.Values{"from": {p.First()}, "to": {p.Last()}}
	if p.App != "" {
		query.Set("app", p.App)
	}
	return query
}

// Path is the insights page of the period.
func (p period) Path() string { return insightsPath + "?" + p.query().Encode() }

func (p period) pathBehind(f insights.Figure) string {
	query := p.query()
	query.Set("figure", string(f))
	return insightsPath + "/requests?" + query.Encode()
}

type preset struct {
	Label, Path string
	Current     bool
}

// Presets are the periods that end today.
func (p period) Presets() (presets []preset) {
	for _, days := range [...]int{7, usualDays, 90, 365} {
		other := p
		other.From, other.Until = p.today.AddDate(0, 0, 1-days), p.today.Add(day)
		presets = append(presets, preset{count(days, "day"), other.Path(), other.Path() == p.Path()})
	}
	return presets
}

func (d insightPages) showFigures(v *visit) (err error) {
	p := &figuresPage{}
	if p.period, err = d.periodOf(v); err != nil {
		return err
	}
	if p.Report, err = d.index.Report(v.Context(), p.Scope, p.step()); err != nil || !p.Ready {
		return d.keepCounting(v, p.Coverage, err)
	}
	if p.incidents, p.IncidentsPartial, err = d.index.Incidents(v.Context(), p.Scope); err != nil {
		return err
	}
	if p.Reviewers, err = p.reviewers(d.Store.Read(v.Context())); err != nil {
		return err
	}
	return d.show(v, page{Name: "insights", Title: "Insights", Section: insightsPath, Data: p})
}

// keepCounting has the browser ask again, until the period has been read.
func (d insightPages) keepCounting(v *visit, c insights.Coverage, err error) error {
	if err != nil {
		return err
	}
	v.w.Header().Set("Refresh", "0")
	return d.show(v, page{Name: "insightscounting", Title: "Insights", Section: insightsPath, Status: http.StatusAccepted, Data: c})
}

// behindPage lists what one figure counts.
type behindPage struct {
	period
	Title     string
	Total     int
	Rows      []row
	Incidents []store.Entry
	Older     string
}

func (d insightPages) showBehind(v *visit) (err error) {
	p, figure := &behindPage{}, insights.Figure(v.Form.Get("figure"))
	if p.period, err = d.periodOf(v); err != nil {
		return err
	}
	if err := refund.CheckText("figure", string(figure), 2*refund.MaxNameBytes); err != nil {
		return err
	}
	if p.Title, err = titleOf(d.Store.Read(v.Context()), p.Tenant, figure); err != nil {
		return err
	}
	if figure.CountsEntries() {
		found, _, failure := d.index.Incidents(v.Context(), p.Scope)
		p.Incidents, err = pageOf(v, p, found[figure]), failure
	} else {
		seqs, coverage, failure := d.index.Requests(v.Context(), p.Scope, figure)
		if failure != nil || !coverage.Ready {
			return d.keepCounting(v, coverage, failure)
		}
		p.Rows, err = d.rowsAt(v, pageOf(v, p, seqs))
	}
	if err != nil {
		return err
	}
	return d.show(v, page{Name: "insightsbehind", Title: "Insights", Section: insightsPath, Data: p})
}

// pageOf cuts the asked-for page out of a list, and notes the list's length and the next page in p.
func pageOf[T any](v *visit, p *behindPage, all []T) []T {
	skip, _ := strconv.Atoi(v.Form.Get("skip")) // the start, if there is none
	skip, p.Total = min(max(skip, 0), len(all)), len(all)
	if skip+pageSize < len(all) {
		p.Older = v.withParam("skip", strconv.Itoa(skip+pageSize))
	}
	return all[skip:min(skip+pageSize, len(all))]
}

func (d insightPages) rowsAt(v *visit, seqs []int64) ([]row, error) {
	maker, err := d.rowsFor(v)
	if err != nil {
		return nil, err
	}
	var requests []store.Request
	for _, seq := range seqs {
		switch r, err := maker.q.RequestAt(v.person.Tenant, seq); {
		case err == nil:
			requests = append(requests, r)
		case !errors.Is(err, store.ErrNotFound): // it may have been deleted since it was counted
			return nil, err
		}
	}
	return maker.rows(requests)
}
