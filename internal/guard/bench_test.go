package guard_test

import (
	"crypto/rand"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/refundgate/refundgate/refund"
)

var letter = callOf("mail", `{"to": "sam@customer.example", "subject": "Your password reset", "body": "`+
	strings.Repeat("Thank you for writing. We have sent a new access token to the phone on file. ", 6)+`"}`)

// BenchmarkRulesOnlyCheck times the search for secrets, the pin, the schema, the
// session and the rules. Over HTTP it also takes in the token and the budget's
// write, which any call of a session pays for.
func BenchmarkRulesOnlyCheck(b *testing.B) {
	a := newSite(b).agent()
	for range 20 {
		a.call("export", `{}`, refund.Succeeded)
	}
	by, plan := must(a.Auth.Agent(b.Context(), a.Bearer))(b), refund.Plan{Calls: []refund.ToolCall{letter}}
	b.Run("alone", func(b *testing.B) {
		timeEach(b, func() {
			equal(b, "route", must(a.Guard.Check(b.Context(), by, a.policy(), plan))(b).Route, refund.Review)
		})
	})
	b.Run("http", func(b *testing.B) {
		timeEach(b, func() { equal(b, "route", must(a.check(letter))(b).Route, refund.Review) })
	})
}

// BenchmarkAutoCall times POST /v1/tool-calls, with an upstream that answers at once.
func BenchmarkAutoCall(b *testing.B) {
	s := newSite(b)
	a, calls := s.agent(), 0
	timeEach(b, func() {
		if calls++; calls%100 == 0 {
			a = s.agent()
		}
		equal(b, "status", must(a.try(rand.Text(), letter))(b).Status, refund.Succeeded)
	})
}

func timeEach(b *testing.B, do func()) {
	do()
	var times []time.Duration
	for b.Loop() {
		began := time.Now()
		do()
		times = append(times, time.Since(began))
	}
	slices.Sort(times)
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "p99-ms")
}
