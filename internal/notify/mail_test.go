package notify_test

import (
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/refund"
)

func (f *fixture) startMail() *mailServer {
	server := newMailServer(f.t, "none")
	f.start("%s", emailAt(server.port, ""))
	return server
}

func TestMailGoesToThoseWhoCanDecideNow(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		server := f.startMail()
		f.SetPolicy("name: two\nrules: [{id: all, when: true, then: review, approvals: 2, role: finance}]")
		for _, name := range []string{"ana", "ben", "leaver", "asker"} {
			f.Person(name, "finance")
		}
		f.Person("dana", refund.Reviewer)
		f.Person("sue", refund.Supervisor)
		must(f.Auth.AddReviewer(t.Context(), gatetest.Admin, gatetest.OtherTenant, "stranger@shop.example", "finance"))(t)
		ask := gatetest.Ask("A123", "50.00 USD")
		ask.RequestedBy = "asker@shop.example"
		r := f.SubmitRequest(ask)

		f.flush()
		server.expect("Review needed: refund of 50.00 USD", "ana", "ben", "leaver")

		f.Approve(r, "ana")
		f.Check(f.Auth.RemoveReviewer(t.Context(), gatetest.Admin, gatetest.Tenant, "leaver@shop.example"))
		f.Person("newcomer", "finance")
		f.tick(36 * time.Hour)
		server.expect("Still waiting", "ben", "newcomer")

		f.tick(22 * time.Hour)
		server.expect("Supervisor needed", "sue")
	})
}

func TestMailFindsOperatorsOrSaysThatThereAreNone(t *testing.T) {
	f := newFixture(t)
	server := f.startMail()
	f.Person("dana", refund.Reviewer)
	f.unknown()
	f.flush()
	f.tick(time.Minute)
	f.expectTrouble("nobody holds a role that this is for; see `refundgate reviewer add`")

	f.Person("olga", refund.Operator)
	f.Person("sue", refund.Supervisor)
	f.tick(time.Minute)

	server.expect("Outcome unknown", "olga")
	f.expectTrouble()
}

func TestMailHoldsTheLinkAndNoClaims(t *testing.T) {
	f := newFixture(t)
	server := f.startMail()
	f.Person("sue", refund.Supervisor) // stands in, as there is no reviewer
	r := f.submitHostile()

	f.flush()

	l := server.expect("Review needed", "sue")[0]
	expectText(t, l.body, "\n"+gateURL+"/reviews/"+string(r.ID)+"\r\n", `\u202e`)
	expectNoText(t, l.body, "\u202e", "claimed", "u7")
	expectNoText(t, fmt.Sprint(l.header), "x.example", "Bcc")
}

func TestOneBadMailboxTroublesNoOther(t *testing.T) {
	f := newFixture(t)
	server := f.startMail()
	for _, name := range []string{"dana", "full", "gone"} {
		f.Person(name)
	}
	server.refused.Store("full@shop.example", 452)
	server.refused.Store("gone@shop.example", 550)
	f.Submit("A123", "50.00 USD")

	f.flush()
	server.expect("Review needed", "dana")
	f.expectTrouble("answered 452 while sending SMTP RCPT TO command", "answered 550 while sending SMTP RCPT TO command")
	expectNoText(t, f.logged(), "@shop.example")

	server.refused.Clear()
	f.tick(time.Minute)
	server.expect("Review needed", "full")
	f.expectBacklog(0, 1)
}

func TestMailSignsInOverTLS(t *testing.T) {
	t.Parallel()
	for _, security := range []string{"starttls", "implicit"} {
		t.Run(security, func(t *testing.T) {
			f, server := newFixture(t), newMailServer(t, security)
			f.start("%s", emailAt(server.port, fmt.Sprintf("tls: %s, ca_file: %q, username: gate, password_env: MAIL_PASSWORD", security, server.caFile)))

			f.Check(f.couriers[0].Probe(t.Context(), ""))

			if l := server.expect("Test from Refundgate", "gate")[0]; !l.encrypted || !l.signedIn {
				t.Errorf("encrypted: %t, signed in: %t; want both", l.encrypted, l.signedIn)
			}
		})
	}
}

func TestMailSaysWhyNothingWasSent(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ offered, config, want string }{
		{"none", "tls: starttls", "the server does not offer STARTTLS"},
		{"starttls", "tls: starttls", "certificate not trusted"},
		{"implicit", "tls: implicit", "certificate not trusted"},
		{"none", "username: other, password_env: MAIL_PASSWORD", "answered 535 to the greeting or sign-in"},
	} {
		t.Run(c.config, func(t *testing.T) {
			f, server := newFixture(t), newMailServer(t, c.offered)
			f.start("%s", emailAt(server.port, c.config))

			expectText(t, fmt.Sprint(f.couriers[0].Probe(t.Context(), "dana@shop.example")), c.want)

			server.expect("")
		})
	}
}

func TestMailOutlastsAServerThatIsSilentThenDown(t *testing.T) {
	f := newFixture(t)
	broken := listen(t)
	f.start("timeout: 1s, %s", emailAt(portOf(broken), ""))
	f.Person("dana")
	f.Submit("A123", "50.00 USD")

	f.flush()
	f.expectTrouble("timed out")
	conn := must(broken.Accept())(t)
	defer conn.Close()
	must(io.ReadAll(conn))(t) // ends only if the gate has hung up

	go func() {
		if conn, err := broken.Accept(); err == nil {
			fmt.Fprint(conn, "421 shutting down\r\n")
			conn.Close()
		}
	}()
	f.start("%s", emailAt(portOf(broken), ""))
	f.tick(time.Minute)
	f.expectTrouble("answered 421 to the greeting or sign-in")

	server := f.startMail()
	f.tick(time.Minute)
	server.expect("Review needed", "dana")
}
