package anthropic

import (
	"crypto/rand"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/blocks"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

var spelling = blocks.Spelling{
	Say:  textBlock,
	Tell: func(text string) rawjson.Value { return textBlock(core.Text, []byte(text)) },
	Thought: func(block rawjson.Value) (text, signature rawjson.Value, ok bool) {
		kind := block.Get("type").Text()
		return block.Get(kind), block.Get("signature"), kind == "thinking" || kind == "redacted_thinking" || kind == "connector_text"
	},
	Call: func(c *core.Call) rawjson.Value { return callBlock(c, c.Args) },
	Result: func(c *core.Call, failure string) rawjson.Value {
		toolset := callBlock(c, nil).Get("toolset_name")
		if toolset.Blank() {
			toolset = nil
		}
		return rawjson.Object("type", "tool_result", "tool_use_id", c.ID, "toolset_name", toolset, "content", failure, "is_error", true)
	},
}

// keyOf returns the type of a block of text or reasoning, which is also the key of its text.
func keyOf(kind core.Kind) string {
	if kind == core.Reasoning {
		return "thinking"
	}
	return "text"
}

func textBlock(kind core.Kind, text []byte) rawjson.Value {
	return rawjson.Object("type", keyOf(kind), keyOf(kind), rawjson.String(text))
}

func callBlock(c *core.Call, input rawjson.Value) rawjson.Value {
	block := rawjson.Object("type", "tool_use")
	if len(c.Sources) > 0 {
		block = rawjson.Value(c.Sources[0]).Get("content_block").Or(block)
	}
	return block.With("id", c.ID).With("name", c.Name).With("input", input)
}

// newMessage stands in where no attempt gave a message.
func newMessage(r *core.Request) rawjson.Value {
	return rawjson.Object("id", "msg_"+rand.Text(), "type", "message", "role", "assistant", "model", r.Model, "content", rawjson.Array(),
		"stop_reason", nil, "stop_sequence", nil, "usage", rawjson.Object("input_tokens", 0, "output_tokens", 0))
}

// fill returns the Fill of a [blocks.Document].
func fill(r *core.Request) func(message, content rawjson.Value, finish core.Finish) rawjson.Value {
	return func(message, content rawjson.Value, finish core.Finish) rawjson.Value {
		if message == nil {
			message = newMessage(r)
		}
		if !r.ClientResumes {
			message = message.Without("incomplete_content") // a withheld call may be in it
		}
		sent := message.Get("stop_reason").Text()
		if reason := blocks.Reason(finish, sent); reason != sent {
			message = message.With("stop_reason", reason).With("stop_sequence", nil)
		}
		return message.With("content", content)
	}
}
