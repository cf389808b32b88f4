package anthropic

import (
	"bytes"
	"regexp"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/aws"
	"github.com/wholecall/wholecall/internal/dialect/blocks"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// Parse implements [core.Dialect]. Many APIs have a path that ends in /messages, and some take a list
// of them, so a turn must also say something that only a model is told.
func (Dialect) Parse(r *core.Request) bool {
	body, tools := rawjson.Value(r.Body.JSON()), declarations{request: r}
	var messages rawjson.Value
	var versioned, prompts bool
	for key, v := range r.Body.Members() {
		switch string(key) {
		case "messages":
			messages = v
		case "anthropic_version":
			versioned = true
		case "model":
			r.Model = v.Text()
		case "max_tokens":
			r.Cap, prompts = max(v.IntOr(0), 0), true
		case "tools":
			prompts = true
			for _, tool := range v.Elements() {
				tools.add(tool)
			}
		default:
			readOption(r, key, v)
		}
	}
	tools.addFromMessages(messages)
	r.MoreTools = r.MoreTools || bytes.Count(body, []byte(`input_schema"`)) > tools.schemas // some are declared in a new way

	if model, method := vertexCall(r.Path); method != "" {
		r.Model = model
	} else if onBedrock(r.Path) {
		var action string
		r.Model, action = aws.SplitPath(r.Path)
		r.Stream = action != "invoke"
		return messages.IsArray() && versioned // other models take other bodies on these paths
	}
	return messages.IsArray() && (prompts || versioned || r.Model != "" && isConversation(messages))
}

func isConversation(messages rawjson.Value) bool {
	return messages.Blank() || messages.First().Get("role").IsString()
}

// acting matches the fields that give the server something to act with.
var acting = regexp.MustCompile(`^(?:mcp|container|connector|agent|skill|sandbox)`)

func readOption(r *core.Request, key []byte, v rawjson.Value) {
	switch string(key) {
	case "stream":
		r.Stream = v.True()
	case "thread": // the server keeps the conversation, and after the first turn its tools too
		if v.IsObject() {
			r.Storage, r.MoreTools = core.InThread, r.MoreTools || continues(v)
		}
		r.NamesState = r.NamesState || continues(v)
	case "container":
		r.ServerMayAct = r.ServerMayAct || !v.Blank()
		r.NamesState = r.NamesState || v.Get("id").Or(v).Text() != ""
	case "thinking":
		blocks.ReadThinking(r, v)
	case "output_format", "output_config":
		r.JSONOutput = r.JSONOutput || v.Get("format").Or(v).Get("type").Is("json_schema")
	case "resumption":
		r.ClientResumes = v.Get("type").Is("enabled")
		r.OnlyStreams = r.ClientResumes // a document spells a cut block in another way
	case "tool_choice":
		blocks.ReadToolChoice(r, v)
	default:
		r.ServerMayAct = r.ServerMayAct || acting.Match(key) && !v.Blank()
	}
}

// declarations gathers a request's tools, wherever they are declared.
type declarations struct {
	request *core.Request
	schemas int // how many were read
	changes blocks.ToolChanges
}

// read returns a tool, which has no name if it is a set of tools whose names the request does not give.
func (d *declarations) read(definition rawjson.Value) (tool core.Tool) {
	r := d.request
	for key, v := range definition.Members() {
		switch string(key) {
		case "name":
			tool.Name = v.Text()
		case "input_schema":
			tool.Schema = v
			d.schemas++
		case "type":
			r.ServerMayAct = r.ServerMayAct || blocks.MayAct(v.Text())
		}
	}
	r.MoreTools = r.MoreTools || tool.Name == ""
	return tool
}

func (d *declarations) add(definition rawjson.Value) {
	if tool := d.read(definition); tool.Name != "" {
		d.request.Tools = append(d.request.Tools, tool)
	}
}

// addFromMessages reads the tools that are added or withdrawn in mid-conversation, or that a compaction carries over.
func (d *declarations) addFromMessages(messages rawjson.Value) {
	if !bytes.Contains(messages, []byte(`tool_addition"`)) && !bytes.Contains(messages, []byte(`tool_removal"`)) {
		return
	}
	for _, message := range messages.Elements() {
		for _, block := range message.Get("content").Elements() {
			d.change(block)
			for _, change := range block.Get("tool_changes").Elements() {
				d.change(change)
			}
		}
	}
	d.changes.Apply(d.request)
}

func (d *declarations) change(block rawjson.Value) {
	tool := block.Get("tool")
	switch kind := block.Get("type"); {
	case kind.Is("tool_removal") && tool.Get("type").Is("tool_reference"):
		d.changes.Withdraw(tool.Get("name").Text())
	case !kind.Is("tool_addition"):
	case tool.Get("type").Is("tool_definition"):
		d.changes.Define(d.read(tool.Get("definition")))
	default:
		d.changes.Offer(tool.Get("name").Text())
	}
}

// Rewrite implements [core.Dialect].
func (Dialect) Rewrite(r *core.Request, c core.Change) []byte {
	body := rawjson.Value(r.Body.JSON())
	switch {
	case !continues(body.Get("thread")):
		body = spelling.Rewrite(body, c)
	case c.Feedback != nil: // the model's turns in a thread are the server's to write
		note := blocks.Message("user", []rawjson.Value{spelling.Tell(blocks.Describe(c.Feedback))})
		body = body.With("messages", body.Get("messages").Append(note))
	}
	if c.Unstreamed && body.Get("stream").True() {
		body = body.With("stream", false)
	}
	if c.Cap > 0 {
		body = body.With("max_tokens", c.Cap)
	}
	return body
}
