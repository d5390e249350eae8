package audit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/refundgate/refundgate/internal/store"
)

// origin is a checkpoint's first line. The form is c2sp.org/tlog-checkpoint.
const origin = "refundgate/audit"

// Checkpoint is a signed statement of the log's size and root. The zero
// Checkpoint is the empty log, and has no signature.
type Checkpoint struct {
	tlog.Tree
	Note string // as it was signed, with its signature
	file string // that it was read from
}

func checkpointText(t tlog.Tree) string { return fmt.Sprintf("%s\n%d\n%s\n", origin, t.N, t.Hash) }

var errNoCheckpoint = errors.New("is not a checkpoint as `refundgate audit checkpoint` prints it")

// parseCheckpoint does not check the signature.
func parseCheckpoint(signedNote string) (Checkpoint, error) {
	lines := strings.SplitN(signedNote, "\n", 4)
	if len(lines) < 4 || lines[0] != origin {
		return Checkpoint{}, errNoCheckpoint
	}
	size, err := strconv.ParseInt(lines[1], 10, 62) // tlog's arithmetic needs the spare bits
	root, badRoot := tlog.ParseHash(lines[2])
	if err != nil || badRoot != nil || size < 1 {
		return Checkpoint{}, errNoCheckpoint
	}
	return Checkpoint{Tree: tlog.Tree{N: size, Hash: root}, Note: signedNote}, nil
}

// ReadCheckpoint reads a checkpoint that was saved in a file.
func ReadCheckpoint(path string) (Checkpoint, error) {
	text, err := readText(path)
	if err != nil {
		return Checkpoint{}, err
	}
	body, signature, signed := strings.Cut(text, "\n— ")
	c, err := parseCheckpoint(body + "\n\n— " + signature)
	switch {
	case err != nil:
		return c, fmt.Errorf("%s: %w", path, err)
	case !signed:
		return c, fmt.Errorf("%s: has no signature line, which begins with a long dash; save it as UTF-8", path)
	}
	c.file = path
	return c, nil
}

// openStored checks a stored checkpoint against the key that its row names.
// last is the size of the last one that was found good.
func openStored(stored store.Checkpoint, last int64) (Checkpoint, error) {
	if stored == (store.Checkpoint{}) {
		return Checkpoint{}, nil
	}
	c, err := parseCheckpoint(stored.Note)
	if err != nil || c.N != stored.Size || !PublicKey(stored.Signer).signed(stored.Note) {
		return c, damageIn(last, stored.Size, "their checkpoint does not bear a valid signature")
	}
	return c, nil
}

func errUntrusted(from int64, head store.Checkpoint) error {
	return damageIn(from, head.Size, "signed only by the key %s, which is not trusted here. "+
		"If it is yours, restore %s, or name the key with --key or in audit.trusted_keys", head.Signer, KeyFile)
}

func (l *Log) keptPath() string { return filepath.Join(l.Dir, CheckpointFile) }

// kept is the latest checkpoint that this data directory has seen. Read it
// before the store, which is then never behind it for an honest reason.
func (l *Log) kept() (Checkpoint, error) {
	c, err := ReadCheckpoint(l.keptPath())
	if errors.Is(err, fs.ErrNotExist) {
		return Checkpoint{}, nil
	}
	return c, err
}

// keep may race with another process and put back an older checkpoint, which
// the next Seal replaces.
func (l *Log) keep(c Checkpoint) error { return writeWhole(l.keptPath(), c.Note, os.Rename) }

const restoreAdvice = "If the database was restored from a backup, run `refundgate audit accept-restore`"

func errCutShort(size int64, saved Checkpoint) error {
	return damageIn(size, saved.N, "missing: the checkpoint in %s covers %d entries. %s", saved.file, saved.N, restoreAdvice)
}

func errRewritten(from int64, saved Checkpoint) error {
	return damageIn(from, saved.N, "not what the checkpoint in %s covers. %s", saved.file, restoreAdvice)
}
