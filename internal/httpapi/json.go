package httpapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits on a JSON body. A request for 10,000 lines fits.
const (
	MaxBodyBytes = 1 << 20
	maxDepth     = 32
)

// notPlain follows a field's name, since huma keeps only an error's text.
const notPlain = " is out of range, or not written in its plain form"

// Unmarshal is [json.Unmarshal] for a caller's body. It reads past a byte order
// mark, and refuses what two parsers could read in two ways: a key that is
// given twice, and bytes that are not text.
func Unmarshal(data []byte, v any) error {
	data, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), data)
	if err != nil {
		return errors.New("it is not UTF-8 text")
	}
	err = json.Unmarshal(data, v)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		// The schema passes 1.0 and 1e30 as integers.
		return errors.New(mismatch.Field + notPlain)
	} else if err != nil {
		return err
	}
	if _, firstPass := v.(*any); !firstPass {
		return nil // huma reads a body twice, and the first pass has checked it
	}
	return checkValue(json.NewDecoder(bytes.NewReader(data)), 0)
}

// checkValue walks one value of a document that is known to be JSON.
func checkValue(d *json.Decoder, depth int) error {
	token, err := d.Token()
	if _, opens := token.(json.Delim); err != nil || !opens {
		return err
	}
	if depth == maxDepth {
		return fmt.Errorf("it is nested deeper than the limit of %d", maxDepth)
	}
	for seen := map[json.Token]bool{}; d.More(); {
		if token == json.Delim('{') {
			key, _ := d.Token()
			if seen[key] {
				return fmt.Errorf("the key %.80q is given twice", key)
			}
			seen[key] = true
		}
		if err := checkValue(d, depth+1); err != nil {
			return err
		}
	}
	_, err = d.Token()
	return err
}
