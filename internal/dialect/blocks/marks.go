package blocks

import (
	"bytes"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// Recovery leaves two marks in what a client stores: a reply's id inside a call's id, and reasoning that
// was interrupted. This file finds them in later requests. Clients keep them, so they must never change.

// carrySeparator stands between the two ids. With Anthropic's, the whole is 64 characters long.
const carrySeparator = "_wcid_"

// ShownID implements [core.Carrier].
func (w *Writer) ShownID() string {
	if w.Request.Storage == core.AtClient {
		return ""
	}
	return w.ID
}

// Carry implements [core.Carrier].
func (*Writer) Carry(callID, replyID string) string { return callID + carrySeparator + replyID }

// MayCarry is a quick test that is false for a body without a carried id.
func MayCarry(body []byte) bool { return bytes.Contains(body, []byte(carrySeparator)) }

// CarriedIDs takes carried ids out of a conversation, whose calls and results it is given in order.
type CarriedIDs struct {
	Edits []rawjson.Edit

	// ReplyID is what the latest id carried. Where that was a result's, it names the reply that is being answered.
	ReplyID string
}

// Read takes the id of a call or of a result, which is absent for anything else.
func (c *CarriedIDs) Read(id rawjson.Value) {
	if !id.IsString() {
		return
	}
	callID, replyID, carries := strings.Cut(id.Text(), carrySeparator)
	c.ReplyID = replyID
	if carries {
		c.Edits = append(c.Edits, rawjson.Edit{Old: id, New: rawjson.String(callID)})
	}
}

// WithoutInterrupted returns a body without the reasoning that was interrupted, or nil if it has none.
func (s *Spelling) WithoutInterrupted(body rawjson.Value) rawjson.Value {
	if !bytes.Contains(body, []byte(core.InterruptedLine)) {
		return nil
	}
	var edits []rawjson.Edit
	for _, message := range body.Get("messages").Elements() {
		content := message.Get("content")
		if kept, changed := s.dropInterrupted(content); changed {
			edits = append(edits, rawjson.Edit{Old: content, New: rawjson.Array(kept...)})
		}
	}
	if edits == nil {
		return nil
	}
	return rawjson.Apply(body, edits)
}

// dropInterrupted also drops the reasoning directly before such a block, since Claude checks adjacent thinking together.
func (s *Spelling) dropInterrupted(content rawjson.Value) (kept []rawjson.Value, changed bool) {
	run := 0 // where in kept the latest run of reasoning starts
	for _, block := range content.Elements() {
		text, signature, isThought := s.Thought(block)
		if isThought && signature.Blank() && EndsIn(text, core.InterruptedLine) {
			kept, changed = kept[:run], true
			continue
		}
		kept = append(kept, block)
		if !isThought {
			run = len(kept)
		}
	}
	if len(kept) == 0 { // an empty message is refused
		kept = append(kept, s.text(noReply))
	}
	return kept, changed
}

// EndsIn reports whether a JSON string ends in a line, white space aside.
func EndsIn(text rawjson.Value, line string) bool {
	return bytes.HasSuffix(bytes.TrimSpace(text.Bytes()), []byte(line))
}
