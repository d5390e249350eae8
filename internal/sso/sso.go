// Package sso asks an OpenID Connect provider who a person is, by the
// authorization code flow with state, nonce and PKCE, and maps their groups to
// roles. It keeps no tokens and stores nothing.
package sso

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/refundgate/refundgate/refund"
)

// CallbackPath, at the gate's public URL, is the redirect URI to register.
const CallbackPath = "/signin/callback"

const callWithin = 10 * time.Second

// ErrNotBegun refuses an answer that belongs to no attempt of this browser.
var ErrNotBegun = refund.Refuse(refund.Unauthorized, "This sign-in was not begun in this browser, or took too long.")

// Provider is one tenant's identity provider.
type Provider struct {
	Config
	secret      string
	redirectURL string
	client      *http.Client
	discovered  atomic.Pointer[oidc.Provider]
}

// New calls nobody, so a gate starts and pays while its provider is down.
func New(c Config, clientSecret, publicURL string) *Provider {
	return &Provider{Config: c, secret: clientSecret, redirectURL: publicURL + CallbackPath, client: &http.Client{Timeout: callWithin}}
}

// Attempt is the secrets of one sign-in. The browser that began it keeps them
// until the provider sends it back, which ties the answer to that browser.
type Attempt struct {
	State, Nonce, Verifier string
}

// Identity is a person whom the provider vouches for.
type Identity struct {
	Email string
	Roles []refund.Role // none if no group of theirs has any
}

// Begin returns where to send a browser, and what it must bring back.
func (p *Provider) Begin(ctx context.Context) (string, Attempt, error) {
	provider, err := p.discover(ctx)
	if err != nil {
		return "", Attempt{}, err
	}
	a := Attempt{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	return p.oauth(provider).AuthCodeURL(a.State, oidc.Nonce(a.Nonce), oauth2.S256ChallengeOption(a.Verifier)), a, nil
}

// Finish checks the query that a browser came back with. A [*refund.Refusal] is
// fit to show to the person; any other error is for the log.
func (p *Provider) Finish(ctx context.Context, a Attempt, answer url.Values) (Identity, error) {
	switch {
	case !same(a.State, answer.Get("state")):
		return Identity{}, ErrNotBegun
	case answer.Has("error") || answer.Get("code") == "":
		return Identity{}, refund.Refuse(refund.Unauthorized, "Your identity provider did not sign you in.")
	}
	token, err := p.redeem(ctx, a, answer.Get("code"))
	if err != nil {
		return Identity{}, err
	}
	if !same(a.Nonce, token.Nonce) {
		return Identity{}, refund.Refuse(refund.Unauthorized, "Your identity provider answered for another sign-in.")
	}
	return p.identity(token)
}

func same(kept, got string) bool {
	return kept != "" && subtle.ConstantTimeCompare([]byte(kept), []byte(got)) == 1
}

func (p *Provider) redeem(ctx context.Context, a Attempt, code string) (*oidc.IDToken, error) {
	provider, err := p.discover(ctx)
	if err != nil {
		return nil, err
	}
	tokens, err := p.oauth(provider).Exchange(oidc.ClientContext(ctx, p.client), code, oauth2.VerifierOption(a.Verifier))
	if refusal, refused := errors.AsType[*oauth2.RetrieveError](err); refused {
		// The provider's own words may quote the client secret or the code.
		return nil, fmt.Errorf("the token endpoint answered %d %.40q", refusal.Response.StatusCode, refusal.ErrorCode)
	} else if err != nil {
		return nil, err
	}
	raw, _ := tokens.Extra("id_token").(string)
	return provider.Verifier(&oidc.Config{ClientID: p.ClientID}).Verify(ctx, raw)
}

func (p *Provider) identity(token *oidc.IDToken) (Identity, error) {
	var claims map[string]json.RawMessage
	if err := token.Claims(&claims); err != nil {
		return Identity{}, err
	}
	emails, verified := texts(claims["email"]), string(claims["email_verified"])
	if len(emails) != 1 || verified != `true` && verified != `"true"` { // some providers quote it
		return Identity{}, refund.Refuse(refund.Unauthorized, "Your identity provider gave no verified e-mail address for you.")
	}
	return Identity{emails[0], p.rolesOf(texts(claims[cmp.Or(p.GroupsClaim, "groups")]))}, nil
}

// texts reads a claim that is a string or a list of them. Anything else is none.
func texts(claim json.RawMessage) []string {
	var one string
	if json.Unmarshal(claim, &one) == nil {
		return []string{one}
	}
	var many []string
	if json.Unmarshal(claim, &many) != nil {
		return nil
	}
	return many
}

func (p *Provider) discover(ctx context.Context) (*oidc.Provider, error) {
	if known := p.discovered.Load(); known != nil {
		return known, nil
	}
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, p.client), p.Issuer)
	if err != nil {
		return nil, err
	}
	p.discovered.Store(provider)
	return provider, nil
}

func (p *Provider) oauth(provider *oidc.Provider) *oauth2.Config {
	var offered struct {
		Scopes []string `json:"scopes_supported"`
	}
	more := p.Scopes
	if more == nil && provider.Claims(&offered) == nil && slices.Contains(offered.Scopes, "groups") {
		more = []string{"groups"}
	}
	return &oauth2.Config{
		ClientID: p.ClientID, ClientSecret: p.secret, Endpoint: provider.Endpoint(), RedirectURL: p.redirectURL,
		Scopes: append([]string{oidc.ScopeOpenID, "email"}, more...),
	}
}
