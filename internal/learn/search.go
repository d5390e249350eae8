package learn

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/refundgate/refundgate/refund"
)

const (
	maxTraits      = 3 // in a rule, so that it stays readable
	maxRulesAHabit = 5
	beamWidth      = 40
	// luck is the chance, at most, that any of the rules of one length fits
	// decisions that have nothing to do with the facts.
	luck = 0.05
)

// search finds short rules that fit the earlier examples of one habit.
type search struct {
	Habit
	columns        []column
	left, agreeing set // left is what no rule has covered yet
}

// pattern is some traits, and how the examples that have them all went.
type pattern struct {
	traits  []trait
	holders set
	tally
	// logChance is that of a fit this good by luck, among all the patterns of its
	// length that could have been tried.
	logChance float64
}

// fit returns the conditions of the best rule, of the best on what that leaves,
// and so on.
func fit(h Habit, s *sample) (conditions []string) {
	earlier, _ := s.split()
	look := search{h, s.columns(earlier, h.leastAgreeing), newSet(len(earlier)), newSet(len(earlier))}
	for i, e := range earlier {
		if look.left.add(i); e.agrees {
			look.agreeing.add(i)
		}
	}
	for range maxRulesAHabit {
		best, found := look.best()
		if !found {
			break
		}
		conditions = append(conditions, conditionOf(best.traits))
		look.left.remove(best.holders)
	}
	return conditions
}

func (s search) best() (best pattern, found bool) {
	best.logChance = math.Log(luck)
	beam := []pattern{{holders: s.left}}
	for length := 1; length <= maxTraits; length++ {
		longer := s.extend(beam, length)
		holds := slices.IndexFunc(longer, func(p pattern) bool { return p.rate() >= s.fitRate })
		if holds >= 0 && longer[holds].logChance < best.logChance {
			best, found = s.withHolders(longer[holds]), true
		}
		beam = beam[:0]
		for _, p := range longer[:min(len(longer), beamWidth)] {
			beam = append(beam, s.withHolders(p))
		}
	}
	return best, found
}

// extend adds a trait to each pattern in every way that narrows it, best first.
func (s search) extend(beam []pattern, length int) (longer []pattern) {
	whole := s.left.tallyWith(s.left, s.agreeing)
	tries, seen := s.logTries(length), map[[maxTraits]trait]bool{}
	for _, p := range beam {
		for _, c := range s.columns {
			if s.Then == refund.Auto && (c.kind == amountCap) != (length == 1) {
				continue
			}
			t := p.holders.tallyWith(c.holders, s.agreeing)
			if t.agreeing < s.leastAgreeing || t.all == p.all {
				continue
			}
			var key [maxTraits]trait
			traits := append(slices.Clone(p.traits), c.trait)
			slices.SortFunc(traits, compareTraits)
			if copy(key[:], traits); !seen[key] {
				seen[key] = true
				longer = append(longer, pattern{traits: traits, tally: t, logChance: t.logChance(whole) + tries})
			}
		}
	}
	slices.SortStableFunc(longer, func(a, b pattern) int {
		if a.logChance != b.logChance {
			return cmp.Compare(a.logChance, b.logChance)
		}
		return slices.CompareFunc(a.traits, b.traits, comparePlainness)
	})
	// Several caps may hold for the same examples, and would crowd the beam.
	return slices.CompactFunc(longer, func(a, b pattern) bool { return a.tally == b.tally && length == 1 && a.traits[0].kind == amountCap })
}

// comparePlainness settles a tie: the lower cap, and a product's name before its
// id, which may be no more than its line's number.
func comparePlainness(a, b trait) int {
	rank := func(t trait) int {
		switch {
		case t.kind == amountCap:
			return len(t.cel)
		case strings.HasPrefix(t.cel, "i.id "):
			return 1
		default:
			return 0
		}
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), compareTraits(a, b))
}

// logTries is the logarithm of how many patterns of a length there are, which
// is Bonferroni's correction.
func (s search) logTries(length int) float64 {
	if s.Then != refund.Auto {
		return logChoose(max(len(s.columns), length), length)
	}
	caps := 0
	for _, c := range s.columns {
		if c.kind == amountCap {
			caps++
		}
	}
	return math.Log(float64(max(caps, 1))) + logChoose(max(len(s.columns)-caps, length-1), length-1)
}

func (s search) withHolders(p pattern) pattern {
	p.holders = slices.Clone(s.left)
	for _, c := range s.columns {
		if slices.Contains(p.traits, c.trait) {
			p.holders = p.holders.and(c.holders)
		}
	}
	return p
}
