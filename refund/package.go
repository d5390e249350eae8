package refund

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/gowebpki/jcs"
)

// Digest is "sha256:" and the hex digest of a value's RFC 8785 form.
type Digest string

// Fingerprint is the digest of a whole package. A decision names exactly one.
type Fingerprint = Digest

// DigestOf digests v's canonical JSON.
func DigestOf(v any) (Digest, error) {
	canonical, err := canonicalJSON(v)
	return digest(canonical), err
}

func digest(canonical []byte) Digest {
	return Digest(fmt.Sprintf("sha256:%x", sha256.Sum256(canonical)))
}

func canonicalJSON(v any) ([]byte, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	return jcs.Transform(data)
}

// Action is the kind of thing that a request would do.
type Action string

// The actions that the gate guards.
const (
	IssueRefund Action = "issue_refund"
	CallTool    Action = "call_tool"
)

// Package is everything that a person decides on, for one round of a request.
// It holds no time of reading and no bare order version, so only a real change
// moves its fingerprint.
type Package struct {
	RequestID      ID              `json:"request_id"`
	Round          int             `json:"round"`
	Action         Action          `json:"action"`
	Arguments      json.RawMessage `json:"normalized_arguments"`
	Target         Target          `json:"target"`
	Evidence       []Evidence      `json:"evidence"`
	Claims         Claims          `json:"claims"`
	Unverified     []Reason        `json:"unverified"`
	Risk           Risk            `json:"risk"`
	Route          Route           `json:"route"`
	PolicyRevision string          `json:"policy_revision"`
	Rules          []Reason        `json:"matched_rules"`
	Needs          Needs           `json:"needed_approvals"`
	AskedBy        Asker           `json:"asked_by"`
	ExpiresAt      time.Time       `json:"expires_at"`
	OnReject       string          `json:"on_reject"`
	Fingerprint    Fingerprint     `json:"approval_fingerprint,omitempty"`
}

// Target is whom and what the action touches.
type Target struct {
	Tenant     string `json:"tenant"`
	CustomerID string `json:"customer_id"`
	OrderID    string `json:"order_id,omitempty"`
	System     string `json:"system" doc:"The provider or upstream that would carry it out."`
}

// Claims are the agent's and the customer's words. They grant nothing.
type Claims struct {
	Reason    string `json:"reason,omitempty"`
	Message   string `json:"message,omitempty"`
	Rationale string `json:"rationale,omitempty"`
}

// Asker is who made a request.
type Asker struct {
	App         string `json:"app"`
	Session     string `json:"session,omitempty"`
	RequestedBy string `json:"requested_by,omitempty"`
}

// Evidence is something that the gate read for itself.
type Evidence struct {
	Kind    EvidenceKind    `json:"kind"`
	Source  string          `json:"source"`
	Content json.RawMessage `json:"content"`
	Digest  Digest          `json:"digest"`
}

// EvidenceKind says how to read a piece of evidence's content.
type EvidenceKind string

// The kinds of evidence.
const (
	OrderEvidence   EvidenceKind = "order"   // an OrderDocument
	PaymentEvidence EvidenceKind = "payment" // the provider's record of a payment
	PreviewEvidence EvidenceKind = "preview" // a read-only tool's answer
)

// NewEvidence digests content, and keeps it in the form that was digested.
func NewEvidence(kind EvidenceKind, source string, content any) (Evidence, error) {
	canonical, err := canonicalJSON(content)
	if err != nil {
		return Evidence{}, fmt.Errorf("%s evidence: %w", kind, err)
	}
	return Evidence{kind, source, canonical, digest(canonical)}, nil
}

// Sealed returns the package with its fingerprint: the digest of all the rest.
func (p Package) Sealed() (sealed Package, err error) {
	p.Evidence, p.Unverified, p.Rules, p.Needs = List(p.Evidence), List(p.Unverified), List(p.Rules), List(p.Needs)
	p.ExpiresAt = p.ExpiresAt.UTC()
	p.Fingerprint = ""
	p.Fingerprint, err = DigestOf(p)
	return p, err
}

// Terms reads a refund package's arguments.
func (p Package) Terms() (Terms, error) {
	var t Terms
	err := json.Unmarshal(p.Arguments, &t)
	return t, err
}

// Order reads the order out of a refund package's evidence.
func (p Package) Order() (Order, error) {
	for _, e := range p.Evidence {
		if e.Kind == OrderEvidence {
			var d OrderDocument
			if err := json.Unmarshal(e.Content, &d); err != nil {
				return Order{}, err
			}
			return d.Order()
		}
	}
	return Order{}, errors.New("the package holds no order")
}
