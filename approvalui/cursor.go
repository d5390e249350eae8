package approvalui

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

func cursorOf(p store.Place) string { return fmt.Sprintf("%d_%s", p.ExpiresAt.UnixMicro(), p.ID) }

// parseCursor reads the empty cursor as the start of the list.
func parseCursor(cursor string) (store.Place, error) {
	if cursor == "" {
		return store.Place{}, nil
	}
	deadline, id, _ := strings.Cut(cursor, "_")
	micros, err := strconv.ParseInt(deadline, 10, 64)
	if err != nil || uuid.Validate(id) != nil {
		return store.Place{}, refund.Invalid("cursor", "is not the next of an earlier page")
	}
	return store.Place{ExpiresAt: time.UnixMicro(micros), ID: refund.ID(id)}, nil
}
