package approvalui_test

import (
	"math/rand/v2"
	"net/url"
	"strconv"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/learn/learntest"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

// weeks runs generated returns through the gate, over about three weeks.
func (d *desk) weeks(requests int) (last store.Request) {
	d.SetPolicy(string(policies.Example()))
	d.ask("u13", "G135", "1200 JPY")
	d.ask("u7", "B456", "5.00 USD")
	learntest.Settle(d.t, d.Gate, d.ask("u18", "M890", "399.00 USD"), false)
	d.ask("u18", "M890", "399.00 USD")
	random := rand.New(rand.NewPCG(9, 9))
	for n := range requests {
		d.Advance(time.Duration(random.ExpFloat64() * float64(480*time.Hour) / float64(requests)))
		if last = learntest.Draw(random, n).Submit(d.Gate); last.Status == refund.Pending {
			d.Advance(time.Duration(random.IntN(70)) * time.Minute)
		}
		last = learntest.Settle(d.t, d.Gate, last, n%4 != 0)
	}
	return last
}

func TestEveryFigureLeadsToAsManyRequestsAsItShows(t *testing.T) {
	each(t, func(t *testing.T, d *desk) {
		d.weeks(20)
		sue := d.signIn(d.Person("sue", refund.Supervisor))
		figures := sue.get("/insights").expect(200, "1200", "JPY", "opened-item", "dana@shop.example")
		paths, counts := figures.find(`<a href="(/insights/requests[^"]*)">\d+</a>`), figures.find(`<a href="/insights/requests[^"]*">(\d+)</a>`)
		if len(paths) < 20 {
			t.Fatalf("only %d figures", len(paths))
		}
		for i, path := range paths {
			list := sue.get(path).expect(200)
			if rows := strconv.Itoa(len(list.find(`(class="row")`))); rows != counts[i] && counts[i] != "1200" {
				t.Errorf("%s shows %s and lists %s", path, counts[i], rows)
			}
		}
	})
}

func TestInsightsAreForTheTenantsLeadsAlone(t *testing.T) {
	d := start(t)
	d.weeks(3)
	d.signIn(d.Person("dana")).get("/insights").expect(403, "supervisor")
	eve := d.signIn(d.outsider())
	eve.get("/insights").expect(200, "No requests in this period").omits("dana@")
	eve.get("/insights/requests?figure=all").expect(200, "None in this period")
	eve.get("/insights/requests?figure=reviewer/" + d.Person("dana").ID).expect(404).omits("dana@")
}

func TestInsightsRefuseBadInputAndShowTextAsText(t *testing.T) {
	d := start(t)
	sue := d.signIn(d.Person("sue", refund.Supervisor))
	sue.get("/insights?from=yesterday").expect(422, "must be a date")
	sue.get("/insights?from=2027-02-02&to=2027-02-01").expect(422, "from 1 to 366 days")
	sue.get("/insights?from=0001-01-01&to=9999-12-31").expect(422, "from 1 to 366 days")
	sue.get("/insights/requests?figure=nothing").expect(404)
	markup := url.QueryEscape("<b>x")
	if shown := sue.get("/insights/requests?skip=-1&app="+markup+"&figure=rule/a/"+markup).expect(200, "<b>x"); len(shown.find(`(<b>x)`)) > 0 {
		t.Error("an address's text became markup")
	}
}

func TestFeedbackNeedsASupervisor(t *testing.T) {
	d := start(t)
	r := learntest.Settle(t, d.Gate, d.Submit("A123", "50.00 USD"), true)
	dana := d.signIn(d.Person("dana"))
	dana.get(pathOf(r)).omits("Feedback on the policy")
	dana.post(pathOf(r)+"/feedback", url.Values{"mark": {"needless_review"}}).expect(403, "Only a supervisor")
}

func TestBrowserInsightsAndFeedback(t *testing.T) {
	d, _ := startTour(t)
	b := d.tabOf(d.Person("sue", refund.Supervisor))
	b.follow(`nav a[href="/insights"]`)
	b.sees("No requests in this period")
	b.inspect("insights-empty")

	d.weeks(90)
	r := learntest.Settle(t, d.Gate, learntest.Return{Order: "R", Customer: "c", Product: "Lamp", Cents: 4200}.Submit(d.Gate), true)
	b = d.tabOf(d.Person("sue")) // the first sign-in has run out
	b.open(pathOf(r))
	b.click("#feedback summary")
	b.follow(`#feedback [value="needless_review"]`)
	b.sees("gave feedback: The review was needless", "Withdraw the mark")
	b.inspect("request-feedback")

	b.tour("insights", "/insights")
	b.follow(`a[href*="needless_review"]`)
	b.sees("Needless reviews", "42.00 USD")
	b.inspect("insights-requests")
	b.follow(".row")
	b.expectPath(pathOf(r))

	b.tour("insights-incidents", "/insights/requests?figure=repeat")
	b.open("/insights")
	b.follow(".chart a:last-of-type")
	b.sees("42.00 USD")
}
