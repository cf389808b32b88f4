package probe

import (
	"fmt"
	"html"
	"strings"
	"unicode"

	"github.com/wholecall/wholecall/args"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// The kinds of damage that servers' parsers are known to do. All but the last leave a reply that parses.
const (
	newlineLost      = "newline-lost"
	indentationLost  = "indentation-lost"
	entityDecoded    = "entity-decoded"
	typeChanged      = "type-changed"
	parameterDropped = "parameter-dropped"
	callDropped      = "call-dropped" // or merged with another
	parserException  = "parser-exception"
)

// differences says how a call's arguments differ from those dictated. The first finding is a wrong value, whatever its kind.
func differences(want, got rawjson.Value) []Finding {
	var found []Finding
	for key, value := range want.Members() {
		other := got.Get(string(key))
		if other != nil && args.Equal(value, other) {
			continue
		}
		example := describe(string(key), value, other)
		for _, kind := range append([]string{wrongValue}, damage(value, other)...) {
			found = append(found, Finding{Kind: kind, Origin: eitherOrigin, Example: example})
		}
	}
	if found == nil {
		return []Finding{{Kind: wrongValue, Origin: eitherOrigin, Example: fmt.Sprintf("it has more than was asked for: %s", got)}}
	}
	return found
}

// damage names what has been done to a value, if a parser is known to do that.
func damage(want, got rawjson.Value) (kinds []string) {
	switch {
	case got == nil:
		return []string{parameterDropped}
	case want.IsString() != got.IsString():
		return []string{typeChanged}
	case !want.IsString():
		return nil
	}
	meant, sent := want.Text(), got.Text()
	if strings.HasSuffix(meant, "\n") && !strings.HasSuffix(sent, "\n") && strings.TrimSpace(meant) == strings.TrimSpace(sent) {
		kinds = append(kinds, newlineLost)
	}
	if indentation(sent) < indentation(meant) {
		kinds = append(kinds, indentationLost)
	}
	if decoded := html.UnescapeString(meant); decoded != meant && strings.TrimSpace(decoded) == strings.TrimSpace(sent) {
		kinds = append(kinds, entityDecoded)
	}
	return kinds
}

func indentation(text string) int {
	return len(text) - len(strings.TrimLeftFunc(text, unicode.IsSpace))
}

// describe shows where two values first part.
func describe(key string, want, got rawjson.Value) string {
	switch {
	case got == nil:
		return key + " is missing"
	case !want.IsString() || !got.IsString():
		return fmt.Sprintf("%s is %s, not %s", key, got, want)
	}
	a, b := []rune(want.Text()), []rune(got.Text())
	at := 0
	for at < min(len(a), len(b)) && a[at] == b[at] {
		at++
	}
	around := func(text []rune) string { return string(text[max(0, at-12):min(len(text), at+24)]) }
	return fmt.Sprintf("%s has %q where %q was asked for", key, around(b), around(a))
}
