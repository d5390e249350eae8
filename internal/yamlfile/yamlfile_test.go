package yamlfile_test

import (
	"fmt"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/refundgate/refundgate/internal/yamlfile"
)

type endpoint struct {
	URL     string        `yaml:"url"`
	Timeout time.Duration `yaml:"timeout"`
}

type common struct {
	Debug bool `json:"debug,omitempty"`
}

type settings struct {
	common
	Name    string               `yaml:"name"`
	Port    uint16               `yaml:"port"`
	Share   float64              `yaml:"share"`
	Since   time.Time            `yaml:"since"`
	Address netip.Addr           `yaml:"address"`
	Tags    []string             `yaml:"tags"`
	Shops   map[string]*endpoint `yaml:"shops"`
	Extra   any                  `yaml:"extra"`
	Retries yamlfile.At[int]     `yaml:"retries"`
	Hidden  string               `yaml:"-"`
}

const clean = `name: >-
  Zoë's
  shop
port: 8080
share: 0.5
debug: true
since: 2026-12-01
address: 127.0.0.1
tags: [007, 1.10, no]
shops:
  main: &main {url: "http://shop", timeout: 10s}
  outlet:
    <<: *main
    timeout: 1m
extra: {size: 3, parts: [true, x]}
`

func TestFileAsPeopleSaveItReadsTheSame(t *testing.T) {
	t.Parallel()
	want := settings{
		common: common{Debug: true}, Name: "Zoë's shop", Port: 8080, Share: 0.5,
		Since: time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC), Address: netip.MustParseAddr("127.0.0.1"),
		Tags:  []string{"007", "1.10", "no"},
		Shops: map[string]*endpoint{"main": {"http://shop", 10 * time.Second}, "outlet": {"http://shop", time.Minute}},
		Extra: map[string]any{"size": 3.0, "parts": []any{true, "x"}},
	}
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(clean)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	for name, src := range map[string]string{
		"clean":            clean,
		"byte order mark":  "\uFEFF" + clean,
		"UTF-16LE":         utf16(unicode.LittleEndian),
		"UTF-16BE":         utf16(unicode.BigEndian),
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"no last line end": strings.TrimSpace(clean),
		"trailing spaces":  strings.ReplaceAll(clean, "8080\n", "8080 \t\n"),
		"document marks":   "%YAML 1.2\n---\n" + clean + "...\n",
		"empty second":     "# top\n---\n" + clean + "---\n# end\n",
		"letter case":      strings.NewReplacer("port:", "Port:", "debug: true", "DEBUG: Yes").Replace(clean),
		"quoted number":    strings.Replace(clean, "8080", `"8080"`, 1),
		"empty entries":    strings.Replace(clean, "tags: [007, 1.10, no]", "retries:\ntags:\n- 007\n-\n- 1.10\n- no\n-", 1),
	} {
		var got settings
		if err := yamlfile.Decode([]byte(src), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestWhatAFileLeavesOutStaysAsItWas(t *testing.T) {
	t.Parallel()
	for _, src := range []string{"", "# nothing\n", "---\n", "name:\n", "name: ~\n"} {
		got := settings{Name: "usual"}
		if err := yamlfile.Decode([]byte(src), &got); err != nil || got.Name != "usual" || got.Retries.Or(3) != 3 {
			t.Errorf("%q: got %+v, %v", src, got, err)
		}
	}
}

func TestAtKnowsItsLine(t *testing.T) {
	t.Parallel()
	var got settings
	if err := yamlfile.Decode([]byte("# a\r\n\r\nretries: 0\r\n"), &got); err != nil || got.Retries.Line != 3 || got.Retries.Or(3) != 0 {
		t.Errorf("got %+v, %v", got.Retries, err)
	}
}

func lines(n int, line func(i int) string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(line(i) + "\n")
	}
	return text.String()
}

func TestMistakeNamesItsLineAndCause(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ src, want string }{
		{"name: a\nprot: 1", `line 2: unknown key "prot"; the keys here are debug, name, port`},
		{"hidden: a", `line 1: unknown key "hidden"`},
		{"name: a\nname: b", `line 2: duplicate key "name"; it is already on line 1`},
		{"name: a\nNAME: b", `line 2: duplicate key "NAME"`},
		{"shops: {a: {}, a: {}}", `line 1: duplicate key "a"`},
		{"name: a\n---\nname: b", "line 3: a second document"},
		{"---\n---\nname: b", "line 3: a second document"},
		{"port: 70000", `line 1: port: "70000" is not a whole number in range`},
		{"retries: 1.5", `line 1: retries: "1.5" is not a whole number`},
		{"share: half", `line 1: share: "half" is not a number`},
		{"debug: maybe", `line 1: debug: "maybe" is neither true nor false`},
		{"since: 01/02/2026", `line 1: since: "01/02/2026" is not a time`},
		{"\naddress: nowhere", "line 2: address: "},
		{"shops:\n  a:\n    timeout: 10", `line 3: timeout: "10" is not a duration`},
		{"shops: [a]", "line 1: shops: expected keys with their values, and found a list"},
		{"tags:\n  a: b", "line 2: tags: expected a list"},
		{"name: [a]", "line 1: name: expected one value, and found a list"},
		{"just words", "line 1: the file: expected keys"},
		{"name: !a.b", "line 1: YAML takes a value that starts with ! for a tag"},
		{"port: 1\nname: a: b", "line 2: not valid YAML"},
		{"port: 1\nname: \"open", "line 2: not valid YAML"},
		{"shops:\n\ta: {}", "line 2: not valid YAML (found character '\t' that cannot start any token); indent with spaces"},
		{"```yaml\nname: a\n```", "line 1: not valid YAML ('`' is a reserved character); remove the ```"},
		{"name:\u00A0a\nport: 1", "line 1: not valid YAML (unexpected key name); the line holds a no-break space"},
		{"name: *who", "line 1: the alias *who has no finished &who"},
		{"extra: &a [*a]", "line 1: the alias *a has no finished &a"},
		{"extra: {<<: 1}", "line 1: << takes a mapping"},
		{"port: 1\nname: Zo\xeb", "line 2: this is not UTF-8 text"},
		{"n\x00a\x00", "line 1: this is not UTF-8 text"},
	} {
		if err := yamlfile.Decode([]byte(c.src), &settings{}); err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%q:\n got %v\nwant %s", c.src, err, c.want)
		}
	}
}

func TestFilePastALimitIsRefused(t *testing.T) {
	t.Parallel()
	aliases := func(first string, levels, width int) string {
		return "a0: &a0 " + first + "\n" + lines(levels, func(i int) string {
			return fmt.Sprintf("a%d: &a%[1]d [%s]", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), width))
		})
	}
	for name, c := range map[string]struct{ src, want string }{
		"size":            {strings.Repeat("#", yamlfile.MaxBytes+1), "larger than the limit"},
		"brackets":        {strings.Repeat("[", 10_000), "nested deeper"},
		"dashes":          {strings.Repeat("- ", 10_000), "nested deeper"},
		"indentation":     {lines(100, func(i int) string { return strings.Repeat(" ", i) + "a:" }), "nested deeper"},
		"depth by alias":  {aliases("x", 100, 1), "nested deeper"},
		"values by alias": {aliases("x", 20, 9), "with its aliases written out"},
		"bytes by alias":  {aliases(strings.Repeat("x", 10_000), 4, 9), "with its aliases written out"},
		"keys":            {lines(yamlfile.MaxKeys+1, func(i int) string { return fmt.Sprintf("k%d: 1", i) }), "more keys"},
		"keys in braces":  {"{" + lines(yamlfile.MaxKeys+1, func(i int) string { return fmt.Sprintf("k%d: 1,", i) }) + "}", "more keys in"},
		"tokens":          {"[" + strings.Repeat("a,", yamlfile.MaxTokens/2) + "]", "punctuation marks than the limit"},
		"empty values":    {strings.Repeat("- a:\n- b: &b\n- {c}\n- {d: }\n", yamlfile.MaxEmptyValues/4+1), "without a value"},
		"long key":        {strings.Repeat("k", 1000) + ": [1]", "longer than the limit"},
	} {
		if err := yamlfile.Decode([]byte(c.src), new(any)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %s", name, err, c.want)
		}
	}
}

func TestLongOrdinaryFilePassesNoLimit(t *testing.T) {
	t.Parallel()
	const entries = yamlfile.MaxKeys + yamlfile.MaxEmptyValues
	var got struct{ Shops []map[string]any }
	src := "shops:\n" + lines(entries, func(int) string { return "- a:\n  - {b: [c, d], e: {}}\n  f:\n    g: 1" })
	if err := yamlfile.Decode([]byte(src), &got); err != nil || len(got.Shops) != entries {
		t.Errorf("got %d entries, %v", len(got.Shops), err)
	}
}

func FuzzDecodeFailsOnlyWithALine(f *testing.F) {
	f.Add([]byte(clean))
	f.Add([]byte("tags:\n- &a\n- *a\n- |\n  x\n"))
	f.Fuzz(func(t *testing.T, src []byte) {
		if err := yamlfile.Decode(src, &settings{}); err != nil && len(src) < yamlfile.MaxBytes/4 && !strings.HasPrefix(err.Error(), "line ") {
			t.Errorf("%q: %v", src, err)
		}
	})
}
