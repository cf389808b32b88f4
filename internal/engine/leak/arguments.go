package leak

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// InArguments returns the fault of arguments that parse but hold a template's
// markup, or nil. Nothing can be stripped, since the value's true end is unknown.
// The object must be valid JSON. declared lists the properties of its schema, and fits checks it against that.
func InArguments(object []byte, declared []string, fits func([]byte) bool) *core.Fault {
	doc := rawjson.Value(rawjson.TrimSpace(object))
	if fault := swallowedParameter(doc, declared, fits); fault != nil {
		return fault
	}
	for s := range doc.Strings() {
		if !endsInBracket(s) {
			continue
		}
		if markup := endingMarkup(s.Bytes()); markup != nil {
			return &core.Fault{
				Kind: core.TokenEndsValue, Path: doc.Pointer(s), Offset: rawjson.Offset(doc, s),
				Detail: fmt.Sprintf("a string ends in %s, which is markup of the chat template", markup),
			}
		}
	}
	return nil
}

// endsInBracket reports whether the string s may end in ">" and white space,
// without decoding it.
func endsInBracket(s rawjson.Value) bool {
	s = bytes.TrimRight(s[:len(s)-1], ` \nrt`) // spaces, and the bytes of \n, \r and \t
	return bytes.HasSuffix(s, []byte(">")) || bytes.HasSuffix(s, []byte(`\u003e`)) || bytes.HasSuffix(s, []byte(`\u003E`))
}

const (
	space        = " \t\r\n"
	gemmaQuote   = `<|"|>`
	maxTagLength = 128
)

var templateToken = regexp.MustCompile(`^<([|｜][\w▁]+[|｜]?|\w+\|)>$`)

// lastTag splits text before what may be the tag that ends it.
func lastTag(text []byte) (before, tag []byte) {
	from := max(0, len(text)-maxTagLength)
	at := bytes.LastIndexByte(text[from:], '<')
	if at < 0 {
		return text, nil
	}
	return text[:from+at], text[from+at:]
}

// endingMarkup returns the token or unopened closing tag that ends text, or nil.
func endingMarkup(text []byte) []byte {
	trimmed := bytes.TrimRight(text, space)
	before, last := lastTag(trimmed)
	if is(last, gemmaQuote) {
		return last
	}
	if i := slices.IndexFunc(known.tags, func(t tag) bool { return is(last, t.close) }); i >= 0 {
		opened := openTags{tags: known.tags[i : i+1]}
		opened.read(before)
		if opened.has(known.tags[i].close) {
			return nil
		}
		return last
	}
	// Any other token counts at the very end, unless the text is itself a template.
	if len(trimmed) < len(text) || !templateToken.Match(last) {
		return nil
	}
	for rest, token := lastTag(before); templateToken.Match(token); rest, token = lastTag(rest) {
		before = rest
	}
	if bytes.Contains(before, []byte("<|")) || bytes.Contains(before, []byte("<｜")) {
		return nil
	}
	return last
}
