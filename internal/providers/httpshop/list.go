package httpshop

import (
	"cmp"
	"context"
	"iter"
	"net/http"
	"net/url"
	"time"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/refund"
)

const maxPages = 100_000

type pageJSON struct {
	Items []listedJSON `json:"items"`
	Next  label        `json:"next"`
}

type listedJSON struct {
	receiptJSON
	RequestID refund.ID      `json:"request_id"`
	OrderID   label          `json:"order_id"`
	Amount    refund.Decimal `json:"amount"`
	Currency  string         `json:"currency"`
	CreatedAt string         `json:"created_at"`
}

// Refunds implements [providers.Lister].
func (c *Client) Refunds(ctx context.Context, from, to time.Time) iter.Seq2[providers.Listed, error] {
	return func(yield func(providers.Listed, error) bool) {
		query := url.Values{"from": {from.UTC().Format(time.RFC3339Nano)}, "to": {to.UTC().Format(time.RFC3339Nano)}}
		followed := map[label]bool{}
		for {
			page, err := c.page(ctx, query)
			if err == nil && (followed[page.Next] || len(followed) == maxPages) {
				err = providers.ErrEndlessList
			}
			if err != nil {
				yield(providers.Listed{}, err)
				return
			}
			if !page.each(yield) || page.Next == "" {
				return
			}
			followed[page.Next] = true
			query.Set("after", string(page.Next))
		}
	}
}

func (c *Client) page(ctx context.Context, query url.Values) (pageJSON, error) {
	a, err := c.get(ctx, "/refunds?"+query.Encode())
	if err != nil {
		return pageJSON{}, err
	}
	absent := a.status == http.StatusNotFound || a.status == http.StatusMethodNotAllowed || a.status == http.StatusNotImplemented
	if absent && !query.Has("after") {
		return pageJSON{}, providers.ErrCannotList
	}
	if a.status != http.StatusOK {
		return pageJSON{}, a.failure(nil)
	}
	var page pageJSON
	if err = decode(a.body, &page); err == nil && page.Items == nil {
		err = refund.Invalid("items", "is required")
	}
	if err != nil {
		return pageJSON{}, providers.Nonsense("list", err)
	}
	return page, nil
}

// each yields the page's refunds, and reports whether to go on.
func (p pageJSON) each(yield func(providers.Listed, error) bool) bool {
	for _, item := range p.Items {
		listed, err := item.listed()
		if err != nil {
			yield(providers.Listed{}, providers.Nonsense("list", err))
			return false
		}
		if !yield(listed, nil) {
			return false
		}
	}
	return true
}

func (w listedJSON) listed() (l providers.Listed, err error) {
	l.RequestID, l.OrderID = w.RequestID, string(w.OrderID)
	currency, err := refund.ParseCurrency(w.Currency)
	if err != nil {
		return l, refund.Invalid("currency", "%v", err)
	}
	if l.Amount, err = refund.ParseAmount(w.Amount, currency); err != nil {
		return l, err
	}
	l.Receipt, err = w.receipt()
	err = cmp.Or(err, refund.CheckName("created_at", w.CreatedAt), parseTime("created_at", w.CreatedAt, &l.At))
	return l, err
}
