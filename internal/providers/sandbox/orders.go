package sandbox

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/refund"
)

// Put adds or replaces orders, all or none. A replaced order gets a new version.
func (s *Shop) Put(orders ...refund.OrderDocument) error {
	return s.write(func(q session) error {
		for _, d := range orders {
			if err := q.put(d); err != nil {
				return fmt.Errorf("order %q: %w", d.ID, err)
			}
		}
		return nil
	})
}

// Edit changes an order and moves its version. The change runs inside a
// transaction, so it must not call the shop.
func (s *Shop) Edit(id string, change func(*refund.OrderDocument)) error {
	return s.write(func(q session) error {
		o, err := q.order(id)
		if err != nil {
			return err
		}
		d := o.Document()
		change(&d)
		if d.ID != o.ID {
			return refund.Invalid("id", "cannot be changed")
		}
		return q.put(d)
	})
}

func (q session) put(d refund.OrderDocument) error {
	o, err := d.Order()
	if err != nil {
		return err
	}
	old, err := q.order(o.ID)
	switch {
	case errors.Is(err, providers.ErrNotFound):
	case err != nil:
		return err
	case old.ID == o.ID:
		o.Version = nextVersion(old.Version)
	}
	return q.saveWithAliases(o)
}

// nextVersion starts again from 1 after a version that is no number.
func nextVersion(version string) string {
	n, _ := strconv.ParseUint(version, 10, 64)
	return strconv.FormatUint(n+1, 10)
}

func (q session) saveWithAliases(o refund.Order) error {
	if err := q.exec(`DELETE FROM aliases WHERE order_id = ?`, o.ID); err != nil {
		return err
	}
	for _, alias := range o.Aliases {
		if err := q.exec(`REPLACE INTO aliases VALUES (?, ?)`, alias, o.ID); err != nil {
			return err
		}
	}
	return q.save(o)
}

func (q session) save(o refund.Order) error {
	o.Version = cmp.Or(o.Version, "1")
	document, err := json.Marshal(o.Document())
	if err != nil {
		return err
	}
	return q.exec(`REPLACE INTO orders VALUES (?, ?)`, o.ID, string(document))
}

// order finds an order by its id or, failing that, by an alias.
func (q session) order(id string) (refund.Order, error) {
	var document []byte
	err := q.db.QueryRowContext(context.Background(), `
		SELECT document FROM orders WHERE id = ?1
		UNION ALL SELECT document FROM aliases JOIN orders ON id = order_id WHERE alias = ?1
		LIMIT 1`, id).Scan(&document)
	if errors.Is(err, sql.ErrNoRows) {
		return refund.Order{}, fmt.Errorf("order %q: %w", id, providers.ErrNotFound)
	}
	if err != nil {
		return refund.Order{}, err
	}
	var d refund.OrderDocument
	if err := json.Unmarshal(document, &d); err != nil {
		return refund.Order{}, err
	}
	return d.Order()
}
