package learn

import "math"

// tally counts requests, and those of them that agree with a habit.
type tally struct{ all, agreeing int }

func (t tally) rate() float64 { return float64(t.agreeing) / float64(max(t.all, 1)) }

// reaches allows one standard error, so that among a few requests a slip or two
// does not decide.
func (t tally) reaches(rate float64) bool {
	return t.rate() >= rate-math.Sqrt(rate*(1-rate)/float64(max(t.all, 1)))
}

// logChance is the logarithm of the chance that as many requests, drawn from the
// whole at random, would agree at least as often: Fisher's exact test, one-sided.
func (t tally) logChance(whole tally) float64 {
	if t.rate() <= whole.rate() {
		return 0 // a half or so, and of no interest
	}
	others := whole.all - whole.agreeing
	first := logChoose(whole.agreeing, t.agreeing) + logChoose(others, t.all-t.agreeing) - logChoose(whole.all, t.all)
	sum, term := 1.0, 1.0
	for k := t.agreeing; k < min(t.all, whole.agreeing) && term > 1e-9; k++ {
		term *= float64(whole.agreeing-k) * float64(t.all-k) / (float64(k+1) * float64(others-t.all+k+1))
		sum += term
	}
	return first + math.Log(sum)
}

func logChoose(n, k int) float64 { return logFactorial(n) - logFactorial(k) - logFactorial(n-k) }

func logFactorial(n int) float64 {
	value, _ := math.Lgamma(float64(n + 1))
	return value
}
