package yamlfile

import (
	"errors"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
)

// Node is a part of a file that is not yet decoded. A field of this type keeps
// its part for later. The zero Node is an absent value.
type Node struct {
	kind    kind
	line    int
	text    string // of a scalar, as written
	value   any    // of a scalar, as JSON would have it
	items   []Node
	entries []entry
	size    size
}

type kind int

const (
	absent kind = iota
	scalar
	list
	mapping
)

type entry struct {
	key   string
	line  int
	value Node
}

// size measures a node with every alias written out. The nodes themselves
// share what an alias names, so measuring a bomb does not set it off.
type size struct{ values, bytes, depth int }

// Over returns the mapping n with the keys of base that n lacks. A key that n
// leaves empty stays empty. If n is absent, it returns base.
func (n Node) Over(base Node) Node {
	if n.kind == absent {
		return base
	}
	own := make(map[string]bool, len(n.entries))
	for _, e := range n.entries {
		own[e.key] = true
	}
	n.entries = slices.Clip(n.entries)
	for _, e := range base.entries {
		if !own[e.key] {
			n.entries = append(n.entries, e)
		}
	}
	return n
}

// hold counts child as part of n.
func (n *Node) hold(child Node, line int) error {
	n.size.values += 1 + child.size.values
	n.size.bytes += child.size.bytes
	n.size.depth = max(n.size.depth, child.size.depth+1)
	switch {
	case n.size.depth > MaxNesting:
		return tooDeep(line)
	case n.size.values > MaxValues || n.size.bytes > MaxExpandedBytes:
		return Errorf(line, "with its aliases written out, the file passes the limit of %d values or %d bytes", MaxValues, MaxExpandedBytes)
	}
	return nil
}

func parse(text string) (Node, error) {
	tokens := lexer.Tokenize(text + "\n") // the lexer loses a "!word" that ends the text
	if err := checkTokens(tokens); err != nil {
		return Node{}, err
	}
	file, err := parser.Parse(withoutEmptyEntries(tokens), 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return Node{}, syntaxError(err, text)
	}
	for _, doc := range file.Docs {
		if doc.Body != nil && doc.Body.Type() != ast.DirectiveType {
			return anchors{}.node(doc.Body)
		}
	}
	return Node{}, nil
}

const quoteHint = `put a value in single quotes if it holds ": " or starts with a quote or a bracket`

func syntaxError(err error, text string) error {
	syntax, ok := errors.AsType[yaml.Error](err)
	if !ok || syntax.GetToken() == nil {
		return err
	}
	line, lines := syntax.GetToken().Position.Line, strings.Split(text, "\n")
	return Errorf(line, "not valid YAML (%.200s); %s", syntax.GetMessage(), hintFor(lines[min(max(line, 1), len(lines))-1]))
}

// hintFor names the likely cause of a syntax error on a line.
func hintFor(line string) string {
	switch start := strings.TrimLeft(line, " "); {
	case strings.HasPrefix(start, "\t"):
		return "indent with spaces, not tabs"
	case strings.HasPrefix(start, "```"):
		return "remove the ``` lines around the text"
	case strings.Contains(line, "\u00A0"):
		return "the line holds a no-break space, as text copied from a web page may; type a plain one"
	default:
		return "check the indentation, and " + quoteHint
	}
}

// anchors holds the values named so far. A value is added once it is whole, so
// none can contain itself.
type anchors map[string]Node

func (a anchors) node(from ast.Node) (Node, error) {
	tk := from.GetToken()
	switch from := from.(type) {
	case *ast.NullNode:
		return Node{}, nil
	case *ast.AnchorNode:
		n, err := a.node(from.Value)
		a[from.Name.GetToken().Value] = n
		return n, err
	case *ast.AliasNode:
		name := from.Value.GetToken().Value
		n, ok := a[name]
		if !ok {
			return Node{}, Errorf(tk.Position.Line, "the alias *%.64s has no finished &%.64s above it", name, name)
		}
		return n, nil
	case *ast.SequenceNode:
		return a.list(from)
	case *ast.MappingNode:
		return a.mapping(from)
	case *ast.LiteralNode:
		return newScalar(tk.Position.Line, from.Value.Value, from.Value.Value), nil
	case ast.ScalarNode:
		return newScalar(tk.Position.Line, tk.Value, from.GetValue()), nil
	default:
		return Node{}, Errorf(tk.Position.Line, "a value was expected here")
	}
}

func newScalar(line int, text string, value any) Node {
	switch number := value.(type) {
	case int64:
		value = float64(number)
	case uint64:
		value = float64(number)
	}
	return Node{kind: scalar, line: line, text: text, value: value, size: size{bytes: len(text)}}
}

func (a anchors) list(from *ast.SequenceNode) (Node, error) {
	n := Node{kind: list, line: from.Start.Position.Line}
	for _, value := range from.Values {
		item, err := a.node(value)
		if err != nil {
			return Node{}, err
		}
		if err := n.hold(item, value.GetToken().Position.Line); err != nil {
			return Node{}, err
		}
		if item.kind != absent {
			n.items = append(n.items, item)
		}
	}
	return n, nil
}

func (a anchors) mapping(from *ast.MappingNode) (Node, error) {
	n := Node{kind: mapping, line: from.Start.Position.Line}
	var merged entry
	seen := make(map[string]int, len(from.Values))
	for _, pair := range from.Values {
		e, err := a.entry(pair)
		if err != nil {
			return Node{}, err
		}
		if first, twice := seen[e.key]; twice {
			return Node{}, repeated(e, first)
		}
		seen[e.key] = e.line
		if err := n.hold(e.value, e.line); err != nil {
			return Node{}, err
		}
		if pair.Key.IsMergeKey() {
			merged = e
		} else {
			n.entries = append(n.entries, e)
		}
	}
	return n.merge(merged)
}

func (a anchors) entry(pair *ast.MappingValueNode) (entry, error) {
	tk := pair.Key.GetToken()
	switch pair.Key.(type) {
	case *ast.AnchorNode, *ast.AliasNode:
		return entry{}, Errorf(tk.Position.Line, "a key must be plain text, not an anchor or an alias")
	}
	value, err := a.node(pair.Value)
	return entry{tk.Value, tk.Position.Line, value}, err
}

// merge takes in the mapping, or list of mappings, under a "<<" key.
func (n Node) merge(e entry) (Node, error) {
	for _, base := range e.value.asList() {
		if base.kind != mapping {
			return Node{}, Errorf(e.line, "<< takes a mapping, or a list of them")
		}
		if n = n.Over(base); len(n.entries) > MaxKeys {
			return Node{}, tooManyKeys(e.line)
		}
	}
	return n, nil
}

func (n Node) asList() []Node {
	if n.kind == list || n.kind == absent {
		return n.items
	}
	return []Node{n}
}

func repeated(e entry, first int) error {
	return Errorf(e.line, "duplicate key %q; it is already on line %d", e.key, first)
}
