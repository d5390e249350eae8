package policies

import (
	_ "embed"
	"slices"
	"sync"
	"time"

	"github.com/refundgate/refundgate/refund"
)

// Policy is a checked policy file. Nothing changes it after [Parse], so it is
// safe for concurrent use.
type Policy struct {
	Name string
	Text string // the shop's own words, fit to quote
	// Revision is the name, "@" and a digest of the meaning. Two files with one
	// revision give the same verdict on all facts.
	Revision string
	Source   string // the file's text

	ExpiresAfter     time.Duration // how long one round of review lasts
	ApprovalValidFor time.Duration // how long an approval may wait to be sent
	EvidenceTimeout  time.Duration // how long the facts may stay unreadable
	MaxHold          time.Duration // how far in all a reviewer may put off the deadline

	Bulk       Bulk
	SecondLook SecondLook
	Limits     []Limit // sorted by id

	rules []rule // sorted by id
	tools map[string]*Tool
}

// Bulk caps what a reviewer may approve in one step. The zero Bulk allows no
// bulk approval, and neither does a currency that Totals lacks.
type Bulk struct {
	Count  int
	Totals []refund.Money // one a currency, sorted by currency
}

// SecondLook is the share of refunds, from 0 to 1, that an auditor looks at
// after they are paid.
type SecondLook struct {
	Auto     float64
	Approved float64
}

var (
	//go:embed default.yaml
	defaultFile []byte
	//go:embed examples/shop.yaml
	exampleFile []byte
)

var defaultPolicy = sync.OnceValue(func() *Policy {
	p, err := Parse(defaultFile)
	if err != nil {
		panic("policies: default.yaml: " + err.Error())
	}
	return p
})

// Default is the policy of a tenant that has published none: a person reviews
// every refund.
func Default() *Policy { return defaultPolicy() }

// Example returns the file of a small shop's policy.
func Example() []byte { return slices.Clone(exampleFile) }
