package sso_test

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/oauth2-proxy/mockoidc"

	"github.com/refundgate/refundgate/internal/sso"
	"github.com/refundgate/refundgate/refund"
)

var groups = map[string][]refund.Role{"leads": {refund.Supervisor}}

// signIn begins a sign-in at a provider on loopback, and returns its answer.
func signIn(t *testing.T, user *mockoidc.MockUser, wrongSecret string) (*sso.Provider, sso.Attempt, url.Values) {
	t.Helper()
	server, err := mockoidc.Run()
	check(t, err)
	t.Cleanup(func() { _ = server.Server.Close() })
	server.QueueUser(user)
	p := sso.New(sso.Config{Issuer: server.Issuer(), ClientID: server.ClientID, Groups: groups}, server.ClientSecret+wrongSecret, "http://127.0.0.1")
	address, attempt, err := p.Begin(t.Context())
	check(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	check(t, err)
	response, err := new(http.Transport{DisableKeepAlives: true}).RoundTrip(request) // follows no redirect
	check(t, err)
	defer response.Body.Close()
	back, err := response.Location()
	check(t, err)
	return p, attempt, back.Query()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func dana() *mockoidc.MockUser {
	return &mockoidc.MockUser{Subject: "1", Email: "dana@shop.example", EmailVerified: true, Groups: []string{"cyclists", "leads"}}
}

func TestGroupsBecomeRoles(t *testing.T) {
	t.Parallel()
	p, attempt, answer := signIn(t, dana(), "")
	who, err := p.Finish(t.Context(), attempt, answer)
	if err != nil || who.Email != "dana@shop.example" || !slices.Equal(who.Roles, groups["leads"]) {
		t.Fatalf("got %+v, %v", who, err)
	}
}

func TestEachSecretOfAnAttemptIsChecked(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(*sso.Attempt, url.Values){
		"state":    func(a *sso.Attempt, _ url.Values) { a.State = "other" },
		"no state": func(a *sso.Attempt, answer url.Values) { a.State = ""; answer.Del("state") },
		"nonce":    func(a *sso.Attempt, _ url.Values) { a.Nonce = "other" },
		"verifier": func(a *sso.Attempt, _ url.Values) { a.Verifier = "other" },
		"refusal":  func(_ *sso.Attempt, answer url.Values) { answer.Set("error", "access_denied") },
	} {
		p, attempt, answer := signIn(t, dana(), "")
		spoil(&attempt, answer)
		if who, err := p.Finish(t.Context(), attempt, answer); err == nil {
			t.Errorf("%s: signed in as %+v", name, who)
		}
	}
}

func TestAnUnverifiedAddressSignsNobodyIn(t *testing.T) {
	t.Parallel()
	user := dana()
	user.EmailVerified = false
	p, attempt, answer := signIn(t, user, "")
	if who, err := p.Finish(t.Context(), attempt, answer); err == nil || !strings.Contains(err.Error(), "verified") {
		t.Fatalf("got %+v, %v", who, err)
	}
}

func TestAnErrorNeverQuotesTheClientSecret(t *testing.T) {
	t.Parallel()
	p, attempt, answer := signIn(t, dana(), "hunter2")
	if _, err := p.Finish(t.Context(), attempt, answer); err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "invalid_client") {
		t.Fatalf("got %v", err)
	}
}

func TestAMistakeInTheConfigurationNamesItsKey(t *testing.T) {
	t.Parallel()
	const issuer = "https://id.shop.example"
	check(t, sso.Config{}.Check())
	check(t, sso.Config{Issuer: issuer, ClientID: "gate", Groups: groups}.Check())
	for want, c := range map[string]sso.Config{
		`issuer: ""`:     {ClientID: "gate", Groups: groups},
		`issuer: "http:`: {Issuer: "http://id.shop.example", ClientID: "gate", Groups: groups},
		"client_id:":     {Issuer: issuer, Groups: groups},
		"groups:":        {Issuer: issuer, ClientID: "gate"},
		"groups.leads:":  {Issuer: issuer, ClientID: "gate", Groups: map[string][]refund.Role{"leads": nil}},
	} {
		if err := c.Check(); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want an error that begins %s", err, want)
		}
	}
}
