package store

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/refundgate/refundgate/refund"
)

// EntryRow is an audit entry byte for byte as it is stored, which is how it is
// hashed. Reading one never fails on what a column holds.
type EntryRow struct {
	ID            int64
	Seq           int64 // Unsealed until it has its place
	At            int64 // microseconds since 1970
	Tenant        string
	RequestID     refund.ID
	Event         Event
	Actor         Actor
	Facts         string
	PrivateDigest string
	Checksum      string

	// The private part is absent if there never was one, or it was erased.
	HasPrivate bool
	CustomerID string
	Salt       string
	Private    string
}

// Unsealed is the Seq of an entry that has no place in the log yet.
const Unsealed = -1

const (
	entryColumns = `e.id, e.seq, e.at, e.tenant, e.request_id, e.event, e.actor, e.facts, e.private_digest, e.checksum,
		p.entry_id IS NOT NULL, COALESCE(p.customer_id, ''), COALESCE(p.salt, ''), COALESCE(p.content, '')`
	entryTables = ` FROM audit_entries e LEFT JOIN audit_private p ON p.entry_id = e.id`
	selectRows  = `SELECT ` + entryColumns + entryTables
)

func (r *EntryRow) targets() []any {
	return []any{
		&r.ID, lenient{&r.Seq}, lenient{&r.At}, &r.Tenant, &r.RequestID, &r.Event, &r.Actor, &r.Facts, &r.PrivateDigest, &r.Checksum,
		&r.HasPrivate, &r.CustomerID, &r.Salt, &r.Private,
	}
}

// lenient reads anything but an integer as -1. SQLite keeps any value in any
// column, and a damaged entry must be named, not fail its whole page.
type lenient struct{ n *int64 }

func (l lenient) Scan(src any) error {
	n, ok := src.(int64)
	if !ok {
		n = -1
	}
	*l.n = n
	return nil
}

// Time is when the entry was written.
func (r EntryRow) Time() time.Time { return time.UnixMicro(r.At).UTC() }

// Entry decodes the row.
func (r EntryRow) Entry() (Entry, error) {
	e := Entry{At: r.Time(), Tenant: r.Tenant, RequestID: r.RequestID, Event: r.Event, Actor: r.Actor, CustomerID: r.CustomerID}
	err := json.Unmarshal([]byte(r.Facts), &e.Facts)
	if err == nil && r.HasPrivate {
		err = json.Unmarshal([]byte(r.Private), &e.Private)
	}
	if err != nil {
		return e, fmt.Errorf("audit entry %d: %w", r.ID, err)
	}
	return e, nil
}

// Leaf is what the tree hashes: every column but seq, which is the leaf's place.
func (r EntryRow) Leaf() []byte { return r.framed(strconv.FormatInt(r.ID, 10), r.Checksum) }

// framed writes the given fields and then the writer's, as netstrings.
func (r EntryRow) framed(first ...string) []byte {
	data := make([]byte, 0, 256+len(r.Facts))
	for _, field := range append(first,
		strconv.FormatInt(r.At, 10), r.Tenant, string(r.RequestID), string(r.Event), string(r.Actor), r.Facts, r.PrivateDigest) {
		data = append(strconv.AppendInt(data, int64(len(field)), 10), ':')
		data = append(append(data, field...), ',')
	}
	return data
}

const nonceLength = 8

// checksum covers an entry until it is sealed. Writers hold no key, so it shows
// a row that was edited, typed or copied, but not one forged with this code. The
// nonce keeps two honest entries from looking like copies.
func (r EntryRow) checksum(nonce string) string {
	sum := sha256.Sum256(r.framed(nonce))
	return nonce + hex.EncodeToString(sum[:8])
}

// AsWritten reports whether the row fits its own checksum.
func (r EntryRow) AsWritten() bool {
	return len(r.Checksum) > nonceLength && r.Checksum == r.checksum(r.Checksum[:nonceLength])
}

// SealedEntry is an entry with its place in the log.
type SealedEntry struct {
	Seq int64
	Entry
}

// SealedFrom lists sealed entries in order, from seq on. Places count from 0
// with no gaps and commit in order, so a reader that goes on from its last Seq
// plus one misses nothing.
func (q Queries) SealedFrom(seq int64, limit int) ([]SealedEntry, error) {
	rows, err := q.SealedRows(EntryFilter{}, seq, limit)
	if err != nil {
		return nil, err
	}
	entries := make([]SealedEntry, len(rows))
	for i, r := range rows {
		entries[i].Seq = r.Seq
		if entries[i].Entry, err = r.Entry(); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// EntryFilter picks audit entries. Empty fields match everything.
type EntryFilter struct {
	Tenant    string
	RequestID refund.ID
	Since     time.Time
	Before    time.Time
}

// SealedRows lists the sealed entries that match, in order, from seq on.
func (q Queries) SealedRows(f EntryFilter, seq int64, limit int) ([]EntryRow, error) {
	w := where{args: []any{limit}}
	// The expressions keep a planner on the one index that pages in order.
	if f.RequestID == "" {
		w.and("e.seq >= ?", seq)
	} else {
		w.and("e.request_id = ? AND e.seq + 0 >= ?", f.RequestID, seq)
	}
	w.andGiven("e.tenant = ?", f.Tenant)
	if !f.Since.IsZero() {
		w.and("e.at + 0 >= ?", micros{&f.Since})
	}
	if !f.Before.IsZero() {
		w.and("e.at + 0 < ?", micros{&f.Before})
	}
	return all(q, (*EntryRow).targets, selectRows+w.String()+` ORDER BY e.seq LIMIT $1`, w.args...)
}

// UnsealedRow is an entry that has no seq.
type UnsealedRow struct {
	EntryRow
	WasSealed bool // the tree already has a leaf for it
	IsCopy    bool // of another row
}

// UnsealedRows lists the entries that have no seq, by id, after one.
func (q Queries) UnsealedRows(afterID int64, limit int) ([]UnsealedRow, error) {
	return all(q, func(r *UnsealedRow) []any { return append(r.targets(), &r.WasSealed, &r.IsCopy) }, `
		SELECT `+entryColumns+`,
			(SELECT COUNT(*) FROM audit_tree t WHERE t.entry_id = e.id) > 0,
			(SELECT COUNT(*) FROM audit_entries o WHERE o.at = e.at AND o.checksum = e.checksum) > 1`+entryTables+`
		WHERE e.seq IS NULL AND e.id > $1 ORDER BY e.id LIMIT $2`, afterID, limit)
}

// OrphanedPrivateParts finds a private part, if there is one, that has no entry.
func (q Queries) OrphanedPrivateParts() (entryIDs []int64, err error) {
	return all(q, func(id *int64) []any { return []any{lenient{id}} }, `SELECT p.entry_id FROM audit_private p
		WHERE NOT EXISTS (SELECT 1 FROM audit_entries e WHERE e.id = p.entry_id) LIMIT 1`)
}

// ErasedEntries is the set of ids of the entries that recorded erasures name. A
// damaged erasure names none.
func (q Queries) ErasedEntries() (map[int64]bool, error) {
	erasures, err := all(q, itself[[]byte], `SELECT facts FROM audit_entries WHERE event = 'customer.erased'`)
	ids := map[int64]bool{}
	for _, text := range erasures {
		var facts Facts
		if json.Unmarshal(text, &facts) == nil {
			for _, id := range facts.Erased {
				ids[id] = true
			}
		}
	}
	return ids, err
}
