package provider

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
)

type responsesItem struct {
	Type, Role, ID, Name string
	CallID               string `json:"call_id"`
	Content              prose
	Encrypted            string `json:"encrypted_content"`

	// Built-in items have objects under these names.
	Arguments, Input, Output json.RawMessage
}

func parseResponses(r *Request) error {
	var body struct {
		Model      string
		Stream     bool
		Store      *bool
		Include    []string
		Cap        int    `json:"max_output_tokens"`
		Previous   string `json:"previous_response_id"`
		Tools      []openAITool
		ToolChoice stringOr[openAITool] `json:"tool_choice"`
		Input      stringOr[[]responsesItem]
	}
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	r.Model, r.Stream, r.Cap, r.Previous = body.Model, body.Stream, body.Cap, body.Previous
	r.Store = body.Store == nil || *body.Store
	r.wantsEncrypted = slices.Contains(body.Include, "reasoning.encrypted_content")
	r.declare(body.Tools, "")
	r.chooseOpenAI(body.ToolChoice)
	if body.Input.isText {
		r.say("user", body.Input.text)
	}
	for _, it := range body.Input.value {
		r.addResponsesItem(it)
	}
	return nil
}

func (r *Request) addResponsesItem(it responsesItem) {
	text := func(raw json.RawMessage) string {
		var p prose
		if json.Unmarshal(raw, &p) != nil {
			r.Flaw = fmt.Sprintf("the %s item for %q must hold a string", it.Type, it.CallID)
		}
		return string(p)
	}
	switch {
	case it.Role != "":
		r.say(it.Role, string(it.Content))
	case it.Type == "item_reference" || it.Type == "":
		r.add(Item{Kind: Reference, ItemID: it.ID})
	case it.Type == "reasoning":
		r.add(Item{Kind: Reasoning, ItemID: it.ID, Signature: it.Encrypted})
	case it.Type == "function_call":
		r.add(Item{Kind: Called, ID: it.CallID, Name: it.Name, Text: text(it.Arguments), KeepsSigned: it.ID != ""})
	case it.Type == "custom_tool_call":
		r.add(Item{Kind: Called, ID: it.CallID, Name: it.Name, Text: text(it.Input), KeepsSigned: it.ID != "", FreeForm: true})
	case it.Type == "function_call_output" || it.Type == "custom_tool_call_output":
		r.add(Item{Kind: Result, ID: it.CallID, Text: text(it.Output)})
	}
}

// Signs reports whether reasoning in the reply to r can come back to be checked.
func (r *Request) Signs() bool {
	if r.Dialect == Responses {
		return r.wantsEncrypted || r.Store
	}
	return r.Dialect != Chat && r.Dialect != Ollama
}

func reasoningItem(req *Request, reply *Reply) string {
	item := fmt.Sprintf(`{"id":%s,"type":"reasoning","summary":[`, Quote(reply.ReasoningID))
	if reply.Reasoning != "" {
		item += summaryPart(reply.Reasoning)
	}
	if req.wantsEncrypted {
		return item + "]" + member("encrypted_content", reply.Signature) + "}"
	}
	return item + "]}"
}

func summaryPart(text string) string { return `{"type":"summary_text","text":` + Quote(text) + `}` }

func textPart(text string) string {
	return `{"type":"output_text","annotations":[],"logprobs":[],"text":` + Quote(text) + `}`
}

func messageItem(reply *Reply, status, content string) string {
	return fmt.Sprintf(`{"id":%s,"type":"message","status":%q,"role":"assistant","content":[%s]}`,
		Quote(reply.MessageID), status, content)
}

func callItem(c *Call, status, arguments string) string {
	kind, key := "function_call", "arguments"
	if c.FreeForm {
		kind, key = "custom_tool_call", "input"
	}
	return fmt.Sprintf(`{"id":%s,"type":%q,"status":%q,"call_id":%s,"name":%s%s,%q:%s}`,
		Quote(c.ItemID), kind, status, Quote(c.ID), Quote(c.Name), member("namespace", c.Namespace), key, Quote(arguments))
}

// stated returns a call's arguments as every view but the deltas has them.
func stated(reply *Reply, c *Call) string {
	if reply.Quirk == ViewsDisagree {
		return c.Args
	}
	return c.Sent()
}

func finishedCallItem(reply *Reply, c *Call) string {
	if incomplete[reply.Finish] != "" && c == reply.Last() {
		return callItem(c, "incomplete", stated(reply, c))
	}
	return callItem(c, "completed", stated(reply, c))
}

var incomplete = map[Finish]string{Length: "max_output_tokens", Filter: "content_filter"}

// response returns the response object; rest is its members from "output" on.
func response(req *Request, reply *Reply, status, rest string) string {
	return fmt.Sprintf(`{"id":%s,"object":"response","created_at":%d,"status":%q,"model":%s,"store":%t,%s}`,
		Quote(reply.ID), created, status, Quote(req.Model), req.Store, rest)
}

func responsesDocument(req *Request, reply *Reply) string {
	var output []string
	if reply.ReasoningID != "" {
		output = append(output, reasoningItem(req, reply))
	}
	if reply.Text != "" {
		output = append(output, messageItem(reply, "completed", textPart(reply.Text)))
	}
	for i := range reply.Calls {
		output = append(output, finishedCallItem(reply, &reply.Calls[i]))
	}
	if reply.Quirk == DoneOnly {
		output = nil
	}
	status, details := "completed", "null"
	if reason := incomplete[reply.Finish]; reason != "" {
		status, details = "incomplete", `{"reason":"`+reason+`"}`
	}
	return response(req, reply, status, fmt.Sprintf(`"output":%s,"error":null,"incomplete_details":%s,`+
		`"usage":{"input_tokens":%d,"input_tokens_details":{"cached_tokens":0},`+
		`"output_tokens":%d,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":%d}`,
		list(output), details, reply.InputTokens, reply.OutputTokens, reply.InputTokens+reply.OutputTokens))
}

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
	opening := `"response":` + response(req, reply, "in_progress", `"output":[],"error":null,"usage":null`)
	b.responsesEvent("response.created", opening)
	b.responsesEvent("response.in_progress", opening)
	if reply.ReasoningID != "" {
		s.reasoning(req)
	}
	if reply.Text != "" {
		s.message()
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

func (s *responsesStream) reasoning(req *Request) {
	reply := s.reply
	s.open(reply.ReasoningID, reasoningItem(req, &Reply{ReasoningID: reply.ReasoningID}))
	if reply.Reasoning != "" {
		s.inner("reasoning_summary_part.added", `"summary_index":0,"part":`+summaryPart(""))
		for _, piece := range reply.Split(reply.Reasoning) {
			s.inner("reasoning_summary_text.delta", `"summary_index":0,"delta":`+Quote(piece))
		}
		s.inner("reasoning_summary_text.done", `"summary_index":0,"text":`+Quote(reply.Reasoning))
		s.inner("reasoning_summary_part.done", `"summary_index":0,"part":`+summaryPart(reply.Reasoning))
	}
	s.close(reasoningItem(req, reply))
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
	flat := fmt.Sprintf(`"code":%q,"message":%s`, openAICode(f), Quote(f.Message))
	b.responsesEvent("error", flat+`,"param":null,"error":`+openAIError(f))
	b.responsesEvent("response.failed", `"response":`+response(req, reply, "failed", `"output":[],"error":{`+flat+`},"usage":null`))
}
