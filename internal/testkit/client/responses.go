package client

import (
	"cmp"
	"strings"
)

func responsesPath(r Request) string {
	if r.Variant == Azure {
		return "/openai/responses?api-version=2025-04-01-preview"
	}
	return "/v1/responses"
}

func responsesTool(t Tool) object {
	if namespace := t.Namespace; namespace != "" {
		t.Namespace = ""
		return object{"type": "namespace", "name": namespace, "tools": []object{responsesTool(t)}}
	}
	if t.FreeForm {
		return object{"type": "custom", "name": t.Name}
	}
	return object{"type": "function", "name": t.Name, "parameters": t.schema()}
}

func responsesItem(b *Block) object {
	switch c := b.Call; {
	case b.Kind == ReasoningBlock:
		summary := []object{{"type": "summary_text", "text": b.Text}}
		return put(object{"type": "reasoning", "summary": summary}, "encrypted_content", b.Signature)
	case b.Kind == TextBlock:
		return message("assistant", []object{{"type": "output_text", "text": b.Text}})
	case c.FreeForm:
		return object{"type": "custom_tool_call", "call_id": c.ID, "name": c.Name, "input": c.Args}
	default:
		return put(object{"type": "function_call", "call_id": c.ID, "name": c.Name, "arguments": c.Args}, "namespace", c.Namespace)
	}
}

func responsesBody(r Request) object {
	stored := r.Variant == Chained || r.Variant == ByReference
	body := object{"model": r.Model, "store": stored}
	input := []object{message("user", r.Prompt)}
	for _, s := range r.Steps {
		for _, b := range s.Reply.Blocks {
			switch {
			case r.Variant == ByReference:
				input = append(input, object{"type": "item_reference", "id": b.ItemID})
			case b.Kind == TextBlock || b.Kind == CallBlock || b.Signature != "":
				input = append(input, put(responsesItem(b), "id", b.ItemID))
			}
		}
		if r.Variant == Chained {
			input, body["previous_response_id"] = []object{}, s.Reply.ID
		}
		for i, c := range s.answered() {
			kind := "function_call_output"
			if c.FreeForm {
				kind = "custom_tool_call_output"
			}
			input = append(input, object{"type": kind, "call_id": c.ID, "output": s.Results[i]})
		}
		if s.Say != "" {
			input = append(input, message("user", s.Say))
		}
	}
	body["input"] = input
	put(body, "stream", r.Stream)
	put(body, "max_output_tokens", r.Cap)
	put(body, "tool_choice", r.Choice)
	if r.namesTool() {
		body["tool_choice"] = object{"type": "function", "name": r.Choice}
	}
	if r.Serial {
		body["parallel_tool_calls"] = false
	}
	if r.Thinking {
		body["reasoning"], body["include"] = object{"summary": "auto"}, []string{"reasoning.encrypted_content"}
	}
	return putAll(body, "tools", each(r.Tools, responsesTool))
}

type outputItem struct {
	Type, ID, Name, Namespace string
	CallID                    string `json:"call_id"`
	Encrypted                 string `json:"encrypted_content"`
	Arguments, Input          any    // objects in some built-in items
	Summary, Content          []struct{ Text, Refusal string }
}

var itemKinds = map[string]Kind{
	"reasoning": ReasoningBlock, "message": TextBlock, "function_call": CallBlock, "custom_tool_call": CallBlock,
}

// block returns what the item says, all of it as content.
func (it outputItem) block() Block {
	b := Block{Kind: itemKinds[it.Type], ItemID: it.ID, Signature: it.Encrypted}
	if b.Kind == CallBlock {
		b.Call = Call{ID: it.CallID, Name: it.Name, Namespace: it.Namespace, FreeForm: it.Type == "custom_tool_call"}
	}
	arguments, _ := it.Arguments.(string)
	input, _ := it.Input.(string)
	b.add(arguments + input)
	for _, part := range append(it.Summary, it.Content...) {
		b.add(part.Text + part.Refusal)
	}
	return b
}

type responseObject struct {
	ID, Status string
	Output     []outputItem
	Error      struct{ Message string }
	Incomplete struct{ Reason string } `json:"incomplete_details"`
	Usage      *struct {
		Input  int `json:"input_tokens"`
		Output int `json:"output_tokens"`
	}
}

func (r *Reply) endResponse(response responseObject) {
	r.identify(response.ID)
	r.Reason, r.Error = cmp.Or(response.Incomplete.Reason, response.Status), cmp.Or(r.Error, response.Error.Message)
	r.Finished = response.Status == "completed" || response.Status == "incomplete"
	if response.Usage != nil {
		r.InputTokens, r.OutputTokens = response.Usage.Input, response.Usage.Output
	}
}

func readResponsesDocument(r *Reply, body []byte) {
	var response responseObject
	if r.decode(body, &response) {
		for _, it := range response.Output {
			*r.open(OtherBlock) = it.block()
		}
		r.endResponse(response)
	}
}

type responsesEvent struct {
	Type, Delta, Message   string
	Arguments, Input, Text string
	Sequence               *int   `json:"sequence_number"`
	Index                  *int   `json:"output_index"`
	ItemID                 string `json:"item_id"`
	Item                   outputItem
	Response               responseObject
	Error                  struct{ Message string }
}

type responsesReader struct {
	*Reply
	sequence       int
	created, ended bool
	ids            map[string]bool
}

func readResponsesStream(r *Reply, contentType string, body []byte) {
	s := responsesReader{Reply: r, sequence: -1, ids: map[string]bool{}}
	for name, data := range r.sse(contentType, body) {
		var e responsesEvent
		if r.decode(data, &e) {
			r.require(name == e.Type, "an event's name is not its type")
			s.event(e)
		}
	}
	r.require(s.ended || r.Error == "", "no response.failed follows the error event")
}

func (s *responsesReader) event(e responsesEvent) {
	s.require(!s.ended, "an event follows the end of the response")
	s.require(s.created != (e.Type == "response.created"), "response.created is not the first event, or not the only one")
	s.created = true
	if e.Sequence != nil {
		s.require(*e.Sequence > s.sequence, "sequence numbers do not rise")
		s.sequence = *e.Sequence
	}
	switch kind, ours := strings.CutPrefix(e.Type, "response."); kind {
	case "created", "queued", "in_progress":
		s.identify(e.Response.ID)
	case "keepalive":
	case "error":
		s.require(e.Message != "" && e.Error.Message != "", "an error event lacks its flat or its nested message")
		s.Error = cmp.Or(e.Message, e.Error.Message)
	case "completed", "incomplete", "failed":
		s.ended = true
		s.endResponse(e.Response)
		s.compareOutput(e.Response.Output)
	case "output_item.added":
		s.require(e.Index != nil && *e.Index == len(s.Blocks), "output indexes are missing, repeated or have a gap")
		s.require(e.Item.ID == "" || !s.ids[e.Item.ID], "two items have one id")
		s.ids[e.Item.ID] = true
		*s.open(OtherBlock) = e.Item.block()
	default:
		if s.require(ours, "an event has an unknown type") {
			s.itemEvent(kind, e)
		}
	}
}

func (s *responsesReader) itemEvent(kind string, e responsesEvent) {
	if !s.require(e.Index != nil && *e.Index >= 0 && *e.Index < len(s.Blocks), "an event belongs to no item") {
		return
	}
	b := s.Blocks[*e.Index]
	s.require(!b.closed, "an event follows the end of its item")
	s.require(cmp.Or(e.ItemID, e.Item.ID) == b.ItemID, "an event's item id does not match its index")
	switch {
	case strings.HasSuffix(kind, ".delta"):
		b.add(e.Delta)
	case len(b.content) == 0 && kind == "output_item.done": // some servers send no deltas
		done := e.Item.block()
		b.content = done.content
		s.require(sameItem(b, &done), "a finished item differs from its events")
		*b, b.closed = done, true
	case len(b.content) == 0:
	case kind == "function_call_arguments.done" || kind == "custom_tool_call_input.done":
		s.require(e.Arguments+e.Input == string(b.content), "a call's deltas and its done event disagree")
	case kind == "output_text.done":
		s.require(strings.HasSuffix(string(b.content), e.Text), "a text's deltas and its done event disagree")
	case kind == "output_item.done":
		done := e.Item.block()
		s.require(sameItem(b, &done), "a finished item differs from its events")
		*b, b.closed = done, true
	}
}

// sameItem lets reasoning differ, since its content need not be streamed.
func sameItem(a, b *Block) bool {
	compared := a.Kind == TextBlock || a.Kind == CallBlock
	return a.Kind == b.Kind && a.ItemID == b.ItemID && a.Call == b.Call && (!compared || string(a.content) == string(b.content))
}

func (s *responsesReader) compareOutput(output []outputItem) {
	// ChatGPT's backend leaves it empty.
	if !s.Finished || len(output) == 0 || !s.require(len(output) == len(s.Blocks), "the final output does not list the streamed items") {
		return
	}
	for i, it := range output {
		final := it.block()
		s.require(sameItem(s.Blocks[i], &final), "the final output differs from a streamed item")
		s.require(s.Blocks[i].closed || s.Reason != "completed", "an item is never finished")
	}
}
