package audit

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/note"
)

const (
	keyName       = "refundgate"
	privatePrefix = "PRIVATE+KEY+"
)

// PublicKey is an Ed25519 key in the text form of signed notes.
type PublicKey string

// ParsePublicKey never quotes its input, which may be a private key.
func ParsePublicKey(text string) (PublicKey, error) {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, privatePrefix) {
		return "", errors.New("is a private key; give the public one, which `refundgate audit key` prints")
	}
	if _, err := note.NewVerifier(text); err != nil {
		return "", errors.New("is not a whole public key as `refundgate audit key` prints it")
	}
	return PublicKey(text), nil
}

// ReadPublicKeys takes public keys, and names of files with one on each line.
func ReadPublicKeys(keysOrFiles []string) ([]PublicKey, error) {
	var keys []PublicKey
	for _, given := range keysOrFiles {
		text, source := given, "the key"
		if !strings.HasPrefix(given, keyName+"+") && !strings.HasPrefix(given, privatePrefix) {
			var err error
			if text, err = readText(given); err != nil {
				return nil, err
			}
			source = given + ":"
		}
		for line := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
			key, err := ParsePublicKey(line)
			if err != nil {
				return nil, fmt.Errorf("%s %w", source, err)
			}
			keys = append(keys, key)
		}
	}
	return keys, nil
}

// signed reports whether a note bears the key's valid signature.
func (k PublicKey) signed(signedNote string) bool {
	verifier, err := note.NewVerifier(string(k))
	if err == nil {
		_, err = note.Open([]byte(signedNote), note.VerifierList(verifier))
	}
	return err == nil
}

// NewKey makes a signing key.
func NewKey() (private string, public PublicKey, err error) {
	private, verifier, err := note.GenerateKey(rand.Reader, keyName)
	return private, PublicKey(verifier), err
}

type signingKey struct {
	signer note.Signer
	public PublicKey
}

func parseSigningKey(text string) (signingKey, error) {
	text = strings.TrimSpace(text)
	signer, err := note.NewSigner(text)
	if err != nil {
		return signingKey{}, errors.New("is not a private key as `refundgate audit key --new` prints it")
	}
	// NewSigner has checked the form: the last field is an algorithm byte and the seed.
	seed, _ := base64.StdEncoding.DecodeString(strings.SplitN(text, "+", 5)[4])
	public, err := note.NewEd25519VerifierKey(signer.Name(), ed25519.NewKeyFromSeed(seed[1:]).Public().(ed25519.PublicKey))
	return signingKey{signer, PublicKey(public)}, err
}

func (k signingKey) sign(text string) (string, error) {
	signed, err := note.Sign(&note.Note{Text: text}, k.signer)
	return string(signed), err
}

// keySource says where this process's signing key is kept.
func (l *Log) keySource() string {
	if l.SharedKey != nil {
		return "audit.key_env"
	}
	return filepath.Join(l.Dir, KeyFile)
}

// readKey returns [fs.ErrNotExist] if no key has been made yet.
func (l *Log) readKey() (signingKey, error) {
	read := l.SharedKey
	if read == nil {
		read = func() (string, error) { return readText(l.keySource()) }
	}
	text, err := read()
	if err != nil {
		return signingKey{}, err
	}
	key, err := parseSigningKey(text)
	if err != nil {
		return key, fmt.Errorf("%s: %w", l.keySource(), err)
	}
	return key, nil
}

// ownKey makes the key if there is none. Of processes that race, all get the same.
func (l *Log) ownKey() (signingKey, error) {
	if key, err := l.readKey(); !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	private, _, err := NewKey()
	if err == nil {
		err = writeWhole(l.keySource(), private+"\n", os.Link)
	}
	if err == nil || errors.Is(err, fs.ErrExist) {
		err = syncDir(l.Dir) // a signature must not outlive its key
	}
	if err != nil {
		return signingKey{}, fmt.Errorf("making the audit key: %w", err)
	}
	return l.readKey()
}

// PublicKey is the key that this process signs with.
func (l *Log) PublicKey() (PublicKey, error) {
	key, err := l.ownKey()
	return key.public, err
}

// trust is whose checkpoints count.
type trust struct {
	keys []PublicKey
	why  string
	// others lets any other key sign too, as far as the kept checkpoint allows.
	others bool
}

func (t trust) admits(key PublicKey) bool { return t.others || slices.Contains(t.keys, key) }

// trust makes no key, so that checking a log changes nothing.
func (l *Log) trust() (trust, error) {
	if len(l.TrustedKeys) > 0 {
		t := trust{why: "it is in audit.trusted_keys"}
		for i, text := range l.TrustedKeys {
			key, err := ParsePublicKey(text)
			if err != nil {
				return t, fmt.Errorf("audit.trusted_keys[%d]: %w", i, err)
			}
			t.keys = append(t.keys, key)
		}
		return t, nil
	}
	t := trust{why: "its private half is in " + l.keySource(), others: l.SharedStore && l.SharedKey == nil}
	key, err := l.readKey()
	if errors.Is(err, fs.ErrNotExist) {
		return t, nil
	}
	t.keys = []PublicKey{key.public}
	return t, err
}

// signer refuses a key that the other processes would: one checkpoint under it
// would stop them all.
func (l *Log) signer() (signingKey, trust, error) {
	key, err := l.ownKey()
	if err != nil {
		return key, trust{}, err
	}
	t, err := l.trust()
	if err == nil && !t.admits(key.public) {
		err = fmt.Errorf("audit.trusted_keys: does not list this process's key, %s", key.public)
	}
	return key, t, err
}
