package approvalui

import (
	"fmt"
	"slices"
	"time"

	"github.com/refundgate/refundgate/internal/insights"
)

// chart is stacked bars, placed in percentages: it fills any width, and its text
// keeps its size.
type chart struct {
	Step        string
	Bars        []chartBar
	Grid, Dates []chartLabel
}

type chartBar struct {
	Title, Path string
	X, Width    string
	Blocks      []chartBlock
}

type chartBlock struct{ Tone, Y, Height string }

type chartLabel struct{ At, Text string }

// Chart shows the outcomes in each step of the period.
func (p *figuresPage) Chart() chart {
	c, totals := chart{Step: "day"}, make([]int, len(p.Steps))
	if p.step() > day {
		c.Step = "week"
	}
	for i, counts := range p.Steps {
		for _, n := range counts {
			totals[i] += n
		}
	}
	top := roundTop(slices.Max(totals))
	for _, line := range [...]int{0, top / 2, top} {
		c.Grid = append(c.Grid, chartLabel{At: share(top-line, top), Text: compact(line)})
	}
	for i, total := range totals {
		if total > 0 {
			c.Bars = append(c.Bars, p.bar(i, total, top))
		}
	}
	c.Dates = p.dates()
	return c
}

func (p *figuresPage) stepAt(i int) period {
	step := p.period
	if step.From = p.From.Add(time.Duration(i) * p.step()); i < len(p.Steps)-1 {
		step.Until = step.From.Add(p.step())
	}
	return step
}

func (p *figuresPage) bar(i, total, top int) chartBar {
	step, tenths := p.stepAt(i), 10*len(p.Steps)
	b := chartBar{Title: step.Words() + ": " + count(total, "request"), Path: step.pathBehind(insights.All), X: share(10*i+1, tenths), Width: share(8, tenths)}
	stacked := 0
	for _, outcome := range insights.Outcomes {
		f := insights.ByOutcome.Of(outcome)
		if n := p.Steps[i][f]; n > 0 {
			stacked += n
			b.Blocks = append(b.Blocks, chartBlock{string(outcome), share(top-stacked, top), share(n, top)})
			b.Title += fmt.Sprintf("\n%s: %d", figureLabels[f], n)
		}
	}
	return b
}

// dates are few enough for a phone.
func (p *figuresPage) dates() (labels []chartLabel) {
	steps := len(p.Steps)
	every := (steps + 3) / 4
	for i := every / 2; i < steps; i += every {
		labels = append(labels, chartLabel{At: share(2*i+1, 2*steps), Text: p.stepAt(i).From.Format("2 Jan")})
	}
	return labels
}

// roundTop is the least round number, with a round half, that is at least n.
func roundTop(n int) int {
	for unit := 1; ; unit *= 10 {
		for _, top := range [...]int{2, 4, 6, 8, 10, 12, 16} {
			if top*unit >= n {
				return top * unit
			}
		}
	}
}

func compact(n int) string {
	if n >= 1000 && n%1000 == 0 {
		return fmt.Sprint(n/1000, "k")
	}
	return fmt.Sprint(n)
}
