package policies

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/refundgate/refundgate/internal/yamlfile"
	"github.com/refundgate/refundgate/refund"
)

// situationFile is the facts of a case, or the defaults that cases share.
type situationFile struct {
	Order       yamlfile.Node                     `yaml:"order"`
	Request     yamlfile.Node                     `yaml:"request"`
	App         string                            `yaml:"app"`
	RequestedAt yamlfile.At[time.Time]            `yaml:"requested_at"`
	Earlier     []yamlfile.At[earlierFile]        `yaml:"earlier"`
	Usage       map[string]yamlfile.At[usageFile] `yaml:"usage"`
}

// requestFile lets a case hold a request as it was sent, metadata and all.
type requestFile struct {
	refund.Request
	Metadata map[string]any `yaml:"metadata"`
}

type earlierFile struct {
	Status      yamlfile.At[string]        `yaml:"status"`
	OrderID     string                     `yaml:"order_id"`
	Items       []refund.Item              `yaml:"items"`
	Amount      yamlfile.At[string]        `yaml:"amount"`
	Destination string                     `yaml:"destination"`
	Reason      string                     `yaml:"reason"`
	Ago         yamlfile.At[time.Duration] `yaml:"ago"`
}

type usageFile struct {
	Count  yamlfile.At[int]    `yaml:"count"`
	Amount yamlfile.At[string] `yaml:"amount"`
}

// over fills s in from the defaults: the order and request key by key, and the
// rest whole.
func (s situationFile) over(defaults situationFile) situationFile {
	s.Order, s.Request = s.Order.Over(defaults.Order), s.Request.Over(defaults.Request)
	s.App, s.RequestedAt = cmp.Or(s.App, defaults.App), cmp.Or(s.RequestedAt, defaults.RequestedAt)
	if s.Earlier == nil {
		s.Earlier = defaults.Earlier
	}
	if s.Usage == nil {
		s.Usage = defaults.Usage
	}
	return s
}

// facts builds the facts of the case on the given line. No clock is read: with
// no requested_at, the request comes at the order's last date.
func (r *reader) facts(line int, s situationFile, limits []Limit) Facts {
	order := r.order(line, s.Order)
	if r.err != nil {
		return Facts{}
	}
	f := Facts{
		Request: r.request(line, s.Request, order), Order: order, App: s.App,
		RequestedAt: s.RequestedAt.Or(cmp.Or(order.DeliveredAt, order.PlacedAt, time.Unix(0, 0))),
		Usage:       r.usage(s.Usage, limits, order.Currency()),
	}
	for _, e := range s.Earlier {
		f.Others = append(f.Others, r.earlier(e.Line, e.Value, f))
	}
	return f
}

func (r *reader) order(line int, given yamlfile.Node) *refund.Order {
	document := yamlfile.At[refund.OrderDocument]{Value: refund.OrderDocument{Refunded: "0"}}
	r.err = cmp.Or(r.err, given.Decode("order", &document))
	if !document.Given() {
		r.fail(line, "order: is required, in the case or under defaults")
	}
	order, err := document.Value.Order()
	if err != nil {
		r.fail(document.Line, "order: %v", err)
	}
	return &order
}

func (r *reader) request(line int, given yamlfile.Node, order *refund.Order) refund.Request {
	var file yamlfile.At[requestFile]
	r.err = cmp.Or(r.err, given.Decode("request", &file))
	request := file.Value.Request
	request.CustomerID = cmp.Or(request.CustomerID, order.CustomerID)
	request.OrderID = cmp.Or(request.OrderID, order.ID)
	request.Currency = cmp.Or(request.Currency, order.Currency())
	request, err := request.Normalize()
	if err != nil {
		r.fail(cmp.Or(file.Line, line), "request: %v", err)
	}
	return request
}

func (r *reader) earlier(line int, file earlierFile, f Facts) Other {
	status := oneOf(r, line, "status", file.Status, refund.Statuses()...)
	slices.SortFunc(file.Items, func(a, b refund.Item) int { return cmp.Compare(a.ID, b.ID) })
	o := Other{
		Terms: refund.Terms{
			OrderID: cmp.Or(file.OrderID, f.Order.ID), Items: file.Items, Amount: r.amount("amount", file.Amount, f.Order.Currency()),
			Destination: cmp.Or(file.Destination, f.Order.DefaultDestination()), Reason: file.Reason,
		},
		Status: status, Earlier: true,
		Sent:        status == refund.Succeeded || status == refund.Paying || status == refund.Unknown,
		RequestedAt: f.RequestedAt.Add(-r.duration("ago", file.Ago, time.Hour, maxDuration)),
	}
	if o.Terms.Amount = o.amount(f.Order); o.Terms.Amount.Minor() <= 0 {
		r.fail(line, "earlier: give an amount, or items of the case's order")
	}
	if status.Final() {
		o.EndedAt = o.RequestedAt
	}
	return o
}

func (r *reader) usage(given map[string]yamlfile.At[usageFile], limits []Limit, c refund.Currency) map[string]Usage {
	usage := make(map[string]Usage, len(given))
	for _, id := range slices.Sorted(maps.Keys(given)) {
		entry := given[id]
		i := slices.IndexFunc(limits, func(l Limit) bool { return strings.EqualFold(l.ID, id) })
		if i < 0 {
			r.fail(entry.Line, "usage: the policy has no limit %q", id)
			return nil
		}
		used := Usage{Count: r.number("count", entry.Value.Count, 0, math.MaxInt32), Amount: r.amount("amount", entry.Value.Amount, c)}
		if !used.Amount.IsZero() && used.Amount.Currency() != c {
			r.fail(entry.Value.Amount.Line, "amount: usage is counted in the order's currency, %s", c)
		}
		usage[limits[i].ID] = used
	}
	return usage
}

// amount reads "20.00 USD", or "20.00" in the usual currency. It is the zero
// Money where the file gave none.
func (r *reader) amount(key string, given yamlfile.At[string], usual refund.Currency) refund.Money {
	if !given.Given() {
		return refund.Money{}
	}
	text := given.Value
	if len(strings.Fields(text)) == 1 {
		text += " " + string(usual)
	}
	amount, err := refund.ParseMoney(text)
	if err != nil {
		r.fail(given.Line, "%s: %v", key, err)
	}
	return amount
}
