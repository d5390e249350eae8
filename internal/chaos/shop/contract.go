package shop

import (
	"encoding/json"
	"net/http"
	"path"
	"strings"

	"github.com/refundgate/refundgate/internal/chaos/judge"
	"github.com/refundgate/refundgate/internal/providers/httpshop"
	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/refund"
)

// contract is the sandbox, serving the shop contract.
type contract struct {
	box     *sandbox.Shop
	handler http.Handler
}

func (contract) parse(r *http.Request, body []byte) (call, bool) {
	switch {
	case r.Method == http.MethodPost:
		var asked httpshop.RefundRequest
		_ = json.Unmarshal(body, &asked) // the sandbox refuses what is malformed
		return call{route: send, order: asked.OrderID, request: asked.RequestID, subject: r.Header.Get("Idempotency-Key")}, true
	case strings.HasPrefix(r.URL.Path, "/refunds/"):
		return call{route: lookup, subject: path.Base(r.URL.Path)}, true
	default:
		return call{route: read, order: path.Base(r.URL.Path)}, true
	}
}

var (
	sandboxRoutes = map[route]sandbox.Route{read: sandbox.ReadOrder, lookup: sandbox.Lookup, send: sandbox.Send}
	sandboxModes  = map[Fault]sandbox.Mode{Lag: sandbox.Lag, Refuse: sandbox.Refuse, Pending: sandbox.Pending, PendingFails: sandbox.Pending}
)

func (p contract) serve(w http.ResponseWriter, c call) {
	var faults []sandbox.Fault
	if mode, ok := sandboxModes[c.fault]; ok {
		faults = append(faults, sandbox.Fault{Route: sandboxRoutes[c.route], Mode: mode, Delay: c.delay})
	}
	if c.careless || c.forgets {
		faults = append(faults, sandbox.Fault{Route: sandbox.Send, Mode: sandbox.Careless})
	}
	p.box.Fail(faults...)
	p.handler.ServeHTTP(w, c.Request)
}

func (contract) shows(answer reply, _ refund.ID) bool { return answer.Code == http.StatusOK }

func (p contract) ledger(order string) (ledger []judge.Refund, err error) {
	refunds, err := p.box.Refunds(order)
	for _, r := range refunds {
		ledger = append(ledger, judge.Refund{ID: r.ID, Request: r.RequestID, Terms: r.Terms, Status: r.Status, At: r.At})
	}
	return ledger, err
}

func (p contract) settle(id string, status refund.ReceiptStatus) error {
	return p.box.Settle(id, status)
}

// The order is the sandbox's only record of a payment and of outside refunds.
func (contract) take(refund.Order)                        {}
func (contract) refundOutside(string, refund.Money) error { return nil }
