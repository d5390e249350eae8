package ledger

import (
	"regexp"
	"strings"
	"unicode"
)

// TextForm is how an id or somebody's words are put in a cell.
type TextForm func(string) string

// Verbatim is the form for programs.
func Verbatim(text string) string { return text }

var (
	// Where the comma is the decimal mark, a spreadsheet starts a cell at each semicolon.
	formula = regexp.MustCompile(`(^|;)([\s\p{Z}"]*[-=+@－＝＋＠])`)
	// converted is what a spreadsheet reads as a number, date, time or truth value.
	converted = regexp.MustCompile(`(?i)^\s*([\d\s.,:/%$()-]+|[\d.]+e[-+]?\d+|true|false|` +
		`(\d+[ /-]?)?(jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)[ /-]?\d*)\s*$`)
	// unharmed is a number that it shows and saves just as it was written.
	unharmed = regexp.MustCompile(`^[1-9]\d{0,10}$`)
)

// ForSpreadsheets puts an apostrophe before text that a spreadsheet would run as
// a formula or turn into something else, such as the order 00123, and replaces
// characters that would steer a terminal.
func ForSpreadsheets(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
	if strings.ContainsAny(text, "-=+@－＝＋＠") {
		text = formula.ReplaceAllString(text, "$1'$2")
	}
	if converted.MatchString(text) && !unharmed.MatchString(text) {
		return "'" + text
	}
	return text
}
