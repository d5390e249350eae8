package audit

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"time"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// Line is a sealed entry as it leaves the gate, with all that its hash needs.
type Line struct {
	Seq           int64           `json:"seq"`
	ID            int64           `json:"id"`
	At            time.Time       `json:"at"`
	Tenant        string          `json:"tenant"`
	RequestID     refund.ID       `json:"request_id,omitempty"`
	Event         store.Event     `json:"event"`
	Actor         store.Actor     `json:"actor"`
	Facts         json.RawMessage `json:"facts"`
	PrivateDigest string          `json:"private_digest,omitempty"`
	Checksum      string          `json:"checksum"`
	Private       *PrivatePart    `json:"private,omitempty"`
}

// PrivatePart is an entry's personal data and free text.
type PrivatePart struct {
	CustomerID string          `json:"customer_id"`
	Salt       string          `json:"salt"`
	Content    json.RawMessage `json:"content"`
}

func lineOf(r store.EntryRow, withPrivate bool) Line {
	line := Line{r.Seq, r.ID, r.Time(), r.Tenant, r.RequestID, r.Event, r.Actor, json.RawMessage(r.Facts), r.PrivateDigest, r.Checksum, nil}
	if withPrivate && r.HasPrivate {
		line.Private = &PrivatePart{r.CustomerID, r.Salt, json.RawMessage(r.Private)}
	}
	return line
}

// row undoes lineOf, and any indenting since.
func (l Line) row() store.EntryRow {
	r := store.EntryRow{
		Seq: l.Seq, ID: l.ID, At: l.At.UnixMicro(), Tenant: l.Tenant, RequestID: l.RequestID, Event: l.Event, Actor: l.Actor,
		Facts: compact(l.Facts), PrivateDigest: l.PrivateDigest, Checksum: l.Checksum,
	}
	if p := l.Private; p != nil {
		r.HasPrivate, r.CustomerID, r.Salt, r.Private = true, p.CustomerID, p.Salt, compact(p.Content)
	}
	return r
}

func compact(decoded json.RawMessage) string {
	data, _ := json.Marshal(decoded) // it has been parsed once
	return string(data)
}

// Export writes the sealed entries that match as JSON lines, in order, and
// returns how many. It does not verify them.
func (l *Log) Export(ctx context.Context, w io.Writer, filter store.EntryFilter, withPrivate bool) (written int, err error) {
	out := bufio.NewWriterSize(w, 64<<10)
	lines := json.NewEncoder(out)
	for next := int64(0); ; {
		rows, err := l.store.Read(ctx).SealedRows(filter, next, pageSize)
		if err != nil {
			return written, err
		}
		for _, r := range rows {
			line := lineOf(r, withPrivate)
			if !json.Valid(line.Facts) {
				return written, damagedRow(r, "it cannot be read")
			}
			if err := lines.Encode(line); err != nil {
				return written, err
			}
			written, next = written+1, r.Seq+1
		}
		if len(rows) < pageSize {
			return written, out.Flush()
		}
	}
}
