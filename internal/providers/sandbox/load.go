package sandbox

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/providers/httpshop"
	"github.com/refundgate/refundgate/refund"
)

// MaxFileBytes bounds an orders file: about 300,000 ordinary orders.
const MaxFileBytes = 256 << 20

// Load adds the orders of a JSON array, all or none. An order that the shop
// already has is left as it is, so loading a file again undoes no refund.
func (s *Shop) Load(r io.Reader) (added int, err error) {
	text := transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	data, err := io.ReadAll(io.LimitReader(text, MaxFileBytes+1))
	if err != nil {
		return 0, err
	}
	if len(data) > MaxFileBytes {
		return 0, fmt.Errorf("the file is larger than the limit of %d MiB", MaxFileBytes>>20)
	}
	orders, err := parseOrders(data)
	if err != nil {
		return 0, err
	}
	if err := s.write(func(q session) error { added, err = q.addMissing(orders); return err }); err != nil {
		return 0, err
	}
	return added, nil
}

func (q session) addMissing(orders []refund.Order) (added int, err error) {
	for _, o := range orders {
		old, err := q.order(o.ID)
		if err != nil && !errors.Is(err, providers.ErrNotFound) {
			return 0, err
		}
		if old.ID == o.ID {
			continue
		}
		if err := q.saveWithAliases(o); err != nil {
			return 0, err
		}
		added++
	}
	return added, nil
}

func parseOrders(data []byte) ([]refund.Order, error) {
	line := func(offset int) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }
	if i := bytes.Index(data, []byte(string(utf8.RuneError))); i >= 0 {
		return nil, fmt.Errorf("line %d: holds a character that is not UTF-8; save the file as UTF-8", line(i))
	}
	var entries []json.RawMessage
	err := json.Unmarshal(data, &entries)
	if e, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("line %d: %w; the file must be a JSON array of orders", line(max(0, int(e.Offset)-1)), err)
	}
	if err != nil || entries == nil {
		return nil, errors.New("line 1: the file must be a JSON array of orders")
	}
	orders, starts, end := make([]refund.Order, len(entries)), make(map[string]int, len(entries)), 0
	for i, entry := range entries {
		start := end + bytes.Index(data[end:], entry)
		end = start + len(entry)
		if orders[i], err = httpshop.ParseOrder(entry); err != nil {
			return nil, fmt.Errorf("line %d: order %d: %w", line(start), i+1, err)
		}
		if first, twice := starts[orders[i].ID]; twice {
			return nil, fmt.Errorf("line %d: order %d: id %q is also on line %d", line(start), i+1, orders[i].ID, line(first))
		}
		starts[orders[i].ID] = start
	}
	return orders, nil
}
