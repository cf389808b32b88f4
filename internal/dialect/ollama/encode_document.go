package ollama

import (
	"bytes"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A documentEncoder writes the response as lines, and then folds those into one.
type documentEncoder struct {
	core.Document
	stream streamEncoder
	lines  []byte
}

func (d *documentEncoder) Pass(dst []byte, e *core.Event) []byte {
	d.lines = d.stream.Pass(d.lines, e)
	return dst
}

func (d *documentEncoder) Say(dst []byte, kind core.Kind, text []byte) []byte {
	d.lines = d.stream.Say(d.lines, kind, text)
	return dst
}

func (d *documentEncoder) Call(dst []byte, c *core.Call) []byte {
	d.lines = d.stream.Call(d.lines, c)
	return dst
}

func (d *documentEncoder) Close(dst []byte, c core.Closing) []byte {
	if i := slices.IndexFunc(c.Tail, func(e core.Event) bool { return e.Label == labelDocument }); i >= 0 && c.Untouched {
		return append(dst, c.Tail[i].Raw...)
	}
	var last line
	var thinking, content []byte
	var images, calls []rawjson.Value
	for text := range bytes.Lines(d.stream.Close(d.lines, c)) {
		last = readLine(nil, rawjson.TrimSpace(text))
		thinking, content = last.thinking.AppendText(thinking), last.content.AppendText(content)
		images, calls = append(images, last.images.List()...), append(calls, last.calls.List()...)
	}
	doc := last.silent()
	message := doc.Get("message").With("content", content).With("thinking", optional(string(thinking)))
	if len(images) > 0 {
		message = message.With("images", rawjson.Array(images...))
	}
	if len(calls) > 0 {
		message = message.With("tool_calls", rawjson.Array(calls...))
	}
	return append(dst, doc.With("message", message)...)
}
