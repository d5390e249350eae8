package approvalui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/refundgate/refundgate/internal/insights"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// rulesShown keeps a policy of a thousand rules to a page.
const rulesShown = 50

// figuresPage is the insights page.
type figuresPage struct {
	period
	insights.Report
	Reviewers        []reviewerLine
	IncidentsPartial bool

	incidents map[insights.Figure][]store.Entry
}

// figure is a number on the page, and the way to its requests.
type figure struct {
	Label, Value, Path string
	Count              int
	Tone               string // a class of the style sheet
	Width              string // of its bar, if it has one
	Note               string
}

func (p *figuresPage) figure(f insights.Figure) figure {
	n := p.Counts[f] + len(p.incidents[f])
	return figure{Label: figureLabels[f], Value: strconv.Itoa(n), Path: p.pathBehind(f), Count: n}
}

func share(part, whole int) string {
	return fmt.Sprintf("%.2f%%", 100*float64(part)/float64(max(whole, 1)))
}

// Total is how many requests the period has.
func (p *figuresPage) Total() int { return p.Counts[insights.All] }

// AppChoices includes the chosen app, even if it has no requests.
func (p *figuresPage) AppChoices() []string {
	if p.App == "" || slices.Contains(p.Apps, p.App) {
		return p.Apps
	}
	return append([]string{p.App}, p.Apps...)
}

// Headlines are the five figures to see first.
func (p *figuresPage) Headlines() []figure {
	all, person, expired := p.figure(insights.All), p.figure(insights.NeededPerson), p.figure(insights.ByStatus.Of(refund.Expired))
	all.Note = fmt.Sprint(p.Counts[insights.ByOutcome.Of(insights.Open)], " still open")
	person.Value, person.Note = percent(person.Count, p.Counts[insights.Routed]), fmt.Sprint(person.Count, " of ", p.Counts[insights.Routed], " routed")
	expired.Label, expired.Note = "Expired", percent(expired.Count, all.Count)+" of requests"
	return []figure{
		all, person, p.median("Time to a decision", insights.Decided, p.ToDecision), p.median("Time to payment", insights.Paid, p.ToPayment), expired,
	}
}

func (p *figuresPage) median(label string, of insights.Figure, s insights.Spread) figure {
	f := p.figure(of)
	if f.Label, f.Value, f.Note = label, "–", "none yet"; f.Count > 0 {
		f.Value, f.Note = lapse(s.Median), "median; 90% within "+lapse(s.Slowest10th)
	}
	return f
}

// Outcomes are the chart's legend.
func (p *figuresPage) Outcomes() (all []figure) {
	for _, outcome := range insights.Outcomes {
		f := p.figure(insights.ByOutcome.Of(outcome))
		f.Tone = string(outcome)
		all = append(all, f)
	}
	return all
}

// Statuses are those that any request has.
func (p *figuresPage) Statuses() (all []figure) {
	for _, part := range p.Parts(insights.ByStatus, 1) {
		_, status := part.Split()
		f := p.figure(part)
		f.Label = standings[refund.Status(status[0])].Label
		all = append(all, f)
	}
	return withBars(all)
}

func withBars(all []figure) []figure {
	most := 0
	for _, f := range all {
		most = max(most, f.Count)
	}
	for i := range all {
		all[i].Width = share(all[i].Count, most)
	}
	return all
}

// DecisionWaits is a histogram.
func (p *figuresPage) DecisionWaits() []figure { return p.waits(insights.ToDecision) }

// PaymentWaits is a histogram.
func (p *figuresPage) PaymentWaits() []figure { return p.waits(insights.ToPayment) }

func (p *figuresPage) waits(of insights.Figure) (all []figure) {
	for bar := range len(insights.Waits) + 1 {
		f := p.figure(of.Of(bar))
		f.Label = waitLabel(bar)
		all = append(all, f)
	}
	return withBars(all)
}

// moneyLine is one currency's amounts, by outcome.
type moneyLine struct {
	Currency string
	Amounts  []figure
}

// Currencies are never added to each other, or drawn on one scale.
func (p *figuresPage) Currencies() (lines []moneyLine) {
	for _, part := range p.Parts(insights.ByCurrency, 2) {
		_, names := part.Split()
		if slices.ContainsFunc(lines, func(l moneyLine) bool { return l.Currency == names[0] }) {
			continue
		}
		line := moneyLine{Currency: names[0]}
		for _, outcome := range insights.Outcomes {
			of := insights.ByCurrency.Of(line.Currency, outcome)
			f := p.figure(of)
			f.Label, f.Tone, f.Value = figureLabels[insights.ByOutcome.Of(outcome)], string(outcome), cmp.Or(string(p.Money[of].Decimal()), "–")
			line.Amounts = append(line.Amounts, f)
		}
		lines = append(lines, line)
	}
	return lines
}

// ruleLine is one reason for one route.
type ruleLine struct {
	Code, Route                string
	Matches, Agreed, Disagreed figure
	Agreement, Width           string
}

// Rules are the reasons of each request's last round, the commonest first.
func (p *figuresPage) Rules() (lines []ruleLine) {
	rules := p.Parts(insights.ByRule, 2)
	for _, rule := range rules[:min(len(rules), rulesShown)] {
		_, names := rule.Split()
		l := ruleLine{Code: names[1], Route: names[0], Matches: p.figure(rule), Agreed: p.figure(rule.Of(insights.Agreed)), Disagreed: p.figure(rule.Of(insights.Disagreed))}
		// On other routes people speak up mostly to object, so a share would mislead.
		if heard := l.Agreed.Count + l.Disagreed.Count; heard > 0 && l.Route == string(refund.Review) {
			l.Agreement, l.Width = percent(l.Agreed.Count, heard), share(l.Agreed.Count, heard)
		}
		lines = append(lines, l)
	}
	return lines
}

// RulesLeftOut counts the rarest rules, which are not listed.
func (p *figuresPage) RulesLeftOut() int { return max(0, len(p.Parts(insights.ByRule, 2))-rulesShown) }

type reviewerLine struct {
	Email                    string
	Decided, Approved, Hasty figure
	RubberStamps             bool
}

func (p *figuresPage) reviewers(q store.Queries) (lines []reviewerLine, err error) {
	for _, f := range p.Parts(insights.ByReviewer, 1) {
		_, id := f.Split()
		person, err := q.Reviewer(id[0])
		if err != nil {
			return nil, err
		}
		lines = append(lines, reviewerLine{person.Email, p.figure(f), p.figure(f.Of(insights.Approvals)), p.figure(f.Of(insights.Hasty)), p.RubberStamps(f)})
	}
	return lines, nil
}

// Hindsight is what auditors and supervisors said afterwards.
func (p *figuresPage) Hindsight() []figure {
	look, mark := insights.BySecondLook, insights.ByMark
	return p.list(look.Of(store.Right), look.Of(store.Wrong), look.Of(insights.Waiting),
		mark.Of(store.ShouldHaveStopped), mark.Of(store.NeedlessReview), mark.Of(store.NeedlessRefusal))
}

// Trouble lists every sign, so that a zero says that it was looked for.
func (p *figuresPage) Trouble() []figure {
	unknown := p.figure(insights.ByStatus.Of(refund.Unknown))
	unknown.Label = "Payouts that are still unknown"
	return append([]figure{unknown}, p.list(insights.WentUnknown, insights.ForeignOrder, insights.ForeignAttempt, insights.Flagged,
		insights.Duplicate, insights.Repeated, insights.StageRefused, insights.BudgetExhausted, insights.SessionStopped)...)
}

// Troubled reports whether there is any sign. A period without requests may have some.
func (p *figuresPage) Troubled() bool { return len(p.incidents) > 0 }

func (p *figuresPage) list(figures ...insights.Figure) (all []figure) {
	for _, f := range figures {
		all = append(all, p.figure(f))
	}
	return all
}
