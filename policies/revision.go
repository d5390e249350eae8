package policies

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
)

// revisionBytes is how much of the digest a revision shows: enough that nobody
// can make a looser policy with a given one's revision.
const revisionBytes = 8

// revision digests what the policy means. A changed revision voids every
// waiting approval, so the form below must stay as it is: a new setting joins
// it only where a file uses that setting.
func (p *Policy) revision() (string, error) {
	var limits, tools [][]any
	for _, l := range p.Limits {
		limits = append(limits, []any{l.ID, l.Per, l.Window, l.Amounts, l.Count, l.Then, l.Message})
	}
	settings := map[string]any{
		"name":               p.Name,
		"text":               p.Text,
		"expires_after":      p.ExpiresAfter,
		"approval_valid_for": p.ApprovalValidFor,
		"evidence_timeout":   p.EvidenceTimeout,
		"max_hold":           p.MaxHold,
		"bulk":               []any{p.Bulk.Count, p.Bulk.Totals},
		"second_look":        []any{p.SecondLook.Auto, p.SecondLook.Approved},
		"rules":              meaningOf(p.rules),
		"limits":             limits,
	}
	for _, t := range p.Tools() {
		tools = append(tools, t.meaning())
	}
	if len(tools) > 0 {
		settings["tools"] = tools
	}
	meaning, err := json.Marshal(settings)
	if err != nil {
		return "", fmt.Errorf("digesting the policy: %w", err)
	}
	digest := sha256.Sum256(meaning)
	return fmt.Sprintf("%s@%x", p.Name, digest[:revisionBytes]), nil
}

func meaningOf(rules []rule) (meaning [][]any) {
	for _, r := range rules {
		meaning = append(meaning, []any{r.id, r.when.canonical, r.then, r.need.Role, r.need.Approvals, r.message})
	}
	return meaning
}
