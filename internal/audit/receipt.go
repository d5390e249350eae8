package audit

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// Receipt proves what the log said of one request, to someone who has nothing
// but the public key.
type Receipt struct {
	RequestID refund.ID    `json:"request_id"`
	Entries   []ProvenLine `json:"entries"`
	// Checkpoint has one more signed line, which lists the request's entries, so
	// that none can be left out: a late failure, say.
	Checkpoint string `json:"checkpoint"`
}

// ProvenLine is an entry and the path from it to a checkpoint's root.
type ProvenLine struct {
	Line
	Proof tlog.RecordProof `json:"proof"`
}

func (r Receipt) text(tree tlog.Tree) string {
	var places []int64
	for _, e := range r.Entries {
		places = append(places, e.Seq)
	}
	return checkpointText(tree) + fmt.Sprintf("request %s %d\n", r.RequestID, places)
}

// Latest is the latest checkpoint, if the sealer would go on from it.
func (l *Log) Latest(ctx context.Context) (Checkpoint, error) {
	kept, err1 := l.kept()
	trusted, err2 := l.trust()
	if err := cmp.Or(err1, err2); err != nil {
		return Checkpoint{}, err
	}
	return trustedHead(l.store.Read(ctx), trusted, kept)
}

// Trail reads all that is kept of a request.
func (l *Log) Trail(ctx context.Context, tenant string, id refund.ID) (store.Trail, error) {
	t, err := l.store.Read(ctx).Trail(id)
	if errors.Is(err, store.ErrNotFound) || err == nil && t.Tenant != tenant {
		return store.Trail{}, fmt.Errorf("tenant %s has no request %.64q", tenant, id)
	}
	return t, err
}

// CheckTrail is [Log.Verify] for one request. It cannot tell that an entry which
// changed nothing, such as a refusal, has been deleted.
func (l *Log) CheckTrail(ctx context.Context, t store.Trail) error {
	_, _, err := l.prove(ctx, t)
	return err
}

// prove returns the latest checkpoint, and a proof for each of t's sealed rows.
func (l *Log) prove(ctx context.Context, t store.Trail) (Checkpoint, []tlog.RecordProof, error) {
	head, err := l.Latest(ctx)
	if err != nil {
		return head, nil, err
	}
	q := l.store.Read(ctx)
	erased := erasures{q: q}
	proofs := make([]tlog.RecordProof, len(t.Rows))
	for i, r := range t.Rows {
		if _, err := erased.checkPrivate(r); err != nil {
			return head, nil, err
		}
		if r.Seq == store.Unsealed {
			continue
		}
		if proofs[i], err = tlog.ProveRecord(head.N, r.Seq, storedTree{q}); err != nil {
			return head, nil, err
		}
		if !proves(proofs[i], head, r) {
			return head, nil, damagedRow(r, notAsSealed)
		}
	}
	return head, proofs, checkTrail(t)
}

func proves(proof tlog.RecordProof, c Checkpoint, r store.EntryRow) bool {
	return tlog.CheckRecord(proof, c.N, c.Hash, r.Seq, tlog.RecordHash(r.Leaf())) == nil
}

// Receipt seals what is waiting, and signs a receipt for an ended request.
func (l *Log) Receipt(ctx context.Context, tenant string, id refund.ID, withPrivate bool) (Receipt, error) {
	if err := l.SealAll(ctx); err != nil {
		return Receipt{}, err
	}
	t, err := l.Trail(ctx, tenant, id)
	switch {
	case err != nil:
		return Receipt{}, err
	case !t.Status.Final():
		return Receipt{}, fmt.Errorf("the request is still %s; a receipt is for one that has ended", t.Status)
	case slices.ContainsFunc(t.Rows, func(r store.EntryRow) bool { return r.Seq == store.Unsealed }):
		return Receipt{}, errors.New("the request has only just changed; try again")
	}
	head, proofs, err := l.prove(ctx, t)
	if err != nil {
		return Receipt{}, err
	}
	receipt := Receipt{RequestID: id}
	for i, r := range t.Rows {
		receipt.Entries = append(receipt.Entries, ProvenLine{lineOf(r, withPrivate), proofs[i]})
	}
	key, _, err := l.signer()
	if err == nil {
		receipt.Checkpoint, err = key.sign(receipt.text(head.Tree))
	}
	return receipt, err
}

// ReadReceipt refuses a field that no signature would cover.
func ReadReceipt(path string) (Receipt, error) {
	text, err := readText(path)
	if err != nil {
		return Receipt{}, err
	}
	var r Receipt
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(&r); err == nil && decoder.More() {
		err = errors.New("more follows it")
	}
	if err != nil {
		return r, fmt.Errorf("%s: is not a receipt as `refundgate audit receipt` prints it: %w", path, err)
	}
	return r, nil
}

// Verify returns the receipt's entries if one of the keys signed for exactly these.
func (r Receipt) Verify(keys []PublicKey) ([]store.EntryRow, error) {
	c, err := parseCheckpoint(r.Checkpoint)
	switch {
	case err != nil:
		return nil, errors.New("the receipt has no checkpoint that can be read")
	case !slices.ContainsFunc(keys, func(k PublicKey) bool { return k.signed(r.Checkpoint) }):
		return nil, errors.New("the receipt does not bear a valid signature by the given key")
	case !strings.HasPrefix(r.Checkpoint, r.text(c.Tree)+"\n"):
		return nil, errors.New("the receipt does not hold the request and the entries that were signed for")
	}
	rows := make([]store.EntryRow, len(r.Entries))
	for i, e := range r.Entries {
		if rows[i] = e.row(); !proves(e.Proof, c, rows[i]) || !privateFits(rows[i]) {
			return nil, fmt.Errorf("the receipt's entry %d has been changed", e.Seq)
		}
	}
	return rows, nil
}
