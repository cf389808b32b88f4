package history

import (
	"bytes"
	"regexp"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

const surrogateDetail = "replaced half a character with U+FFFD"

func replaceLoneSurrogates(e *Editor, _ string) {
	l := e.ledger
	for _, outside := range e.aroundList() {
		e.ReplaceOutside(outside, wholeEscapes(outside), surrogateDetail)
	}
	for at := range e.Messages {
		parts := e.Parts(at)
		for i := range parts {
			// Arguments in a string are JSON that the provider parses in its turn.
			if p := &parts[i]; l.rules.StringArgs && !p.FreeForm && p.Args.IsString() {
				text := p.Args.Bytes()
				if mended := wholeEscapes(text); !bytes.Equal(mended, text) {
					e.fix(p, Fix{Args: rawjson.String(mended)})
				}
			}
		}
		m := &e.Messages[at]
		if mended := wholeEscapes(l.mended(m)); !bytes.Equal(mended, m.Raw) {
			e.Replace(at, surrogateDetail, mended)
		}
	}
}

// aroundList returns the request's bytes before and after its conversation.
func (e *Editor) aroundList() [][]byte {
	list := e.ledger.list
	if list == nil {
		return [][]byte{e.Request}
	}
	start := rawjson.Offset(e.Request, list)
	return [][]byte{e.Request[:start], e.Request[start+len(list):]}
}

// surrogates finds a half by itself. It also steps over a pair, and over an escaped backslash, which starts no escape.
var surrogates = regexp.MustCompile(`\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}|\\u[dD][89a-fA-F][[:xdigit:]]{2}`)

// wholeEscapes returns JSON text in which half a character, escaped or not, has become U+FFFD.
func wholeEscapes(text []byte) []byte {
	const replacement = `\ufffd`
	return surrogates.ReplaceAllFunc(bytes.ToValidUTF8(text, []byte("\uFFFD")), func(escape []byte) []byte {
		if len(escape) == len(replacement) {
			return []byte(replacement)
		}
		return escape
	})
}
