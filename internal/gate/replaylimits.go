package gate

import (
	"container/heap"
	"slices"
	"sort"
	"time"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

// dueSend is a refund that counts towards the limits from a time on.
type dueSend struct {
	at            time.Time
	seq           int64
	app, customer string
	amount        refund.Money
	deniable      bool // a limit may still deny it when its time comes
}

// dueSends is a heap, soonest first.
type dueSends []dueSend

func (d dueSends) Len() int           { return len(d) }
func (d dueSends) Less(i, j int) bool { return d[i].at.Before(d[j].at) }
func (d dueSends) Swap(i, j int)      { d[i], d[j] = d[j], d[i] }
func (d *dueSends) Push(send any)     { *d = append(*d, send.(dueSend)) }

func (d *dueSends) Pop() (last any) {
	last, *d = (*d)[len(*d)-1], (*d)[:len(*d)-1]
	return last
}

// expect notes when a request is sent, if it is. An automatic refund counts from
// its admission: in a burst the gate catches the excess when it comes to send,
// which gives the same routes.
func (w *replayer) expect(r store.Request, changeable bool) {
	if r.SentAt.IsZero() || r.Action != refund.IssueRefund || len(w.Policy.Limits) == 0 {
		return
	}
	send := dueSend{r.SentAt, r.Seq, r.App, r.CustomerID, r.Terms.Amount, changeable}
	if r.Route == refund.Auto {
		send.at, send.deniable = r.CreatedAt, false
	}
	heap.Push(&w.due, send)
}

// advance makes the sends that are due by a time. A limit that denies holds
// against an approval here too.
func (w *replayer) advance(to time.Time) error {
	for len(w.due) > 0 && !w.due[0].at.After(to) {
		send := heap.Pop(&w.due).(dueSend)
		switch denied, err := w.denies(send); {
		case err != nil:
			return err
		case denied:
			w.setFate(send.seq, deniedAtOnce)
		default:
			w.spent.add(send)
		}
	}
	return nil
}

func (w *replayer) denies(send dueSend) (bool, error) {
	if !send.deniable {
		return false, nil
	}
	var f orderFindings
	f.Order.Paid = send.amount // for its currency
	usage, err := f.usage(&moment{replayer: w}, store.Request{App: send.app, CustomerID: send.customer}, w.Policy, send.at)
	return slices.ContainsFunc(w.Policy.Limits, func(l policies.Limit) bool {
		return l.Then == refund.Deny && l.Passed(usage[l.ID], send.amount)
	}), err
}

// spending answers for any window in logarithmic time. Adding the window up for
// each request, as the store does, would make a replay quadratic.
type spending struct {
	longest time.Duration
	scopes  map[policies.Scope]bool
	series  map[subject][]runningTotal
	latest  int64 // microseconds
	sweepIn int   // sends
}

// subject is as in [store.Spending]. With no currency, only its count means anything.
type subject struct {
	app, customer string
	currency      refund.Currency
}

// runningTotal is one send, and the series' sum on either side of it.
type runningTotal struct{ at, before, after int64 }

func newSpending(limits []policies.Limit) *spending {
	s := &spending{scopes: map[policies.Scope]bool{}, series: map[subject][]runningTotal{}}
	for _, l := range limits {
		s.longest, s.scopes[l.Per] = max(s.longest, l.Window), true
	}
	return s
}

func (s *spending) add(send dueSend) {
	s.latest = max(s.latest, send.at.UnixMicro()) // processes' clocks differ a little
	if s.scopes[policies.PerTenant] {
		s.count(subject{}, send.amount)
	}
	if s.scopes[policies.PerApp] {
		s.count(subject{app: send.app}, send.amount)
	}
	if s.scopes[policies.PerCustomer] && send.customer != "" {
		s.count(subject{customer: send.customer}, send.amount)
	}
	if s.sweepIn--; s.sweepIn < 0 {
		s.sweep()
	}
}

func (s *spending) count(who subject, amount refund.Money) {
	for _, who.currency = range [...]refund.Currency{"", amount.Currency()} {
		var sum int64
		if series := s.series[who]; len(series) > 0 {
			sum = series[len(series)-1].after
		}
		s.series[who] = append(s.series[who], runningTotal{s.latest, sum, sum + amount.Minor()})
	}
}

// sweep forgets what has left every window.
func (s *spending) sweep() {
	for who, series := range s.series {
		if s.series[who] = sentAfter(series, s.latest-s.longest.Microseconds()); len(s.series[who]) == 0 {
			delete(s.series, who)
		}
	}
	s.sweepIn = len(s.series) / 4
}

func (s *spending) since(who subject, t time.Time) (count int, minor int64) {
	series := sentAfter(s.series[who], t.UnixMicro())
	if len(series) == 0 {
		return 0, 0
	}
	return len(series), series[len(series)-1].after - series[0].before
}

func sentAfter(series []runningTotal, micros int64) []runningTotal {
	return series[sort.Search(len(series), func(i int) bool { return series[i].at > micros }):]
}
