package stripetest

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// creation is a request for a refund that has passed validation.
type creation struct {
	payment, key, reason string
	amount               int64 // 0 is all that remains
	metadata             map[string]string
}

// execution is what Stripe keeps under an idempotency key.
type execution struct {
	params  string
	started time.Time
	answer  answer // zero while it runs
}

type lateRefund struct {
	creation
	due time.Time
}

func (s *Server) create(r request) answer {
	c, problem := parseCreation(r)
	if problem != (answer{}) {
		return problem // not stored: the request never ran
	}
	if e := s.keys[r.key]; r.key != "" && e != nil && s.now().Sub(e.started) < keyLifetime {
		return e.replay(r.form.Encode())
	}
	e := &execution{params: r.form.Encode(), started: s.now()}
	s.keys[r.key] = e
	e.answer = s.run(c, r.fault)
	return e.answer
}

func (e *execution) replay(params string) answer {
	switch {
	case e.params != params:
		return failure(http.StatusBadRequest, "idempotency_error", "", "", "Keys for idempotent requests can only be used with the same parameters they were first used with.")
	case e.answer.status == 0:
		return invalid(http.StatusConflict, "idempotency_key_in_use", "", "There is currently another in-progress request using this key.")
	default:
		return answer{e.answer.status, e.answer.body, true}
	}
}

func (s *Server) run(c creation, f Fault) answer {
	if f.Mode == LateRefund || f.Mode == ApprovalRequired {
		s.late = append(s.late, lateRefund{c, s.now().Add(f.Delay)})
	}
	switch f.Mode {
	case ServerError, LateRefund:
		return failure(http.StatusInternalServerError, "api_error", "", "", "An unknown error occurred.")
	case ApprovalRequired:
		return invalid(cmp.Or(f.Status, http.StatusBadRequest), "approval_required", "", "This action requires approval.")
	case StartPending:
		return s.execute(c, Pending)
	case StartAction:
		return s.execute(c, RequiresAction)
	case Slow:
		s.dawdle(f)
		return s.execute(c, Succeeded)
	default:
		return s.execute(c, Succeeded)
	}
}

// dawdle lets other requests in meanwhile.
func (s *Server) dawdle(f Fault) {
	s.mu.Unlock()
	defer s.lock()
	if f.Until != nil {
		<-f.Until
	}
	time.Sleep(f.Delay)
}

func (s *Server) execute(c creation, status Status) answer {
	p := s.payments[c.payment]
	if p == nil {
		return noSuch("charge", c.payment)
	}
	left := p.captured() - p.sum(Status.Stands)
	switch {
	case slices.Contains(p.disputes, false):
		return invalid(http.StatusBadRequest, "charge_disputed", "", "Charge "+p.Charge+" has been charged back; cannot issue a refund.")
	case p.Status != "succeeded":
		return invalid(http.StatusBadRequest, "charge_not_refundable", "", "Charge "+p.Charge+" has not succeeded.")
	case left == 0:
		return invalid(http.StatusBadRequest, "charge_already_refunded", "", "Charge "+p.Charge+" has already been refunded.")
	case c.amount > left:
		return invalid(http.StatusBadRequest, "", "amount", "Refund amount is greater than unrefunded amount on charge.")
	case s.behaviour.WholeTens && c.amount%10 != 0 && slices.Contains([]string{"bhd", "jod", "kwd", "omr", "tnd"}, p.Currency):
		return invalid(http.StatusBadRequest, "", "amount", "The amount must be divisible by 10.")
	}
	r := &Refund{"re_" + rand.Text(), p.Charge, c.key, cmp.Or(c.amount, left), p.Currency, c.reason, c.metadata, status, s.now()}
	s.ledger, p.refunds = append(s.ledger, r), append(p.refunds, r)
	return s.refundObject(r).answer(http.StatusOK)
}

func parseCreation(r request) (c creation, problem answer) {
	c = creation{payment: r.form.Get("charge") + r.form.Get("payment_intent"), key: r.key, reason: r.form.Get("reason"), metadata: map[string]string{}}
	for param := range r.form {
		value := r.form.Get(param)
		if name, ok := strings.CutPrefix(param, "metadata["); ok {
			c.metadata[strings.TrimSuffix(name, "]")] = value
		}
		if !validParam(param, value) || len(c.metadata) > 50 {
			return c, invalid(http.StatusBadRequest, "", param, "Invalid or unknown parameter: "+param)
		}
	}
	if r.form.Has("charge") == r.form.Has("payment_intent") || len(r.key) > 255 {
		return c, invalid(http.StatusBadRequest, "", "", "Give one of charge and payment_intent, and a key of at most 255 characters.")
	}
	c.amount, _ = strconv.ParseInt(r.form.Get("amount"), 10, 64)
	return c, answer{}
}

func validParam(param, value string) bool {
	switch param {
	case "charge", "payment_intent":
		return value != ""
	case "reason":
		return value == "duplicate" || value == "fraudulent" || value == "requested_by_customer"
	case "amount":
		n, err := strconv.ParseInt(value, 10, 64)
		return err == nil && n > 0
	default:
		return strings.HasPrefix(param, "metadata[") && utf8.RuneCountInString(param) <= len("metadata[]")+40 && utf8.RuneCountInString(value) <= 500
	}
}
