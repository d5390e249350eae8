package main

import (
	"github.com/alecthomas/kong"
	kongcompletion "github.com/jotaen/kong-completion"
)

type completionCommand = kongcompletion.Completion

// completeIfAsked answers a shell that ran the binary for a tab, and then exits.
func completeIfAsked(parser *kong.Kong) { kongcompletion.Register(parser) }
