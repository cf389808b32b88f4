package anthropic

import (
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A documentEncoder gathers the blocks that are released, and puts them in the upstream's message.
type documentEncoder struct {
	core.Document
	request *core.Request
	blocks  []rawjson.Value
}

func (d *documentEncoder) Pass(dst []byte, e *core.Event) []byte {
	d.blocks = append(d.blocks, slices.Clone(e.Data))
	return dst
}

func (d *documentEncoder) Say(dst []byte, _ core.Kind, text []byte) []byte {
	d.blocks = append(d.blocks, textBlock(text))
	return dst
}

func (d *documentEncoder) Call(dst []byte, c *core.Call) []byte {
	d.blocks = append(d.blocks, callBlock(c, c.Args))
	return dst
}

func (d *documentEncoder) Close(dst []byte, c core.Closing) []byte {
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
