package audit

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/refundgate/refundgate/internal/store"
)

// Against is what a person knows of the log from elsewhere.
type Against struct {
	Keys        []PublicKey // if there are any, no other key is trusted
	Checkpoints []Checkpoint
}

// Verify reads the whole log and compares the store's requests with it. It
// returns the first [*Damage] that it finds. It writes nothing, and the gate may
// run meanwhile.
func (l *Log) Verify(ctx context.Context, against Against) (Report, error) {
	v, err := l.newVerifier(ctx, against)
	if err != nil {
		return Report{}, err
	}
	for _, check := range []func() error{v.sealed, v.ending, v.unsealed, v.orphans, v.records} {
		if err := check(); err != nil {
			return Report{}, err
		}
	}
	return v.Report, nil
}

type verifier struct {
	Report
	q        store.Queries
	trusted  trust
	saved    []Checkpoint // outside the database
	head     store.Checkpoint
	tree     edge
	signed   int64 // the size of the last good checkpoint
	erasures erasures
}

func (l *Log) newVerifier(ctx context.Context, against Against) (_ *verifier, err error) {
	q := l.store.Read(ctx)
	v := &verifier{q: q, saved: slices.Clone(against.Checkpoints), erasures: erasures{q: q}}
	kept, err := l.kept()
	if err != nil {
		return nil, err
	}
	if v.Kept = kept.N; kept.N > 0 {
		v.saved = append(v.saved, kept)
	}
	if v.head, err = q.LatestCheckpoint(); err != nil {
		return nil, err
	}
	// After the head, since the first sealer makes its key before it signs.
	if v.trusted = (trust{keys: against.Keys, why: "it was given with --key"}); len(against.Keys) == 0 {
		v.trusted, err = l.trust()
	}
	return v, err
}

// sealed rebuilds the tree from the entries, up to the latest checkpoint.
func (v *verifier) sealed() error {
	for v.tree.size < v.head.Size {
		from := v.tree.size
		n := int(min(pageSize, v.head.Size-from))
		rows, err1 := v.q.SealedRows(store.EntryFilter{}, from, n)
		leaves, err2 := v.q.Leaves(from, n)
		checkpoints, err3 := v.q.Checkpoints(from, from+int64(n))
		if err := cmp.Or(err1, err2, err3); err != nil {
			return err
		}
		if err := v.page(n, rows, leaves, checkpoints); err != nil {
			return err
		}
	}
	v.Sealed = v.tree.size
	return nil
}

func (v *verifier) page(n int, rows []store.EntryRow, leaves []store.Leaf, checkpoints []store.Checkpoint) error {
	for i := range n {
		switch seq := v.tree.size; {
		case i >= len(rows) || rows[i].Seq > seq:
			return damageAt(seq, "it is missing")
		case rows[i].Seq != seq:
			return damagedRow(rows[i], "another entry has its place")
		case i >= len(leaves) || leaves[i].Seq != seq:
			return damagedRow(rows[i], "its hashes are missing from the tree")
		}
		if err := v.entry(rows[i], leaves[i]); err != nil {
			return err
		}
		if len(checkpoints) > 0 && checkpoints[0].Size == v.tree.size {
			if err := v.checkpoint(checkpoints[0]); err != nil {
				return err
			}
			checkpoints = checkpoints[1:]
		}
		if err := v.compareSaved(); err != nil {
			return err
		}
	}
	return nil
}

const notAsSealed = "it is not what was sealed in this place"

// entry uses the stored leaf only to name the entry at fault. The proof is the
// signed root.
func (v *verifier) entry(r store.EntryRow, stored store.Leaf) error {
	if leaf := v.tree.add(r); leaf.EntryID != stored.EntryID || !bytes.Equal(leaf.Hashes, stored.Hashes) {
		return damagedRow(r, notAsSealed)
	}
	return v.private(r)
}

func (v *verifier) private(r store.EntryRow) error {
	erased, err := v.erasures.checkPrivate(r)
	if erased {
		v.Erased++
	}
	return err
}

func (v *verifier) checkpoint(stored store.Checkpoint) error {
	c, err := openStored(stored, v.signed)
	if err != nil {
		return err
	}
	if c.Tree != v.tree.tree() {
		return damageIn(v.signed, c.N, "not what their checkpoint was signed for")
	}
	v.signed = c.N
	signer := Signer{Key: PublicKey(stored.Signer), Through: c.N}
	if slices.Contains(v.trusted.keys, signer.Key) {
		signer.Trusted, v.Anchored = v.trusted.why, c.N
	}
	v.Signers = append(slices.DeleteFunc(v.Signers, func(s Signer) bool { return s.Key == signer.Key }), signer)
	return nil
}

func (v *verifier) compareSaved() error {
	for _, saved := range v.saved {
		switch {
		case saved.N != v.tree.size:
		case saved.Tree != v.tree.tree():
			return errRewritten(0, saved)
		case !slices.ContainsFunc(v.Signers, func(s Signer) bool { return s.Key.signed(saved.Note) }):
			return fmt.Errorf("%s: fits the log, but none of the log's keys signed it", saved.file)
		default:
			v.Anchored = saved.N
		}
	}
	return nil
}

// ending checks that the log ends where it should, under a key that counts. A
// root covers all before it, so earlier checkpoints may be by retired keys.
func (v *verifier) ending() error {
	if v.signed != v.head.Size {
		return damageAt(v.signed, "the latest checkpoint has no valid size")
	}
	if v.head.Size > 0 && !v.trusted.admits(PublicKey(v.head.Signer)) {
		var vouched int64
		for _, s := range v.Signers {
			if s.Trusted != "" {
				vouched = s.Through
			}
		}
		return errUntrusted(vouched, v.head)
	}
	for _, saved := range v.saved {
		if saved.N > v.Sealed {
			return errCutShort(v.Sealed, saved)
		}
	}
	return checkCovered(v.q)
}

func (v *verifier) unsealed() error {
	for after := int64(math.MinInt64); ; {
		rows, err := v.q.UnsealedRows(after, pageSize)
		if err != nil {
			return err
		}
		for _, r := range rows {
			if err := cmp.Or(checkUnsealed(r), v.private(r.EntryRow)); err != nil {
				return err
			}
			v.Unsealed, after = v.Unsealed+1, r.ID
		}
		if len(rows) < pageSize {
			return nil
		}
	}
}

func (v *verifier) orphans() error {
	ids, err := v.q.OrphanedPrivateParts()
	if len(ids) > 0 {
		return &Damage{fmt.Sprintf("the entry with id %d", ids[0]), "it is missing, and its private part is not"}
	}
	return err
}

// erasures knows which private parts were removed on the record.
type erasures struct {
	q   store.Queries
	ids map[int64]bool
}

// checkPrivate requires the private part that an entry was written with, or an
// erasure that names the entry.
func (e *erasures) checkPrivate(r store.EntryRow) (erased bool, err error) {
	switch {
	case !privateFits(r):
		return false, damagedRow(r, "its private part is not the one that was written")
	case r.HasPrivate || r.PrivateDigest == "":
		return false, nil
	case !e.ids[r.ID]: // perhaps erased since they were last read
		if e.ids, err = e.q.ErasedEntries(); err != nil {
			return false, err
		}
	}
	if !e.ids[r.ID] {
		return false, damagedRow(r, "its private part is gone, and no erasure is on record")
	}
	return true, nil
}

func privateFits(r store.EntryRow) bool {
	return !r.HasPrivate || store.PrivateDigest(r.Salt, r.CustomerID, r.Private) == r.PrivateDigest
}
