package client

import (
	"cmp"
	"encoding/json"
)

func chatPath(r Request) string {
	if r.Variant == Azure {
		return "/openai/deployments/" + r.Model + "/chat/completions?api-version=2024-10-21"
	}
	return "/v1/chat/completions"
}

func chatTool(t Tool) object {
	if t.FreeForm {
		return object{"type": "custom", "custom": object{"name": t.Name}}
	}
	return object{"type": "function", "function": object{"name": t.Name, "parameters": t.schema()}}
}

func chatCall(c Call) object {
	if c.FreeForm {
		return object{"id": c.ID, "type": "custom", "custom": object{"name": c.Name, "input": c.Args}}
	}
	return object{"id": c.ID, "type": "function", "function": object{"name": c.Name, "arguments": c.Args}}
}

func message(role string, content any) object { return object{"role": role, "content": content} }

func chatBody(r Request) object {
	messages := []object{message("user", r.Prompt)}
	for _, s := range r.Steps {
		said := put(message("assistant", s.Reply.Text), "reasoning_content", s.Reply.Reasoning)
		messages = append(messages, putAll(said, "tool_calls", each(s.Reply.Calls, chatCall)))
		for i, c := range s.answered() {
			messages = append(messages, put(message("tool", s.Results[i]), "tool_call_id", c.ID))
		}
		if s.Say != "" {
			messages = append(messages, message("user", s.Say))
		}
	}
	body := object{"model": r.Model, "messages": messages}
	put(body, "max_tokens", r.Cap)
	put(body, "tool_choice", r.Choice)
	if r.namesTool() {
		body["tool_choice"] = object{"type": "function", "function": object{"name": r.Choice}}
	}
	if r.Serial {
		body["parallel_tool_calls"] = false
	}
	if r.Stream {
		body["stream"], body["stream_options"] = true, object{"include_usage": true}
	}
	return putAll(body, "tools", each(r.Tools, chatTool))
}

type chatEntry struct {
	Index    *int
	ID       string
	Function struct{ Name, Arguments string }
	Custom   *struct{ Name, Input string }
}

type chatMessage struct {
	Role               *string
	Content, Reasoning string
	ReasoningContent   string      `json:"reasoning_content"`
	ToolCalls          []chatEntry `json:"tool_calls"`
}

type chatChunk struct {
	ID      string
	Error   json.RawMessage
	Choices []struct {
		Index          int
		Delta, Message chatMessage
		FinishReason   string `json:"finish_reason"`
	}
	Usage *struct {
		Input  int `json:"prompt_tokens"`
		Output int `json:"completion_tokens"`
	}
}

// addEntry joins every string, as the SDKs do.
func (r *Reply) addEntry(b *Block, e chatEntry) {
	if e.Custom != nil {
		b.Call.FreeForm, e.Function.Name, e.Function.Arguments = true, e.Custom.Name, e.Custom.Input
	}
	r.require(e.ID == "" || b.Call.ID == "", "a call's id is sent twice")
	r.require(e.Function.Name == "" || b.Call.Name == "", "a call's name is sent twice")
	b.Call.ID += e.ID
	b.Call.Name += e.Function.Name
	b.add(e.Function.Arguments)
}

func (r *Reply) addChatText(m chatMessage) {
	r.write(ReasoningBlock, cmp.Or(m.ReasoningContent, m.Reasoning))
	r.write(TextBlock, m.Content)
}

func readChatDocument(r *Reply, body []byte) {
	var document chatChunk
	if !r.decode(body, &document) || !r.require(len(document.Choices) > 0, "the reply has no choices") {
		return
	}
	choice := document.Choices[0]
	r.ID, r.Reason, r.Finished = document.ID, choice.FinishReason, choice.FinishReason != ""
	r.addChatText(choice.Message)
	for _, e := range choice.Message.ToolCalls {
		r.addEntry(r.open(CallBlock), e)
	}
	if document.Usage != nil {
		r.InputTokens, r.OutputTokens = document.Usage.Input, document.Usage.Output
	}
}

type chatReader struct {
	*Reply
	calls       map[int]*Block
	role, usage bool
}

func readChatStream(r *Reply, contentType string, body []byte) {
	s := chatReader{Reply: r, calls: map[int]*Block{}}
	done := false
	for name, data := range r.sse(contentType, body) {
		r.require(name == "" || name == "error", "a chunk has an event name")
		r.require(!done, "an event follows [DONE]")
		var chunk chatChunk
		switch {
		case string(data) == "[DONE]":
			done = true
		case !r.decode(data, &chunk):
		case chunk.Error != nil && r.require(r.failed(data), "a chunk has an error without a message"):
			return
		default:
			s.chunk(chunk)
		}
	}
	r.require(done || !r.Finished, "[DONE] is missing")
	r.require(s.role || !r.Finished, "no chunk gives the role")
}

func (s *chatReader) chunk(chunk chatChunk) {
	s.identify(chunk.ID)
	s.require(chunk.Choices != nil, "a chunk has no choices")
	if chunk.Usage != nil {
		s.require(!s.usage, "usage is sent twice")
		s.usage, s.InputTokens, s.OutputTokens = true, chunk.Usage.Input, chunk.Usage.Output
	}
	for _, choice := range chunk.Choices {
		if choice.Index != 0 {
			continue
		}
		delta := choice.Delta
		// OpenRouter says its finish again, role and all, in the chunk that has the usage.
		again := s.Finished && choice.FinishReason == s.Reason
		s.require(delta.Role == nil || !s.role || again, "the role is sent twice")
		s.role = s.role || delta.Role != nil
		s.require(!s.Finished || delta.Content == "" && len(delta.ToolCalls) == 0, "content follows the finish")
		s.require(len(delta.ToolCalls) <= 1, "a chunk holds more than one call")
		s.addChatText(delta)
		for _, e := range delta.ToolCalls {
			s.addEntry(s.call(e.Index), e)
		}
		if choice.FinishReason != "" {
			s.require(!s.Finished || again, "the finish is sent twice")
			s.Reason, s.Finished = choice.FinishReason, true
		}
	}
}

func (s *chatReader) call(index *int) *Block {
	if !s.require(index != nil, "a call has no index") {
		index = new(0)
	}
	if s.calls[*index] == nil {
		s.require(*index == len(s.calls), "call indexes have a gap")
		s.calls[*index] = s.open(CallBlock)
	}
	return s.calls[*index]
}
