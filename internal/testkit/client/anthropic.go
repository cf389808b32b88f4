package client

import (
	"cmp"
	"encoding/json"
	"slices"
)

func anthropicPath(r Request) string {
	switch r.Variant {
	case Vertex:
		return r.vertexPath("anthropic", r.either("streamRawPredict", "rawPredict"))
	case BedrockInvoke:
		return r.awsPath(r.either("invoke-with-response-stream", "invoke"))
	}
	return "/v1/messages"
}

// blockMessages builds the messages of a dialect whose content is a list of blocks.
func blockMessages(r Request, block func(*Block) object, result func(Call, string) object) []object {
	text := func(s string) object { return block(&Block{Kind: TextBlock, Text: s}) }
	messages := []object{message("user", []object{text(r.Prompt)})}
	for _, s := range r.Steps {
		var answer []object
		for i, c := range s.answered() {
			answer = append(answer, result(c, s.Results[i]))
		}
		if s.Say != "" {
			answer = append(answer, text(s.Say))
		}
		if said := each(s.replayed(), block); len(said) > 0 {
			messages = append(messages, message("assistant", said))
		}
		if answer != nil {
			messages = append(messages, message("user", answer))
		}
	}
	return messages
}

func anthropicBlock(b *Block) object {
	switch b.Kind {
	case ReasoningBlock:
		return object{"type": "thinking", "thinking": b.Text, "signature": b.Signature}
	case CallBlock:
		return object{"type": "tool_use", "id": b.Call.ID, "name": b.Call.Name, "input": b.Call.input()}
	}
	return object{"type": "text", "text": b.Text}
}

var enabledThinking = object{"type": "enabled", "budget_tokens": 1024}

func anthropicBody(r Request) object {
	body := object{"max_tokens": cmp.Or(r.Cap, 4096)}
	messages := blockMessages(r, anthropicBlock, func(c Call, result string) object {
		return object{"type": "tool_result", "tool_use_id": c.ID, "content": result}
	})
	switch n := len(r.Steps); {
	case r.Variant != Chained:
	case n == 0 || r.newThread:
		body["thread"] = object{"type": "create"}
	default:
		body["thread"] = object{"type": "continue", "previous_message_id": r.Steps[n-1].Reply.ID}
		messages, r.Tools = messages[len(messages)-1:], nil
		if messages[0]["role"] == "assistant" { // a paused turn goes on with no new message
			messages = messages[:0]
		}
	}
	body["messages"] = messages
	switch r.Variant {
	case Vertex:
		put(body, "stream", r.Stream)["anthropic_version"] = "vertex-2023-10-16"
	case BedrockInvoke:
		body["anthropic_version"] = "bedrock-2023-05-31"
	default:
		put(body, "stream", r.Stream)["model"] = r.Model
	}
	switch {
	case r.namesTool():
		body["tool_choice"] = object{"type": "tool", "name": r.Choice}
	case r.Choice != "":
		body["tool_choice"] = object{"type": map[string]string{"none": "none", "required": "any"}[r.Choice]}
	case r.Serial:
		body["tool_choice"] = object{"type": "auto", "disable_parallel_tool_use": true}
	}
	if r.Thinking {
		body["thinking"] = enabledThinking
	}
	return putAll(body, "tools", each(r.Tools, func(t Tool) object { return object{"name": t.Name, "input_schema": t.schema()} }))
}

const threadsBeta = "message-threads-2026-08-12"

// lostThread reports whether a reply is one of the refusals after which the official SDKs start a new thread, unasked.
func lostThread(r *Reply) bool {
	var body struct {
		Error struct {
			Details struct {
				Code string `json:"error_code"`
			}
		}
	}
	_ = json.Unmarshal(r.Raw, &body) // any other reply has no code
	return slices.Contains([]string{"thread_not_found", "thread_already_continued", "thread_continue_in_flight"}, body.Error.Details.Code)
}

type contentBlock struct {
	Type, Text, Thinking, Signature, ID, Name string
	Input                                     json.RawMessage
}

var contentKinds = map[string]Kind{"thinking": ReasoningBlock, "text": TextBlock, "tool_use": CallBlock}

func (r *Reply) openContent(c contentBlock) {
	b := r.open(contentKinds[c.Type])
	b.add(c.Text + c.Thinking)
	// The input stands unless fragments follow.
	b.Signature, b.Call = c.Signature, Call{ID: c.ID, Name: c.Name, Args: string(c.Input)}
}

type anthropicUsage struct {
	Input  int `json:"input_tokens"`
	Output int `json:"output_tokens"`
}

type anthropicMessage struct {
	ID         string
	Content    []contentBlock
	StopReason string `json:"stop_reason"`
	Usage      anthropicUsage
}

func (r *Reply) takeMessage(m anthropicMessage) {
	r.ID, r.Reason, r.InputTokens, r.OutputTokens = m.ID, m.StopReason, m.Usage.Input, m.Usage.Output
	for _, c := range m.Content {
		r.openContent(c)
	}
}

func readAnthropicDocument(r *Reply, body []byte) {
	var m anthropicMessage
	if r.decode(body, &m) {
		r.takeMessage(m)
		r.Finished = r.Reason != ""
	}
}

type anthropicEvent struct {
	Type    string
	Index   int
	Message anthropicMessage
	Block   contentBlock `json:"content_block"`
	Usage   anthropicUsage
	Delta   struct {
		Type, Text, Thinking, Signature string
		PartialJSON                     string `json:"partial_json"`
		StopReason                      string `json:"stop_reason"`
	}
}

type anthropicReader struct {
	*Reply
	started bool
}

func readAnthropicStream(r *Reply, contentType string, body []byte) {
	s := anthropicReader{Reply: r}
	if contentType != awsContentType {
		for name, data := range r.sse(contentType, body) {
			r.require(s.event(data) == name, "an event's name is not its type")
		}
		return
	}
	for name, payload := range r.awsEvents(contentType, body) {
		var chunk struct{ Bytes []byte }
		if r.require(name == "chunk", "a frame is no chunk") && r.decode(payload, &chunk) {
			s.event(chunk.Bytes)
		}
	}
}

// event reads one event and returns its type.
func (s *anthropicReader) event(data []byte) string {
	var e anthropicEvent
	if !s.decode(data, &e) || e.Type == "ping" {
		return e.Type
	}
	s.require(!s.Finished && s.Error == "", "an event follows the end of the message")
	if e.Type == "error" {
		s.require(s.failed(data), "an error event has no message")
		return e.Type
	}
	s.require(s.started != (e.Type == "message_start"), "message_start is not the first event, or not the only one")
	s.started = true
	switch e.Type {
	case "message_start":
		s.takeMessage(e.Message)
	case "content_block_start":
		s.beginBlock(e.Index)
		s.openContent(e.Block)
	case "content_block_delta", "content_block_stop":
		s.extendBlock(e.Index, e.Delta.Type, e.Delta.Text+e.Delta.Thinking+e.Delta.PartialJSON, e.Delta.Signature, e.Type == "content_block_stop")
	case "message_delta":
		s.require(s.Reason == "" || e.Delta.StopReason == "", "the stop reason is sent twice")
		s.Reason = cmp.Or(e.Delta.StopReason, s.Reason)
		s.InputTokens, s.OutputTokens = cmp.Or(e.Usage.Input, s.InputTokens), e.Usage.Output
	case "message_stop":
		s.requireClosed()
		s.Finished = s.require(s.Reason != "", "the message stops without a reason")
	}
	return e.Type
}
