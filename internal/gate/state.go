package gate

import (
	"fmt"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// StateOf is what an agent or its host application may know of a request. It
// holds no reviewer's name and no internal note.
func StateOf(r store.Request) refund.State {
	s := refund.State{
		ID: r.ID, Status: r.Status, Final: r.Status.Final(), Route: r.Route, Round: r.Round,
		CustomerID: r.CustomerID, OrderID: r.Terms.OrderID, Items: refund.List(r.Terms.Items),
		Amount: r.Terms.Amount.Decimal(), Currency: r.Terms.Amount.Currency(), Destination: r.Terms.Destination,
		Reasons: refund.List(r.Reasons), NextStep: nextStep(r), Fingerprint: r.Fingerprint, ExpiresAt: r.ExpiresAt,
		WorkflowID: r.WorkflowID, Receipt: r.Receipt, Metadata: r.Asked.Metadata, CreatedAt: r.CreatedAt, UpdatedAt: r.UpdatedAt,
	}
	if r.Remark != (refund.Reason{}) {
		s.Reasons = append([]refund.Reason{r.Remark}, s.Reasons...)
	}
	if s.Metadata == nil {
		s.Metadata = refund.Metadata{}
	}
	return s
}

// nextStep never lets an agent say "refunded" before it is true. It is made of
// fixed words and the amount, so nobody's text can become an instruction.
func nextStep(r store.Request) string {
	if r.Action == refund.CallTool {
		return refund.AfterCall(r.Status, r.Route)
	}
	const notYet = " Do not say that any money is on its way. Do not ask again; check this request later."
	status := r.Status
	if status == refund.Failed && awaitsProvider(r) {
		status = refund.Unknown
	}
	switch status {
	case refund.Checking:
		return "Tell the customer that the request has been received and is being checked." + notYet
	case refund.Pending:
		if r.Route == refund.Confirm {
			return "Tell the customer that the shop will ask them to confirm the details. You cannot confirm for them." + notYet
		}
		return "Tell the customer that a person will review the request, and that it may be declined." + notYet
	case refund.Paying:
		return "Tell the customer that the request is being processed and is not complete yet. Do not ask again; check this request later."
	case refund.Unknown:
		return "Tell the customer that the outcome is still being confirmed with the payment provider. Say neither that it worked nor that it failed. Do not ask again."
	case refund.Succeeded:
		if r.Remark.Code == recovered {
			return "Tell the customer that a refund has been made, and that their statement will show the amount."
		}
		return fmt.Sprintf("Tell the customer that %s has been refunded. It may take some days to show on their statement.", r.Terms.Amount)
	case refund.Failed:
		return "Tell the customer that the payment did not go through and they have not received this money. Hand them over to a person."
	case refund.Denied:
		return "Tell the customer that this cannot be done, and give the reasons. Ask again only if a reason shows a mistake in the request."
	case refund.Rejected:
		return "Tell the customer that the request was declined, and give the reason. Do not ask again, or for a smaller amount."
	case refund.Canceled:
		return "Tell the customer that the request was withdrawn and no money moved."
	case refund.Expired:
		return "Tell the customer that the request ran out of time and no money moved. If they still want it, make a new request."
	default:
		return "Tell the customer that the order could not be checked and no money moved. Make a new request later, or hand them over to a person."
	}
}
