// Package grammar tells whether the input of a free-form tool stops short of what its grammar requires.
//
// Each rule becomes a regular expression in which an empty named group stands for another
// rule. All readings of the input are then followed side by side, as in Earley's parser, so
// rules may be recursive and ambiguous.
//
// Grammars and input come from outside, so all work is limited. Past a limit nothing is known.
package grammar

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"strings"
)

const (
	maxDefinitionBytes = 64 << 10
	maxUnicodeClasses  = 1000 // each has hundreds of ranges
	maxInstructions    = 200_000
)

// Truncated reports whether input does not match a grammar, but would if it went on. The
// syntax is "lark" or "regex". It reports false for a grammar that it cannot read.
func Truncated(syntaxName, definition string, input []byte) bool {
	start, err := compile(syntaxName, definition)
	return err == nil && read(start, input) == prefix
}

// A rule is a compiled regular expression.
type rule struct {
	program *syntax.Prog
	calls   []*rule // the rule that each group stands for, or nil

	// These are the reader's notes about the current position.
	entered *call
	visits  []visit // one for each instruction
}

var (
	errUnreadable = errors.New("the grammar has something that is not understood")
	errTooLarge   = errors.New("the grammar is too large")
)

// compile returns the rule that the whole input has to match.
func compile(syntaxName, definition string) (*rule, error) {
	if len(definition) > maxDefinitionBytes || len(unicodeClass.FindAllStringIndex(definition, -1)) > maxUnicodeClasses {
		return nil, errTooLarge
	}
	c := compiler{rules: map[string]*rule{}}
	switch strings.ToLower(syntaxName) {
	case "regex":
		c.sources = map[string]string{startRule: fromRust(definition)}
	case "lark":
		c.sources = fromLark(definition)
	}
	return c.rule(startRule)
}

type compiler struct {
	sources map[string]string
	rules   map[string]*rule
	size    int
}

func (c *compiler) rule(name string) (*rule, error) {
	if r := c.rules[name]; r != nil {
		return r, nil
	}
	source, defined := c.sources[name]
	if !defined {
		return nil, errUnreadable
	}
	re, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, err
	}
	c.size += size(re)
	if c.size > maxInstructions {
		return nil, errTooLarge
	}
	program, err := syntax.Compile(re.Simplify())
	if err != nil {
		return nil, err
	}
	r := &rule{program: program, calls: make([]*rule, re.MaxCap()+1), visits: make([]visit, len(program.Inst))}
	c.rules[name] = r
	for group, groupName := range re.CapNames() {
		if called, ok := strings.CutPrefix(groupName, groupPrefix); ok {
			if r.calls[group], err = c.rule(called); err != nil {
				return nil, err
			}
		}
	}
	return r, nil
}

// size estimates how many instructions re compiles to.
func size(re *syntax.Regexp) int {
	n := 1
	if re.Op == syntax.OpLiteral {
		n = len(re.Rune)
	}
	for _, sub := range re.Sub {
		n += size(sub)
	}
	return n * max(1, re.Min, re.Max)
}

var (
	unicodeClass = regexp.MustCompile(`\\[wdspP]`)
	rustPiece    = regexp.MustCompile(`(?s)\\u[[:xdigit:]]{4}|\\U[[:xdigit:]]{8}|\\.|\[:\^?\w+:\]|\[\^?\]?|\]`)

	// unicodeClasses has the meaning in Rust of the classes that cover only ASCII in Go.
	unicodeClasses = map[string]string{`\w`: `\pL\pM\pN\p{Pc}`, `\d`: `\p{Nd}`, `\s`: `\t-\r\x85\pZ`}
)

// fromRust turns a regular expression in the syntax that providers use into Go's.
func fromRust(pattern string) string {
	inClass := false
	return rustPiece.ReplaceAllStringFunc(pattern, func(piece string) string {
		switch class := unicodeClasses[piece]; {
		case class != "" && inClass:
			return class
		case class != "":
			return "[" + class + "]"
		case strings.HasPrefix(piece, `\u`) || strings.HasPrefix(piece, `\U`):
			if len(piece) == 2 { // braces follow
				return `\x`
			}
			return `\x{` + piece[2:] + `}`
		case piece == "]":
			inClass = false
		case piece[0] == '[':
			inClass = true
		}
		return piece
	})
}
