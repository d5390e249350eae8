package sandbox

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/refundgate/refundgate/internal/providers/httpshop"
	"github.com/refundgate/refundgate/refund"
)

// done is the answer of a control route that has nothing to show.
var done = map[string]bool{"ok": true}

func (s *Shop) showLedger(c call) (any, error) {
	refunds, err := s.Refunds(c.URL.Query().Get("order_id"))
	return map[string][]Refund{"items": refund.List(refunds)}, err
}

type faultJSON struct {
	Fault
	Delay string `json:"delay"`
}

func (w faultJSON) fault() (f Fault, err error) {
	f = w.Fault
	f.Delay, err = time.ParseDuration(cmp.Or(w.Delay, "0s"))
	switch {
	case err != nil || f.Delay < 0:
		return f, refund.Invalid("delay", "must be a duration such as 2s")
	case !slices.Contains(routes, f.Route):
		return f, refund.Invalid("route", "must be one of %v", routes)
	case !slices.Contains(modes, f.Mode):
		return f, refund.Invalid("mode", "must be one of %v", modes)
	case f.Times < 0:
		return f, refund.Invalid("times", "must be 0 or more")
	case f.Status != 0 && (f.Status < 200 || f.Status > 599):
		return f, refund.Invalid("status", "must be from 200 to 599")
	}
	return f, nil
}

func (s *Shop) putFaults(c call) (any, error) {
	var body []faultJSON
	if err := decodeStrictly(c.body, &body); err != nil {
		return nil, err
	}
	var faults []Fault
	for _, w := range body {
		f, err := w.fault()
		if err != nil {
			return nil, err
		}
		faults = append(faults, f)
	}
	s.Fail(faults...)
	return done, nil
}

func (s *Shop) putOrder(c call) (any, error) {
	o, err := httpshop.ParseOrder(c.body)
	if err != nil {
		return nil, refund.Invalid("order", "%v", err)
	}
	return done, s.Put(o.Document())
}

func (s *Shop) settle(c call) (any, error) {
	var body struct {
		ID     string               `json:"id"`
		Status refund.ReceiptStatus `json:"status"`
	}
	if err := decodeStrictly(c.body, &body); err != nil {
		return nil, err
	}
	return done, s.Settle(body.ID, body.Status)
}

func (s *Shop) forgetKeys(call) (any, error) { return done, s.ForgetKeys() }

func decodeStrictly(body []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return refund.Invalid("body", "%v", err)
	}
	return nil
}
