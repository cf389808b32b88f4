package anthropic

import (
	"crypto/rand"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// What both encoders write.

// newMessage stands in where no attempt gave a message.
func newMessage(r *core.Request) rawjson.Value {
	return rawjson.Object("id", "msg_"+rand.Text(), "type", "message", "role", "assistant", "model", r.Model, "content", rawjson.Array(),
		"stop_reason", nil, "stop_sequence", nil, "usage", rawjson.Object("input_tokens", 0, "output_tokens", 0))
}

func callBlock(c *core.Call, input rawjson.Value) rawjson.Value {
	block := rawjson.Object("type", "tool_use")
	if len(c.Sources) > 0 {
		block = c.Sources[0]
	}
	return block.With("id", c.ID).With("name", c.Name).With("input", input)
}

// withReason gives a message or a message_delta the stop reason that the turn needs.
func withReason(holder rawjson.Value, finish core.Finish) (_ rawjson.Value, changed bool) {
	sent := holder.Get("stop_reason").Text()
	reason := sent
	switch {
	case finish == core.WithCalls && sent != "pause_turn":
		reason = "tool_use"
	case finish == core.AtCap && classOf(sent) != core.Capped:
		reason = "max_tokens"
	case finish == core.Normal || sent == "":
		reason = "end_turn"
	}
	if reason == sent {
		return holder, false
	}
	return holder.With("stop_reason", reason).With("stop_sequence", nil), true
}
