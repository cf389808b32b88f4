package ollama

import (
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A line is one response object. raw is its frame, or nil if that cannot be forwarded.
type line struct {
	raw                              []byte
	data, created, message, failure  rawjson.Value
	content, thinking, images, calls rawjson.Value // of the message; nil where empty
	done, reason                     rawjson.Value
	usage                            core.Usage
	unknown                          bool // it has fields of which we know nothing
}

func readLine(raw []byte, data rawjson.Value) line {
	l := line{raw: raw, data: data}
	for key, v := range data.Members() {
		switch string(key) {
		case "model":
		case "created_at":
			l.created = v
		case "message":
			l.message = v
		case "error":
			l.failure = v
		case "done":
			l.done = v
		case "done_reason":
			l.reason = v
		case "prompt_eval_count":
			l.usage.Input = v.IntOr(0)
		case "eval_count":
			l.usage.Output = v.IntOr(0)
		default:
			l.unknown = true
		}
	}
	l.readMessage()
	return l
}

func (l *line) readMessage() {
	for key, v := range l.message.Members() {
		switch name := string(key); {
		case v.Blank() || name == "role":
		case name == "content" && v.IsString():
			l.content = v
		case name == "thinking" && v.IsString():
			l.thinking = v
		case name == "images":
			l.images = v
		case name == "tool_calls":
			l.calls = v
		default:
			l.unknown = true
		}
	}
}

// The keys of a message's output, in the order in which a model writes it.
var outputKeys = [...]string{"thinking", "content", "images", "tool_calls"}

func (l *line) outputs() [len(outputKeys)]rawjson.Value {
	return [...]rawjson.Value{l.thinking, l.content, l.images, l.calls}
}

// silent returns the line with a message that has no output.
func (l *line) silent() rawjson.Value {
	message := l.message.Or(rawjson.Object("role", "assistant"))
	return l.data.With("message", message.Without("thinking", "images", "tool_calls").With("content", ""))
}

// newLine returns a line that is not the last, and has only a name and a time besides one field of its message.
func newLine(model, createdAt rawjson.Value, key string, value any) rawjson.Value {
	message := rawjson.Object("role", "assistant", "content", "").With(key, value)
	return rawjson.Object("model", model, "created_at", createdAt, "message", message, "done", false)
}

func newEntry(c *core.Call, index int) rawjson.Value {
	return rawjson.Object("id", optional(c.ID), "function", rawjson.Object("index", index, "name", c.Name, "arguments", rawjson.Value(c.Args)))
}
