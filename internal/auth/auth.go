// Package auth says who is calling: a host application, its agent's session,
// or a reviewer. Only hashes of keys and tokens are stored, and every grant and
// removal is audited in the same transaction.
package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"sync"
	"time"

	"github.com/refundgate/refundgate/internal/store"
)

// Auth issues and checks credentials.
type Auth struct {
	store      *store.Store
	now        func() time.Time
	allowances sync.Map // by appKey
}

// New returns an Auth that reads the time from now.
func New(s *store.Store, now func() time.Time) *Auth {
	return &Auth{store: s, now: now}
}

// newSecret has 130 random bits, so a plain hash is enough to store it by. The
// prefix tells people and secret scanners what they are looking at.
func newSecret(prefix string) (secret, hashed string) {
	secret = prefix + rand.Text()
	return secret, hash(secret)
}

func hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}
