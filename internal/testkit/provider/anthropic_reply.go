package provider

import (
	"encoding/base64"
	"fmt"
	"net/http"
)

var anthropicFinish = map[Finish]string{Stop: "end_turn", ToolCalls: "tool_use", Length: "max_tokens", Filter: "refusal"}

func anthropicMessage(req *Request, reply *Reply, content []string, reason string, outputTokens int) string {
	return fmt.Sprintf(`{"id":%s,"type":"message","role":"assistant","model":%s,"content":%s,`+
		`"stop_reason":%s,"stop_sequence":null,"usage":{"input_tokens":%d,"output_tokens":%d}}`,
		Quote(reply.ID), Quote(req.Model), list(content), reason, reply.InputTokens, outputTokens)
}

// stopDetails returns the member that holds a paused reply's token, after a comma.
func stopDetails(reply *Reply) string {
	if reply.Pause.Token == "" {
		return ""
	}
	return `,"stop_details":{"type":"max_tokens","resumption":{"type":"available","token":` + Quote(reply.Pause.Token) + `}}`
}

// incompleteBlock returns the last block of a reply that pauses inside it.
func incompleteBlock(reply *Reply) string {
	switch {
	case len(reply.Calls) > 0:
		c := reply.Last()
		return fmt.Sprintf(`{"type":"incomplete_tool_use","tool_use_id":%s,"name":%s,"toolset_name":null,"partial_json":%s}`,
			Quote(c.ID), Quote(c.Name), Quote(c.Sent()))
	case reply.Text != "":
		return `{"type":"incomplete_text","citations":null,"text":` + Quote(reply.Text) + `}`
	}
	return `{"type":"incomplete_thinking","thinking":` + Quote(reply.Reasoning) + `}`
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
		content = append(content, textContent(reply.Text))
	}
	for i := range reply.Calls {
		content = append(content, toolUseBlock(&reply.Calls[i], reply.Calls[i].object()))
	}
	stop := Quote(anthropicFinish[reply.Finish]) + stopDetails(reply)
	if reply.Pause.Incomplete {
		content, stop = content[:len(content)-1], stop+`,"incomplete_content":[`+incompleteBlock(reply)+`]`
	}
	return anthropicMessage(req, reply, content, stop, reply.OutputTokens)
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
	index    int
	replayed int // how many more bytes an earlier reply has sent
}

func (s *anthropicStream) start(block string) {
	s.anthropicEvent("content_block_start", fmt.Sprintf(`,"index":%d,"content_block":%s`, s.index, block))
}

func (s *anthropicStream) delta(kind, key, piece string) {
	send := func(piece, more string) {
		s.anthropicEvent("content_block_delta", fmt.Sprintf(`,"index":%d,"delta":{"type":%q,%q:%s}%s`, s.index, kind, key, Quote(piece), more))
	}
	old := min(s.replayed, len(piece))
	s.replayed -= old
	if old > 0 {
		send(piece[:old], `,"replayed":true`)
	}
	if old == 0 || old < len(piece) {
		send(piece[old:], "")
	}
}

func (s *anthropicStream) stop(incomplete bool) {
	members := fmt.Sprintf(`,"index":%d`, s.index)
	if incomplete {
		members += `,"incomplete":true`
	}
	s.anthropicEvent("content_block_stop", members)
	s.index++
}

func streamAnthropic(b *Body, req *Request, reply *Reply) {
	b.ContentType = "text/event-stream"
	s := &anthropicStream{Body: b, replayed: reply.Pause.Replayed}
	b.anthropicEvent("message_start", `,"message":`+anthropicMessage(req, reply, nil, "null", 1))
	if b.framing == awsEnvelope {
		b.ContentType = awsContentType
	} else {
		b.anthropicEvent("ping", "")
	}
	if reply.Reasoning != "" || reply.Signature != "" {
		s.start(thinkingBlock("", ""))
		b.each(reply.Split(reply.Reasoning), InReasoning, func(piece string) { s.delta("thinking_delta", "thinking", piece) })
		incomplete := reply.Pause.Incomplete && reply.Text == "" && len(reply.Calls) == 0
		if !incomplete {
			s.delta("signature_delta", "signature", reply.Signature)
		}
		s.stop(incomplete)
	}
	if reply.Text != "" {
		s.start(`{"type":"text","text":""}`)
		b.each(reply.Split(reply.Text), InText, func(piece string) { s.delta("text_delta", "text", piece) })
		s.stop(reply.Pause.Incomplete && len(reply.Calls) == 0)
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
		s.stop(reply.Pause.Incomplete && c == reply.Last())
		b.called()
	}
	b.anthropicEvent("message_delta", fmt.Sprintf(`,"delta":{"stop_reason":%q,"stop_sequence":null%s},"usage":{"output_tokens":%d}`,
		anthropicFinish[reply.Finish], stopDetails(reply), reply.OutputTokens))
	if reply.Quirk != NoTerminator {
		b.anthropicEvent("message_stop", "")
	}
}

func anthropicError(f Failure) string {
	kind := byStatus(f.Status, "invalid_request_error", "rate_limit_error", "overloaded_error")
	if f.Status == http.StatusNotFound {
		kind = "not_found_error"
	}
	var details string
	if f.Detail != "" {
		details = `,"details":{"error_code":` + Quote(f.Detail) + `}`
	}
	return fmt.Sprintf(`,"error":{"type":%q,"message":%s%s}`, kind, Quote(f.Message), details)
}

func anthropicFailure(f Failure) string { return `{"type":"error"` + anthropicError(f) + `}` }

func interruptAnthropic(b *Body, req *Request, reply *Reply, f Failure) {
	if b.framing == awsEnvelope {
		interruptBedrock(b, req, reply, f)
		return
	}
	b.anthropicEvent("error", anthropicError(f))
}
