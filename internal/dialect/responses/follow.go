package responses

import (
	"cmp"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// Follow implements [core.Follower].
func (d *decoder) Follow(sent *core.Request, f *core.Feedback) []byte {
	body := rawjson.Value(sent.Body.JSON())
	if choice := body.Get("tool_choice", "type").Text(); !isClientTool(choice) && choice != "allowed_tools" {
		body = body.Without("tool_choice") // it would make the server act again
	}
	switch {
	case d.Request.Storage == core.InConversation:
		return body.With("input", d.answers(f))
	case d.storedID != "":
		return body.With("previous_response_id", d.storedID).With("input", d.answers(f))
	case !d.keepsItems():
		return nil
	}
	var blocks []core.Block
	for _, s := range d.slots {
		if s.call == nil {
			blocks = append(blocks, core.Block{Raw: s.item})
		}
	}
	unsaid := *f
	unsaid.Text = "" // the items have it
	return withItems(body, slices.Concat(shownItems(blocks), feedbackItems(sent, &unsaid)))
}

// keepsItems reports whether Follow may have to spell the reply out.
func (d *decoder) keepsItems() bool { return d.Request.ServerMayAct && d.storedID == "" }

// answers returns a result for each call of a reply that the provider has stored, and then the note.
func (d *decoder) answers(f *core.Feedback) rawjson.Value {
	results := map[string]string{}
	for i, c := range f.Calls {
		results[c.ID] = f.Results[i]
	}
	var items []rawjson.Value
	answered := map[string]bool{}
	for _, s := range d.slots {
		if s.call == nil {
			continue
		}
		call := history.Part{Raw: rawjson.Object("type", s.kind), ID: s.call.id.Or(s.id)}
		if id := call.ID.Text(); !answered[id] {
			answered[id] = true
			items = append(items, historyShape{}.Result(&call, cmp.Or(results[id], core.Mark+"This call was not run."), true)...)
		}
	}
	if f.Note != "" {
		items = append(items, userSays(f.Note))
	}
	return rawjson.Array(items...)
}
