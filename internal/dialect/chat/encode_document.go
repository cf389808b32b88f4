package chat

import (
	"bytes"
	"iter"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/gather"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// A documentEncoder gathers what is released, and edits it into the upstream's document.
type documentEncoder struct {
	core.Document
	request *core.Request
	text    []byte // of the first choice, the only one whose text can change
	calls   map[int][]rawjson.Value
	sent    map[int]sentChoice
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
		d.calls, d.sent = map[int][]rawjson.Value{}, map[int]sentChoice{}
	}
	entry, sent := callEntry(c, c.Args), d.sent[c.Choice]
	sent.calls++
	if isLegacy(d.request, c) {
		entry, sent.forCalls = entry.Get("function"), "function_call"
	} else if !c.BuiltIn {
		sent.forCalls = "tool_calls"
	}
	d.calls[c.Choice], d.sent[c.Choice] = append(d.calls[c.Choice], entry), sent
	return dst
}

func (d *documentEncoder) Close(dst []byte, c core.Closing) []byte {
	body, doc := gather.Verbatim(c)
	if body != nil {
		return append(dst, body...)
	}
	ended := doc != nil
	if !ended {
		doc = newEnvelope(d.request, "chat.completion")
	}
	choices := doc.Get("choices").List()
	if len(choices) == 0 {
		choices = append(choices, rawjson.Object("index", 0, "message", rawjson.Object("role", "assistant")))
	}
	for i, choice := range choices {
		message := d.withCalls(choice.Get("message"), i)
		if i == 0 {
			message = d.withText(message)
		}
		if message.Get("role").Is("") {
			message = message.With("role", "assistant")
		}
		choices[i] = choice.With("message", message)
		if reason := d.sent[i].finishReason(c.Finish, choice.Get("finish_reason").Text(), ended); reason != "" {
			choices[i] = choices[i].With("finish_reason", reason)
		}
	}
	return append(dst, doc.With("choices", rawjson.Array(choices...))...)
}

func (d *documentEncoder) withCalls(message rawjson.Value, choice int) rawjson.Value {
	switch calls := d.calls[choice]; {
	case len(calls) == 0:
		return message.Without(callKeys...)
	case d.sent[choice].forCalls == "function_call":
		return message.With("function_call", calls[0])
	default:
		return message.With("tool_calls", rawjson.Array(calls...))
	}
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

var foldRules = map[string]gather.Rule{
	"choices": gather.Indexed, "tool_calls": gather.Indexed,

	"delta": gather.Joined, "logprobs": gather.Joined, "token_ids": gather.Joined, "content": gather.Joined, "refusal": gather.Joined,
	"reasoning": gather.Joined, "reasoning_content": gather.Joined, "reasoning_details": gather.Joined, "thinking_blocks": gather.Joined,
	"annotations": gather.Joined, "images": gather.Joined, "executed_tools": gather.Joined,
	"audio": gather.Joined, "transcript": gather.Joined, "data": gather.Joined,
	"function": gather.Joined, "function_call": gather.Joined, "arguments": gather.Joined, "custom": gather.Joined, "input": gather.Joined,
}

// fold adds a stream up to a completion.
func fold(frames iter.Seq[frame.Frame]) rawjson.Value {
	doc := gather.Sum(frames, foldRules).Without("obfuscation")
	choices := doc.Get("choices").List()
	for i, choice := range choices {
		message := merge(rawjson.Object("role", "assistant", "content", nil), choice.Get("delta"))
		calls := message.Get("tool_calls").List()
		for j := range calls {
			calls[j] = calls[j].Without("index")
		}
		if len(calls) > 0 {
			message = message.With("tool_calls", rawjson.Array(calls...))
		}
		choices[i] = choice.Without("delta").With("message", message)
	}
	return doc.With("object", "chat.completion").With("choices", rawjson.Array(choices...))
}
