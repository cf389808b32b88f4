package chat

import (
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/decoding"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A chunk is one streamed event, read in a single pass. Its values are slices of data.
type chunk struct {
	data, id, choices, usage rawjson.Value
	created, padding         rawjson.Value // they may differ in every chunk
	groq                     rawjson.Value
	failed                   bool
}

func readChunk(data rawjson.Value) chunk {
	c := chunk{data: data}
	for key, v := range data.Members() {
		switch string(key) {
		case "id":
			c.id = v
		case "choices":
			c.choices = v
		case "created":
			c.created = v
		case "obfuscation":
			c.padding = v
		case "usage":
			c.usage = v
		case "x_groq":
			c.groq = v
		case "error", "error_message":
			c.failed = c.failed || !decoding.Hollow(v)
		case "object":
			c.failed = c.failed || v.Is("error")
		}
	}
	return c
}

// A choice is one entry of a chunk's choices, and what its delta holds.
type choice struct {
	data, delta, finish, failure rawjson.Value
	message, usage               rawjson.Value // few servers put these here
	index                        int

	role, content, reasoning, calls, legacyCall rawjson.Value

	executed     rawjson.Value // the tools that Groq ran itself
	reasoningKey string
	binding      core.Binding

	output  bool // other output that a client stores
	signed  bool // it ends a block of signed reasoning
	listed  bool // its content is a list of several parts
	refusal bool
	noRole  bool // its role is the empty string
	scored  bool // it gives its tokens, as log probabilities do
	unknown bool // fields that mean nothing to us
}

func readChoice(data rawjson.Value) choice {
	c := choice{data: data}
	for key, v := range data.Members() {
		switch string(key) {
		case "index":
			c.index = v.IntOr(0)
		case "delta":
			c.delta = v
		case "finish_reason":
			c.finish = v
		case "error":
			c.failure = v
		case "message":
			c.message = v
		case "usage":
			c.usage = v
		case "logprobs", "token_ids", "text": // as in tokenKeys
			c.scored = c.scored || !v.Blank()
		}
	}
	for key, v := range c.delta.Members() {
		if !v.Blank() {
			c.readField(key, v)
		} else if string(key) == "role" && v.IsString() {
			c.noRole = true
		}
	}
	return c
}

// tokenKeys are the members of a choice that can spell a call out, token by token.
var tokenKeys = []string{"logprobs", "token_ids", "text"}

// callKeys and liveKeys are the members of a delta that readField knows.
var (
	callKeys = []string{"tool_calls", "function_call"}
	liveKeys = []string{
		"role", "content", "reasoning_content", "reasoning", "refusal", "audio", "images", "annotations",
		"reasoning_details", "thinking_blocks", "reasoning_opaque",
	}
)

// pick returns an object of just these members of v.
func pick(v rawjson.Value, keys ...string) rawjson.Value {
	var pairs []any
	for key, value := range v.Members() {
		if i := slices.Index(keys, string(key)); i >= 0 {
			pairs = append(pairs, keys[i], value)
		}
	}
	return rawjson.Object(pairs...)
}

func (c *choice) readField(key []byte, v rawjson.Value) {
	switch string(key) {
	case "role":
		c.role = v
	case "content":
		c.readContent(v)
	case "reasoning_content":
		c.readReasoning("reasoning_content", v)
	case "reasoning":
		c.readReasoning("reasoning", v)
	case "tool_calls":
		c.calls = v
	case "function_call":
		if !decoding.Hollow(v) {
			c.legacyCall = v
		}
	case "refusal":
		c.output, c.refusal = true, true
	case "audio", "images", "annotations":
		c.output = c.output || !decoding.Hollow(v)
	case "reasoning_details", "thinking_blocks":
		c.readDetails(v)
	case "reasoning_opaque":
		c.output, c.binding = true, core.BindOpaque
	case "executed_tools":
		c.unknown, c.executed = true, v
	default:
		c.unknown, c.binding = true, max(c.binding, bindingOf(v))
	}
}

func (c *choice) readReasoning(key string, v rawjson.Value) {
	if v.IsString() {
		c.reasoning, c.reasoningKey = v, key
	}
}

// readContent also takes the list of parts that Mistral and others send.
func (c *choice) readContent(v rawjson.Value) {
	if v.IsString() {
		c.content = v
		return
	}
	var texts, thoughts []rawjson.Value
	for _, part := range v.Elements() {
		switch thinking := part.Get("thinking"); {
		case part.Get("type").Is("text"):
			texts = append(texts, part.Get("text"))
		case thinking.First().Get("text").Blank():
			c.output = true // said anew as text, the list would lose this part
			return
		default:
			for _, thought := range thinking.Elements() {
				thoughts = append(thoughts, thought.Get("text"))
			}
		}
	}
	c.content, c.reasoning = joined(texts), joined(thoughts).Or(c.reasoning)
	c.listed = len(texts)+len(thoughts) > 1
	c.output = c.output || c.listed || !v.IsArray()
}

// joined returns strings as one, or nil if they say nothing.
func joined(strings []rawjson.Value) rawjson.Value {
	var text []byte
	for _, s := range strings {
		text = s.AppendText(text)
	}
	switch {
	case len(text) == 0:
		return nil
	case len(strings) == 1:
		return strings[0]
	}
	return rawjson.String(text)
}

func (c *choice) hasCalls() bool { return c.calls != nil || c.legacyCall != nil }

// says reports whether the delta has output besides calls.
func (c *choice) says() bool { return c.content != nil || c.reasoning != nil || c.output }

func (c *choice) finishes() bool {
	return c.finish.IsString() && !c.finish.Blank() && !c.finish.Is("null")
}

// maxEnvelope is the most that is repeated for each of the many things that one chunk can hold.
const maxEnvelope = 2 << 10

// lean returns a chunk as it is, or if it is long, no more than says whose it is.
func lean(data rawjson.Value, choices ...rawjson.Value) rawjson.Value {
	if len(data) <= maxEnvelope {
		return data
	}
	return pick(data, "id", "object", "created", "model").With("choices", rawjson.Array(choices...))
}

// narrow returns a copy of the chunk that holds only this choice, with the given delta, and no finish or usage.
func (k *chunk) narrow(c *choice, delta rawjson.Value) rawjson.Value {
	only := c.data.With("delta", delta)
	if c.finish.Present() {
		only = only.With("finish_reason", nil)
	}
	if c.hasCalls() {
		only = only.Without(tokenKeys...)
	}
	data := k.data.With("choices", rawjson.Array(only))
	if k.usage.Present() {
		data = data.Without("usage")
	}
	return data
}

// replaceChoice makes data the chunk's only choice, and reads it into c.
func (k *chunk) replaceChoice(c *choice, data rawjson.Value) {
	*k = readChunk(k.data.With("choices", rawjson.Array(data)))
	*c = readChoice(data)
}

// withChoice returns a chunk whose only choice has key set to value.
func withChoice(data rawjson.Value, key string, value any) rawjson.Value {
	return data.With("choices", rawjson.Array(data.Get("choices").First().With(key, value)))
}
