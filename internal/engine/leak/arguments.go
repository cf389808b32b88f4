package leak

import (
	"bytes"
	"fmt"
	"iter"
	"regexp"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// InArguments returns the fault of arguments that parse but hold a template's
// markup, or nil. Nothing can be stripped, since the value's true end is unknown.
// The object must be valid JSON; declared lists the properties of its schema.
func InArguments(object []byte, declared []string) *core.Fault {
	doc := rawjson.Value(rawjson.TrimSpace(object))
	if fault := swallowedParameter(doc, declared); fault != nil {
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

// parameterStart matches the tag that starts a parameter, in any XML format, and its key.
var parameterStart = regexp.MustCompile(`^<(?:[^<>]*parameter name="|parameter=|\w*arg_key>)([^"<>\n]+)["<>]`)

// swallowedParameter finds a value that runs on past its own end, into a
// parameter that the call then lacks.
func swallowedParameter(doc rawjson.Value, declared []string) *core.Fault {
	if len(declared) == 0 || !mentionsParameter(doc) {
		return nil
	}
	missing := map[string]bool{}
	for _, name := range declared {
		missing[name] = true
	}
	for key := range doc.Members() {
		delete(missing, string(key))
	}
	for key, value := range doc.Members() {
		if len(missing) == 0 || !value.IsString() || !mentionsParameter(value) {
			continue
		}
		for name := range parametersAfterEnd(value.Bytes(), string(key)) {
			if missing[string(name)] {
				return &core.Fault{
					Kind: core.ParameterSwallowed, Path: doc.Pointer(value), Offset: rawjson.Offset(doc, value),
					Detail: fmt.Sprintf("the value of %q runs on into the parameter %q, which the call lacks", key, name),
				}
			}
		}
	}
	return nil
}

func mentionsParameter(raw []byte) bool {
	return bytes.Contains(raw, []byte("parameter")) || bytes.Contains(raw, []byte("arg_key"))
}

// parametersAfterEnd yields the keys of the parameters that start, in the value of
// key, right after an unopened tag that ends values, or anywhere after an unopened </key>.
func parametersAfterEnd(text []byte, key string) iter.Seq[[]byte] {
	own := newTag("</" + key[:min(len(key), maxTagLength)] + ">")
	return func(yield func([]byte) bool) {
		opened := openTags{tags: append(slices.Clip(known.values), own)}
		ended, justEnded := false, -1 // where white space after the last unopened tag ends
		for at, c := range text {
			if c != '<' {
				continue
			}
			rest := text[at:]
			if ended || at == justEnded {
				found := parameterStart.FindSubmatch(rest[:min(len(rest), maxTagLength+maxKeyLength)])
				if found != nil && !yield(found[1]) {
					return
				}
			}
			for _, t := range opened.tags {
				if size, v := match(rest, t.close); v == yes && !opened.has(t.close) {
					ended = ended || t.close == own.close
					justEnded = len(text) - len(bytes.TrimLeft(rest[size:], space))
				}
			}
			opened.count(rest)
		}
	}
}
