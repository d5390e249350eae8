package learn

import (
	"cmp"
	"math/bits"
	"slices"
)

// The bounds on what the search holds for one habit.
const (
	maxExamples   = 20_000 // the latest
	maxVocabulary = 100_000
	maxColumns    = 1_000 // the traits that most agreeing requests have
)

// sample is the requests that bear on one habit, oldest first.
type sample struct {
	examples []example
	traits   []trait
	numbers  map[trait]int32
}

type example struct {
	seq    int64
	agrees bool
	traits []int32
}

func (s *sample) add(seq int64, agrees bool, traits []trait) {
	if len(s.examples) == maxExamples {
		s.examples = s.examples[1:]
	}
	if len(s.traits) >= maxVocabulary {
		s.forgetRareTraits()
	}
	e := example{seq, agrees, make([]int32, len(traits))}
	for i, t := range traits {
		e.traits[i] = s.number(t)
	}
	s.examples = append(s.examples, e)
}

func (s *sample) number(t trait) int32 {
	n, known := s.numbers[t]
	if !known {
		if s.numbers == nil {
			s.numbers = map[trait]int32{}
		}
		n = int32(len(s.traits))
		s.numbers[t], s.traits = n, append(s.traits, t)
	}
	return n
}

// forgetRareTraits makes room where orders carry values of their own, such as
// tracking numbers.
func (s *sample) forgetRareTraits() {
	common := &sample{}
	renumbered := map[int32]int32{}
	for _, n := range s.commonest(s.examples, maxVocabulary/2, 2) {
		renumbered[n] = common.number(s.traits[n])
	}
	for i, e := range s.examples {
		kept := e.traits[:0]
		for _, n := range e.traits {
			if n, ok := renumbered[n]; ok {
				kept = append(kept, n)
			}
		}
		s.examples[i].traits = kept
	}
	s.traits, s.numbers = common.traits, common.numbers
}

// commonest lists the traits that at least `least` of the examples have.
func (s *sample) commonest(examples []example, most, least int) []int32 {
	counts := make([]int, len(s.traits))
	var common []int32
	for _, e := range examples {
		for _, n := range e.traits {
			if counts[n]++; counts[n] == least {
				common = append(common, n)
			}
		}
	}
	slices.SortFunc(common, func(a, b int32) int { return cmp.Or(counts[b]-counts[a], compareTraits(s.traits[a], s.traits[b])) })
	return common[:min(len(common), most)]
}

// split parts the examples into those that rules are fitted on and the later
// ones that they are tried on.
func (s *sample) split() (earlier, later []example) {
	cut := len(s.examples) * 7 / 10
	return s.examples[:cut], s.examples[cut:]
}

// column is the examples that have a trait.
type column struct {
	trait
	holders set
}

// columns lists the traits that enough agreeing examples have to carry a rule.
func (s *sample) columns(examples []example, least int) []column {
	agreeing := slices.DeleteFunc(slices.Clone(examples), func(e example) bool { return !e.agrees })
	var columns []column
	holders := map[int32]set{}
	for _, n := range s.commonest(agreeing, maxColumns, least) {
		holders[n] = newSet(len(examples))
		columns = append(columns, column{s.traits[n], holders[n]})
	}
	for i, e := range examples {
		for _, n := range e.traits {
			if column, kept := holders[n]; kept {
				column.add(i)
			}
		}
	}
	return columns
}

// set holds examples, by their place.
type set []uint64

func newSet(size int) set { return make(set, (size+63)/64) }

func (s set) add(i int) { s[i/64] |= 1 << (i % 64) }

func (s set) and(other set) set {
	both := slices.Clone(s)
	for i := range both {
		both[i] &= other[i]
	}
	return both
}

func (s set) remove(other set) {
	for i := range s {
		s[i] &^= other[i]
	}
}

// tallyWith counts the examples that are in both sets.
func (s set) tallyWith(other, agreeing set) (t tally) {
	for i := range s {
		both := s[i] & other[i]
		t.all += bits.OnesCount64(both)
		t.agreeing += bits.OnesCount64(both & agreeing[i])
	}
	return t
}
