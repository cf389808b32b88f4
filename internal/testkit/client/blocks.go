package client

// Anthropic and Interactions both stream a turn as numbered blocks, one open at a time.

var deltaKinds = map[string]Kind{
	"text_delta": TextBlock, "thinking_delta": ReasoningBlock, "signature_delta": ReasoningBlock, "input_json_delta": CallBlock,
	"text": TextBlock, "thought_summary": ReasoningBlock, "thought_signature": ReasoningBlock, "arguments_delta": CallBlock,
}

func (r *Reply) requireClosed() {
	r.require(len(r.Blocks) == 0 || r.Blocks[len(r.Blocks)-1].closed, "a block is never stopped")
}

// beginBlock checks that a block may start at an index.
func (r *Reply) beginBlock(index int) {
	r.require(index == len(r.Blocks), "block indexes are repeated or have a gap")
	r.requireClosed()
}

// extendBlock adds a delta to the open block, or stops it.
func (r *Reply) extendBlock(index int, deltaType, content, signature string, stop bool) {
	if !r.require(index >= 0 && index < len(r.Blocks) && !r.Blocks[index].closed, "an event belongs to no open block") {
		return
	}
	b := r.Blocks[index]
	b.closed = stop
	if kind, known := deltaKinds[deltaType]; known && b.Kind != OtherBlock {
		r.require(kind == b.Kind, "a delta does not suit its block")
		r.require(signature == "" || b.Signature == "", "a signature is sent twice")
		b.add(content)
		b.Signature += signature
	}
}
