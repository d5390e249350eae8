package audit

import (
	"math/bits"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/refundgate/refundgate/internal/store"
)

// storedTree reads the tree's hashes from the store. Nothing vouches for them
// until they have led to a signed root.
type storedTree struct{ q store.Queries }

func (t storedTree) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		level, n := tlog.SplitStoredHashIndex(index)
		seq := (n+1)<<level - 1 // the leaf that completed the subtree
		leaves, err := t.q.Leaves(seq, 1)
		if err != nil {
			return nil, err
		}
		if len(leaves) == 0 || leaves[0].Seq != seq || len(leaves[0].Hashes) < (level+1)*tlog.HashSize {
			return nil, damageAt(seq, "its hashes are missing from the tree")
		}
		hashes[i] = tlog.Hash(leaves[0].Hashes[level*tlog.HashSize:])
	}
	return hashes, nil
}

// edge is the right edge of a tree: the root of its last complete subtree at
// each level. That is all it takes to grow the tree and to find its root.
type edge struct {
	size   int64
	levels [64]tlog.Hash
}

// edgeOf reads the edge of the stored tree, and checks it against a checkpoint.
func edgeOf(q store.Queries, c Checkpoint) (*edge, error) {
	e := &edge{size: c.N}
	for level := range bits.Len64(uint64(c.N)) {
		if n := c.N >> level; n%2 == 1 {
			hashes, err := storedTree{q}.ReadHashes([]int64{tlog.StoredHashIndex(level, n-1)})
			if err != nil {
				return nil, err
			}
			e.levels[level] = hashes[0]
		}
	}
	if c.N > 0 && e.tree() != c.Tree {
		return nil, damageIn(0, c.N, "the stored tree does not lead to the signed root")
	}
	return e, nil
}

func (e *edge) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		level, _ := tlog.SplitStoredHashIndex(index)
		hashes[i] = e.levels[level]
	}
	return hashes, nil
}

// add grows the tree by one entry, and returns its leaf as the store keeps it.
func (e *edge) add(r store.EntryRow) store.Leaf {
	leaf := store.Leaf{Seq: e.size, EntryID: r.ID}
	hashes, _ := tlog.StoredHashes(e.size, r.Leaf(), e) // fails only if its reader does
	for level, hash := range hashes {
		e.levels[level] = hash
		leaf.Hashes = append(leaf.Hashes, hash[:]...)
	}
	e.size++
	return leaf
}

func (e *edge) tree() tlog.Tree {
	root, _ := tlog.TreeHash(e.size, e) // fails only if its reader does
	return tlog.Tree{N: e.size, Hash: root}
}
