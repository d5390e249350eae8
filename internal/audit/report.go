package audit

import "fmt"

// Report says what was found whole, and on whose word.
type Report struct {
	Sealed   int64
	Unsealed int64 // these have only their checksums
	Erased   int64 // private parts that a recorded erasure removed
	Requests int64 // whose records agree with the log
	Signers  []Signer
	// Anchored is how many entries, from the first, rest on something outside
	// the database: a trusted key or a saved checkpoint.
	Anchored int64
	Kept     int64 // the size of the data directory's checkpoint
}

// Signer is a key that has signed checkpoints.
type Signer struct {
	Key     PublicKey
	Through int64  // the size of its last
	Trusted string // why; empty if only the database names the key
}

// Lines is the report for a person, with all that it could not vouch for.
func (r Report) Lines() []string {
	var lines []string
	say := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	say("The audit log is whole: %d entries sealed, %d not sealed yet.", r.Sealed, r.Unsealed)
	say("Requests whose records agree with it: %d. Private parts erased on the record: %d.", r.Requests, r.Erased)
	for _, s := range r.Signers {
		if s.Trusted != "" {
			say("Key %s signed up to entry %d. It is trusted because %s.", s.Key, s.Through-1, s.Trusted)
		} else {
			say("Key %s signed up to entry %d. Only the database names it.", s.Key, s.Through-1)
		}
	}
	if r.Kept > 0 {
		say("The log still holds the %d entries of this data directory's checkpoint.", r.Kept)
	} else if r.Sealed > 0 {
		say("This data directory keeps no checkpoint, so only --checkpoint can show that the log was cut short.")
	}
	if r.Anchored < r.Sealed {
		say("Warning: from entry %d on, nothing outside the database vouches for the log. Give the gate's keys with --key.", r.Anchored)
	}
	if r.Unsealed > 0 {
		say("No signature covers an entry until it is sealed, which the worker role does.")
	}
	return lines
}
