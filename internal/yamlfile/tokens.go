package yamlfile

import (
	"slices"

	"github.com/goccy/go-yaml/token"
)

// withoutEmptyEntries drops comments, and each "-" that has nothing after it.
// The parser would take the key below an unindented one for its value.
func withoutEmptyEntries(tokens token.Tokens) token.Tokens {
	kept := make(token.Tokens, 0, len(tokens))
	nextColumn := 0
	for _, tk := range slices.Backward(tokens) {
		empty := tk.Type == token.SequenceEntryType && nextColumn <= tk.Position.Column
		if !empty && tk.Type != token.CommentType {
			kept, nextColumn = append(kept, tk), tk.Position.Column
		}
	}
	slices.Reverse(kept)
	return kept
}

// checkTokens applies the limits that cannot wait for the parser. Its time
// grows with the square of a file's depth, of a mapping's keys and of the
// values left empty, and it copies a key's text for every value beneath it.
func checkTokens(tokens token.Tokens) error {
	if len(tokens) > MaxTokens {
		return Errorf(tokens[MaxTokens].Position.Line, "more keys, values and punctuation marks than the limit of %d", MaxTokens)
	}
	s := shape{previous: &token.Token{Position: &token.Position{}}}
	for _, tk := range tokens {
		if err := s.take(tk); err != nil {
			return err
		}
	}
	return nil
}

// shape follows a file's outline, one token at a time.
type shape struct {
	blocks   []level // the open indented lists and mappings
	brackets []level // the open [ and {, inside the last block
	previous *token.Token
	entry    *token.Token // the first token of the current line or list entry
	awaiting *token.Token // the first token of a key whose value has not begun
	empty    int

	begun, ended  bool
	directiveLine int
}

type level struct {
	column, keys int
	braces       bool
	colon        bool // in braces: the current key has had its colon
}

func (s *shape) take(tk *token.Token) error {
	line := tk.Position.Line
	switch {
	case tk.Type == token.DirectiveType:
		s.directiveLine = line
		return nil
	case tk.Type == token.CommentType || line == s.directiveLine:
		return nil
	case tk.Type == token.DocumentHeaderType || tk.Type == token.DocumentEndType:
		s.ended, s.begun = s.begun, true
		return nil
	case s.ended:
		return Errorf(line, "a second document starts here, and a file holds one; remove the --- above")
	}
	if s.previous.Position.Line != line || s.previous.Type == token.SequenceEntryType {
		s.entry = tk
	}
	if s.endsEmptyValue(tk) {
		s.empty++
	}
	err := s.nest(tk)
	s.begun, s.previous = true, tk
	switch {
	case len(s.blocks)+len(s.brackets) > MaxNesting:
		return tooDeep(line)
	case s.empty > MaxEmptyValues:
		return Errorf(line, "more keys without a value than the limit of %d", MaxEmptyValues)
	default:
		return err
	}
}

// endsEmptyValue reports whether tk shows that the last key has no value.
func (s *shape) endsEmptyValue(tk *token.Token) bool {
	if tk.Type == token.AnchorType || s.previous.Type == token.AnchorType {
		return false
	}
	key := s.awaiting
	s.awaiting = nil
	if tk.Type == token.CollectEntryType || tk.Type == token.MappingEndType || tk.Type == token.SequenceEndType {
		bare := len(s.brackets) > 0 && s.bracket().braces && !s.bracket().colon && s.previous.Type != token.MappingStartType
		return key != nil || bare
	}
	if key == nil || tk.Position.Line == key.Position.Line {
		return false
	}
	// A list may stand at its key's own column.
	return tk.Position.Column < key.Position.Column || tk.Position.Column == key.Position.Column && tk.Type != token.SequenceEntryType
}

func (s *shape) nest(tk *token.Token) error {
	switch tk.Type {
	case token.SequenceStartType, token.MappingStartType:
		s.brackets = append(s.brackets, level{braces: tk.Type == token.MappingStartType})
	case token.SequenceEndType, token.MappingEndType:
		s.brackets = s.brackets[:max(0, len(s.brackets)-1)]
	case token.CollectEntryType:
		if len(s.brackets) > 0 {
			s.bracket().colon = false
		}
	case token.SequenceEntryType:
		s.block(tk.Position.Column)
	case token.MappingKeyType:
		return Errorf(tk.Position.Line, "a key must be plain text, without ? before it")
	case token.TagType:
		return Errorf(tk.Position.Line, "YAML takes a value that starts with ! for a tag; put the whole value in single quotes")
	case token.MappingValueType:
		return s.key(tk.Position.Line)
	default:
	}
	return nil
}

func (s *shape) key(line int) error {
	if len(s.previous.Value) > MaxKeyBytes {
		return Errorf(line, "the text before a colon is a key, and is longer than the limit of %d bytes; %s", MaxKeyBytes, quoteHint)
	}
	var in *level
	if len(s.brackets) > 0 {
		in = s.bracket()
	} else {
		in = s.block(s.entry.Position.Column)
	}
	s.awaiting, in.colon = s.entry, true
	if in.keys++; in.keys > MaxKeys {
		return tooManyKeys(line)
	}
	return nil
}

func (s *shape) bracket() *level { return &s.brackets[len(s.brackets)-1] }

// block closes the blocks that are indented further than column, and returns
// the one at it.
func (s *shape) block(column int) *level {
	for len(s.blocks) > 0 && s.blocks[len(s.blocks)-1].column > column {
		s.blocks = s.blocks[:len(s.blocks)-1]
	}
	if len(s.blocks) == 0 || s.blocks[len(s.blocks)-1].column < column {
		s.blocks = append(s.blocks, level{column: column})
	}
	return &s.blocks[len(s.blocks)-1]
}

func tooDeep(line int) error {
	return Errorf(line, "nested deeper than the limit of %d", MaxNesting)
}

func tooManyKeys(line int) error {
	return Errorf(line, "more keys in one mapping than the limit of %d", MaxKeys)
}
