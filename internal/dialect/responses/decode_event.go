package responses

import (
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// An incoming event is one of the stream, or one that the decoder has made up.
type incoming struct {
	raw  []byte
	data rawjson.Value
	kind []byte

	saysMore bool // it has members beyond these
	implied  bool // it is made up, and not to be written

	index                         int    // or NoIndex
	parts                         [2]int // by partList, or NoIndex
	itemID, delta, item, response rawjson.Value
	sequence, padding             rawjson.Value
}

func readIncoming(raw []byte, data rawjson.Value) incoming {
	f := incoming{raw: raw, data: data, index: core.NoIndex, parts: [2]int{core.NoIndex, core.NoIndex}}
	for key, v := range data.Members() {
		switch string(key) {
		case "type":
			f.kind = v.Bytes()
		case "output_index":
			f.index = v.IntOr(core.NoIndex)
		case "content_index":
			f.parts[contentList.number] = v.IntOr(core.NoIndex)
		case "summary_index":
			f.parts[summaryList.number] = v.IntOr(core.NoIndex)
		case "item_id":
			f.itemID = idOf(v)
		case "delta":
			f.delta = v
		case "item":
			f.item = v
		case "response":
			f.response = v
		case "sequence_number":
			f.sequence = v
		case "obfuscation":
			f.padding = v
		default:
			f.saysMore = true
		}
	}
	return f
}

func (f *incoming) is(kind string) bool { return string(f.kind) == kind }

// with returns f with one member changed.
func (f *incoming) with(key string, value any) *incoming {
	changed := readIncoming(nil, f.data.With(key, value))
	changed.implied = f.implied
	return &changed
}

func madeUp(kind string, members ...any) *incoming {
	f := readIncoming(nil, rawjson.Object(append([]any{"type", kind}, members...)...))
	return &f
}
