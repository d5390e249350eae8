package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// erasedPerEntry bounds the size of an erasure's entries.
const erasedPerEntry = 1000

// Erasure counts what a customer's data was taken from.
type Erasure struct {
	Requests int
	Sessions int64
	Entries  int
}

// Erase removes a customer's personal data and free text, all of it or none. The
// log keeps every entry, and gains one that says which lost their private parts.
// It does not say whose they were. Follow it with [store.Store.Scrub].
func (l *Log) Erase(ctx context.Context, by store.Actor, tenant, customer string) (done Erasure, err error) {
	if err := refund.CheckName("customer", customer); err != nil {
		return done, err
	}
	var refusal error
	err = l.store.Write(ctx, func(tx *store.Tx) error {
		entry := store.Entry{At: time.Now(), Tenant: tenant, Event: store.CustomerErased, Actor: by}
		ids, open, err := lockCustomer(tx, tenant, customer)
		if refusal = nil; len(open) > 0 {
			refusal = errStillOpen(open)
			entry.Event, entry.Facts = store.Refused, store.Facts{Attempt: "erase", Code: string(refund.WrongStatus)}
			return tx.Record(entry)
		}
		if err == nil {
			done, err = erase(tx, entry, customer, ids)
		}
		return err
	})
	if err = cmp.Or(err, refusal); err != nil {
		return Erasure{}, err
	}
	return done, nil
}

// lockCustomer keeps new requests out, and returns all the customer's requests
// and the open ones. It looks for open ones before it locks any, since a payout
// takes the same locks in the other order, and again afterwards, since a reopening
// takes only its old request's.
func lockCustomer(tx *store.Tx, tenant, customer string) (ids []refund.ID, open []store.Request, err error) {
	if err := tx.Lock("customer", tenant, customer); err != nil {
		return nil, nil, err
	}
	if open, err = tx.OpenRequests(tenant, customer); err != nil || len(open) > 0 {
		return nil, open, err
	}
	if ids, err = tx.LockCustomersRequests(tenant, customer); err != nil {
		return nil, nil, err
	}
	open, err = tx.OpenRequests(tenant, customer)
	return ids, open, err
}

func errStillOpen(open []store.Request) error {
	list := ""
	for _, r := range open {
		list += fmt.Sprintf("\n  %s  %s", r.ID, r.Status)
	}
	return refund.Refuse(refund.WrongStatus, "Nothing was erased: the customer has open requests. Decide, cancel or resolve them first.%s", list)
}

func erase(tx *store.Tx, entry store.Entry, customer string, requests []refund.ID) (Erasure, error) {
	sessions, entryIDs, err := tx.EraseCustomer(entry.Tenant, customer)
	if err != nil {
		return Erasure{}, err
	}
	for _, id := range requests {
		more, err := tx.EraseRequest(id)
		if err != nil {
			return Erasure{}, err
		}
		entryIDs = append(entryIDs, more...)
	}
	done := Erasure{len(requests), sessions, len(entryIDs)}
	if len(entryIDs) == 0 {
		return done, tx.Record(entry)
	}
	slices.Sort(entryIDs)
	for entry.Facts.Erased = range slices.Chunk(entryIDs, erasedPerEntry) {
		if err := tx.Record(entry); err != nil {
			return Erasure{}, err
		}
	}
	return done, nil
}
