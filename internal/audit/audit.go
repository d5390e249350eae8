// Package audit makes the audit log tamper-evident, and reads it back.
//
// Writers only insert rows. A sealer follows them, gives each entry its place in
// a Merkle tree (RFC 6962) and signs the root. Two things stay outside the
// database, so that access to it alone cannot rewrite the past: the signing key,
// and a copy of the latest checkpoint that this data directory has seen.
package audit

import (
	"errors"
	"fmt"

	"github.com/refundgate/refundgate/internal/store"
)

// The files in the data directory. A backup needs the key. The checkpoint must
// not be newer than the database that it is restored with.
const (
	KeyFile        = "audit.key"
	CheckpointFile = "audit.checkpoint"
)

// pageSize is how many entries are read, or sealed, at a time.
const pageSize = 500

// Log is the audit log of one store, as one data directory knows it.
type Log struct {
	store *store.Store
	Options
}

// Options say where a process's keys are.
type Options struct {
	Dir string // the data directory
	// SharedKey reads a signing key that the configuration names. If it is nil,
	// the key is in Dir, and is made when it is first needed.
	SharedKey func() (string, error)
	// TrustedKeys, if there are any, are the only public keys that may sign.
	TrustedKeys []string
	// SharedStore says that processes with other data directories use the store.
	// Unless keys are configured, each of them then signs with its own.
	SharedStore bool
}

// New touches neither the store nor the disk.
func New(s *store.Store, o Options) *Log { return &Log{s, o} }

// Damage is a place where the record is not what the gate wrote.
type Damage struct {
	Where string // an entry, a range of entries or a request
	What  string
}

func (d *Damage) Error() string { return "the audit log is not whole: " + d.Where + ": " + d.What }

func damageAt(seq int64, format string, args ...any) error {
	return damageIn(seq, seq+1, format, args...)
}

// damageIn is for damage somewhere from one place up to, but not at, another.
func damageIn(from, to int64, format string, args ...any) error {
	where := fmt.Sprintf("entry %d", from)
	if to > from+1 {
		where = fmt.Sprintf("entries %d to %d", from, to-1)
	}
	return &Damage{where, fmt.Sprintf(format, args...)}
}

func damagedRow(r store.EntryRow, what string) error {
	if r.Seq == store.Unsealed {
		return &Damage{fmt.Sprintf("the unsealed entry with id %d", r.ID), what}
	}
	return &Damage{fmt.Sprintf("entry %d (id %d)", r.Seq, r.ID), what}
}

func isDamage(err error) bool {
	_, is := errors.AsType[*Damage](err)
	return is
}
