package bedrock

import (
	"slices"

	"github.com/wholecall/wholecall/internal/event"
	"github.com/wholecall/wholecall/internal/rawjson"
)

// A documentEncoder gathers the blocks that are released, and puts them in the upstream's reply.
type documentEncoder struct {
	event.Document
	blocks []rawjson.Value
}

func (d *documentEncoder) add(dst []byte, block rawjson.Value) []byte {
	d.blocks = append(d.blocks, block)
	return dst
}

func (d *documentEncoder) Pass(dst []byte, e *event.Event) []byte {
	return d.add(dst, slices.Clone(e.Data))
}

func (d *documentEncoder) Say(dst []byte, _ event.Kind, text []byte) []byte {
	return d.add(dst, rawjson.Object("text", text))
}

func (d *documentEncoder) Call(dst []byte, c *event.Call) []byte {
	return d.add(dst, rawjson.Object("toolUse", toolUse(c).With("input", rawjson.Value(c.Args))))
}

func (d *documentEncoder) Close(dst []byte, c event.Closing) []byte {
	if c.Untouched {
		return append(dst, c.Tail[0].Raw...)
	}
	doc := noUsage.WithPath("assistant", "output", "message", "role")
	if len(c.Tail) > 0 {
		doc = c.Tail[0].Data
	}
	doc = doc.With("stopReason", finishReason(c.Finish, stopReason(doc)))
	return append(dst, doc.WithPath(rawjson.Array(d.blocks...), "output", "message", "content")...)
}
