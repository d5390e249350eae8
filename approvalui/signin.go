package approvalui

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/refundgate/refundgate/internal/auth"
	"github.com/refundgate/refundgate/internal/sso"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

const (
	signInPath = "/signin"
	returnTTL  = time.Hour // long enough to ask someone for a link
	attemptTTL = 10 * time.Minute
)

// holder finds who holds a secret, if their tenant takes that kind now.
func (d *Desk) holder(ctx context.Context, kind store.CredentialKind, secret string) (store.Reviewer, error) {
	person, err := d.Auth.Reviewer(ctx, kind, secret)
	switch provider := d.SSO[person.Tenant]; {
	case err != nil:
		return store.Reviewer{}, err
	case len(person.Roles) == 0, kind == auth.Federated && provider == nil:
		return store.Reviewer{}, refund.Refuse(refund.Unauthorized, "Your access to this desk has ended.")
	case kind != auth.Federated && provider != nil && !provider.AllowsLocal():
		return store.Reviewer{}, refund.Refuse(refund.Unauthorized, "This desk takes only its identity provider's sign-in; links and tokens are off.")
	}
	return person, nil
}

// session is the browser's secret and its kind, which the cookie gives first.
func (d *Desk) session(v *visit) (store.CredentialKind, string) {
	kind, secret, _ := strings.Cut(d.cookies.get(v, sessionCookie), ".")
	if store.CredentialKind(kind) == auth.Federated {
		return auth.Federated, secret
	}
	return auth.SignIn, secret
}

func (d *Desk) signedIn(v *visit) (store.Reviewer, error) {
	kind, secret := d.session(v)
	return d.holder(v.Context(), kind, secret)
}

func (d *Desk) askToSignIn(v *visit) error {
	switch {
	case v.isPoll():
		v.w.WriteHeader(http.StatusUnauthorized)
		return nil
	case v.Method != http.MethodGet && v.Method != http.MethodHead:
		return refund.Refuse(refund.Unauthorized, "You are not signed in, so nothing was done.")
	}
	d.cookies.set(v, returnCookie, ownPage(v.URL.RequestURI()), returnTTL)
	return v.redirect(signInPath)
}

// pagePath has no room for what a browser would read as another host: a second
// slash, a backslash, or a character that it drops.
var pagePath = regexp.MustCompile(`^/[a-z][\w/%-]{0,200}(\?[\w%&=+.-]{0,700})?$`)

// ownPage returns address if it is a page of this desk, and otherwise the inbox.
func ownPage(address string) string {
	if !pagePath.MatchString(address) {
		return "/"
	}
	return address
}

func (d *Desk) welcome(v *visit, kind store.CredentialKind, secret string) error {
	d.cookies.set(v, sessionCookie, string(kind)+"."+secret, auth.SignInTTL)
	return v.redirect(ownPage(d.cookies.take(v, returnCookie)))
}

func (d *Desk) signOut(v *visit) error {
	kind, secret := d.session(v)
	if err := d.Auth.SignOut(v.Context(), kind, secret); err != nil {
		return err
	}
	d.cookies.take(v, sessionCookie)
	return v.redirect(signInPath)
}

type signInPage struct {
	Tenants []string // those with an identity provider
	Problem string
}

func (d *Desk) showSignIn(v *visit) error {
	if _, err := d.signedIn(v); err == nil {
		return v.redirect(ownPage(d.cookies.take(v, returnCookie)))
	}
	return d.offerSignIn(v, http.StatusOK, "")
}

func (d *Desk) offerSignIn(v *visit, status int, problem string) error {
	return d.show(v, page{Name: "signin", Title: "Sign in", Status: status, Data: signInPage{slices.Sorted(maps.Keys(d.SSO)), problem}})
}

type linkPage struct{ Email, Token string }

// showLink uses nothing up: mail scanners and chat previews open links too.
func (d *Desk) showLink(v *visit) error {
	token := v.Form.Get("token")
	person, err := d.holder(v.Context(), auth.Link, token)
	if err != nil {
		return d.refuseLink(v, err)
	}
	return d.show(v, page{Name: "link", Title: "Sign in", Data: linkPage{person.Email, token}})
}

func (d *Desk) redeemLink(v *visit) error {
	token := v.Form.Get("token")
	if _, err := d.holder(v.Context(), auth.Link, token); err != nil {
		return d.refuseLink(v, err)
	}
	secret, err := d.Auth.Redeem(v.Context(), token)
	if err != nil {
		return d.refuseLink(v, err)
	}
	return d.welcome(v, auth.SignIn, secret)
}

func (d *Desk) refuseLink(v *visit, err error) error {
	if !errors.Is(err, refund.Unauthorized) {
		return err
	}
	return d.offerSignIn(v, http.StatusUnauthorized, "That link no longer works. It has been used, has expired, or links are turned off here.")
}

func (d *Desk) beginSSO(v *visit) error {
	tenant := v.PathValue("tenant")
	provider := d.SSO[tenant]
	if provider == nil {
		return errNoPage
	}
	address, a, err := provider.Begin(v.Context())
	if err != nil {
		return d.refuseSSO(v, tenant, err)
	}
	d.cookies.set(v, attemptCookie, strings.Join([]string{tenant, a.State, a.Nonce, a.Verifier}, " "), attemptTTL)
	return v.redirect(address)
}

func (d *Desk) finishSSO(v *visit) error {
	kept := strings.Split(d.cookies.take(v, attemptCookie), " ")
	tenant := kept[0]
	if len(kept) != 4 || d.SSO[tenant] == nil {
		return d.refuseSSO(v, tenant, sso.ErrNotBegun)
	}
	who, err := d.SSO[tenant].Finish(v.Context(), sso.Attempt{State: kept[1], Nonce: kept[2], Verifier: kept[3]}, v.Form)
	if err != nil {
		return d.refuseSSO(v, tenant, err)
	}
	secret, err := d.Auth.SignInFederated(v.Context(), tenant, who.Email, who.Roles)
	if err != nil {
		// Only a person whom the provider vouched for can make the log grow.
		attempt := store.Entry{Tenant: tenant, Actor: "sso", Facts: store.Facts{Attempt: "sign_in"}, Private: store.Private{Email: who.Email}}
		return d.refuseSSO(v, tenant, cmp.Or(d.Gate.RecordRefusal(v.lasting(), attempt, err), err))
	}
	return d.welcome(v, auth.Federated, secret)
}

func (d *Desk) refuseSSO(v *visit, tenant string, err error) error {
	if isRefusal(err) {
		return d.offerSignIn(v, http.StatusForbidden, err.Error())
	}
	d.Log.Warn("single sign-on failed", zap.String("tenant", tenant), zap.Error(err))
	return d.offerSignIn(v, http.StatusBadGateway, "Signing in with your identity provider did not work. The gate's log says why.")
}
