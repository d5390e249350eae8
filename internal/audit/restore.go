package audit

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// AcceptRestore lets sealing go on after the database has gone back to a backup.
// To the gate that looks like a log cut short, so it takes a person's word, and
// records it. The checkpoint that no longer fits is set aside under the returned
// name, which is empty if it still fits and nothing was done.
func (l *Log) AcceptRestore(ctx context.Context, by store.Actor, reason string) (setAside string, err error) {
	if strings.TrimSpace(reason) == "" {
		return "", refund.Invalid("reason", "is required: say which backup was restored, and why")
	}
	kept, err1 := l.kept()
	trusted, err2 := l.trust()
	if err := cmp.Or(refund.CheckText("reason", reason, refund.MaxTextBytes), err1, err2); err != nil {
		return "", err
	}
	q := l.store.Read(ctx)
	head, err := trustedHead(q, trusted, Checkpoint{})
	if err != nil {
		return "", err
	}
	if err := checkExtends(q, head, kept); !isDamage(err) {
		return "", err
	}
	now := time.Now()
	err = l.store.Write(ctx, func(tx *store.Tx) error {
		return tx.Record(store.Entry{
			At: now, Event: store.RestoreAccepted, Actor: by,
			Facts: store.Facts{Subject: fmt.Sprintf("%d %s", kept.N, kept.Hash)}, Private: store.Private{Reason: reason},
		})
	})
	if err != nil {
		return "", err
	}
	setAside = l.keptPath() + ".before-" + now.UTC().Format("20060102T150405.000Z")
	return setAside, os.Rename(l.keptPath(), setAside)
}
