package gemini

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A chunk is one response object. raw is its frame, or nil if that cannot be forwarded.
type chunk struct {
	raw                                            []byte
	data, candidates, id, usage, feedback, failure rawjson.Value
}

func readChunk(raw []byte, data rawjson.Value) chunk {
	k := chunk{raw: raw, data: data}
	for key, v := range data.Members() {
		switch string(key) {
		case "candidates":
			k.candidates = v
		case "responseId", "response_id":
			k.id = v
		case "usageMetadata", "usage_metadata":
			k.usage = v
		case "promptFeedback", "prompt_feedback":
			k.feedback = v
		case "error":
			k.failure = v
		}
	}
	return k
}

// readUsage counts thoughts as output, since they count toward maxOutputTokens.
func readUsage(usage rawjson.Value) (u core.Usage) {
	for key, v := range usage.Members() {
		switch string(key) {
		case "promptTokenCount", "prompt_token_count":
			u.Input = v.IntOr(0)
		case "candidatesTokenCount", "candidates_token_count", "thoughtsTokenCount", "thoughts_token_count":
			u.Output += v.IntOr(0)
		}
	}
	return u
}

// A candidate is what a chunk holds of one answer.
type candidate struct {
	data, parts, finish rawjson.Value
	index               int
	checkpoint          bool // it has a token from which the client can resume this very attempt
}

// readCandidate takes the candidate's position for its index, unless it gives one.
func readCandidate(data rawjson.Value, position int) candidate {
	c := candidate{data: data, index: position}
	for key, v := range data.Members() {
		switch string(key) {
		case "content":
			c.parts = v.Get("parts")
		case "finishReason", "finish_reason":
			if !v.Blank() && !v.Is("FINISH_REASON_UNSPECIFIED") && string(v) != "0" {
				c.finish = v
			}
		case "index":
			c.index = v.IntOr(position)
		case "continuationToken", "continuation_token":
			c.checkpoint = !v.Blank()
		}
	}
	return c
}

// A part is one entry of a candidate's content. Its kind is 0 if it says nothing, as an empty text does.
type part struct {
	data, text, call rawjson.Value
	kind             core.Kind
	signed           bool
	serverCall       bool
	runsCode         bool
	unknownCall      string // the key of call, if that is of a kind that we cannot read
}

func readPart(data rawjson.Value) part {
	p, thought, other := part{data: data}, false, false
	for key, v := range data.Members() {
		switch string(key) {
		case "text":
			p.text = v
		case "thought":
			thought = v.True()
		case "thoughtSignature", "thought_signature":
			p.signed = !v.Blank()
		case "functionCall", "function_call":
			if v.Present() {
				p.call, p.unknownCall = v, ""
			}
		case "executableCode", "executable_code":
			p.serverCall, p.runsCode = p.serverCall || v.Present(), p.runsCode || v.Present()
		case "toolCall", "tool_call":
			p.serverCall = p.serverCall || v.Present()
		default:
			other = other || v.Present()
			if p.call == nil && mayBeCall(key, v) {
				p.call, p.unknownCall = v, string(key)
			}
		}
	}
	switch says := p.text.IsString() && !p.text.Blank(); {
	case p.call.Present():
		p.kind = core.CallPart
	case says && thought:
		p.kind = core.Reasoning
	case says:
		p.kind = core.Text
	case other || p.serverCall:
		p.kind = core.Content
	}
	return p
}

var callWord = regexp.MustCompile(`(?i)(call|use|action|request|invocation|command)s?$`)

// mayBeCall reports whether a member of a part, which we do not know, may ask the client to do something.
func mayBeCall(key []byte, v rawjson.Value) bool {
	return v.IsObject() && !v.Blank() && (callWord.Match(key) || v.Get("args").Or(v.Get("arguments")).Present())
}

// binding returns what output is tied to. A signature is checked only on its own part, so a turn that has
// one can be asked again. With a checkpoint, the client may resume this very attempt.
func binding(signed, checkpoint bool) core.Binding {
	switch {
	case checkpoint:
		return core.BindOpaque
	case signed:
		return core.BindCall
	}
	return core.BindNone
}

// emptyText fills a chunk that has nothing to say: the SDKs' chat helpers forget a whole turn over one chunk without parts.
var emptyText = rawjson.Value(`{"text":""}`)

// withParts returns a candidate with other parts.
func withParts(candidate rawjson.Value, parts ...rawjson.Value) rawjson.Value {
	content := candidate.Get("content").Or(rawjson.Object("role", "model"))
	return candidate.With("content", content.With("parts", rawjson.Array(parts...)))
}

// withCandidate returns a chunk that has this one candidate.
func withCandidate(chunk, candidate rawjson.Value) rawjson.Value {
	return chunk.With("candidates", rawjson.Array(candidate))
}

// newChunk returns a chunk of nothing but parts.
func newChunk(envelope rawjson.Value, index int, parts ...rawjson.Value) rawjson.Value {
	return withCandidate(envelope, withParts(nil, parts...).With("index", index))
}

func firstCandidate(chunk rawjson.Value) rawjson.Value { return chunk.Get("candidates").First() }

// envelopeOf returns what names a response, for chunks of our making. Each of those repeats it, so it is kept small.
func envelopeOf(chunk rawjson.Value) rawjson.Value {
	const maxField = 512
	envelope := rawjson.Object("candidates", rawjson.Array())
	for _, name := range []string{"modelVersion", "createTime", "responseId"} {
		if v := get(chunk, name); len(v) <= maxField {
			envelope = envelope.With(spelling(chunk, name), v)
		}
	}
	return envelope
}

// get reads a field under either of the names that proto JSON allows it.
func get(object rawjson.Value, camel string) rawjson.Value {
	if v := object.Get(camel); v != nil {
		return v
	}
	return object.Get(snakeCase(camel))
}

// set writes a field under the name that it has already, or else the usual one. An absent value removes it.
func set(object rawjson.Value, camel string, value any) rawjson.Value {
	return object.With(spelling(object, camel), value)
}

func spelling(object rawjson.Value, camel string) string {
	if snake := snakeCase(camel); object.Get(camel) == nil && object.Get(snake) != nil {
		return snake
	}
	return camel
}

func snakeCase(camel string) string {
	var snake strings.Builder
	for _, r := range camel {
		if unicode.IsUpper(r) {
			snake.WriteByte('_')
		}
		snake.WriteRune(unicode.ToLower(r))
	}
	return snake.String()
}
