package learn

import (
	"crypto/rand"
	"fmt"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/guard"
	"github.com/refundgate/refundgate/internal/guard/guardtest"
	"github.com/refundgate/refundgate/internal/guard/upstream"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/internal/store/storetest"
	"github.com/refundgate/refundgate/refund"
)

func toolPolicy(export, mail string) string {
	return fmt.Sprintf("name: tools\ntools:\n  export: {upstream: crm, risk: low, %s}\n  mail: {upstream: crm, risk: low, %s}\n", export, mail)
}

func TestReplayJudgesToolCallsInTheirSessions(t *testing.T) {
	const afterExport = `rules: [{id: export-then-mail, when: '"export" in session.tags', then: review}]`
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *store.Store) {
		crm := gatetest.Must(upstream.OverHTTP(guardtest.New(t, "export", "mail").URL, guardtest.Token, time.Minute))(t)
		tools := guard.New(guard.Options{Tenant: gatetest.Tenant, Store: db, Now: time.Now, Upstreams: map[string]*upstream.Client{"crm": crm}})
		g := gatetest.On(t, db, func(tenant *gate.Tenant) { tenant.Tools = tools })
		t.Cleanup(func() { g.Check(tools.Close()) })
		before := toolPolicy("", "")
		g.SetPolicy(before)
		session := gatetest.Must(g.Auth.OpenSession(t.Context(), g.App, refund.NewSession{CustomerID: "u7", Stage: refund.StageRequest}))(t)
		agent := gatetest.Must(g.Auth.Agent(t.Context(), session.Token))(t)
		for n, tool := range []string{"mail", "export", "mail"} {
			asked := gatetest.Must(tools.Vouch(agent, under(t, before).Policy, refund.ToolCall{Tool: tool, Arguments: fmt.Appendf(nil, `{"n": %d}`, n)}))(t)
			r, _, err := g.Call(t.Context(), agent, rand.Text(), asked)
			g.Check(err)
			g.Expect(r, refund.Succeeded)
		}

		for candidate, want := range map[string]string{
			before: "3 []",
			toolPolicy("tags: [export]", afterExport):                                                 "3 [mail review]",
			toolPolicy("tags: [export], rules: [{id: never, when: 'true', then: deny}]", afterExport): "3 [export deny]",
			toolPolicy("", "preview: {tool: export}"):                                                 "1 []",
		} {
			changed, c := shifts(t, g, under(t, candidate))
			var got []string
			for _, s := range changed {
				got = append(got, s.Tool, string(s.Would))
			}
			if fmt.Sprint(c.Judged, got) != want {
				t.Errorf("under\n%s judged %d and changed %v, want %s", candidate, c.Judged, got, want)
			}
		}
	})
}
