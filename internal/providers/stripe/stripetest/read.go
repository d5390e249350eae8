package stripetest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
)

func (s *Server) readCharge(r request) answer {
	p := s.payments[r.id]
	if p == nil || p.Charge != r.id {
		return noSuch("charge", r.id)
	}
	return s.chargeObject(p).answer(http.StatusOK)
}

func (s *Server) readIntent(r request) answer {
	p := s.payments[r.id]
	if p == nil || p.Intent != r.id {
		return noSuch("payment_intent", r.id)
	}
	intent := object{"id": p.Intent, "object": "payment_intent", "amount": p.Amount, "currency": p.Currency, "latest_charge": p.Charge}
	if cmp.Or(r.form.Get("expand[0]"), r.form.Get("expand[]")) == "latest_charge" {
		intent["latest_charge"] = s.chargeObject(p)
	}
	return intent.answer(http.StatusOK)
}

func (s *Server) readRefund(r request) answer {
	found := s.refund(r.id)
	if found == nil {
		return noSuch("refund", r.id)
	}
	return s.refundObject(found).answer(http.StatusOK)
}

func (s *Server) listRefunds(r request) answer {
	id := cmp.Or(r.form.Get("charge"), r.form.Get("payment_intent"))
	if id != "" && s.payments[id] == nil {
		return noSuch("charge", id)
	}
	var entries []object
	for _, found := range slices.Backward(s.refundsOf(id)) {
		if s.now().Sub(found.Created) >= s.behaviour.ListLag && r.covers(found.Created.Unix()) {
			entries = append(entries, s.refundObject(found))
		}
	}
	return s.page(r, entries)
}

func (r request) covers(created int64) bool {
	for bound, outside := range map[string][]int{"gt": {-1, 0}, "gte": {-1}, "lt": {0, 1}, "lte": {1}} {
		limit, err := strconv.ParseInt(r.form.Get("created["+bound+"]"), 10, 64)
		if err == nil && slices.Contains(outside, cmp.Compare(created, limit)) {
			return false
		}
	}
	return true
}

func (s *Server) listDisputes(r request) answer {
	p := s.payments[r.form.Get("charge")]
	if p == nil {
		return noSuch("charge", r.form.Get("charge"))
	}
	var entries []object
	for i, refundable := range slices.Backward(p.disputes) {
		entries = append(entries, object{"id": fmt.Sprintf("du_%d%s", i, p.Charge), "object": "dispute", "charge": p.Charge, "is_charge_refundable": refundable})
	}
	return s.page(r, entries)
}

func (s *Server) page(r request, entries []object) answer {
	limit, err := strconv.Atoi(cmp.Or(r.form.Get("limit"), "10"))
	if err != nil || limit < 1 || limit > 100 {
		return invalid(http.StatusBadRequest, "", "limit", "The limit must be from 1 to 100.")
	}
	if after := r.form.Get("starting_after"); after != "" {
		i := slices.IndexFunc(entries, func(o object) bool { return o["id"] == after })
		if i < 0 {
			return noSuch("object", after)
		}
		entries = entries[i+1:]
	}
	n := min(limit, cmp.Or(s.behaviour.PageSize, limit), len(entries))
	return object{"object": "list", "data": append([]object{}, entries[:n]...), "has_more": n < len(entries)}.answer(http.StatusOK)
}

func (s *Server) chargeObject(p *Payment) object {
	refunded := p.sum(func(status Status) bool {
		if !status.Stands() {
			return s.behaviour.KeepFailed
		}
		return status == Succeeded || !s.behaviour.IgnorePending
	})
	return object{
		"id": p.Charge, "object": "charge", "payment_intent": p.Intent, "customer": orNull(p.Customer),
		"amount": p.Amount, "amount_captured": p.captured(), "amount_refunded": refunded, "currency": p.Currency,
		"status": p.Status, "paid": p.Status == "succeeded", "captured": p.captured() > 0, "disputed": len(p.disputes) > 0,
		"payment_method": "pm_sampleCard", "payment_method_details": object{"type": "card"},
		"description": orNull(p.Description), "created": p.created.Unix(), "livemode": false,
		"receipt_url": "https://receipts.example/" + strconv.FormatInt(s.now().UnixNano(), 36), // differs with every read
	}
}

func (s *Server) refundObject(r *Refund) object {
	o := object{
		"id": r.ID, "object": "refund", "charge": r.Charge, "payment_intent": s.payments[r.Charge].Intent,
		"amount": r.Amount, "currency": r.Currency, "reason": orNull(r.Reason), "metadata": r.Metadata,
		"status": r.Status, "created": r.Created.Unix(),
	}
	if r.Status == Failed {
		o["failure_reason"] = "expired_or_canceled_card"
	}
	return o
}
