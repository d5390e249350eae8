package main

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/refundgate/refundgate/starter"
)

type mcpCommand struct{ gateFlags }

func (mcpCommand) Help() string {
	return "It acts with the token in REFUNDGATE_SESSION_TOKEN, which `refundgate session open` prints."
}

func (c mcpCommand) Run(ctx context.Context) error {
	token := strings.TrimSpace(os.Getenv("REFUNDGATE_SESSION_TOKEN"))
	if token == "" {
		return errors.New("set REFUNDGATE_SESSION_TOKEN; `refundgate session open CUSTOMER` prints one")
	}
	gate, err := c.connect(token)
	if err != nil {
		return err
	}
	if err := starter.Bridge(ctx, gate.URL(), token, &mcp.StdioTransport{}); ctx.Err() == nil {
		return err
	}
	return nil // a signal is how desktop clients say goodbye
}
