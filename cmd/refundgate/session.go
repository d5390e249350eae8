package main

import (
	"context"

	"github.com/refundgate/refundgate/refund"
	"github.com/refundgate/refundgate/starter/client"
)

type sessionCommands struct {
	Open sessionOpen `cmd:"" help:"Print a token that lets a model act for one customer."`
}

type sessionOpen struct {
	apiFlags
	Customer    string       `arg:"" help:"The customer's id."`
	Stage       refund.Stage `help:"consult can only read and check; request can also ask for refunds." enum:"consult,request" default:"consult"`
	RequestedBy string       `help:"The staff member using the agent, who then cannot approve its requests." placeholder:"EMAIL"`
	MaxCalls    *int         `help:"Calls that the token may make; 100 by default." placeholder:"N"`
	MaxRequests *int         `help:"Requests that the token may make; 5 by default." placeholder:"N"`
	TTL         string       `help:"How long the token lasts; 1h by default." placeholder:"DURATION"`
}

func (c sessionOpen) Run(ctx context.Context) error {
	return c.call(func(gate *client.Client) error {
		session, err := gate.OpenSession(ctx, refund.NewSession{
			CustomerID: c.Customer, Stage: c.Stage, RequestedBy: c.RequestedBy, MaxCalls: c.MaxCalls, MaxRequests: c.MaxRequests, TTL: c.TTL,
		})
		if err == nil && c.JSON {
			return writeJSON(session)
		}
		return printSecret(session.Token, err)
	})
}
