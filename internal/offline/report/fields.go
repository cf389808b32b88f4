package report

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/text/stock"
)

// What a field is, by its key. A string or number under any other key is masked.
var (
	// protocolKeys hold a word of the protocol, or an id that the provider made.
	protocolKeys = stock.Set(`type object role status code reason phase execution param model modelVersion system_fingerprint service_tier
		finish_reason native_finish_reason stop_reason stopReason finishReason done_reason blockReason created_at
		id call_id item_id response_id request_id responseId toolUseId __type`)
	counterKey = regexp.MustCompile(`(?i)(index|tokens|count)$|^(sequence_number|created|created_at|code|status|status_code)$`)

	nameKeys = stock.Set(`name namespace`)

	// argumentKeys hold what a call says, as text or as an object.
	argumentKeys = stock.Set(`arguments args input partial_json stringValue numberValue jsonPath`)
	textKeys     = stock.Set(`content text delta reasoning reasoning_content thinking`)

	// dataKeys hold objects that are not the provider's, so that nothing in them is protocol.
	dataKeys = stock.Set(`parameters action operation result results`)

	// echoKeys repeat the request, or the text token by token. They are emptied.
	echoKeys = stock.Set(`instructions prompt prompt_text metadata tools schema logprobs prompt_logprobs logprobsResult
		token_ids prompt_token_ids context __verbose`)
)

var (
	protocolWord = regexp.MustCompile(`^[\w.:/@#-]{0,128}$`)
	plainKey     = regexp.MustCompile(`^[A-Za-z_@][A-Za-z_]{0,63}\d?$`)
	toolName     = regexp.MustCompile(`^\s*[\w.-]{0,128}`)
)

// A place says where in a frame a value stands.
type place struct {
	key     string
	lane    string // the same for each piece of one string
	depth   int
	inError bool
}

func (p place) under(key string) place {
	return place{key, p.lane + "/" + key, p.depth + 1, p.inError || strings.EqualFold(key, "error")}
}

// isArguments also knows Responses' deltas, which only their event's type tells from text.
func (p place) isArguments() bool {
	return argumentKeys[p.key] || p.key == "delta" && strings.Contains(p.lane, "_call_")
}

func (m *bodyMask) value(v rawjson.Value, at place) rawjson.Value {
	switch nested := v.IsObject() || v.IsArray(); {
	case echoKeys[at.key] && v.IsObject():
		return rawjson.Object()
	case echoKeys[at.key] && v.IsArray():
		return rawjson.Array()
	case echoKeys[at.key] && v.IsString():
		return rawjson.String("")
	case m.keepArguments && at.isArguments(), m.keepText && textKeys[at.key] && !nested:
		return v
	case v.IsString():
		return m.text(v, at)
	case !nested && counterKey.MatchString(at.key):
		return v
	case !nested || argumentKeys[at.key] || dataKeys[at.key] || at.depth > maxDepth:
		return m.words.mask(v, nil)
	case v.IsObject():
		return m.object(v, at)
	}
	var list []rawjson.Value
	for i, element := range v.Elements() {
		list = append(list, m.value(element, at.under(fmt.Sprint(element.Get("index").IntOr(i)))))
	}
	return rawjson.Array(list...)
}

func (m *bodyMask) object(v rawjson.Value, at place) rawjson.Value {
	if at.depth == 0 {
		for _, key := range []string{"type", "index", "output_index", "content_index", "contentBlockIndex"} {
			at.lane += string(v.Get(key)) + " "
		}
		at.inError = at.inError || v.Get("type").Is("error") || v.Get("object").Is("error")
	}
	var pairs []any
	for key, value := range v.Members() {
		if plainKey.Match(key) {
			for word := range strings.SplitSeq(strings.ToLower(string(key)), "_") {
				m.framing[word] = true
			}
		} else {
			key = m.words.mask(key, nil)
		}
		pairs = append(pairs, string(key), m.value(value, at.under(string(key))))
	}
	return rawjson.Object(pairs...)
}

func (m *bodyMask) text(v rawjson.Value, at place) rawjson.Value {
	text := v.Bytes()
	switch {
	case len(text) == 0, protocolKeys[at.key] && protocolWord.Match(text):
		return v
	case nameKeys[at.key]: // a broken parser may have left arguments after it
		name := toolName.Find(text)
		return rawjson.String(string(name) + string(m.words.mask(text[len(name):], nil)))
	}
	l := m.lanes[at.lane]
	if l == nil {
		l = &lane{isError: at.inError}
		m.lanes[at.lane] = l
	}
	if !m.joined {
		l.pieces = append(l.pieces, text)
		return v
	}
	text, l.pieces = l.pieces[0], l.pieces[1:]
	return rawjson.String(text)
}
