package audit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// Story tells a request's entries to a person, as lines of text. Whatever
// somebody wrote is quoted, so it cannot pass for a line of the gate's. rounds,
// which may be nil, add what each round's evidence and rules were.
func Story(rows []store.EntryRow, rounds []store.Round) ([]string, error) {
	var s story
	for _, r := range rows {
		e, err := r.Entry()
		if err != nil {
			return nil, err
		}
		place := "not sealed yet"
		if r.Seq != store.Unsealed {
			place = fmt.Sprintf("entry %d", r.Seq)
		}
		s.lines = append(s.lines, fmt.Sprintf("%s  %s by %s (%s)", e.At.Format(time.RFC3339), e.Event, e.Actor, place))
		s.changes(e.Facts)
		s.facts(e.Facts)
		if e.Event == store.RoundOpened {
			s.round(e.Facts, rounds)
		}
		if s.private(e); r.PrivateDigest != "" && !r.HasPrivate {
			s.say("private part", "erased or withheld")
		}
	}
	return s.lines, nil
}

type story struct {
	lines []string
	known store.Facts // the request as it was last told
}

func (s *story) say(label, value string) {
	if value != "" {
		s.lines = append(s.lines, fmt.Sprintf("    %-16s %s", label, value))
	}
}

func (s *story) quote(label, text string) {
	if text != "" {
		s.say(label, strconv.Quote(text))
	}
}

func (s *story) sayChanged(label, was, is string) {
	if was != is {
		s.say(label, is)
	}
}

// changes tells only what is new of the state that every entry repeats.
func (s *story) changes(f store.Facts) {
	if f.Status == "" {
		return
	}
	s.sayChanged("app", s.known.App, f.App)
	s.sayChanged("status", string(s.known.Status), string(f.Status))
	s.sayChanged("amount", s.known.Amount.String(), f.Amount.String())
	s.sayChanged("round", strconv.Itoa(s.known.Round), strconv.Itoa(f.Round))
	s.sayChanged("route", string(s.known.Route), string(f.Route))
	s.sayChanged("policy", s.known.PolicyRevision, f.PolicyRevision)
	s.sayChanged("fingerprint", string(s.known.Fingerprint), string(f.Fingerprint))
	s.known = f
}

func (s *story) facts(f store.Facts) {
	s.say("decision", string(f.Choice))
	if len(f.Roles) > 0 {
		s.say("roles", fmt.Sprint(f.Roles))
	}
	s.say("attempt", f.Attempt)
	s.say("code", f.Code)
	s.say("cause", string(f.Cause))
	s.say("concerns", f.Subject)
	s.say("idempotency key", f.Key)
	s.quote("provider's id", f.ReceiptID)
}

func (s *story) round(f store.Facts, rounds []store.Round) {
	if f.Round < 1 || f.Round > len(rounds) || len(rounds[f.Round-1].Package.Evidence) == 0 {
		s.say("rules", strings.Join(f.Rules, ", "))
		for _, digest := range f.Evidence {
			s.say("evidence", string(digest))
		}
		return
	}
	p := rounds[f.Round-1].Package
	s.say("would do", string(p.Arguments))
	for _, rule := range p.Rules {
		s.say("rule", fmt.Sprintf("%s %q", rule.Code, rule.Message))
	}
	for _, gap := range p.Unverified {
		s.say("unverified", fmt.Sprintf("%s %q", gap.Code, gap.Message))
	}
	for _, need := range p.Needs {
		s.say("needs", fmt.Sprintf("%d of %s", need.Approvals, need.Role))
	}
	for _, e := range p.Evidence {
		s.say("evidence", fmt.Sprintf("%s from %s, %s", e.Kind, e.Source, e.Digest))
		s.say("", string(e.Content))
	}
}

func (s *story) private(e store.Entry) {
	p := e.Private
	asked := cmp.Or(p.Asked, &store.Asked{})
	s.quote("customer", asked.CustomerID)
	s.quote("person", cmp.Or(p.Email, asked.RequestedBy))
	s.quote("order", cmp.Or(p.OrderID, asked.OrderID))
	call := cmp.Or(asked.Call, &refund.ToolCall{})
	s.quote("tool", call.Tool)
	s.say("arguments", string(call.Arguments))
	s.quote("reason", cmp.Or(p.Reason, asked.Reason))
	s.quote("message", asked.Message)
	s.quote("rationale", cmp.Or(asked.Rationale, call.Rationale))
	if metadata, err := json.Marshal(asked.Metadata); err == nil && len(asked.Metadata) > 0 {
		s.say("metadata", string(metadata))
	}
	s.quote("note", p.Note)
	s.quote("provider said", p.Provider)
}
