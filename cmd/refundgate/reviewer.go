package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/refundgate/refundgate/internal/auth"
	"github.com/refundgate/refundgate/internal/server"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

type reviewerCommands struct {
	Add    reviewerAdd    `cmd:"" help:"Register a person, or set their roles."`
	List   reviewerList   `cmd:"" help:"List the people and their roles."`
	Remove reviewerRemove `cmd:"" help:"End a person's sign-ins, and void their unspent approvals."`
	Link   reviewerLink   `cmd:"" help:"Print a one-time sign-in link."`
	Token  reviewerToken  `cmd:"" help:"Print an expiring token for the review API."`
}

type reviewerArgs struct {
	tenantFlags
	Email string `arg:"" help:"The person's address."`
}

func (c reviewerArgs) issue(ctx context.Context, core *server.Core, kind store.CredentialKind, ttl time.Duration) (string, error) {
	if !core.Config.Tenants[c.Tenant].SSO.AllowsLocal() {
		return "", fmt.Errorf("tenant %s signs people in through its identity provider: set tenants.%[1]s.sso.local to true to issue links and tokens too", c.Tenant)
	}
	return core.Auth.Issue(ctx, admin(), kind, c.Tenant, c.Email, ttl)
}

type reviewerAdd struct {
	reviewerArgs
	Role []refund.Role `help:"reviewer (the default), supervisor, operator, auditor, or one that a policy names. Repeat for several."`
}

func (c reviewerAdd) Run(ctx context.Context) error {
	return c.with(ctx, func(core *server.Core) error {
		person, err := core.Auth.AddReviewer(ctx, admin(), c.Tenant, c.Email, c.Role...)
		if err == nil {
			say("%s holds: %s", person.Email, roleList(person))
		}
		return err
	})
}

type reviewerRemove reviewerArgs

func (c reviewerRemove) Run(ctx context.Context) error {
	return c.with(ctx, func(core *server.Core) error { return core.Auth.RemoveReviewer(ctx, admin(), c.Tenant, c.Email) })
}

type reviewerList struct{ tenantFlags }

func (c reviewerList) Run(ctx context.Context) error {
	return c.reading(ctx, func(core *server.Core) error {
		people, err := core.Store.Read(ctx).Reviewers(c.Tenant)
		if err != nil {
			return err
		}
		return printTable([]string{"EMAIL", "ROLES", "ID"}, people, func(p store.Reviewer) []string { return []string{p.Email, roleList(p), p.ID} })
	})
}

func roleList(person store.Reviewer) string {
	var names []string
	for _, role := range person.Roles {
		names = append(names, string(role))
	}
	return strings.Join(names, ", ")
}

type reviewerLink struct {
	reviewerArgs
	TTL time.Duration `help:"How long the link can wait to be used." default:"1h"`
}

func (c reviewerLink) Run(ctx context.Context) error {
	return c.with(ctx, func(core *server.Core) error {
		secret, err := c.issue(ctx, core, auth.Link, c.TTL)
		return printSecret(auth.LinkURL(core.Config.URL(core.Config.Listen), secret), err)
	})
}

type reviewerToken struct {
	reviewerArgs
	TTL time.Duration `help:"How long the token lasts." default:"12h"`
}

func (c reviewerToken) Run(ctx context.Context) error {
	return c.with(ctx, func(core *server.Core) error {
		return printSecret(c.issue(ctx, core, auth.Token, c.TTL))
	})
}
