package yamlfile

import "github.com/goccy/go-yaml/token"

// checkTokens applies the limits that cannot wait for the parser, whose time
// grows with the square of a file's depth and of a mapping's keys, and which
// copies a key's text for every value beneath it.
func checkTokens(tokens token.Tokens) error {
	var s shape
	for _, tk := range tokens {
		if err := s.take(tk); err != nil {
			return err
		}
	}
	return nil
}

// shape follows a file's outline, one token at a time.
type shape struct {
	flow       int     // open brackets
	blocks     []block // open indented lists and mappings
	previous   *token.Token
	entry      *token.Token // the first token of the current key
	begun      bool
	ended      bool
	directives int // the line of the last %directive
}

type block struct{ column, keys int }

func (s *shape) take(tk *token.Token) error {
	line := tk.Position.Line
	switch {
	case tk.Type == token.DirectiveType:
		s.directives = line
		return nil
	case tk.Type == token.CommentType || line == s.directives:
		return nil
	case tk.Type == token.DocumentHeaderType || tk.Type == token.DocumentEndType:
		s.ended, s.begun = s.begun, true
		return nil
	case s.ended:
		return Errorf(line, "a second document starts here, and a file holds one; remove the --- above")
	}
	if s.previous == nil || s.previous.Position.Line != line || s.previous.Type == token.SequenceEntryType {
		s.entry = tk
	}
	err := s.nest(tk)
	s.begun, s.previous = true, tk
	if err == nil && s.flow+len(s.blocks) > MaxNesting {
		return tooDeep(line)
	}
	return err
}

func (s *shape) nest(tk *token.Token) error {
	switch tk.Type { //nolint:exhaustive // No other token opens or closes anything.
	case token.SequenceStartType, token.MappingStartType:
		s.flow++
	case token.SequenceEndType, token.MappingEndType:
		s.flow = max(0, s.flow-1)
	case token.SequenceEntryType:
		s.enter(tk.Position.Column)
	case token.MappingKeyType:
		return Errorf(tk.Position.Line, "a key must be plain text, without ? before it")
	case token.TagType:
		return Errorf(tk.Position.Line, "YAML takes a value that starts with ! for a tag; put the whole value in single quotes")
	case token.MappingValueType:
		return s.key(tk.Position.Line)
	}
	return nil
}

func (s *shape) key(line int) error {
	if s.previous != nil && len(s.previous.Value) > MaxKeyBytes {
		return Errorf(line, "the text before a colon is a key, and is longer than the limit of %d bytes; %s", MaxKeyBytes, quoteHint)
	}
	if s.flow > 0 {
		return nil
	}
	b := s.enter(s.entry.Position.Column)
	if b.keys++; b.keys > MaxKeys {
		return tooManyKeys(line)
	}
	return nil
}

// enter closes the blocks that are indented further than column, and returns
// the one at it.
func (s *shape) enter(column int) *block {
	for len(s.blocks) > 0 && s.blocks[len(s.blocks)-1].column > column {
		s.blocks = s.blocks[:len(s.blocks)-1]
	}
	if len(s.blocks) == 0 || s.blocks[len(s.blocks)-1].column < column {
		s.blocks = append(s.blocks, block{column: column})
	}
	return &s.blocks[len(s.blocks)-1]
}

func tooDeep(line int) error {
	return Errorf(line, "nested deeper than the limit of %d", MaxNesting)
}

func tooManyKeys(line int) error {
	return Errorf(line, "more keys in one mapping than the limit of %d", MaxKeys)
}
