package auth

import (
	"context"
	"errors"
	"net/mail"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

var roleName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,63}$`)

// AddReviewer registers a person with exactly these roles, in place of any they
// had. With none given, they are a reviewer.
func (a *Auth) AddReviewer(ctx context.Context, by store.Actor, tenant, email string, roles ...refund.Role) (store.Reviewer, error) {
	email, err := checkEmail(email)
	if err != nil {
		return store.Reviewer{}, err
	}
	if roles, err = normalizeRoles(roles); err != nil {
		return store.Reviewer{}, err
	}
	var person store.Reviewer
	err = a.store.Write(ctx, func(tx *store.Tx) (err error) {
		if person, err = tx.PutReviewer(store.Reviewer{ID: uuid.NewString(), Tenant: tenant, Email: email, Roles: roles}); err != nil {
			return err
		}
		return a.recordReviewer(tx, by, store.ReviewerAdded, person, "")
	})
	return person, err
}

func checkEmail(email string) (string, error) {
	email = refund.NormalizeEmail(email)
	if address, err := mail.ParseAddress(email); err != nil || address.Address != email || len(email) > refund.MaxNameBytes {
		return "", refund.Invalid("email", "%.80q is not a plain address, such as dana@shop.example", email)
	}
	return email, nil
}

func normalizeRoles(given []refund.Role) ([]refund.Role, error) {
	if len(given) == 0 {
		return []refund.Role{refund.Reviewer}, nil
	}
	var roles []refund.Role
	for _, role := range given {
		name := strings.ToLower(strings.TrimSpace(string(role)))
		if !roleName.MatchString(name) {
			return nil, refund.Invalid("role", "%.80q must be 1 to 64 letters, digits, dots, dashes or underscores", name)
		}
		roles = append(roles, refund.Role(name))
	}
	slices.Sort(roles)
	return slices.Compact(roles), nil
}

// RemoveReviewer ends a person's sign-ins and tokens. Their approvals of
// refunds not yet sent no longer count.
func (a *Auth) RemoveReviewer(ctx context.Context, by store.Actor, tenant, email string) error {
	return a.store.Write(ctx, func(tx *store.Tx) error {
		if err := tx.Lock("reviewer", tenant, refund.NormalizeEmail(email)); err != nil {
			return err
		}
		person, err := present(tx.Queries, tenant, email)
		if err != nil {
			return err
		}
		if err := tx.RemoveReviewer(person.ID, a.now()); err != nil {
			return err
		}
		return a.recordReviewer(tx, by, store.ReviewerRemoved, person, "")
	})
}

func present(q store.Queries, tenant, email string) (store.Reviewer, error) {
	person, err := q.ReviewerByEmail(tenant, refund.NormalizeEmail(email))
	if errors.Is(err, store.ErrNotFound) || !person.RemovedAt.IsZero() {
		return store.Reviewer{}, refund.Refuse(refund.NotFound, "tenant %s has no reviewer %q", tenant, email)
	}
	return person, err
}

func (a *Auth) recordReviewer(tx *store.Tx, by store.Actor, event store.Event, person store.Reviewer, kind store.CredentialKind) error {
	return tx.Record(store.Entry{
		At: a.now(), Tenant: person.Tenant, Event: event, Actor: by,
		Facts:   store.Facts{Subject: person.ID, Roles: person.Roles, Code: string(kind)},
		Private: store.Private{Email: person.Email},
	})
}
