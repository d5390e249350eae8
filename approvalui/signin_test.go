package approvalui_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/oauth2-proxy/mockoidc"

	"github.com/refundgate/refundgate/approvalui"
	"github.com/refundgate/refundgate/internal/auth"
	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/sso"
	"github.com/refundgate/refundgate/refund"
)

func TestAMailScannerDecidesNothingAndUsesNoLinkUp(t *testing.T) {
	d := start(t)
	r, secret := d.Submit("A123", "50.00 USD"), d.secret(auth.Link, d.Person("dana"))
	decision := pathOf(r) + "/decisions?decision=approve&fingerprint=" + string(r.Fingerprint)
	for _, scanner := range []*visitor{d.visitor(), d.signIn(d.Person("lee"))} {
		for _, path := range []string{auth.LinkURL("", secret), pathOf(r), decision, pathOf(r) + "/reopen", "/next", "/bulk", "/signout"} {
			scanner.do(http.MethodHead, path, "")
			scanner.get(path)
		}
	}
	if after := d.Expect(r, refund.Pending); after.Version != r.Version {
		t.Fatal("reading changed the request")
	}
	d.ExpectPaid("")

	d.visitor().post(auth.LinkPath, url.Values{"token": {secret}}).expect(200, "dana@shop.example")
	d.visitor().post(auth.LinkPath, url.Values{"token": {secret}}).expect(401, "no longer works")
}

func TestSignInReturnsToThePageThatAskedAndToNoOtherHost(t *testing.T) {
	d := start(t)
	r, dana := d.Submit("A123", "50.00 USD"), d.Person("dana")
	v := d.visitor()
	v.get(pathOf(r)).at("/signin").omits("50.00")
	v.post(auth.LinkPath, url.Values{"token": {d.secret(auth.Link, dana)}}).at(pathOf(r)).expect(200, "50.00 USD")

	own := must(url.Parse(d.URL))(t)
	for _, planted := range []string{"//shop.invalid", `/\shop.invalid`, "https://shop.invalid", "/\t/shop.invalid", `/a/../\shop.invalid`} {
		v := d.visitor()
		v.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		v.client.Jar.SetCookies(own, []*http.Cookie{{Name: "refundgate_" + own.Port() + "_return", Value: url.QueryEscape(planted)}})
		if to := v.post(auth.LinkPath, url.Values{"token": {d.secret(auth.Link, dana)}}).Header.Get("Location"); to != "/" {
			t.Errorf("with %q to return to, the browser is sent to %q", planted, to)
		}
	}
}

func TestASignInEnds(t *testing.T) {
	for name, end := range map[string]func(*desk, *visitor){
		"with time": func(d *desk, _ *visitor) { d.Advance(auth.SignInTTL + time.Minute) },
		"on removal": func(d *desk, _ *visitor) {
			d.Check(d.Auth.RemoveReviewer(d.t.Context(), gatetest.Admin, gatetest.Tenant, "dana@shop.example"))
		},
		"on signing out, for a copy of the cookie too": func(d *desk, v *visitor) {
			own := must(url.Parse(d.URL))(d.t)
			kept := v.client.Jar.Cookies(own)
			v.post("/signout", nil).at("/signin")
			v.client.Jar.SetCookies(own, kept)
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := start(t)
			r, v := d.Submit("A123", "50.00 USD"), d.signIn(d.Person("dana"))
			end(d, v)
			v.get("/").at("/signin")
			v.decide(r, "approve").expect(401, "not signed in")
			d.Expect(r, refund.Pending)
			d.ExpectPaid("")
		})
	}
}

func TestTwoGatesOnOneHostKeepTheirSignIns(t *testing.T) {
	first := start(t)
	second := open(t, gatetest.New(t))
	v := first.signIn(first.Person("dana"))
	there := &visitor{t, second.URL, v.client}
	there.post(auth.LinkPath, url.Values{"token": {second.secret(auth.Link, second.Person("lee"))}}).expect(200, "lee@")
	v.get("/").expect(200, "dana@")
}

func TestTheCookieIsSecureBehindHTTPS(t *testing.T) {
	d := start(t, func(o *approvalui.Options) { o.PublicURL = "https://refunds.shop.example" })
	v := d.visitor()
	v.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	answer := v.post(auth.LinkPath, url.Values{"token": {d.secret(auth.Link, d.Person("dana"))}})
	c := must(http.ParseSetCookie(answer.Header.Get("Set-Cookie")))(t)
	if !strings.HasPrefix(c.Name, "__Host-") || !c.Secure || !c.HttpOnly || c.SameSite != http.SameSiteLaxMode || c.Path != "/" {
		t.Fatalf("the cookie is %+v", c)
	}
}

func TestAFormFromAnotherSiteDecidesNothing(t *testing.T) {
	d := start(t)
	r, v := d.Submit("A123", "50.00 USD"), d.signIn(d.Person("dana"))
	form := url.Values{"decision": {"approve"}, "fingerprint": {string(r.Fingerprint)}}
	for _, header := range [][]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "https://shop.invalid"}} {
		v.post(pathOf(r)+"/decisions", form, header...).expect(403, "another site")
	}
	d.Expect(r, refund.Pending)
	d.ExpectPaid("")

	policy := v.get(pathOf(r)).Header.Get("Content-Security-Policy")
	if !strings.Contains(policy, "frame-ancestors 'none'") || !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Fatalf("the content security policy is %q", policy)
	}
}

func TestTemporalUIIsForOperators(t *testing.T) {
	d := start(t, func(o *approvalui.Options) {
		o.HistoryURL = func(id string) string { return "/temporal/" + id }
		o.TemporalUI = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write([]byte("history of " + r.URL.Path)) })
	})
	r, dana, olga := d.Submit("A123", "50.00 USD"), d.signIn(d.Person("dana")), d.signIn(d.Person("olga", refund.Operator))
	d.visitor().get("/temporal/").at("/signin")
	dana.get("/temporal/").expect(403).omits("history of")
	dana.get(pathOf(r)).omits("/temporal/")

	history := olga.get(olga.get(pathOf(r)).find(`href="(/temporal/[^"]+)"`)[0]).expect(200, "history of /temporal/"+r.WorkflowID)
	if policy := history.Header.Get("Content-Security-Policy"); policy != "" {
		t.Fatalf("Temporal UI is served under the desk's policy, %q", policy)
	}
}

// startWithProvider is a desk whose tenant has an OpenID Connect provider on loopback.
func startWithProvider(t *testing.T, local bool) (*desk, *mockoidc.MockOIDC) {
	t.Helper()
	provider := must(mockoidc.Run())(t)
	t.Cleanup(func() { _ = provider.Server.Close() })
	config := sso.Config{
		Issuer: provider.Issuer(), ClientID: provider.ClientID, Local: local,
		Groups: map[string][]refund.Role{"support": {refund.Reviewer}, "leads": {refund.Reviewer, refund.Supervisor}},
	}
	return start(t, func(o *approvalui.Options) {
		o.SSO = map[string]*sso.Provider{gatetest.Tenant: sso.New(config, provider.ClientSecret, o.PublicURL)}
	}), provider
}

func queueDana(provider *mockoidc.MockOIDC, groups ...string) {
	provider.QueueUser(&mockoidc.MockUser{Subject: "1", Email: "Dana@shop.example", EmailVerified: true, Groups: groups})
}

const beginSSO = "/signin/sso/" + gatetest.Tenant

func TestGroupsSetTheRolesAtEachSignIn(t *testing.T) {
	d, provider := startWithProvider(t, false)
	r, v := d.Submit("A123", "50.00 USD"), d.visitor()
	v.get(pathOf(r)).expect(200, "single sign-on")
	queueDana(provider, "leads", "cyclists")
	v.get(beginSSO).at(pathOf(r)).expect(200, "dana@shop.example", "reviewer, supervisor")

	queueDana(provider, "support")
	d.visitor().get(beginSSO).expect(200, "Inbox").omits("supervisor")
	v.get("/").omits("supervisor")

	queueDana(provider, "cyclists")
	d.visitor().get(beginSSO).expect(403, "None of your groups")
	v.decide(r, "approve").expect(401)
	d.expectRefusalOnRecord("", "sign_in", refund.RoleRequired)

	queueDana(provider, "support")
	v.get(beginSSO)
	v.decide(r, "approve").expect(200)
	d.AwaitStatus(r.ID, refund.Succeeded)
	d.ExpectPaid("", "50.00 USD")
	v.post("/signout", nil).at("/signin")
}

func TestARemovedPersonDoesNotComeBackBySigningIn(t *testing.T) {
	d, provider := startWithProvider(t, false)
	queueDana(provider, "support")
	v := d.visitor()
	v.get(beginSSO).expect(200, "Inbox")
	d.Check(d.Auth.RemoveReviewer(t.Context(), gatetest.Admin, gatetest.Tenant, "dana@shop.example"))

	queueDana(provider, "support")
	v.get(beginSSO).expect(403, "removed you")
	v.get("/").at("/signin")
}

func TestAProvidersAnswerSignsInOnlyWhoAsked(t *testing.T) {
	d, provider := startWithProvider(t, false)
	queueDana(provider, "support")
	v := d.visitor()
	v.client.CheckRedirect = func(next *http.Request, _ []*http.Request) error {
		if next.URL.Path == sso.CallbackPath {
			return http.ErrUseLastResponse
		}
		return nil
	}
	answer := strings.TrimPrefix(v.get(beginSSO).Header.Get("Location"), d.URL)
	d.visitor().get(answer).expect(403, "not begun in this browser")
	v.get(answer).expect(200, "Inbox")
	v.get(answer).expect(403)
}

func TestAProviderThatIsDownIsSaidToBe(t *testing.T) {
	d, provider := startWithProvider(t, false)
	provider.QueueError(&mockoidc.ServerError{Code: 503, Error: "down"})
	d.visitor().get(beginSSO).expect(502, "did not work")
	queueDana(provider, "support")
	d.visitor().get(beginSSO).expect(200, "Inbox")
}

func TestBesideAProviderLinksAndTokensAreOffUnlessAskedFor(t *testing.T) {
	for name, local := range map[string]bool{"off": false, "local": true} {
		t.Run(name, func(t *testing.T) {
			d, _ := startWithProvider(t, local)
			dana, own := d.Person("dana"), must(url.Parse(d.URL))(t)
			earlier := d.visitor()
			earlier.client.Jar.SetCookies(own, []*http.Cookie{{Name: "refundgate_" + own.Port() + "_session", Value: "signin." + d.secret(auth.SignIn, dana)}})
			_, err := list(t, d.api(dana), "")
			for way, works := range map[string]bool{
				"a token":            err == nil,
				"a link":             d.visitor().post(auth.LinkPath, url.Values{"token": {d.secret(auth.Link, dana)}}).Status == 200,
				"an earlier sign-in": earlier.get("/").URL.Path == "/",
			} {
				if works != local {
					t.Errorf("%s works: %t, want %t", way, works, local)
				}
			}
		})
	}
}
