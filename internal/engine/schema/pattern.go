package schema

import (
	"fmt"
	"regexp"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	maxPatternBytes = 16 << 10
	maxMatchTime    = 100 * time.Millisecond
	maxPatternTime  = 250 * time.Millisecond // for all matches of one check
)

// lostInLegacy finds what ECMAScript without its u flag takes for plain letters.
var lostInLegacy = regexp.MustCompile(`(^|[^\\])(\\\\)*\\([pP]\{|[AZz])`)

// A pattern is a compiled expression, with the meter of the check it is part of.
type pattern struct {
	re    *regexp2.Regexp
	meter *meter // nil outside a check, where nothing is matched
}

// newPatternEngine returns an engine for one schema. It remembers, because the
// compiler asks twice for each pattern and schemas repeat them.
func newPatternEngine() jsonschema.RegexpEngine {
	known := map[string]*pattern{}
	return func(source string) (jsonschema.Regexp, error) {
		if known[source] == nil {
			re, err := compilePattern(source)
			if err != nil {
				return nil, err
			}
			re.MatchTimeout = maxMatchTime
			known[source] = &pattern{re: re}
		}
		return known[source], nil
	}
}

func compilePattern(source string) (*regexp2.Regexp, error) {
	if len(source) > maxPatternBytes {
		return nil, fmt.Errorf("a pattern is longer than %d bytes", maxPatternBytes)
	}
	re, err := regexp2.Compile(source, regexp2.ECMAScript|regexp2.Unicode)
	if err != nil && !lostInLegacy.MatchString(source) {
		re, err = regexp2.Compile(source, regexp2.ECMAScript) // takes escapes such as \_
	}
	if err != nil {
		re, err = regexp2.Compile(source, regexp2.RE2) // as Python and Go tools write them
	}
	return re, err
}

func (p *pattern) String() string { return p.re.String() }

// MatchString reports whether text holds a match, or stops the check.
func (p *pattern) MatchString(text string) bool {
	p.meter.spend(1)
	start := time.Now()
	matched, err := p.re.MatchString(text)
	p.meter.matching += time.Since(start)
	if err != nil || p.meter.matching > maxPatternTime {
		// err is not passed on, since it quotes the whole text.
		panic(limitError{fmt.Errorf("the pattern %s is too costly to match", quote(p.String()))})
	}
	return matched
}

// metered returns re as part of the check that m measures.
func metered(re jsonschema.Regexp, m *meter) jsonschema.Regexp {
	return &pattern{re.(*pattern).re, m}
}
