package interactions

import (
	"bytes"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/blocks"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

const previousKey = "previous_interaction_id"

// Parse implements [core.Dialect].
func (Dialect) Parse(r *core.Request) bool {
	var input rawjson.Value
	var hasAgent, goesOn bool
	r.Storage = core.ByReplyID
	for key, v := range r.Body.Members() {
		if !v.Present() {
			continue
		}
		switch string(key) {
		case "model":
			r.Model = v.Text()
		case "agent":
			hasAgent, r.MoreTools, r.ServerMayAct = true, true, true
		case "input":
			input = v
		case "stream":
			r.Stream = v.True()
		case "store":
			if v.False() {
				r.Storage = core.AtClient
			}
		case previousKey, "continuation_token":
			goesOn, r.NamesState = true, true
		case "cached_content":
			r.MoreTools, r.NamesState = true, true
		case "background", "environment", "webhook_config": // the work goes on, or is reported, without this connection
			r.ServerMayAct, r.OnlyStreams = r.ServerMayAct || !v.False(), r.OnlyStreams || !v.False()
		case "response_format", "response_mime_type":
			r.JSONOutput = r.JSONOutput || asksForJSON(v)
		case "generation_config":
			r.Cap = max(v.Get("max_output_tokens").IntOr(0), 0)
			readToolChoice(r, v.Get("tool_choice"))
		case "tools":
			for _, definition := range v.Elements() {
				if tool := readTool(r, definition); tool.Name != "" {
					r.Tools = append(r.Tools, tool)
				}
			}
		}
	}
	// A stored step may have added tools.
	r.MoreTools = r.MoreTools || goesOn && len(r.Tools) == 0
	readToolChanges(r, input)
	return (r.Model != "" || hasAgent) && (input != nil || goesOn)
}

// asksForJSON reads a media type, a format, a list of formats or a bare schema.
func asksForJSON(format rawjson.Value) bool {
	return bytes.Contains(format, []byte("json")) || format.Get("type").Is("object") || format.Get("type").Is("array")
}

func readToolChoice(r *core.Request, choice rawjson.Value) {
	allowed := choice.Get("allowed_tools")
	mode := allowed.Get("mode").Or(choice)
	r.MustCall, r.NoCalls = mode.Is("any"), mode.Is("none")
	for _, name := range allowed.Get("tools").Elements() {
		r.Allowed = append(r.Allowed, name.Text())
	}
}

// lookups are the server's tools that are known to change nothing.
var lookups = []string{"google_search", "google_maps", "url_context", "file_search", "retrieval", "tool_search", "processing"}

// readTool returns a tool, which has no name unless the client runs it.
func readTool(r *core.Request, definition rawjson.Value) core.Tool {
	switch kind := definition.Get("type").Text(); {
	case kind == "function":
		return core.Tool{Name: definition.Get("name").Text(), Schema: definition.Get("parameters").Or(rawjson.Object())}
	case kind == "tool_search" && definition.Get("execution").Is("client"):
		r.MoreTools = true
		return core.Tool{Name: kind}
	case kind == "computer_use": // its actions come as calls of functions that are not declared
		r.MoreTools = true
	case !slices.Contains(lookups, kind):
		r.MoreTools, r.ServerMayAct = true, true
	}
	return core.Tool{}
}

// readToolChanges reads the tools that are added or withdrawn in mid-conversation.
func readToolChanges(r *core.Request, input rawjson.Value) {
	if !bytes.Contains(input, []byte(`"system_input"`)) {
		return
	}
	var changes blocks.ToolChanges
	for _, step := range input.Elements() {
		for _, tool := range step.Get("removed_tools").Elements() {
			changes.Withdraw(tool.Get("name").Or(tool.Get("type")).Text())
		}
		for _, tool := range step.Get("added_tools").Elements() {
			changes.Define(readTool(r, tool))
		}
	}
	changes.Apply(r)
}

// Rewrite implements [core.Dialect]. Feedback goes in the instructions, which no later turn inherits and which need no signature.
func (Dialect) Rewrite(r *core.Request, c core.Change) []byte {
	body := rawjson.Value(r.Body.JSON())
	if c.Feedback != nil {
		instructions := body.Get("system_instruction").Text() + "\n\n" + blocks.Describe(c.Feedback)
		body = body.With("system_instruction", strings.TrimPrefix(instructions, "\n\n"))
	}
	if c.Cap > 0 {
		body = body.WithPath(c.Cap, "generation_config", "max_output_tokens")
	}
	if c.Unstreamed {
		body = body.With("stream", false)
	}
	return body
}

// Restore implements [core.Restorer].
func (Dialect) Restore(body []byte) []byte {
	if !blocks.MayCarry(body) {
		return nil
	}
	var carried blocks.CarriedIDs
	for _, step := range stepsOf(rawjson.Value(body).Get("input")) {
		if step.Get("type").Is(modelOutput) { // the results so far answer an earlier reply
			carried.ReplyID = ""
		}
		carried.Read(step.Get("call_id").Or(step.Get("id")))
		for _, content := range step.Get("content").Elements() { // some clients put results inside a user's step
			carried.Read(content.Get("call_id"))
		}
	}
	if carried.Edits == nil {
		return nil
	}
	restored := rawjson.Apply(body, carried.Edits)
	if carried.ReplyID != "" && restored.Get(previousKey).Present() {
		restored = restored.With(previousKey, carried.ReplyID)
	}
	return restored
}

// stepsOf returns an input as a list of steps. It may also be a text, or content that a user says.
func stepsOf(input rawjson.Value) []rawjson.Value {
	list := input.List()
	switch {
	case input.IsString():
		return []rawjson.Value{spelling.Tell(input.Text())}
	case input.IsObject():
		list = []rawjson.Value{input}
	}
	if len(list) > 0 && slices.Contains([]string{"text", "image", "audio", "video", "document"}, list[0].Get("type").Text()) {
		return []rawjson.Value{History.User(rawjson.Array(list...))}
	}
	return list
}

// Follow implements [core.Follower].
func (d *decoder) Follow(sent *core.Request, f *core.Feedback) []byte {
	body, answer := rawjson.Value(sent.Body.JSON()).Without("continuation_token"), d.Answer(&spelling, f)
	if d.environment != "" {
		body = body.With("environment", d.environment)
	}
	switch {
	case answer == nil:
	case d.Request.Storage != core.AtClient && d.ID != "":
		return body.With(previousKey, d.ID).With("input", rawjson.Array(answer...))
	case d.CanQuote():
		return body.With("input", rawjson.Array(slices.Concat(stepsOf(body.Get("input")), d.Done, answer)...))
	}
	return nil
}
