package refund

import (
	"fmt"

	"github.com/google/uuid"
)

// ID names a request. It is a UUID in its usual text form.
type ID string

// idSpace is the UUIDv5 namespace of request ids and idempotency keys. A change
// would let every stored request be paid again.
var idSpace = uuid.MustParse("6f1d2c0e-8a3b-5e47-9c55-7b0a4e9d31f2")

// NewID derives a request's id from the caller's key, so that a repeat finds
// the first request even after a restore from backup. The lengths keep
// ("ab", "c") apart from ("a", "bc").
func NewID(tenant, customer, key string) ID {
	name := fmt.Appendf(nil, "%d:%s%d:%s%s", len(tenant), tenant, len(customer), customer, key)
	return ID(uuid.NewSHA1(idSpace, name).String())
}

// IdempotencyKey derives the key that the provider sees from the workflow id
// alone. No run id, attempt or time goes in, so every retry, reset and restart
// sends the same key.
func IdempotencyKey(workflowID string) string {
	return uuid.NewSHA1(idSpace, []byte(workflowID)).String()
}
