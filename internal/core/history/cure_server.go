package history

import "github.com/wholecall/wholecall/internal/text/rawjson"

// RejoinServerResults returns the Remedy for ServerResult. read returns the id of a block in a model's
// message that is a server tool's call or result, and "" for any other block.
//
// A server may answer its call after the client's own results, but not after the user's words. A result
// that stands behind those goes back to its call, and a call or result without the other is quoted.
func RejoinServerResults(read func(block rawjson.Value) (id string, isResult bool)) Remedy {
	return func(e *Editor, _ string) {
		type openCall struct {
			block rawjson.Value
			at    int
		}
		open, edits := map[string]openCall{}, map[*byte][]rawjson.Value{}
		quote := func(block rawjson.Value) { edits[&block[0]] = []rawjson.Value{e.ledger.shape.Text(quoted(block))} }
		userSpoke := none
		for at, m := range e.Messages {
			if m.Role != Model {
				if m.Role == User && (m.Content.IsString() || len(m.Content.List()) > len(e.Parts(at))) {
					userSpoke = at
				}
				continue
			}
			for _, block := range m.Content.Elements() {
				id, isResult := read(block)
				call, isOpen := open[id]
				switch {
				case id == "":
				case !isResult:
					open[id] = openCall{block, at}
					continue
				case !isOpen && !e.ledger.stored:
					quote(block)
				case isOpen && call.at < userSpoke:
					edits[&call.block[0]], edits[&block[0]] = []rawjson.Value{call.block, block}, []rawjson.Value{}
				}
				delete(open, id)
			}
		}
		for _, call := range open {
			if call.at < userSpoke {
				quote(call.block)
			}
		}
		for at := range e.Messages {
			e.editBlocks(at, "joined a server tool's result to its call, or quoted one that lacks the other",
				func(block rawjson.Value) []rawjson.Value { return edits[&block[0]] })
		}
	}
}
