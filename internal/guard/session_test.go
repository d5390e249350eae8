package guard_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

func TestExportThenMailIsCaughtHoweverManyCallsLieBetween(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		a := s.agent()
		a.call("mail", `{"n": 1}`, refund.Succeeded)
		a.call("export", `{}`, refund.Succeeded)
		for range 40 {
			a.call("lookup", `{}`, refund.Succeeded)
		}

		a.call("mail", `{"n": 2}`, refund.Pending, "export-then-mail")

		equal(t, "mails", len(s.CRM.Calls("mail")), 1)
		s.agent().call("mail", `{"n": 3}`, refund.Succeeded)
	})
}

func TestATagCountsWhileItsCallIsStillRunning(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		arrived, release := s.CRM.Hold(t, "export")
		a := s.agent()
		export := a.later("export", `{}`)
		<-arrived

		a.call("mail", `{}`, refund.Pending, "export-then-mail")

		release()
		<-export
		s.expectRan("export")
	})
}

func TestAnExportDoesNotOvertakeAMailThatWasLetThrough(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		arrived, release := s.CRM.Hold(t, "mail")
		a := s.agent()
		mail := a.later("mail", `{}`)
		<-arrived

		export := s.Expect(a.admit("export", `{}`), refund.Paying)
		s.expectRan("mail")

		release()
		<-mail
		s.Expect(export, refund.Succeeded)
		s.expectRan("mail", "export")
	})
}

func TestWhenTheyRaceNoMailFollowsAnExport(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		for i := range 10 {
			a, arguments := s.agent(), fmt.Sprintf(`{"race":%d}`, i)
			export, mail := a.later("export", arguments), a.later("mail", arguments)
			<-mail
			s.AwaitStatus((<-export).ID, refund.Succeeded)
			var order []string
			for _, call := range s.CRM.Calls() {
				if call.Arguments == arguments {
					order = append(order, call.Tool)
				}
			}
			if order[len(order)-1] != "export" {
				t.Fatalf("the upstream ran %v", order)
			}
		}
	})
}

func TestAWaitingCallIsJudgedAgainAfterItsSessionIsGone(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		s.SetPolicy(strings.Replace(policy, "risk: high}", `risk: high, rules: [{id: no-erase, when: '"export" in session.tags', then: deny}]}`, 1))
		a := s.agent()
		erase := a.admit("erase", `{}`)
		a.call("export", `{}`, refund.Succeeded)
		mail := a.admit("mail", `{}`)
		s.Advance(48 * time.Hour)
		s.Check(s.Store.Write(t.Context(), func(tx *store.Tx) error { return tx.ForgetExpired(s.Now()) }))

		expectReasons(t, s.Expect(s.Approve(erase, "dana"), refund.Denied).Reasons, "no-erase")
		equal(t, "the mail's round", s.Expect(s.Approve(mail, "dana"), refund.Succeeded).Round, 1)
		s.expectRan("export", "mail")
	})
}

func TestTagsFollowTheData(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		denied, reader := s.agent(), s.agent()
		denied.call("export", `{"key": "`+fakeKey+`"}`, refund.Denied)
		denied.call("mail", `{}`, refund.Succeeded)

		must(reader.get(s.agent().call("export", `{}`, refund.Succeeded).ID))(t)
		s.SetPolicy(strings.Replace(policy, ", tags: [export]", "", 1))

		reader.call("mail", `{}`, refund.Pending, "export-then-mail")
	})
}

func routesOf(check refund.PlanCheck) []refund.Route {
	routes := []refund.Route{check.Route}
	for _, call := range check.Calls {
		routes = append(routes, call.Route)
	}
	return routes
}

func TestAPlanIsJudgedInOrderAndRunsNothing(t *testing.T) {
	s := parallelSite(t)
	a, mail := s.agent(), callOf("mail", `{}`)

	check := must(a.check(mail, callOf("export", `{}`), callOf("local", `{}`), mail, callOf("rename", `{}`)))(t)

	equal(t, "routes", routesOf(check), "[review auto auto auto review confirm]")
	s.expectRan()
	a.call("local", `{}`, refund.Denied, "no_upstream")
	a.call("mail", `{}`, refund.Succeeded)
	a.call("export", `{}`, refund.Succeeded)
	equal(t, "after a real export", routesOf(must(a.check(mail, callOf("unregistered", `{}`)))(t)), "[deny review deny]")

	consulting := s.open(refund.NewSession{CustomerID: "u7", Stage: refund.StageConsult})
	expectReasons(t, must(consulting.check(mail))(t).Calls[0].Reasons, "stage_forbids")
	for _, n := range []int{0, refund.MaxPlanCalls + 1} {
		_, err := a.check(slices.Repeat([]refund.ToolCall{mail}, n)...)
		expectRefusal(t, err, 422, refund.InvalidField)
	}
}
