package bedrock

import (
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A documentEncoder gathers the blocks that are released, and puts them in the upstream's reply.
type documentEncoder struct {
	core.Document
	blocks []rawjson.Value
}

func (d *documentEncoder) add(dst []byte, block rawjson.Value) []byte {
	d.blocks = append(d.blocks, block)
	return dst
}

func (d *documentEncoder) Pass(dst []byte, e *core.Event) []byte {
	return d.add(dst, slices.Clone(e.Data))
}

func (d *documentEncoder) Say(dst []byte, _ core.Kind, text []byte) []byte {
	return d.add(dst, rawjson.Object("text", text))
}

func (d *documentEncoder) Call(dst []byte, c *core.Call) []byte {
	return d.add(dst, rawjson.Object("toolUse", toolUse(c).With("input", rawjson.Value(c.Args))))
}

func (d *documentEncoder) Close(dst []byte, c core.Closing) []byte {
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
