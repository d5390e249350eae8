package auth

import (
	"context"
	"errors"
	"regexp"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

const appKeyPrefix = "rg_app_"

// An app's name goes to Temporal and the audit log, so it is no place for text.
var appName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

// AddApp registers a host application and returns its key.
func (a *Auth) AddApp(ctx context.Context, by store.Actor, tenant, name string) (string, error) {
	if !appName.MatchString(name) {
		return "", refund.Invalid("name", "must be 1 to 64 letters, digits, dots, dashes or underscores")
	}
	key, hashed := newSecret(appKeyPrefix)
	return key, a.changeApp(ctx, by, tenant, name, store.AppAdded, func(tx *store.Tx) error {
		added, err := tx.AddApp(store.App{Tenant: tenant, Name: name, CreatedAt: a.now()}, hashed)
		if err == nil && !added {
			return refund.Invalid("name", "there is already an app %q; rotate it for a new key", name)
		}
		return err
	})
}

// RotateApp returns an app's new key. The old one and its sessions end at once.
func (a *Auth) RotateApp(ctx context.Context, by store.Actor, tenant, name string) (string, error) {
	key, hashed := newSecret(appKeyPrefix)
	return key, a.changeApp(ctx, by, tenant, name, store.AppRotated, func(tx *store.Tx) error {
		return tx.SetAppKey(tenant, name, hashed)
	})
}

// RemoveApp ends an app's key and sessions. Its requests go on.
func (a *Auth) RemoveApp(ctx context.Context, by store.Actor, tenant, name string) error {
	return a.changeApp(ctx, by, tenant, name, store.AppRemoved, func(tx *store.Tx) error {
		return tx.RemoveApp(tenant, name)
	})
}

func (a *Auth) changeApp(ctx context.Context, by store.Actor, tenant, name string, event store.Event, change func(*store.Tx) error) error {
	err := a.store.Write(ctx, func(tx *store.Tx) error {
		if err := change(tx); err != nil {
			return err
		}
		return tx.Record(store.Entry{At: a.now(), Tenant: tenant, Event: event, Actor: by, Facts: store.Facts{App: name}})
	})
	if errors.Is(err, store.ErrNotFound) {
		return refund.Refuse(refund.NotFound, "tenant %s has no app %q", tenant, name)
	}
	return err
}
