package client

import "encoding/json"

func bedrockPath(r Request) string { return r.awsPath(r.either("converse-stream", "converse")) }

func bedrockBlock(b *Block) object {
	switch b.Kind {
	case ReasoningBlock:
		return object{"reasoningContent": object{"reasoningText": object{"text": b.Text, "signature": b.Signature}}}
	case CallBlock:
		return object{"toolUse": object{"toolUseId": b.Call.ID, "name": b.Call.Name, "input": b.Call.input()}}
	}
	return object{"text": b.Text}
}

func bedrockBody(r Request) object {
	body := object{"inferenceConfig": put(object{}, "maxTokens", r.Cap)}
	body["messages"] = blockMessages(r, bedrockBlock, func(c Call, result string) object {
		return object{"toolResult": object{"toolUseId": c.ID, "content": []object{{"text": result}}}}
	})
	config := object{"tools": each(r.Tools, func(t Tool) object {
		return object{"toolSpec": object{"name": t.Name, "inputSchema": object{"json": t.schema()}}}
	})}
	if r.namesTool() {
		config["toolChoice"] = object{"tool": object{"name": r.Choice}}
	} else if r.Choice == "required" {
		config["toolChoice"] = object{"any": object{}}
	}
	// Converse forbids calls only by declaring no tools.
	if len(r.Tools) > 0 && r.Choice != "none" {
		body["toolConfig"] = config
	}
	if r.Thinking {
		body["additionalModelRequestFields"] = object{"thinking": enabledThinking}
	}
	return body
}

type bedrockUsage struct{ InputTokens, OutputTokens int }

func readBedrockDocument(r *Reply, body []byte) {
	var document struct {
		StopReason string
		Usage      bedrockUsage
		Output     struct {
			Message struct {
				Content []struct {
					Text             *string
					ReasoningContent *struct {
						ReasoningText struct{ Text, Signature string }
					}
					ToolUse *struct {
						ToolUseID, Name string
						Input           json.RawMessage
					}
				}
			}
		}
	}
	if !r.decode(body, &document) {
		return
	}
	r.Reason, r.Finished = document.StopReason, document.StopReason != ""
	r.InputTokens, r.OutputTokens = document.Usage.InputTokens, document.Usage.OutputTokens
	for _, c := range document.Output.Message.Content {
		switch {
		case c.Text != nil:
			r.open(TextBlock).add(*c.Text)
		case c.ReasoningContent != nil:
			b := r.open(ReasoningBlock)
			b.add(c.ReasoningContent.ReasoningText.Text)
			b.Signature = c.ReasoningContent.ReasoningText.Signature
		case c.ToolUse != nil:
			r.open(CallBlock).Call = Call{ID: c.ToolUse.ToolUseID, Name: c.ToolUse.Name, Args: string(c.ToolUse.Input)}
		}
	}
}

type bedrockEvent struct {
	ContentBlockIndex int
	StopReason        string
	Usage             bedrockUsage
	Start             struct {
		ToolUse *struct{ ToolUseID, Name, Type string }
	}
	Delta struct {
		Text             *string
		ToolUse          *struct{ Input string }
		ReasoningContent *struct{ Text, Signature string }
	}
}

func readBedrockStream(r *Reply, contentType string, body []byte) {
	started := false
	for name, payload := range r.awsEvents(contentType, body) {
		var e bedrockEvent
		if !r.decode(payload, &e) {
			continue
		}
		r.require(started != (name == "messageStart"), "messageStart is not the first event, or not the only one")
		r.require(!r.Finished || name == "metadata", "an event follows messageStop")
		started = true
		switch name {
		case "messageStart":
		case "contentBlockStart", "contentBlockDelta", "contentBlockStop":
			r.bedrockBlockEvent(name, e)
		case "messageStop":
			r.Reason, r.Finished = e.StopReason, true
			if r.Reason == "end_turn" || r.Reason == "tool_use" {
				r.requireClosed()
			}
		case "metadata":
			r.InputTokens, r.OutputTokens = e.Usage.InputTokens, e.Usage.OutputTokens
		default:
			r.flaw("an event has an unknown type")
		}
	}
}

func (r *Reply) bedrockBlockEvent(name string, e bedrockEvent) {
	kind, text, signature := OtherBlock, "", ""
	switch d := e.Delta; {
	case d.Text != nil:
		kind, text = TextBlock, *d.Text
	case d.ReasoningContent != nil:
		kind, text, signature = ReasoningBlock, d.ReasoningContent.Text, d.ReasoningContent.Signature
	case d.ToolUse != nil:
		kind, text = CallBlock, d.ToolUse.Input
	}
	// Only a call has a start event; other blocks begin with their first delta.
	if e.ContentBlockIndex == len(r.Blocks) && name != "contentBlockStop" {
		r.requireClosed()
		b := r.open(kind)
		if call := e.Start.ToolUse; call != nil && call.Type != "server_tool_use" {
			b.Kind, b.Call = CallBlock, Call{ID: call.ToolUseID, Name: call.Name, Args: "{}"}
		}
	} else if !r.require(name != "contentBlockStart", "block indexes are repeated or have a gap") {
		return
	}
	at := e.ContentBlockIndex
	if r.require(at >= 0 && at < len(r.Blocks) && !r.Blocks[at].closed, "an event belongs to no open block") {
		b := r.Blocks[at]
		r.require(kind == OtherBlock || b.Kind == OtherBlock || kind == b.Kind, "a delta does not suit its block")
		b.add(text)
		b.Signature += signature
		b.closed = name == "contentBlockStop"
	}
}
