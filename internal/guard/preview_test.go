package guard_test

import (
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/refundgate/refundgate/internal/guard/guardtest"
	"github.com/refundgate/refundgate/refund"
)

func previewSite(t *testing.T, preview string) *site {
	s := parallelSite(t)
	s.CRM.Answer("count", guardtest.Text(preview))
	s.SetPolicy(`
name: previewed
tools:
  erase:
    upstream: crm
    risk: low
    block: {table: [ledger]}
    preview: {tool: count, arguments: [table]}
    rules:
      - {id: many, when: preview.rows > 10, then: review}
      - {id: backup, when: preview.backup_running, then: deny}`)
	return s
}

func TestRulesSeeThePreview(t *testing.T) {
	s := previewSite(t, `{"rows": 3, "backup_running": false}`)
	a := s.agent()

	a.call("erase", `{"table": "ledger"}`, refund.Denied, "argument_not_allowed")
	expectReasons(t, must(a.check(callOf("erase", `{}`)))(t).Calls[0].Unverified, "no_preview")
	s.expectRan()
	a.call("erase", `{"table": "carts", "force": true}`, refund.Succeeded)
	s.CRM.Answer("count", guardtest.Text(`{"rows": 3, "backup_running": true}`))
	a.call("erase", `{"table": "carts"}`, refund.Denied, "backup")

	s.expectRan("count", "erase", "count")
	equal(t, "the preview's arguments", s.CRM.Calls()[0].Arguments, `{"table":"carts"}`)
}

func TestAChangedPreviewVoidsTheApproval(t *testing.T) {
	s := previewSite(t, `{"rows": 11, "backup_running": false}`)
	r := s.agent().admit("erase", `{"table": "carts"}`)
	evidence := s.pkg(r).Evidence[0]
	equal(t, "evidence", []any{evidence.Kind, evidence.Source, string(evidence.Content)}, `[preview crm/count {"backup_running":false,"rows":11}]`)
	s.Approve(r, "dana")
	s.CRM.Answer("count", guardtest.Text(`{"rows": 11000, "backup_running": false}`))

	r = s.Expect(r, refund.Pending)

	equal(t, "round and erasures", []int{r.Round, len(s.CRM.Calls("erase"))}, []int{2, 0})
	s.Expect(s.Approve(r, "dana"), refund.Succeeded)
	equal(t, "erasures", len(s.CRM.Calls("erase")), 1)
}

func TestAPreviewThatFailsNeverLetsACallThrough(t *testing.T) {
	s := previewSite(t, "eleven rows")
	a := s.agent()
	a.call("erase", `{"table": "a"}`, refund.Pending, "many")
	s.CRM.Answer("count", failWith(jsonrpc.CodeInternalError))
	s.expectNowhere(s.request(a.call("erase", `{"table": "b"}`, refund.Pending, "no_preview")), fakeKey)
	s.CRM.Answer("count", failWith(-32001))
	s.Expect(a.admit("erase", `{"table": "c"}`), refund.Checking)
	equal(t, "erasures", len(s.CRM.Calls("erase")), 0)
}
