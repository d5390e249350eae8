package audit

import (
	"cmp"
	"context"
	"math"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/refundgate/refundgate/internal/store"
)

// Seal gives one batch of committed entries their places and signs the new
// root. Any number of processes may call it; they wait for each other, and no
// writer waits for them.
//
// It only ever extends a root that a trusted key has signed, and never hashes a
// sealed entry again, so it cannot make damage look whole. It returns a
// [*Damage], and signs nothing, if the tree is not that root's. An entry that
// the gate did not write is passed over, and is reported once the rest are done.
func (l *Log) Seal(ctx context.Context) (more bool, err error) {
	kept, err := l.kept()
	if err != nil {
		return false, err
	}
	q := l.store.Read(ctx)
	stored, err := q.LatestCheckpoint()
	if err != nil {
		return false, err
	}
	waiting, err := q.UnsealedRows(math.MinInt64, 1)
	if err != nil || len(waiting) == 0 && stored.Note == kept.Note {
		return false, err
	}
	key, trusted, err := l.signer()
	if err != nil {
		return false, err
	}
	var b batch
	var head Checkpoint
	err = l.store.Write(ctx, func(tx *store.Tx) (err error) {
		if err := tx.LockSealing(); err != nil {
			return err
		}
		if b, err = nextBatch(tx.Queries); err == nil {
			head, err = extend(tx, b.rows, key, trusted, kept)
		}
		return err
	})
	if err == nil && head.Note != kept.Note {
		err = l.keep(head)
	}
	if err != nil || b.more {
		return err == nil, err
	}
	return false, b.passedOver
}

// SealAll seals until it has caught up with the writers.
func (l *Log) SealAll(ctx context.Context) error {
	for {
		if more, err := l.Seal(ctx); err != nil || !more {
			return err
		}
	}
}

type batch struct {
	rows       []store.EntryRow
	more       bool
	passedOver error // the first entry that was not fit to seal
}

// nextBatch starts from the lowest id each time: on PostgreSQL a low one can
// commit after a high one has been sealed.
func nextBatch(q store.Queries) (b batch, err error) {
	b.more = true
	for after := int64(math.MinInt64); b.more && len(b.rows) == 0; {
		page, err := q.UnsealedRows(after, pageSize)
		if err != nil {
			return b, err
		}
		for _, r := range page {
			if err := checkUnsealed(r); err != nil {
				b.passedOver = cmp.Or(b.passedOver, err)
			} else {
				b.rows = append(b.rows, r.EntryRow)
			}
			after = r.ID
		}
		b.more = len(page) == pageSize
	}
	return b, nil
}

func checkUnsealed(r store.UnsealedRow) error {
	switch {
	case r.WasSealed:
		return damagedRow(r.EntryRow, "it was sealed before, and its seq has been taken away")
	case !r.AsWritten():
		return damagedRow(r.EntryRow, "it is not as the gate writes one")
	case r.IsCopy:
		return damagedRow(r.EntryRow, "it has a copy")
	}
	return nil
}

// extend seals rows, if there are any, and returns the latest checkpoint.
func extend(tx *store.Tx, rows []store.EntryRow, key signingKey, trusted trust, kept Checkpoint) (Checkpoint, error) {
	head, err := trustedHead(tx.Queries, trusted, kept)
	if err != nil || len(rows) == 0 {
		return head, err
	}
	tree, err := edgeOf(tx.Queries, head)
	if err != nil {
		return head, err
	}
	leaves := make([]store.Leaf, len(rows))
	for i, r := range rows {
		leaves[i] = tree.add(r)
	}
	head.Tree = tree.tree()
	if head.Note, err = key.sign(checkpointText(head.Tree)); err != nil {
		return head, err
	}
	return head, tx.Seal(leaves, store.Checkpoint{Size: head.N, Signer: string(key.public), Note: head.Note})
}

// trustedHead is the latest checkpoint, if a trusted key signed it, it goes on
// from the kept one, and no entry claims a place beyond it.
func trustedHead(q store.Queries, trusted trust, kept Checkpoint) (Checkpoint, error) {
	stored, err := q.LatestCheckpoint()
	if err != nil {
		return Checkpoint{}, err
	}
	head, err := openStored(stored, 0)
	if err != nil {
		return head, err
	}
	if head.N > 0 && !trusted.admits(PublicKey(stored.Signer)) {
		return head, errUntrusted(0, stored)
	}
	return head, cmp.Or(checkExtends(q, head, kept), checkCovered(q))
}

func checkExtends(q store.Queries, head, kept Checkpoint) error {
	switch {
	case kept.N == 0:
		return nil
	case head.N < kept.N:
		return errCutShort(head.N, kept)
	}
	proof, err := tlog.ProveTree(head.N, kept.N, storedTree{q})
	if err == nil && tlog.CheckTree(proof, head.N, head.Hash, kept.N, kept.Hash) != nil {
		return errRewritten(0, kept)
	}
	return err
}

func checkCovered(q store.Queries) error {
	rows, err := q.UncoveredRows()
	if len(rows) > 0 {
		return damagedRow(rows[0], "it has a seq that no checkpoint covers")
	}
	return err
}
