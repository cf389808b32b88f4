package responses

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// Rewrite implements [core.Dialect].
func (Dialect) Rewrite(r *core.Request, c core.Change) []byte {
	var more []rawjson.Value
	// A stored turn is asked again from its start, unless the provider can take its reasoning back without having stored it.
	if r.Storage == core.AtClient || slices.ContainsFunc(c.Continue, func(b core.Block) bool { return encrypted(b.Raw) }) {
		more = shownItems(c.Continue)
	}
	if c.Feedback != nil {
		more = append(more, feedbackItems(r, c.Feedback)...)
	}
	body := withItems(r.Body.JSON(), more)
	if c.Cap > 0 {
		body = body.With("max_output_tokens", c.Cap)
	}
	if c.Unstreamed && r.Stream {
		body = body.With("stream", false).Without("stream_options")
	}
	return body
}

// withItems returns a request with more input.
func withItems(body rawjson.Value, more []rawjson.Value) rawjson.Value {
	if len(more) == 0 {
		return body
	}
	input := body.Get("input")
	if input.IsString() {
		input = rawjson.Array(userSays(input))
	}
	return body.With("input", input.Append(more...))
}

func userSays(text any) rawjson.Value { return rawjson.Object("role", "user", "content", text) }

func assistantSays(text []byte) rawjson.Value {
	return rawjson.Object("role", "assistant", "content", text)
}

// shownItems returns what the client has been shown as input items. A provider that stores nothing
// takes reasoning back only with its content, and only with the item that followed it in its attempt.
func shownItems(blocks []core.Block) (items []rawjson.Value) {
	var reasoning *core.Block // the last item, if it is reasoning
	lostReasoning := false
	for i, b := range blocks {
		item := rawjson.Value(b.Raw)
		isReasoning := item.Get("type").Is(reasoningType)
		switch {
		case item == nil && b.Kind == core.Text:
			item = assistantSays(b.Text)
		case item == nil:
			continue
		case needsStore(item):
			lostReasoning = true
			continue
		case lostReasoning && reasoning == nil && !isReasoning:
			item = untied(item)
		case isReasoning && reasoning != nil && reasoning.Attempt != b.Attempt:
			items = append(items, assistantSays(nil))
		}
		items, reasoning = append(items, item), nil
		if isReasoning {
			reasoning = &blocks[i]
		}
	}
	if reasoning != nil {
		items = append(items, assistantSays(nil))
	}
	return items
}

// feedbackItems have no item ids, which the provider would try to look up. The
// results of built-in tools have no room for an error, so the user reports those.
func feedbackItems(r *core.Request, f *core.Feedback) []rawjson.Value {
	var items, results []rawjson.Value
	if f.Text != "" {
		items = append(items, assistantSays([]byte(f.Text)))
	}
	notes := []string{f.Note}
	for i := range f.Calls {
		c := &f.Calls[i]
		if c.BuiltIn {
			notes = append(notes, fmt.Sprintf("Your call to %s: %s", c.Name, f.Results[i]))
			continue
		}
		form := formOf(c)
		_, item := sortSources(c).views(r, c)
		items = append(items, item.Without("id", "status").With(form.key, c.Args))
		results = append(results, rawjson.Object("type", form.item+"_output", "call_id", c.ID, "output", f.Results[i]))
	}
	if note := strings.TrimSpace(strings.Join(notes, "\n")); note != "" {
		results = append(results, userSays(note))
	}
	return append(items, results...)
}
