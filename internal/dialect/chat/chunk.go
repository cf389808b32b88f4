package chat

import (
	"bytes"

	"github.com/wholecall/wholecall/internal/rawjson"
)

// A chunk is one streamed event, read in a single pass. Its values are slices of data.
type chunk struct {
	data, id, choices, usage rawjson.Value
	created, padding         rawjson.Value // they may differ in every chunk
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
		case "error", "error_message":
			c.failed = c.failed || !v.Blank() && !v.False()
		case "object":
			c.failed = c.failed || v.Is("error")
		}
	}
	return c
}

// A choice is one entry of a chunk's choices, and what its delta holds.
type choice struct {
	data, delta, finish, failure rawjson.Value
	index                        int

	role, content, reasoning, calls, legacyCall rawjson.Value

	output  bool // other output that a client stores
	refusal bool
	signed  bool
	scored  bool // it has log probabilities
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
		case "logprobs", "token_ids":
			c.scored = c.scored || !v.Blank()
		}
	}
	for key, v := range c.delta.Members() {
		if !v.Blank() {
			c.readField(key, v)
		}
	}
	return c
}

func (c *choice) readField(key []byte, v rawjson.Value) {
	switch string(key) {
	case "role":
		c.role = v
	case "content":
		c.readContent(v)
	case "reasoning_content", "reasoning":
		if v.IsString() {
			c.reasoning = v
		}
	case "tool_calls":
		c.calls = v
	case "function_call":
		c.legacyCall = v
	case "refusal":
		c.output, c.refusal = true, true
	case "audio", "images", "annotations":
		c.output = true
	case "reasoning_details", "thinking_blocks", "reasoning_opaque":
		c.output, c.signed = true, c.signed || string(key) != "reasoning_details" || signsReasoning(v)
	default:
		c.unknown, c.signed = true, c.signed || hasSignature(v)
	}
}

// readContent also takes the list of parts that Mistral and others send.
func (c *choice) readContent(v rawjson.Value) {
	if v.IsString() {
		c.content = v
		return
	}
	parts := v.List()
	switch {
	case len(parts) == 1 && parts[0].Get("type").Is("text"):
		if text := parts[0].Get("text"); !text.Blank() {
			c.content = text
		}
	case len(parts) == 1 && !parts[0].Get("thinking").First().Get("text").Blank():
		c.reasoning = parts[0].Get("thinking").First().Get("text")
	default:
		c.output = true
	}
}

// signsReasoning reports whether OpenRouter's reasoning_details are signed, or of a format that will be.
func signsReasoning(details rawjson.Value) bool {
	for _, detail := range details.Elements() {
		format := detail.Get("format").Bytes()
		if detail.Get("type").Is("reasoning.encrypted") || !detail.Get("signature").Blank() ||
			bytes.HasPrefix(format, []byte("anthropic")) {
			return true
		}
	}
	return false
}

// hasSignature reports whether a vendor's field holds one of Gemini's thought signatures.
func hasSignature(v rawjson.Value) bool {
	return bytes.Contains(v, []byte(`"thought_signature`)) || bytes.Contains(v, []byte(`"thoughtSignature`))
}

func (c *choice) hasCalls() bool { return c.calls != nil || c.legacyCall != nil }

// narrow returns a copy of the chunk that holds only this choice, with the given delta, and no finish or usage.
func (k *chunk) narrow(c *choice, delta rawjson.Value) rawjson.Value {
	only := c.data.With("delta", delta)
	if c.finish.Present() {
		only = only.With("finish_reason", nil)
	}
	if c.hasCalls() { // they would spell the arguments out
		only = only.Without("logprobs", "token_ids")
	}
	data := k.data.With("choices", rawjson.Array(only))
	if k.usage.Present() {
		data = data.Without("usage")
	}
	return data
}

// withChoice returns a chunk whose only choice has key set to value.
func withChoice(data rawjson.Value, key string, value any) rawjson.Value {
	return data.With("choices", rawjson.Array(data.Get("choices").First().With(key, value)))
}
