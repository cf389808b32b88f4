package schema

import (
	"fmt"
	"regexp"

	"github.com/dlclark/regexp2/v2/syntax"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

const maxPatternBytes = 16 << 10

// lostInLegacy finds what ECMAScript without its u flag takes for plain letters.
var lostInLegacy = regexp.MustCompile(`(^|[^\\])(\\\\)*\\([pP]\{|[AZz])`)

// A pattern is a compiled expression, with the meter of the check it is part of.
type pattern struct {
	source string
	tree   *syntax.RegexTree
	meter  *meter // nil outside a check, where nothing is matched
}

// newPatternEngine returns an engine for one schema. It remembers, because the
// compiler asks twice for each pattern and schemas repeat them.
func newPatternEngine() jsonschema.RegexpEngine {
	known := map[string]*pattern{}
	return func(source string) (jsonschema.Regexp, error) {
		if known[source] == nil {
			tree, err := parsePattern(source)
			if err != nil {
				return nil, err
			}
			known[source] = &pattern{source: source, tree: tree}
		}
		return known[source], nil
	}
}

func parsePattern(source string) (*syntax.RegexTree, error) {
	if len(source) > maxPatternBytes {
		return nil, fmt.Errorf("a pattern is longer than %d bytes", maxPatternBytes)
	}
	tree, err := syntax.Parse(source, syntax.ParseOptions{RegexOptions: syntax.ECMAScript | syntax.Unicode})
	if err != nil && !lostInLegacy.MatchString(source) {
		tree, err = syntax.Parse(source, syntax.ParseOptions{RegexOptions: syntax.ECMAScript}) // takes escapes such as \_
	}
	if err != nil {
		tree, err = syntax.Parse(source, syntax.ParseOptions{RegexOptions: syntax.RE2}) // as Python and Go tools write them
	}
	return tree, err
}

func (p *pattern) String() string { return p.source }

// MatchString reports whether text holds a match, or stops the check.
func (p *pattern) MatchString(text string) bool {
	p.meter.spend(1)
	m := matcher{pattern: p, text: []rune(text), groups: map[int][]rune{}}
	for at := range len(m.text) + 1 {
		if m.match(p.tree.Root, at, accept) {
			return true
		}
	}
	return false
}

// metered returns re as part of the check that m measures.
func metered(re jsonschema.Regexp, m *meter) jsonschema.Regexp {
	p := *re.(*pattern)
	p.meter = m
	return &p
}
