package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"

	"github.com/oauth2-proxy/mockoidc"

	"github.com/refundgate/refundgate/refund"
)

// deskVisitor is a browser with cookies and no scripts. Package approvalui
// tests the pages in a real one.
type deskVisitor struct {
	*gate
	client *http.Client
}

func (g *gate) deskVisitor() deskVisitor {
	return deskVisitor{g, &http.Client{Jar: must(cookiejar.New(nil))(g.t), Timeout: patience}}
}

// expectPage stops the test unless a call ends on a page that holds a phrase.
func (v deskVisitor) expectPage(method, path string, form url.Values, phrase string) {
	v.t.Helper()
	request := must(http.NewRequestWithContext(v.t.Context(), method, v.URL+path, strings.NewReader(form.Encode())))(v.t)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := v.client.Do(request)
	v.check(err)
	defer response.Body.Close()
	if page := string(must(io.ReadAll(response.Body))(v.t)); response.StatusCode != http.StatusOK || !strings.Contains(page, phrase) {
		v.t.Fatalf("%s %s answered %d without %q:\n%s", method, path, response.StatusCode, phrase, page)
	}
}

func (v deskVisitor) approveOnThePage(r refund.State) {
	v.t.Helper()
	path := "/reviews/" + string(r.ID)
	v.expectPage(http.MethodGet, path, nil, "Approve 50.00 USD")
	v.expectPage(http.MethodPost, path+"/decisions", url.Values{"decision": {"approve"}, "fingerprint": {string(r.Fingerprint)}}, "approved")
	v.expectPage(http.MethodGet, path, nil, v.await(r, refund.Succeeded).Receipt.ID)
	v.expectPaid("50.00 USD")
}

func TestAReviewerSignsInByLinkAndApprovesOnThePage(t *testing.T) {
	g := start(t)
	r, v := g.submit(ask("A123", "50.00 USD")), g.deskVisitor()
	g.run("reviewer", "add", "dana@shop.example", "--role", "reviewer", "--role", "operator")
	link := must(url.Parse(g.run("reviewer", "link", "dana@shop.example")))(t)
	v.expectPage(http.MethodGet, link.RequestURI(), nil, "dana@shop.example")
	v.expectPage(http.MethodPost, link.Path, link.Query(), "1 waiting")
	v.approveOnThePage(r)
	v.expectPage(http.MethodGet, "/temporal/api/v1/namespaces/default/workflows/"+url.PathEscape(r.WorkflowID), nil, string(r.ID))
}

func TestAReviewerSignsInByOpenIDConnectAndLinksAreOff(t *testing.T) {
	g := prepare(t)
	provider := must(mockoidc.Run())(t)
	t.Cleanup(func() { g.check(provider.Server.Close()) })
	g.Env = append(g.Env, "SSO_SECRET="+provider.ClientSecret)
	g.configure("", fmt.Sprintf(`sso: {issuer: %q, client_id: %q, client_secret_env: SSO_SECRET, groups: {support: [reviewer]}}`, provider.Issuer(), provider.ClientID))
	g.serve()

	r, v := g.submit(ask("A123", "50.00 USD")), g.deskVisitor()
	provider.QueueUser(&mockoidc.MockUser{Subject: "1", Email: "dana@shop.example", EmailVerified: true, Groups: []string{"support"}})
	v.expectPage(http.MethodGet, "/signin/sso/default", nil, "dana@shop.example")
	v.approveOnThePage(r)
	if link, err := g.Run(t.Context(), "reviewer", "link", "dana@shop.example"); err == nil {
		t.Fatalf("a link was issued: %s", link)
	}
}
