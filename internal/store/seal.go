package store

import (
	"errors"
	"fmt"
	"math/bits"
	"strings"
)

// Leaf is one place in the audit log's tree.
type Leaf struct {
	Seq     int64
	EntryID int64
	Hashes  []byte // its own, then those of the subtrees that it completes
}

// Leaves lists the tree's leaves in order, from seq on.
func (q Queries) Leaves(seq int64, limit int) ([]Leaf, error) {
	return all(q, func(l *Leaf) []any { return []any{lenient{&l.Seq}, lenient{&l.EntryID}, &l.Hashes} },
		`SELECT seq, entry_id, hashes FROM audit_tree WHERE seq >= $1 ORDER BY seq LIMIT $2`, seq, limit)
}

// Checkpoint is a signed statement of the tree's root at one size.
type Checkpoint struct {
	Size   int64
	Signer string // a public key
	Note   string
}

func (c *Checkpoint) targets() []any { return []any{lenient{&c.Size}, &c.Signer, &c.Note} }

// LatestCheckpoint is the zero Checkpoint until something has been sealed. Its
// Size is the seq that the next entry will get.
func (q Queries) LatestCheckpoint() (Checkpoint, error) {
	c, err := one(q, (*Checkpoint).targets, `SELECT size, signer, note FROM audit_checkpoints ORDER BY size DESC LIMIT 1`)
	if errors.Is(err, ErrNotFound) {
		return c, nil
	}
	return c, err
}

// Checkpoints lists those with sizes above one and up to another, in order.
func (q Queries) Checkpoints(above, upTo int64) ([]Checkpoint, error) {
	return all(q, (*Checkpoint).targets, `SELECT size, signer, note FROM audit_checkpoints WHERE size > $1 AND size <= $2 ORDER BY size`, above, upTo)
}

// UncoveredRows finds an entry, if there is one, whose seq no checkpoint covers.
func (q Queries) UncoveredRows() ([]EntryRow, error) {
	return all(q, (*EntryRow).targets, selectRows+` WHERE e.seq < 0 UNION ALL `+
		selectRows+` WHERE e.seq >= (SELECT COALESCE(MAX(size), 0) FROM audit_checkpoints) LIMIT 1`)
}

// LockSealing makes other sealers wait until this transaction ends. No writer
// of entries takes this lock.
func (tx *Tx) LockSealing() error { return tx.Lock("audit", "", "") }

// maxLeavesAtOnce is a power of two, as every INSERT's number of rows is, so
// that few statements are ever prepared.
const maxLeavesAtOnce = 32

// Seal adds the next leaves, at least one, and the checkpoint that covers them,
// and gives their entries their places.
func (tx *Tx) Seal(leaves []Leaf, c Checkpoint) error {
	for rest := leaves; len(rest) > 0; {
		n := min(maxLeavesAtOnce, 1<<(bits.Len(uint(len(rest)))-1))
		if err := tx.addLeaves(rest[:n]); err != nil {
			return err
		}
		rest = rest[n:]
	}
	err := tx.exec(`UPDATE audit_entries SET seq = (SELECT t.seq FROM audit_tree t WHERE t.entry_id = audit_entries.id)
		WHERE id IN (SELECT entry_id FROM audit_tree WHERE seq >= $1 AND seq < $2)`, leaves[0].Seq, c.Size)
	if err != nil {
		return err
	}
	return tx.exec(`INSERT INTO audit_checkpoints (size, signer, note) VALUES ($1, $2, $3)`, c.Size, c.Signer, c.Note)
}

func (tx *Tx) addLeaves(leaves []Leaf) error {
	var rows []string
	var args []any
	for _, l := range leaves {
		rows = append(rows, fmt.Sprintf("($%d, $%d, $%d)", len(args)+1, len(args)+2, len(args)+3))
		args = append(args, l.Seq, l.EntryID, l.Hashes)
	}
	return tx.exec(`INSERT INTO audit_tree (seq, entry_id, hashes) VALUES `+strings.Join(rows, ", "), args...)
}
