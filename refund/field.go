package refund

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// FieldError says which field of an input is wrong, and why.
type FieldError struct {
	Field   string
	Problem string
}

func (e *FieldError) Error() string { return e.Field + ": " + e.Problem }
func (e *FieldError) Unwrap() error { return InvalidField }

// Invalid returns a [FieldError].
func Invalid(field, format string, args ...any) error {
	return &FieldError{field, fmt.Sprintf(format, args...)}
}

// MaxNameBytes bounds every id, key and label.
const MaxNameBytes = 255

// CheckName accepts an id, key or label: one line of text that is not blank.
func CheckName(field, value string) error {
	if strings.TrimSpace(value) == "" {
		return Invalid(field, "is required")
	}
	if strings.ContainsFunc(value, unicode.IsControl) {
		return Invalid(field, "holds a line break or another control character")
	}
	return CheckText(field, value, MaxNameBytes)
}

// CheckOptionalName is [CheckName] for a field that may be left out.
func CheckOptionalName(field, value string) error {
	if value == "" {
		return nil
	}
	return CheckName(field, value)
}

// CheckText accepts free text of at most maxBytes, or none.
func CheckText(field, value string, maxBytes int) error {
	if len(value) > maxBytes {
		return Invalid(field, "is %d bytes long, and the limit is %d", len(value), maxBytes)
	}
	if !utf8.ValidString(value) {
		return Invalid(field, "is not UTF-8 text")
	}
	return nil
}

// nesting is how many objects and arrays deep a decoded JSON value goes.
func nesting(value any) int {
	deepest := 0
	switch v := value.(type) {
	case map[string]any:
		for _, child := range v {
			deepest = max(deepest, nesting(child))
		}
	case []any:
		for _, child := range v {
			deepest = max(deepest, nesting(child))
		}
	default:
		return 0
	}
	return deepest + 1
}
