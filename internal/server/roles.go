package server

import (
	"fmt"
	"slices"
	"strings"
)

// Role is one job of a process.
type Role string

// The roles. Only Payout reads the write credential.
const (
	API    Role = "api"    // the agent API and MCP
	UI     Role = "ui"     // the reviewers' pages and the review API
	Worker Role = "worker" // workflows, and the background chores
	Payout Role = "payout" // the refund activity
)

// Roles are the jobs of one process.
type Roles []Role

// AllRoles is a whole gate in one process.
func AllRoles() Roles { return Roles{API, UI, Worker, Payout} }

// ParseRoles reads role names in any letter case.
func ParseRoles(names []string) (Roles, error) {
	var roles Roles
	for _, name := range names {
		role := Role(strings.ToLower(strings.TrimSpace(name)))
		if !AllRoles().Has(role) {
			return nil, fmt.Errorf("there is no role %q; the roles are %v", name, AllRoles())
		}
		roles = append(roles, role)
	}
	if len(roles) == 0 {
		return nil, fmt.Errorf("give at least one of the roles %v", AllRoles())
	}
	return roles, nil
}

// Has reports whether any of the given roles is among r.
func (r Roles) Has(wanted ...Role) bool {
	return slices.ContainsFunc(wanted, func(role Role) bool { return slices.Contains(r, role) })
}
