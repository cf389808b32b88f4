package chat

import (
	"bytes"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// Gateways relay other providers' signed reasoning. Gemini's signature is on the call, so its
// turns can be asked again. What any other covers cannot be rebuilt from this side of the gateway.

// readDetails reads OpenRouter's reasoning_details, or LiteLLM's thinking_blocks, which are always signed.
func (c *choice) readDetails(details rawjson.Value, signed bool) {
	c.output = true
	if signed {
		c.binding = core.BindOpaque
	}
	var thoughts []rawjson.Value
	for _, detail := range details.Elements() {
		c.binding = max(c.binding, detailBinding(detail))
		thoughts = append(thoughts, detail.Get("text").Or(detail.Get("thinking")))
	}
	if c.binding == core.BindOpaque && c.reasoning == nil { // it shows something, and so is not to wait for the calls
		c.reasoning = joined(thoughts)
	}
}

// detailBinding goes by a detail's signature, or by a format that will end in one.
func detailBinding(detail rawjson.Value) core.Binding {
	format := detail.Get("format").Bytes()
	switch signed := detail.Get("type").Is("reasoning.encrypted") || !detail.Get("signature").Blank(); {
	case signed && bytes.HasPrefix(format, []byte("google-gemini")):
		return core.BindCall
	case signed || bytes.HasPrefix(format, []byte("anthropic")):
		return core.BindOpaque
	}
	return core.BindNone
}

// bindingOf looks for one of Gemini's thought signatures in a vendor's field.
func bindingOf(v rawjson.Value) core.Binding {
	if bytes.Contains(v, []byte(`"thought_signature`)) || bytes.Contains(v, []byte(`"thoughtSignature`)) {
		return core.BindCall
	}
	return core.BindNone
}
