package auth

import (
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// Federated is the cookie of a browser that an identity provider signed in. It
// is apart from [SignIn] so that turning local links off ends their sign-ins.
const Federated store.CredentialKind = "sso"

const identityProvider store.Actor = "sso"

// SignInFederated signs in a person whom the tenant's identity provider vouches
// for, with exactly these roles. With none they are refused, and lose any they
// had. Someone who was removed stays out until an administrator adds them again.
func (a *Auth) SignInFederated(ctx context.Context, tenant, email string, roles []refund.Role) (secret string, err error) {
	if email, err = checkEmail(email); err != nil {
		return "", err
	}
	if len(roles) > 0 {
		if roles, err = normalizeRoles(roles); err != nil {
			return "", err
		}
	}
	var refusal error
	err = a.store.Write(ctx, func(tx *store.Tx) error {
		if err := tx.Lock("reviewer", tenant, email); err != nil {
			return err
		}
		person, err := tx.ReviewerByEmail(tenant, email)
		switch refusal = nil; {
		case err != nil && !errors.Is(err, store.ErrNotFound):
			return err
		case !person.RemovedAt.IsZero():
			refusal = refund.Refuse(refund.Unauthorized, "An administrator has removed you from this desk.")
			return nil
		case !slices.Equal(person.Roles, roles):
			if person, err = tx.PutReviewer(store.Reviewer{ID: uuid.NewString(), Tenant: tenant, Email: email, Roles: refund.List(roles)}); err != nil {
				return err
			}
			if err := a.recordReviewer(tx, identityProvider, store.ReviewerAdded, person, Federated); err != nil {
				return err
			}
		}
		if len(roles) == 0 {
			refusal = refund.Refuse(refund.RoleRequired, "None of your groups has a role at this desk.")
			return nil
		}
		secret, err = a.issue(tx, person.Actor(), Federated, person, SignInTTL)
		return err
	})
	if err != nil {
		return "", err
	}
	return secret, refusal
}
