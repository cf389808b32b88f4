package provider

import (
	"encoding/json"
	"fmt"
)

type responsesItem struct {
	Type, Role, ID, Name string
	CallID               string `json:"call_id"`
	Content              prose
	Encrypted            string `json:"encrypted_content"`
	Tools                []openAITool

	// Built-in items have objects under these names.
	Arguments, Input, Output json.RawMessage
}

func parseResponses(r *Request) error {
	var body struct {
		Model        string
		Stream       bool
		Store        *bool
		Background   bool
		Parallel     *bool `json:"parallel_tool_calls"`
		Reasoning    *struct{ Effort string }
		Instructions prose
		Cap          int    `json:"max_output_tokens"`
		Previous     string `json:"previous_response_id"`
		Tools        []openAITool
		ToolChoice   stringOr[openAITool] `json:"tool_choice"`
		Input        stringOr[[]responsesItem]
	}
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	r.Model, r.Stream, r.Cap, r.Previous = body.Model, body.Stream, body.Cap, body.Previous
	r.Store, r.Background, r.Instructions = body.Store == nil || *body.Store, body.Background, string(body.Instructions)
	r.Thinks = body.Reasoning != nil && body.Reasoning.Effort != "none"
	r.Serial = body.Parallel != nil && !*body.Parallel
	r.declare(body.Tools, "")
	r.chooseOpenAI(body.ToolChoice)
	if body.Input.isText {
		r.say("user", body.Input.text)
	}
	for i, it := range body.Input.value {
		r.place.Message = i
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
	case it.Type == "additional_tools" || it.Type == "tool_search_output":
		r.declare(it.Tools, "")
	case it.Role != "":
		r.say(it.Role, string(it.Content))
		r.History[len(r.History)-1].ItemID = it.ID
	case it.Type == "item_reference" || it.Type == "":
		r.add(Item{Kind: Reference, ItemID: it.ID})
	case it.Type == "reasoning":
		r.add(Item{Kind: Reasoning, ItemID: it.ID, Signature: it.Encrypted})
	case it.Type == "function_call":
		r.add(Item{Kind: Called, ItemID: it.ID, ID: it.CallID, Name: it.Name, Text: text(it.Arguments)})
	case it.Type == "custom_tool_call":
		r.add(Item{Kind: Called, ItemID: it.ID, ID: it.CallID, Name: it.Name, Text: text(it.Input), FreeForm: true})
	case it.Type == "function_call_output" || it.Type == "custom_tool_call_output":
		r.add(Item{Kind: Result, ID: it.CallID, Text: text(it.Output)})
	}
}

// Signs reports whether reasoning in the reply to r can come back to be checked.
func (r *Request) Signs() bool { return r.Dialect != Chat && r.Dialect != Ollama }

func reasoningItem(reply *Reply) string {
	item := fmt.Sprintf(`{"id":%s,"type":"reasoning","summary":[`, Quote(reply.ReasoningID))
	if reply.Reasoning != "" {
		item += summaryPart(reply.Reasoning)
	}
	return item + "]" + member("encrypted_content", reply.Signature) + "}"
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
	if req.Background {
		rest += `,"background":true`
	}
	return fmt.Sprintf(`{"id":%s,"object":"response","created_at":%d,"status":%q,"model":%s,"store":%t,%s}`,
		Quote(reply.ID), created, status, Quote(req.Model), req.Store, rest)
}

const noOutputYet = `"output":[],"error":null,"usage":null`

// Queued returns the answer to a request for a background response that is not streamed.
func Queued(req *Request, reply *Reply) string { return response(req, reply, "queued", noOutputYet) }

func responsesDocument(req *Request, reply *Reply) string {
	var output []string
	if reply.ReasoningID != "" {
		output = append(output, reasoningItem(reply))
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
