package auth

import (
	"context"
	"errors"
	"time"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// The kinds of a reviewer's secret. One is never accepted as another.
const (
	Link   store.CredentialKind = "link"   // used once, to sign in
	SignIn store.CredentialKind = "signin" // a browser's cookie
	Token  store.CredentialKind = "token"  // the review API's bearer
)

// SignInTTL is how long a browser stays signed in: one working day.
const SignInTTL = 12 * time.Hour

const longestTTL = 90 * 24 * time.Hour

// LinkPath is the page that a sign-in link opens, with its secret as `token`.
const LinkPath = "/signin/link"

// LinkURL is the sign-in link for a secret, at a gate's public URL.
func LinkURL(publicURL, secret string) string { return publicURL + LinkPath + "?token=" + secret }

// Issue makes a secret for a present reviewer.
func (a *Auth) Issue(ctx context.Context, by store.Actor, kind store.CredentialKind, tenant, email string, ttl time.Duration) (secret string, err error) {
	if ttl <= 0 || ttl > longestTTL {
		return "", refund.Invalid("ttl", "must be above zero and at most %.0fh", longestTTL.Hours())
	}
	err = a.store.Write(ctx, func(tx *store.Tx) error {
		person, err := present(tx.Queries, tenant, email)
		if err == nil {
			secret, err = a.issue(tx, by, kind, person, ttl)
		}
		return err
	})
	return secret, err
}

func (a *Auth) issue(tx *store.Tx, by store.Actor, kind store.CredentialKind, person store.Reviewer, ttl time.Duration) (string, error) {
	secret, hashed := newSecret("rg_" + string(kind) + "_")
	if err := tx.AddCredential(kind, hashed, person.ID, a.now().Add(ttl)); err != nil {
		return "", err
	}
	event := store.SecretIssued
	if kind == SignIn || kind == Federated {
		event = store.SignedIn
	}
	return secret, a.recordReviewer(tx, by, event, person, kind)
}

// Reviewer finds who holds a live secret. It uses nothing up.
func (a *Auth) Reviewer(ctx context.Context, kind store.CredentialKind, secret string) (store.Reviewer, error) {
	person, err := a.store.Read(ctx).ReviewerByCredential(kind, hash(secret), a.now())
	return person, unauthorized(kind, err)
}

// Redeem uses a link up, and returns the secret of a new sign-in.
func (a *Auth) Redeem(ctx context.Context, link string) (secret string, err error) {
	err = a.consume(ctx, Link, link, func(tx *store.Tx, person store.Reviewer) (err error) {
		secret, err = a.issue(tx, person.Actor(), SignIn, person, SignInTTL)
		return err
	})
	return secret, err
}

// SignOut ends one sign-in.
func (a *Auth) SignOut(ctx context.Context, kind store.CredentialKind, secret string) error {
	return a.consume(ctx, kind, secret, func(tx *store.Tx, person store.Reviewer) error {
		return a.recordReviewer(tx, person.Actor(), store.SignedOut, person, kind)
	})
}

func (a *Auth) consume(ctx context.Context, kind store.CredentialKind, secret string, then func(*store.Tx, store.Reviewer) error) error {
	return unauthorized(kind, a.store.Write(ctx, func(tx *store.Tx) error {
		person, err := tx.ReviewerByCredential(kind, hash(secret), a.now())
		if err != nil {
			return err
		}
		if err := tx.RemoveCredential(hash(secret)); err != nil {
			return err
		}
		return then(tx, person)
	}))
}

func unauthorized(kind store.CredentialKind, err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return refund.Refuse(refund.Unauthorized, "This needs a reviewer's %s that has not expired or been used up.", kind)
	}
	return err
}
