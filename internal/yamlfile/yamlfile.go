// Package yamlfile reads the YAML files that people write: policies, their
// cases and the configuration. It is strict, and each mistake names its line.
//
// A scalar is read from its text, by the type that it goes into, so that 007
// stays "007" and 545.68 never passes through a float.
package yamlfile

import (
	"fmt"
	"reflect"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits on a file.
const (
	MaxBytes       = 1 << 20
	MaxTokens      = 250_000 // keys, values, comments and punctuation marks
	MaxNesting     = 32
	MaxKeys        = 1_000 // of one mapping
	MaxKeyBytes    = 255
	MaxEmptyValues = 5_000

	// These two hold with every alias written out.
	MaxValues        = 200_000
	MaxExpandedBytes = 8 << 20
)

// Error is a mistake in a file.
type Error struct {
	Line  int
	Cause string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Cause) }

// Errorf returns an [*Error].
func Errorf(line int, format string, args ...any) error {
	return &Error{max(line, 1), fmt.Sprintf(format, args...)}
}

// At is a value with the line that it was written on, for mistakes that show
// only after decoding. Line is zero if the file gave no value.
type At[T any] struct {
	Value T
	Line  int
}

// Given reports whether the file gave a value.
func (a At[T]) Given() bool { return a.Line > 0 }

// Or returns the value, or fallback if the file gave none.
func (a At[T]) Or(fallback T) T {
	if a.Given() {
		return a.Value
	}
	return fallback
}

func (a *At[T]) locate(line int) any {
	a.Line = line
	return &a.Value
}

// Decode reads the file's one document into the value that into points to.
//
// A struct's keys are its `yaml` tags, or else its `json` tags, or else its
// field names, in any letter case; embedded structs are inlined. An unknown or
// repeated key is an error. A key with no value leaves its field as it was, an
// empty list entry is skipped, and a lone scalar stands for a list of one.
// Durations, times and [encoding.TextUnmarshaler] are read from scalars, and
// `any` is filled as encoding/json would fill it.
func Decode(src []byte, into any) error {
	text, err := Text(src)
	if err != nil {
		return err
	}
	root, err := parse(text)
	if err != nil {
		return err
	}
	return root.Decode("the file", into)
}

// Decode reads the node as [Decode] reads a file. The name is what a message
// calls it.
func (n Node) Decode(name string, into any) error {
	return decode(n, name, reflect.ValueOf(into).Elem())
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Text returns the file as UTF-8 with no byte order mark and "\n" line ends.
// Its result decodes to the same values as src.
func Text(src []byte) (string, error) {
	if len(src) > MaxBytes {
		return "", errTooLarge
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), src)
	if err != nil {
		return "", fmt.Errorf("reading the file as text: %w", err)
	}
	text := lineEnds.Replace(string(decoded))
	if i := strings.IndexAny(text, "\x00\uFFFD"); i >= 0 {
		return "", Errorf(1+strings.Count(text[:i], "\n"), "this is not UTF-8 text; save the file as UTF-8")
	}
	if len(text) > MaxBytes {
		return "", errTooLarge
	}
	return text, nil
}

var errTooLarge = fmt.Errorf("the file is larger than the limit of %d bytes", MaxBytes)
