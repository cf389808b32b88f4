package report

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/text/stock"
)

// What a field is, by its key. A string or number under any other key is masked, and so is all of any other object or list.
var (
	// holderKeys hold the objects and lists of which the dialects build a reply.
	holderKeys = stock.Set(`choices delta message tool_calls function function_call custom reasoning_details thinking_blocks
		response item output content part summary incomplete_details content_block stop_details interaction steps step
		candidates parts functionCall partialArgs promptFeedback start toolUse reasoningContent metrics error details
		usage usageMetadata prompt_tokens_details completion_tokens_details input_tokens_details output_tokens_details`)

	// protocolKeys hold a word of the protocol, or an id that the provider made.
	protocolKeys = stock.Set(`type object role phase execution model modelVersion system_fingerprint service_tier event_type
		finish_reason native_finish_reason stop_reason stopReason finishReason done_reason blockReason created_at
		id call_id item_id response_id request_id responseId toolUseId __type`)
	counterKey = regexp.MustCompile(`(?i)(index|tokens|tokencount|eval_count)$|^(sequence_number|created|created_at)$`)

	// stateKeys are protocol in an error. Elsewhere anything may have such a field, so only stateWords stay.
	stateKeys  = stock.Set(`status status_code code reason param`)
	stateWords = stock.Set(`completed incomplete in progress failed cancelled queued requires action max output tokens content filter`)

	nameKeys = stock.Set(`name namespace`)

	// argumentKeys hold what a call says, as text or as an object.
	argumentKeys = stock.Set(`arguments args input partial_json stringValue numberValue jsonPath`)
	textKeys     = stock.Set(`content text delta reasoning reasoning_content thinking`)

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

// stockWords returns the words that stay at this place, besides those of markup.
func (p place) stockWords() map[string]bool {
	if p.inError {
		return stock.ErrorWords
	}
	return nil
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
	case !nested && (counterKey.MatchString(at.key) || at.inError && stateKeys[at.key]):
		return v
	case !nested || at.depth > 0 && !holderKeys[at.key] || at.depth > maxDepth:
		return m.words.mask(v, at.stockWords())
	case v.IsObject():
		return m.object(v, at)
	}
	var list []rawjson.Value
	for i, element := range v.Elements() {
		inner := at.under(fmt.Sprint(element.Get("index").IntOr(i)))
		inner.key = at.key
		list = append(list, m.value(element, inner))
	}
	return rawjson.Array(list...)
}

func (m *bodyMask) object(v rawjson.Value, at place) rawjson.Value {
	if at.depth == 0 {
		for _, key := range []string{"type", "event_type", "index", "output_index", "content_index", "contentBlockIndex"} {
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
	case len(text) == 0, (protocolKeys[at.key] || at.inError && stateKeys[at.key]) && protocolWord.Match(text):
		return v
	case stateKeys[at.key] && !at.inError:
		return rawjson.String(m.words.mask(text, stateWords))
	case nameKeys[at.key]: // a broken parser may have left arguments after it
		name := toolName.Find(text)
		if !strings.Contains(m.toolNames, strings.TrimSpace(string(name))) {
			name = nil
		}
		return rawjson.String(string(name) + string(m.words.mask(text[len(name):], nil)))
	}
	l := m.lanes[at.lane]
	if l == nil {
		l = &lane{stockWords: at.stockWords()}
		m.lanes[at.lane] = l
	}
	if !m.joined {
		l.pieces = append(l.pieces, text)
		return v
	}
	text, l.pieces = l.pieces[0], l.pieces[1:]
	return rawjson.String(text)
}
