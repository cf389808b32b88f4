package sample

import (
	"cmp"
	"encoding/json"
	"math"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"unicode/utf8"
)

// number returns the allowed number nearest to 1, or a later one for a later variant.
func number(s schema, integer bool, variant int) json.Number {
	low, high := limit(s, "minimum", "exclusiveMinimum", 1), limit(s, "maximum", "exclusiveMaximum", -1)
	step, stepped := bound(s, "multipleOf")
	if !stepped || step <= 0 {
		step, stepped = 1, false
	}
	for n, unit := 2.0, step; integer && step != math.Trunc(step) && n <= 1000; n++ {
		step = unit * n
	}
	first, last := math.Ceil(low/step), math.Floor(high/step)
	value := min(max(1, first)+float64(variant), last) * step
	if last < 1 {
		value = max(last-float64(variant), first) * step
	}
	if first > last && !stepped && !integer {
		value = low/2 + high/2
	}
	// Fifteen digits hide the error in a product such as 3 × 0.1.
	return json.Number(strconv.FormatFloat(value, 'g', 15, 64))
}

// limit returns the tightest inclusive bound on one side; inward is the sign of a step away from it.
func limit(s schema, inclusive, exclusive string, inward float64) float64 {
	edge, ok := bound(s, inclusive)
	if !ok {
		edge = -inward * 1e14
	}
	open, isOpen := bound(s, exclusive)
	if s[exclusive] == true { // as draft 4 and OpenAPI write it
		open, isOpen = edge, true
	}
	if isOpen && (!ok || open*inward >= edge*inward) {
		return open + inward*max(math.Abs(open), 1)*1e-12
	}
	return edge
}

var formats = map[string]string{
	"date": "2026-01-01", "time": "12:00:00Z", "date-time": "2026-01-01T12:00:00Z", "duration": "PT1S",
	"email": "user@example.invalid", "hostname": "example.invalid", "ipv4": "192.0.2.1", "ipv6": "2001:db8::1",
	"uri": "https://example.invalid/", "url": "https://example.invalid/", "uuid": "00000000-0000-4000-8000-000000000000",
}

// guess picks by a property's name a value that is harmless if an agent acts on it.
func guess(key string) string {
	key = strings.ToLower(key)
	ends := func(suffixes string) bool {
		for suffix := range strings.FieldsSeq(suffixes) {
			if strings.HasSuffix(key, suffix) {
				return true
			}
		}
		return false
	}
	switch {
	case ends("cmd command"):
		return "echo wholecall-mock"
	case ends("path file filename"):
		return "wholecall-mock.txt"
	case ends("url uri"):
		return formats["uri"]
	case ends("content contents text body message"):
		// The line break and the emoji give control-chars and surrogate-split something to damage.
		return "An example from the mock 🙂\nIt has a second line.\n"
	}
	return "example"
}

// stringFor returns a string of at most about room bytes.
func stringFor(s schema, at place, room int) string {
	format, _ := s["format"].(string)
	text := cmp.Or(formats[format], guess(at.key))
	if at.variant > 0 && formats[format] == "" {
		text += strconv.Itoa(at.variant)
	}
	least, most := min(count(s, "minLength", 0), room), count(s, "maxLength", maxWork)
	runes := []rune(text + strings.Repeat("x", max(least-utf8.RuneCountInString(text), 0)))
	text = string(runes[:min(len(runes), most)])
	if pattern, ok := s["pattern"].(string); ok {
		return matching(pattern, text, least, room)
	}
	return text
}

// matching returns text if it matches the pattern or the pattern is beyond RE2, and otherwise a string that does.
func matching(pattern, text string, least, room int) string {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if matches, _ := regexp.MatchString(pattern, text); matches || err != nil {
		return text
	}
	shortest := speller{room: room}
	shortest.spell(tree)
	longer := speller{room: room, spare: least - len(shortest.text)}
	longer.spell(tree)
	return string(longer.text)
}

// A speller writes a match of a regular expression, with spare characters more than it must.
type speller struct {
	text        []rune
	spare, room int
}

func (s *speller) spell(re *syntax.Regexp) {
	s.room--
	if s.room < 0 {
		return
	}
	switch re.Op {
	case syntax.OpLiteral:
		s.text, s.room = append(s.text, re.Rune...), s.room-len(re.Rune)
	case syntax.OpCharClass:
		s.text = append(s.text, pick(re.Rune))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		s.text = append(s.text, 'x')
	case syntax.OpConcat, syntax.OpCapture:
		for _, sub := range re.Sub {
			s.spell(sub)
		}
	case syntax.OpAlternate:
		s.spell(re.Sub[0])
	case syntax.OpStar:
		s.repeat(re.Sub[0], 0, -1)
	case syntax.OpPlus:
		s.repeat(re.Sub[0], 1, -1)
	case syntax.OpRepeat:
		s.repeat(re.Sub[0], re.Min, re.Max)
	}
}

func (s *speller) repeat(re *syntax.Regexp, least, most int) {
	for n := 0; s.room > 0 && n != most && (n < least || s.spare > 0); n++ {
		before := len(s.text)
		s.spell(re)
		if n >= least {
			s.spare -= len(s.text) - before
		}
	}
}

// pick returns a character from a class, given as pairs of bounds, and a plain one if it can.
func pick(ranges []rune) rune {
	for _, plain := range "aA1_-" {
		for i := 0; i < len(ranges); i += 2 {
			if ranges[i] <= plain && plain <= ranges[i+1] {
				return plain
			}
		}
	}
	if len(ranges) == 0 {
		return 'x'
	}
	return ranges[0]
}
