package judge

import (
	"slices"
	"time"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// Endings judges how the gate says that each request ended. The gate learns of
// a late failure only at its next lookup, so what this finds may yet mend.
func (rec *Record) Endings(ledger []Refund, states map[refund.ID]refund.State) []Violation {
	var v verdict
	refunds := groupBy(ledger, requestOf)
	for id, request := range rec.Requests {
		switch state, found := states[id]; {
		case !found && (request.Acknowledged || len(refunds[id]) > 0):
			v.add(LostRequest, id, "the gate no longer has it")
		case !found:
		case !state.Status.Final():
			v.add(Unfinished, id, "it is still %s, in round %d", state.Status, state.Round)
		default:
			judgeReceipt(&v, state, refunds[id])
			rec.judgeCause(&v, request, state)
		}
	}
	return v.sorted()
}

func judgeReceipt(v *verdict, state refund.State, refunds []Refund) {
	if len(refunds) == 0 {
		if state.Status == refund.Succeeded {
			v.add(WrongEnding, state.ID, "it succeeded, and the ledger has no refund")
		}
		return
	}
	r := refunds[0]
	want := map[refund.ReceiptStatus]refund.Status{refund.ReceiptSucceeded: refund.Succeeded, refund.ReceiptFailed: refund.Failed}[r.Status]
	switch {
	case state.Status != want:
		v.add(WrongEnding, state.ID, "it is %s, and the ledger's %s is %s", state.Status, r.ID, r.Status)
	case want == refund.Succeeded && (state.Receipt == nil || state.Receipt.ID != r.ID || state.Amount != r.Terms.Amount.Decimal()):
		v.add(WrongEnding, state.ID, "it shows %s and the receipt %v, and the ledger's %s is for %s", state.Amount, state.Receipt, r.ID, r.Terms.Amount)
	}
}

// judgeCause matches the endings that people cause with what they did.
func (rec *Record) judgeCause(v *verdict, request *Request, state refund.State) {
	switch status := state.Status; {
	case request.Cancel == Counted && status != refund.Canceled:
		v.add(LostDecision, state.ID, "its cancellation was acknowledged, and it is %s", status)
	case len(request.decisions(refund.Reject, counted)) > 0 && status != refund.Rejected:
		v.add(LostDecision, state.ID, "its rejection was acknowledged, and it is %s", status)
	case status == refund.Expired && hasReason(state, "no_decision") && rec.approved(request, state.Fingerprint):
		v.add(LostDecision, state.ID, "every approval that it needed was acknowledged, and it expired")
	case status == refund.Canceled && !request.Cancel.mayCount() && !request.Stopped:
		v.add(WrongEnding, state.ID, "it is canceled, and nobody canceled it")
	case status == refund.Rejected && len(request.decisions(refund.Reject, mayCount)) == 0:
		v.add(WrongEnding, state.ID, "it is rejected, and nobody rejected it")
	}
}

func hasReason(state refund.State, code string) bool {
	return slices.ContainsFunc(state.Reasons, func(r refund.Reason) bool { return r.Code == code })
}

// approved reports whether a round surely got all that it asked for.
func (rec *Record) approved(request *Request, round refund.Fingerprint) bool {
	approvals := request.decisions(refund.Approve, func(d *Decision) bool { return counted(d) && d.On.Fingerprint == round })
	if len(approvals) == 0 {
		return false
	}
	var roles [][]refund.Role
	for _, person := range rec.approvers(request, approvals, time.Now()) {
		roles = append(roles, person.Roles())
	}
	return approvals[0].By == Person{} || approvals[0].On.Needs.MetBy(roles)
}

// Audit judges whether the log holds everything that was acknowledged or paid.
// A seal shows only that the entries which are there have not changed.
func (rec *Record) Audit(ledger []Refund, states map[refund.ID]refund.State, log map[refund.ID][]store.Entry) []Violation {
	var v verdict
	for id, state := range states {
		entries := log[id]
		if !has(entries, store.RequestAdmitted, anyEntry) {
			v.add(OffRecord, id, "no entry admits it")
		}
		ended := func(e store.Entry) bool { return e.Facts.Status == state.Status }
		if state.Status.Final() && !has(entries, store.RequestEnded, ended) && !has(entries, store.OutcomeChanged, ended) {
			v.add(OffRecord, id, "no entry ends it as %s", state.Status)
		}
	}
	for id, request := range rec.Requests {
		for _, d := range where(request.Decisions, counted) {
			if !has(log[id], store.DecisionRecorded, d.recordedIn) {
				v.add(LostDecision, id, "no entry holds the acknowledged %s by %q", d.Choice, d.By.Email)
			}
		}
	}
	for _, r := range ledger {
		if !has(log[r.Request], store.SendRecorded, func(e store.Entry) bool { return e.Facts.Amount == r.Terms.Amount }) {
			v.add(OffRecord, r.Request, "no entry holds the send that made %s", r.ID)
		}
	}
	return v.sorted()
}

func has(entries []store.Entry, event store.Event, matches func(store.Entry) bool) bool {
	return slices.ContainsFunc(entries, func(e store.Entry) bool { return e.Event == event && matches(e) })
}

func anyEntry(store.Entry) bool { return true }

func (d *Decision) recordedIn(e store.Entry) bool {
	return e.Facts.Choice == d.Choice && e.Facts.Fingerprint == d.On.Fingerprint && e.Private.Email == d.By.Email
}
