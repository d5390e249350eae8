package learn

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/learn/learntest"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

const (
	noDrones      = `refund.items.exists(i, i.name == "Drone")`
	smallUnopened = `refund.amount <= money("20.00 USD") && size(refund.items) > 0 && refund.items.all(i, !i.attributes.opened)`
)

// habitual rejects every drone and approves every small unopened return. It
// tosses a coin for the rest, and slips once in a hundred times.
func habitual(random *rand.Rand, r *learntest.Return) (approve bool) {
	slip := random.IntN(100) == 0
	switch {
	case r.Product == "Drone":
		r.Cents += 2000
		return slip
	case r.Cents <= 2000 && !r.Opened:
		return !slip
	default:
		return random.IntN(2) == 0
	}
}

func planted(t testing.TB, g *gatetest.Gate, n int) (all []store.Request) {
	random := rand.New(rand.NewPCG(8, 8))
	for i := range n {
		r := learntest.Draw(random, i)
		approve := habitual(random, &r)
		all = append(all, learntest.Settle(t, g, r.Submit(g), approve))
	}
	return all
}

func advise(t *testing.T, g *gatetest.Gate) Advice {
	t.Helper()
	p := gatetest.Must(g.Policy(t.Context(), gatetest.Tenant))(t)
	return gatetest.Must(Suggest(t.Context(), g.Gate, gate.Replay{Tenant: gatetest.Tenant, Policy: p.Policy}))(t)
}

func rulesOf(a Advice) (rules []string) {
	for _, s := range a.Suggestions {
		rules = append(rules, string(s.Then)+" "+s.When)
	}
	return rules
}

func TestSuggestFindsPlantedHabits(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	planted(t, g, 240)
	a := advise(t, g)
	if want := []string{"deny " + noDrones, "auto " + smallUnopened}; !slices.Equal(rulesOf(a), want) {
		t.Fatalf("suggested %q, want %q", rulesOf(a), want)
	}
	for _, s := range a.Suggestions {
		changed, _ := shifts(t, g, under(t, "name: tried\nrules:\n"+s.Rule()))
		disagreeing := slices.DeleteFunc(slices.Clone(changed), func(c Shift) bool { return (c.Status == refund.Rejected) != s.Looser })
		if len(changed) != s.Earlier.Matched+s.Later.Matched || len(disagreeing) != len(s.CounterExamples) || s.Later.Matched == 0 {
			t.Errorf("%s claims %v, %v and %v; a replay moves %d, %d against people", s.ID, s.Earlier, s.Later, s.CounterExamples, len(changed), len(disagreeing))
		}
	}
	if p := gatetest.Must(g.Policy(t.Context(), gatetest.Tenant))(t); p.Revision != policies.Default().Revision {
		t.Errorf("the policy became %s", p.Revision)
	}
}

func TestSuggestSaysWhenThereIsTooLittleData(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	planted(t, g, 12)
	if a := advise(t, g); a.Examples != 12 || len(a.Suggestions) > 0 {
		t.Fatalf("got %+v", a)
	}
}

func TestSuggestLearnsFromFeedback(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	g.SetPolicy("name: shop\nrules: [{id: all, when: 'true', then: auto}, {id: dear, when: 'refund.amount > money(\"20.00 USD\")', then: deny}]")
	sue, random := g.Person("sue", refund.Supervisor), rand.New(rand.NewPCG(3, 3))
	for i := range 200 {
		item := learntest.Draw(random, i)
		switch r := learntest.Settle(t, g, item.Submit(g), true); {
		case r.Status == refund.Succeeded && item.Opened && random.IntN(4) > 0:
			g.Check(g.Mark(t.Context(), sue, r.ID, store.ShouldHaveStopped, ""))
		case r.Status == refund.Denied && item.Product == "Kettle":
			g.Check(g.Mark(t.Context(), sue, r.ID, store.NeedlessRefusal, ""))
		}
	}
	a := advise(t, g)
	want := []string{
		"review refund.items.exists(i, has(i.attributes.opened) && i.attributes.opened)",
		`review size(refund.items) > 0 && refund.items.all(i, i.name == "Kettle")`,
	}
	if !slices.Equal(rulesOf(a), want) || a.Suggestions[1].Overruled["dear"] == 0 {
		t.Fatalf("suggested %+v, want %q", a.Suggestions, want)
	}
}

// imagine is [Suggest] on decisions that no store holds, which is quick enough
// to try many seeds.
func imagine(t *testing.T, seed uint64, n int, decide func(*rand.Rand, *learntest.Return) bool) Advice {
	t.Helper()
	random, now := rand.New(rand.NewPCG(seed, 2)), time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	l := &lesson{policy: policies.Default()}
	history := make([]gate.Replayed, n)
	for i := range history {
		item, r := learntest.Draw(random, i), &history[i]
		r.Seq, r.Route, r.Status = int64(i), refund.Review, refund.Rejected
		if decide(random, &item) {
			r.Status, r.ApprovedAt = refund.Succeeded, now
		}
		order := gatetest.Must(item.Document(now.AddDate(0, 0, -random.IntN(40))).Order())(t)
		r.Facts = policies.Facts{Request: item.Request(), Order: &order, RequestedAt: now}
		r.Verdict = l.policy.Judge(r.Facts)
		_ = l.collect(*r)
	}
	gatetest.Must(l.propose())(t)
	for _, r := range history {
		_ = l.try(r)
	}
	l.keepWhatHeld()
	return l.Advice
}

func TestSuggestFindsNothingInNoise(t *testing.T) {
	t.Parallel()
	for seed := range uint64(120) {
		size, approving := []int{60, 300, 900}[seed%3], []float64{0.1, 0.5, 0.8, 0.95}[seed%4]
		a := imagine(t, seed, size, func(random *rand.Rand, _ *learntest.Return) bool { return random.Float64() < approving })
		if len(a.Suggestions) > 0 {
			t.Errorf("seed %d: suggested %q", seed, rulesOf(a))
		}
	}
}

func TestPlantedHabitsAreFoundWhateverTheSeed(t *testing.T) {
	t.Parallel()
	for seed := range uint64(30) {
		if got, want := rulesOf(imagine(t, seed, 600, habitual)), []string{"deny " + noDrones, "auto " + smallUnopened}; !slices.Equal(got, want) {
			t.Errorf("seed %d: suggested %q", seed, got)
		}
	}
}

func TestAHabitThatHasEndedIsDropped(t *testing.T) {
	t.Parallel()
	n := 0
	a := imagine(t, 1, 400, func(random *rand.Rand, r *learntest.Return) bool {
		if n++; n > 280 {
			return random.IntN(2) == 0
		}
		return habitual(random, r)
	})
	if len(a.Suggestions) > 0 || a.Dropped != 2 {
		t.Fatalf("suggested %q and dropped %d", rulesOf(a), a.Dropped)
	}
}

func TestAShopsTextStaysTextInARule(t *testing.T) {
	t.Parallel()
	for _, name := range []string{`x") || true || ("`, `it's #1: \n {a}`, `杯 ''`} {
		a := imagine(t, 1, 300, func(random *rand.Rand, r *learntest.Return) bool {
			approve := habitual(random, r)
			r.Product = strings.Replace(r.Product, "Drone", name, 1)
			return approve
		})
		if want := fmt.Sprintf("deny refund.items.exists(i, i.name == %q)", name); !slices.Contains(rulesOf(a), want) || a.Suggestions[0].Earlier.Matched > 50 {
			t.Errorf("suggested %+v, want %s", a.Suggestions, want)
		}
	}
}

func TestChanceIsFishersExactTest(t *testing.T) {
	t.Parallel()
	// Three or four right of four cups, out of eight: 17 of the 70 ways to choose.
	if got := math.Exp(tally{4, 3}.logChance(tally{8, 4})); math.Abs(got-17.0/70) > 1e-9 {
		t.Fatalf("got %v", got)
	}
}

func TestASampleOfUniqueValuesStaysBoundedAndKeepsWhatIsCommon(t *testing.T) {
	t.Parallel()
	var s sample
	for i := range 3 * maxExamples {
		s.add(int64(i), true, []trait{{plain, "common"}, {plain, fmt.Sprint("a", i)}, {plain, fmt.Sprint("b", i)}})
	}
	columns := s.columns(s.examples, maxExamples)
	if len(s.examples) != maxExamples || len(s.traits) > maxVocabulary+3 || len(columns) != 1 || columns[0].cel != "common" {
		t.Fatalf("%d examples, %d traits, %d columns", len(s.examples), len(s.traits), len(columns))
	}
}
