package yamlfile

import (
	"encoding"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"
)

func decodeScalar(n Node, name string, into reflect.Value) error {
	if n.kind != scalar {
		return Errorf(n.line, "%s: expected one value, and found %s; %s", name, n.describe(), quoteHint)
	}
	if err := setScalar(n.text, into); err != nil {
		return Errorf(n.line, "%s: %v", name, err)
	}
	return nil
}

func (n Node) describe() string {
	switch n.kind {
	case list:
		return "a list"
	case mapping:
		return "keys with values"
	default:
		return fmt.Sprintf("%.40q", n.text)
	}
}

func setScalar(text string, into reflect.Value) (err error) {
	word := strings.TrimSpace(text)
	switch target := into.Addr().Interface().(type) {
	case *time.Duration:
		*target, err = parseDuration(word)
	case *time.Time:
		*target, err = parseTime(word)
	case *bool:
		*target, err = parseBool(word)
	case encoding.TextUnmarshaler:
		err = target.UnmarshalText([]byte(word))
	default:
		if into.Kind() != reflect.String {
			return setNumber(word, into)
		}
		into.SetString(text)
	}
	return err
}

func setNumber(word string, into reflect.Value) error {
	if into.CanFloat() {
		f, err := strconv.ParseFloat(word, into.Type().Bits())
		if err != nil {
			return fmt.Errorf("%.40q is not a number", word)
		}
		into.SetFloat(f)
		return nil
	}
	n, err := strconv.ParseInt(word, 10, 64)
	switch {
	case err == nil && into.CanInt() && !into.OverflowInt(n):
		into.SetInt(n)
	case err == nil && into.CanUint() && n >= 0 && !into.OverflowUint(uint64(n)):
		into.SetUint(uint64(n))
	default:
		return fmt.Errorf("%.40q is not a whole number in range; write digits alone, as in 5000", word)
	}
	return nil
}

func parseBool(word string) (bool, error) {
	switch strings.ToLower(word) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	default:
		return false, fmt.Errorf("%.40q is neither true nor false", word)
	}
}

func parseDuration(word string) (time.Duration, error) {
	d, err := time.ParseDuration(word)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a duration; write a number with h, m, s or ms, as in 90m, or 720h for 30 days", word)
	}
	return d, nil
}

// parseTime takes a time without a zone to be in UTC, as YAML does.
func parseTime(word string) (time.Time, error) {
	spelling := strings.Replace(strings.ToUpper(word), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", time.DateOnly} {
		if t, err := time.Parse(layout, spelling); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%.40q is not a time; write it as 2026-12-31 or 2026-12-31T15:04:05Z", word)
}
