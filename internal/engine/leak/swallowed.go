package leak

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

var (
	// parameterStart matches the tag that starts a parameter, in any XML format, and its key.
	parameterStart = regexp.MustCompile(`^<(?:[^<>]*parameter name="|parameter=|\w*arg_key>)([^"<>\n]+)["<>]`)
	closingTags    = regexp.MustCompile(`^(?:</[^<>]+>\s*)+`)
	// oneLineValue matches the rest of a tag, and then a value of at most one line.
	oneLineValue = regexp.MustCompile(`^[^>]*>\s*[^\n]*\s*(?:</[^<>]+>\s*)*(?:$|<[^<>]*(?:parameter|arg_key))`)
)

// swallowedParameter finds a value that runs on past its own end, into a parameter that the call then lacks.
// Such a call is refused, so a file that may merely quote the markup gets a milder fault, or none.
func swallowedParameter(doc rawjson.Value, declared []string, fits func([]byte) bool) *core.Fault {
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
		text := value.Bytes()
		found := parametersAfterEnd(text, string(key))
		i := slices.IndexFunc(found, func(p parameter) bool { return missing[p.key] })
		if i < 0 || isQuoted(text, found[0].at) {
			continue
		}
		fault := &core.Fault{
			Kind: core.ParameterSwallowed, Path: doc.Pointer(value), Offset: rawjson.Offset(doc, value),
			Detail: fmt.Sprintf("the value of %q runs on into the parameter %q, which the call lacks", key, found[i].key),
		}
		if !oneLineValue.Match(text[found[i].at:]) && fits(doc) { // the further lines may be the rest of a file
			fault.Kind = core.TokenEndsValue
		}
		return fault
	}
	return nil
}

func mentionsParameter(raw []byte) bool {
	return bytes.Contains(raw, []byte("parameter")) || bytes.Contains(raw, []byte("arg_key"))
}

// A parameter is a start tag inside a value.
type parameter struct {
	key string
	at  int
}

// parametersAfterEnd returns the parameters that make up the rest of the value of key, after a
// closing tag that the value never opened. It returns none if ordinary text goes on after them.
func parametersAfterEnd(text []byte, key string) (found []parameter) {
	own := newTag("</" + key[:min(len(key), maxTagLength)] + ">")
	opened := openTags{tags: append(slices.Clip(known.values), own)}
	for at := 0; at < len(text); at++ {
		if text[at] != '<' {
			continue
		}
		endsValue := slices.ContainsFunc(opened.tags, func(t tag) bool {
			_, v := match(text[at:], t.close)
			return v == yes && (found != nil || !opened.has(t.close))
		})
		opened.count(text[at:])
		if !endsValue {
			continue
		}
		next := at + max(len(closingTags.Find(text[at:])), 1)
		if start := parameterStart.FindSubmatch(text[next:min(len(text), next+maxTagLength+maxKeyLength)]); start != nil {
			found = append(found, parameter{string(start[1]), next})
		} else if next < len(text) {
			found = nil
		}
		at = next - 1
	}
	return found
}

// isQuoted reports whether an offset lies in Markdown code that is closed later on.
func isQuoted(text []byte, at int) bool {
	var p prose
	p.reread(text[:at+1])
	return p.code.length > 0 && bytes.Contains(text[at:], bytes.Repeat([]byte{p.code.char}, p.code.length))
}
