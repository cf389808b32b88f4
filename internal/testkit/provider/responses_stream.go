package provider

import (
	"cmp"
	"fmt"
	"strings"
)

type responsesStream struct {
	*Body
	reply *Reply
	index int    // of the open item
	item  string // its id
}

func (b *Body) responsesEvent(kind, members string) {
	b.add(fmt.Sprintf("event: %s\ndata: {\"type\":%q,\"sequence_number\":%d,%s}\n\n", kind, kind, len(b.Frames), members))
}

func streamResponses(b *Body, req *Request, reply *Reply) {
	b.ContentType = "text/event-stream"
	s := &responsesStream{Body: b, reply: reply}
	if reply.Quirk == IndexOffset {
		s.index++
	}
	opening := `"response":` + response(req, reply, "in_progress", noOutputYet)
	if req.Background {
		b.responsesEvent("response.created", `"response":`+Queued(req, reply))
		b.responsesEvent("response.queued", `"response":`+Queued(req, reply))
	} else {
		b.responsesEvent("response.created", opening)
	}
	b.responsesEvent("response.in_progress", opening)
	if reply.ReasoningID != "" {
		s.reasoning()
	}
	if reply.Text != "" {
		s.message()
	}
	if reply.Quirk == UnknownItem {
		item := strings.Replace(callItem(reply.Last(), "completed", reply.Last().Args), `"type":"function_call"`, `"type":"workflow_call"`, 1)
		s.open(reply.Last().ItemID, item)
		s.close(item)
		s.called()
	}
	for i := range reply.Calls {
		s.call(&reply.Calls[i])
	}
	end := "response.completed"
	if incomplete[reply.Finish] != "" {
		end = "response.incomplete"
	}
	b.responsesEvent(end, `"response":`+responsesDocument(req, reply))
}

func (s *responsesStream) placed(kind, members string) {
	if s.reply.Quirk != IndexMissing {
		members = fmt.Sprintf(`"output_index":%d,%s`, s.index, members)
	}
	s.responsesEvent("response."+kind, members)
}

func (s *responsesStream) open(id, item string) {
	s.item = id
	s.placed("output_item.added", `"item":`+item)
}

func (s *responsesStream) inner(kind, members string) {
	s.placed(kind, `"item_id":`+Quote(s.item)+","+members)
}

func (s *responsesStream) close(item string) {
	s.placed("output_item.done", `"item":`+item)
	s.index++
}

func (s *responsesStream) reasoning() {
	reply := s.reply
	s.open(reply.ReasoningID, reasoningItem(&Reply{ReasoningID: reply.ReasoningID}))
	if reply.Reasoning != "" {
		s.inner("reasoning_summary_part.added", `"summary_index":0,"part":`+summaryPart(""))
		s.each(reply.Split(reply.Reasoning), InReasoning, func(piece string) {
			s.inner("reasoning_summary_text.delta", `"summary_index":0,"delta":`+Quote(piece))
		})
		s.inner("reasoning_summary_text.done", `"summary_index":0,"text":`+Quote(reply.Reasoning))
		s.inner("reasoning_summary_part.done", `"summary_index":0,"part":`+summaryPart(reply.Reasoning))
	}
	s.close(reasoningItem(reply))
}

func (s *responsesStream) message() {
	reply := s.reply
	s.open(reply.MessageID, messageItem(reply, "in_progress", ""))
	s.inner("content_part.added", `"content_index":0,"part":`+textPart(""))
	s.each(reply.Split(reply.Text), InText, func(piece string) {
		s.inner("output_text.delta", `"content_index":0,"logprobs":[],"delta":`+Quote(piece))
	})
	s.inner("output_text.done", `"content_index":0,"logprobs":[],"text":`+Quote(reply.Text))
	s.inner("content_part.done", `"content_index":0,"part":`+textPart(reply.Text))
	s.close(messageItem(reply, "completed", textPart(reply.Text)))
}

func (s *responsesStream) call(c *Call) {
	events, done := "function_call_arguments", `"name":`+Quote(c.Name)+`,"arguments":`
	if c.FreeForm {
		events, done = "custom_tool_call_input", `"input":`
	}
	s.open(cmp.Or(c.ItemID, c.ID), callItem(c, "in_progress", ""))
	s.arguments(c, func(fragment string) {
		if s.reply.Quirk != DoneOnly {
			s.inner(events+".delta", `"delta":`+Quote(fragment))
		}
	})
	s.inner(events+".done", done+Quote(stated(s.reply, c)))
	s.close(finishedCallItem(s.reply, c))
	s.called()
}

// interruptResponses says it in each of the forms that some client listens to.
func interruptResponses(b *Body, req *Request, reply *Reply, f Failure) {
	flat := fmt.Sprintf(`"code":%s,"message":%s`, openAICode(f), Quote(f.Message))
	b.responsesEvent("error", flat+`,"param":null,"error":`+openAIError(f))
	b.responsesEvent("response.failed", `"response":`+response(req, reply, "failed", `"output":[],"error":{`+flat+`},"usage":null`))
}
