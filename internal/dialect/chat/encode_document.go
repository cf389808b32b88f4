package chat

import (
	"bytes"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A documentEncoder gathers what is released, and edits it into the upstream's document.
type documentEncoder struct {
	core.Document
	request *core.Request
	text    []byte // of the first choice, the only one whose text can change
	calls   map[int][]rawjson.Value
	legacy  bool
}

func (d *documentEncoder) Pass(dst []byte, e *core.Event) []byte {
	if e.Choice != 0 {
		return dst
	}
	return d.Say(dst, e.Kind, e.Text)
}

func (d *documentEncoder) Say(dst []byte, kind core.Kind, text []byte) []byte {
	if kind == core.Text {
		d.text = append(d.text, text...)
	}
	return dst
}

func (d *documentEncoder) Call(dst []byte, c *core.Call) []byte {
	if d.calls == nil {
		d.calls = map[int][]rawjson.Value{}
	}
	entry := callEntry(c, c.Args)
	if d.legacy = isLegacy(d.request, c); d.legacy {
		entry = entry.Get("function")
	}
	d.calls[c.Choice] = append(d.calls[c.Choice], entry)
	return dst
}

func (d *documentEncoder) Close(dst []byte, c core.Closing) []byte {
	doc := newEnvelope(d.request, "chat.completion")
	for _, e := range c.Tail {
		if e.Label == labelDocument {
			if c.Untouched {
				return append(dst, e.Raw...)
			}
			doc = e.Data
		}
	}
	choices := doc.Get("choices").List()
	if len(choices) == 0 {
		choices = append(choices, rawjson.Object("index", 0, "message", rawjson.Object("role", "assistant")))
	}
	for i, choice := range choices {
		message, forCalls := d.withCalls(choice.Get("message"), d.calls[i])
		if i == 0 {
			message = d.withText(message)
		}
		reason := finishReason(c.Finish, choice.Get("finish_reason").Text(), forCalls)
		choices[i] = choice.With("message", message).With("finish_reason", reason)
	}
	return append(dst, doc.With("choices", rawjson.Array(choices...))...)
}

func (d *documentEncoder) withCalls(message rawjson.Value, calls []rawjson.Value) (_ rawjson.Value, finish string) {
	switch {
	case len(calls) == 0:
		return message.Without(callKeys...), ""
	case d.legacy:
		return message.With("function_call", calls[0]), "function_call"
	}
	return message.With("tool_calls", rawjson.Array(calls...)), "tool_calls"
}

func (d *documentEncoder) withText(message rawjson.Value) rawjson.Value {
	content := message.Get("content")
	var read choice
	if !content.Blank() {
		read.readContent(content)
	}
	others := content.List() // the parts that d.text does not stand for
	if read.content != nil {
		others = slices.DeleteFunc(others, func(part rawjson.Value) bool { return part.Get("type").Is("text") })
	}
	switch {
	case bytes.Equal(read.content.Bytes(), d.text):
		return message
	case len(others) > 0 && len(d.text) == 0:
		return message.With("content", rawjson.Array(others...))
	case len(others) > 0:
		return message.With("content", rawjson.Array(append(others, rawjson.Object("type", "text", "text", d.text))...))
	case len(d.text) == 0:
		return message.With("content", nil)
	}
	return message.With("content", d.text)
}
