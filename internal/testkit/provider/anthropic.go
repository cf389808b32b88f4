package provider

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
)

type anthropicBlock struct {
	Type, Text, Thinking, Signature, Data, ID, Name string

	Input     json.RawMessage
	ToolUseID string `json:"tool_use_id"`
	Content   json.RawMessage
	IsError   bool `json:"is_error"`
}

func parseAnthropic(r *Request) error {
	var body struct {
		Model    string
		Stream   bool
		Cap      int `json:"max_tokens"`
		Thinking struct{ Type string }
		Tools    []struct {
			Name   string
			Schema json.RawMessage `json:"input_schema"`
		}
		ToolChoice struct{ Type, Name string } `json:"tool_choice"`
		Messages   []struct {
			Role    string
			Content stringOr[[]anthropicBlock]
		}
	}
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	r.Model, r.Stream, r.Cap = cmp.Or(r.Model, body.Model), r.Stream || body.Stream, body.Cap
	for _, t := range body.Tools {
		r.Tools = append(r.Tools, Tool{Name: t.Name, Schema: t.Schema})
	}
	r.choose(body.ToolChoice.Type, body.ToolChoice.Name)
	thinks := body.Thinking.Type != "" && body.Thinking.Type != "disabled"
	for _, m := range body.Messages {
		if len(m.Content.value) == 0 {
			r.sayBlock(m.Role, m.Content.text)
		}
		for _, block := range m.Content.value {
			r.addAnthropicBlock(m.Role, block, thinks)
		}
	}
	return nil
}

func (r *Request) addAnthropicBlock(role string, b anthropicBlock, thinks bool) {
	switch b.Type {
	case "text":
		r.sayBlock(role, b.Text)
	case "thinking", "redacted_thinking":
		r.add(Item{Kind: Reasoning, Text: b.Thinking, Signature: cmp.Or(b.Signature, b.Data)})
	case "tool_use":
		r.add(Item{Kind: Called, ID: b.ID, Name: b.Name, Text: string(b.Input), KeepsSigned: thinks})
	case "tool_result":
		var text prose
		if b.Content != nil && json.Unmarshal(b.Content, &text) != nil {
			r.Flaw = "the content of a tool_result must be a string or a list of blocks"
		}
		r.add(Item{Kind: Result, ID: b.ToolUseID, Text: string(text), IsError: b.IsError})
	default:
		r.say(role, "")
	}
}

var anthropicFinish = map[Finish]string{Stop: "end_turn", ToolCalls: "tool_use", Length: "max_tokens", Filter: "refusal"}

func anthropicMessage(req *Request, reply *Reply, content []string, reason string, outputTokens int) string {
	return fmt.Sprintf(`{"id":%s,"type":"message","role":"assistant","model":%s,"content":%s,`+
		`"stop_reason":%s,"stop_sequence":null,"usage":{"input_tokens":%d,"output_tokens":%d}}`,
		Quote(reply.ID), Quote(req.Model), list(content), reason, reply.InputTokens, outputTokens)
}

func thinkingBlock(text, signature string) string {
	return `{"type":"thinking","thinking":` + Quote(text) + `,"signature":` + Quote(signature) + `}`
}

func toolUseBlock(c *Call, input string) string {
	return `{"type":"tool_use","id":` + Quote(c.ID) + `,"name":` + Quote(c.Name) + `,"input":` + input + `}`
}

func anthropicDocument(req *Request, reply *Reply) string {
	var content []string
	if reply.Reasoning != "" || reply.Signature != "" {
		content = append(content, thinkingBlock(reply.Reasoning, reply.Signature))
	}
	if reply.Text != "" {
		content = append(content, `{"type":"text","text":`+Quote(reply.Text)+`}`)
	}
	for i := range reply.Calls {
		content = append(content, toolUseBlock(&reply.Calls[i], reply.Calls[i].object()))
	}
	return anthropicMessage(req, reply, content, Quote(anthropicFinish[reply.Finish]), reply.OutputTokens)
}

// anthropicEvent adds an event; each of its members comes after a comma.
func (b *Body) anthropicEvent(kind, members string) {
	event := `{"type":"` + kind + `"` + members + `}`
	if b.framing == awsEnvelope {
		b.awsEvent("chunk", `{"bytes":"`+base64.StdEncoding.EncodeToString([]byte(event))+`"}`)
		return
	}
	b.add("event: " + kind + "\ndata: " + event + "\n\n")
}

type anthropicStream struct {
	*Body
	index int
}

func (s *anthropicStream) start(block string) {
	s.anthropicEvent("content_block_start", fmt.Sprintf(`,"index":%d,"content_block":%s`, s.index, block))
}

func (s *anthropicStream) delta(kind, key, piece string) {
	s.anthropicEvent("content_block_delta", fmt.Sprintf(`,"index":%d,"delta":{"type":%q,%q:%s}`, s.index, kind, key, Quote(piece)))
}

func (s *anthropicStream) stop() {
	s.anthropicEvent("content_block_stop", fmt.Sprintf(`,"index":%d`, s.index))
	s.index++
}

func streamAnthropic(b *Body, req *Request, reply *Reply) {
	b.ContentType = "text/event-stream"
	s := &anthropicStream{Body: b}
	b.anthropicEvent("message_start", `,"message":`+anthropicMessage(req, reply, nil, "null", 1))
	if b.framing == awsEnvelope {
		b.ContentType = awsContentType
	} else {
		b.anthropicEvent("ping", "")
	}
	if reply.Reasoning != "" || reply.Signature != "" {
		s.start(thinkingBlock("", ""))
		for _, piece := range reply.Split(reply.Reasoning) {
			s.delta("thinking_delta", "thinking", piece)
		}
		s.delta("signature_delta", "signature", reply.Signature)
		s.stop()
	}
	if reply.Text != "" {
		s.start(`{"type":"text","text":""}`)
		b.each(reply.Split(reply.Text), InText, func(piece string) { s.delta("text_delta", "text", piece) })
		s.stop()
	}
	if reply.Quirk == IndexOffset {
		s.index++
	}
	for i := range reply.Calls {
		c := &reply.Calls[i]
		if reply.Quirk == ArgsInStart {
			s.start(toolUseBlock(c, c.object()))
		} else {
			s.start(toolUseBlock(c, "{}"))
			b.arguments(c, func(fragment string) { s.delta("input_json_delta", "partial_json", fragment) })
		}
		s.stop()
		b.called()
	}
	b.anthropicEvent("message_delta", fmt.Sprintf(`,"delta":{"stop_reason":%q,"stop_sequence":null},"usage":{"output_tokens":%d}`,
		anthropicFinish[reply.Finish], reply.OutputTokens))
	if reply.Quirk != NoTerminator {
		b.anthropicEvent("message_stop", "")
	}
}

func anthropicError(f Failure) string {
	kind := byStatus(f.Status, "invalid_request_error", "rate_limit_error", "overloaded_error")
	return fmt.Sprintf(`,"error":{"type":%q,"message":%s}`, kind, Quote(f.Message))
}

func anthropicFailure(f Failure) string { return `{"type":"error"` + anthropicError(f) + `}` }

func interruptAnthropic(b *Body, req *Request, reply *Reply, f Failure) {
	if b.framing == awsEnvelope {
		interruptBedrock(b, req, reply, f)
		return
	}
	b.anthropicEvent("error", anthropicError(f))
}
