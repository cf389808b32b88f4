package chat

import (
	"bytes"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// Gateways relay other providers' signed reasoning. Gemini's signature is on the call, so its turns
// are asked again like any other. Any other signature covers only what precedes it. The client then
// keeps the reasoning that it has been shown, and gets none of a later attempt's.

// detailKeys are where gateways put that reasoning: OpenRouter's key, and LiteLLM's.
var detailKeys = []string{"reasoning_details", "thinking_blocks"}

func (c *choice) readDetails(details rawjson.Value) {
	c.output = true
	var thoughts []rawjson.Value
	for _, detail := range details.Elements() {
		format, kind := detail.Get("format").Bytes(), detail.Get("type")
		signed := kind.Is("reasoning.encrypted") || kind.Is("redacted_thinking") || !detail.Get("signature").Blank()
		switch {
		case signed && bytes.HasPrefix(format, []byte("google-gemini")):
			c.binding = max(c.binding, core.BindCall)
		case signed || bytes.HasPrefix(format, []byte("anthropic")) || detail.Get("thinking").Present():
			c.binding, c.signed = max(c.binding, core.BindPrefix), signed
		}
		thoughts = append(thoughts, detail.Get("text").Or(detail.Get("thinking")))
	}
	if c.binding == core.BindPrefix && c.reasoning == nil { // it shows something, and so is not to wait for the calls
		c.reasoning = joined(thoughts)
	}
}

// bindingOf looks for one of Gemini's thought signatures in a vendor's field.
func bindingOf(v rawjson.Value) core.Binding {
	if bytes.Contains(v, []byte(`"thought_signature`)) || bytes.Contains(v, []byte(`"thoughtSignature`)) {
		return core.BindCall
	}
	return core.BindNone
}

// Interrupt implements [core.Interrupter]. It writes the line wherever the latest piece of reasoning had its text.
func (s *streamEncoder) Interrupt(dst []byte) []byte {
	const line = "\n\n" + core.InterruptedLine
	delta := rawjson.Object(s.reasoningKey, line)
	if details := s.thought.Get("reasoning_details").List(); len(details) > 0 {
		delta = delta.With("reasoning_details", rawjson.Array(details[len(details)-1].With("text", line)))
	}
	if !s.thought.Get("thinking_blocks").Blank() {
		delta = delta.With("thinking_blocks", rawjson.Array(rawjson.Object("type", "thinking", "thinking", line)))
	}
	s.thought, s.interrupted = nil, true
	dst = frame.AppendSSE(dst, "", s.own(0, delta, nil))
	return s.Say(dst, core.Reasoning, []byte("\n\n"))
}

// Restore implements [core.Restorer]. A message whose reasoning was interrupted has no
// signature for it, so all of that reasoning is left out, which providers accept.
func (Dialect) Restore(body []byte) []byte {
	line := []byte(core.InterruptedLine)
	if !bytes.Contains(body, line) {
		return nil
	}
	keys := append([]string{"reasoning", "reasoning_content"}, detailKeys...)
	var edits []rawjson.Edit
	for _, message := range rawjson.Value(body).Get("messages").Elements() {
		if message.Get("role").Is("assistant") && wasInterrupted(pick(message, keys...)) {
			edits = append(edits, rawjson.Edit{Old: message, New: message.Without(keys...)})
		}
	}
	if edits == nil {
		return nil
	}
	return rawjson.Apply(body, edits)
}

// wasInterrupted tells our line from a model's quotation of it, which a signature follows.
func wasInterrupted(reasoning rawjson.Value) bool {
	for _, key := range detailKeys {
		if details := reasoning.Get(key).List(); len(details) > 0 {
			last := details[len(details)-1]
			text := last.Get("text").Or(last.Get("thinking")).Bytes()
			return last.Get("signature").Blank() && bytes.HasSuffix(text, []byte(core.InterruptedLine))
		}
	}
	return bytes.Contains(reasoning, []byte(`\n\n`+core.InterruptedLine))
}
