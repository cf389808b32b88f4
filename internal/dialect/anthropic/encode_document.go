package anthropic

import (
	"slices"

	"github.com/wholecall/wholecall/internal/event"
	"github.com/wholecall/wholecall/internal/rawjson"
)

// A documentEncoder gathers the blocks that are released, and puts them in the upstream's message.
type documentEncoder struct {
	event.Document
	request *event.Request
	blocks  []rawjson.Value
}

func (d *documentEncoder) Pass(dst []byte, e *event.Event) []byte {
	d.blocks = append(d.blocks, slices.Clone(e.Data))
	return dst
}

func (d *documentEncoder) Say(dst []byte, _ event.Kind, text []byte) []byte {
	d.blocks = append(d.blocks, textBlock(text))
	return dst
}

func (d *documentEncoder) Call(dst []byte, c *event.Call) []byte {
	d.blocks = append(d.blocks, callBlock(c, c.Args))
	return dst
}

func (d *documentEncoder) Close(dst []byte, c event.Closing) []byte {
	if c.Untouched {
		return append(dst, c.Tail[0].Raw...)
	}
	message := newMessage(d.request)
	if len(c.Tail) > 0 {
		message = c.Tail[0].Data
	}
	message, _ = withReason(message, c.Finish)
	return append(dst, message.With("content", rawjson.Array(d.blocks...))...)
}
