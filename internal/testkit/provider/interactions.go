package provider

import (
	"cmp"
	"encoding/json"
	"fmt"
)

type interactionStep struct {
	Type, ID, Name, Text, Signature string
	CallID                          string `json:"call_id"`
	IsError                         bool   `json:"is_error"`
	Content, Summary                prose
	Arguments, Result               json.RawMessage
}

func parseInteractions(r *Request) error {
	var body struct {
		Model       string
		Stream      bool
		Store       *bool
		Previous    string `json:"previous_interaction_id"`
		Instruction string `json:"system_instruction"`
		Tools       []openAITool
		Input       stringOr[[]interactionStep]
		Config      struct {
			Cap        int    `json:"max_output_tokens"`
			Summaries  string `json:"thinking_summaries"`
			ToolChoice stringOr[struct {
				Allowed struct {
					Mode  string
					Tools []string
				} `json:"allowed_tools"`
			}] `json:"tool_choice"`
		} `json:"generation_config"`
	}
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	r.Model, r.Stream, r.Cap, r.Thinks = body.Model, body.Stream, body.Config.Cap, body.Config.Summaries == "auto"
	r.Store, r.Previous, r.Instructions = body.Store == nil || *body.Store, body.Previous, body.Instruction
	r.declare(body.Tools, "")
	choice := body.Config.ToolChoice
	r.choose(cmp.Or(choice.text, choice.value.Allowed.Mode), choice.value.Allowed.Tools...)
	if body.Input.isText {
		r.say("user", body.Input.text)
	}
	for i, step := range body.Input.value {
		r.place.Message = i
		r.addStep(step)
	}
	return nil
}

func (r *Request) addStep(step interactionStep) {
	switch step.Type {
	case "thought":
		r.add(Item{Kind: Reasoning, Text: string(step.Summary), Signature: step.Signature})
	case "model_output":
		r.say("model", string(step.Content))
	case "function_call":
		r.add(Item{Kind: Called, ID: step.ID, Name: step.Name, Text: string(step.Arguments)})
	case "function_result":
		var text prose
		if json.Unmarshal(step.Result, &text) != nil { // a result may be any object
			text = prose(step.Result)
		}
		r.add(Item{Kind: Result, ID: step.CallID, Name: step.Name, Text: string(text), IsError: step.IsError})
	default:
		r.say("user", string(step.Content)+step.Text)
	}
}

var interactionStatus = map[Finish]string{Stop: "completed", ToolCalls: "requires_action", Length: "incomplete"}

// interaction returns the interaction object; each member of rest comes after a comma.
func interaction(req *Request, reply *Reply, status, rest string) string {
	return fmt.Sprintf(`{"id":%s,"object":"interaction","model":%s,"status":%q%s}`, Quote(reply.ID), Quote(req.Model), status, rest)
}

func interactionUsage(reply *Reply) string {
	return fmt.Sprintf(`,"usage":{"total_input_tokens":%d,"total_output_tokens":%d,"total_tokens":%d}`,
		reply.InputTokens, reply.OutputTokens, reply.InputTokens+reply.OutputTokens)
}

func textContent(text string) string { return `{"type":"text","text":` + Quote(text) + `}` }

func callStep(c *Call, arguments string) string {
	return `{"type":"function_call","id":` + Quote(c.ID) + `,"name":` + Quote(c.Name) + `,"arguments":` + arguments + `}`
}

func interactionsDocument(req *Request, reply *Reply) string {
	var steps []string
	if reply.Reasoning != "" || reply.Signature != "" {
		steps = append(steps, `{"type":"thought","summary":[`+textContent(reply.Reasoning)+`]`+member("signature", reply.Signature)+`}`)
	}
	if reply.Text != "" {
		steps = append(steps, `{"type":"model_output","content":[`+textContent(reply.Text)+`]}`)
	}
	for i := range reply.Calls {
		steps = append(steps, callStep(&reply.Calls[i], reply.Calls[i].object()))
	}
	return interaction(req, reply, interactionStatus[reply.Finish], `,"steps":`+list(steps)+interactionUsage(reply))
}

func (b *Body) interactionEvent(kind, members string) {
	b.add(fmt.Sprintf("event: %s\ndata: {\"event_type\":%q,%s}\n\n", kind, kind, members))
}

func streamInteractions(b *Body, req *Request, reply *Reply) {
	b.ContentType = "text/event-stream"
	index := 0
	start := func(step string) { b.interactionEvent("step.start", fmt.Sprintf(`"index":%d,"step":%s`, index, step)) }
	delta := func(data string) { b.interactionEvent("step.delta", fmt.Sprintf(`"index":%d,"delta":%s`, index, data)) }
	stop := func() {
		b.interactionEvent("step.stop", fmt.Sprintf(`"index":%d`, index))
		index++
	}

	b.interactionEvent("interaction.created", `"interaction":`+interaction(req, reply, "in_progress", ""))
	b.interactionEvent("interaction.status_update", `"interaction_id":`+Quote(reply.ID)+`,"status":"in_progress"`)
	if reply.Reasoning != "" || reply.Signature != "" {
		start(`{"type":"thought"}`)
		b.each(reply.Split(reply.Reasoning), InReasoning, func(piece string) {
			delta(`{"type":"thought_summary","content":` + textContent(piece) + `}`)
		})
		delta(`{"type":"thought_signature","signature":` + Quote(reply.Signature) + `}`)
		stop()
	}
	if reply.Text != "" {
		start(`{"type":"model_output"}`)
		b.each(reply.Split(reply.Text), InText, func(piece string) { delta(textContent(piece)) })
		stop()
	}
	if reply.Quirk == IndexOffset {
		index++
	}
	for i := range reply.Calls {
		start(callStep(&reply.Calls[i], "{}"))
		b.arguments(&reply.Calls[i], func(fragment string) { delta(`{"type":"arguments_delta","arguments":` + Quote(fragment) + `}`) })
		stop()
		b.called()
	}
	b.interactionEvent("interaction.completed", `"interaction":`+interaction(req, reply, interactionStatus[reply.Finish], interactionUsage(reply)))
	b.add("event: done\ndata: [DONE]\n\n")
}

func interactionsError(f Failure) string {
	code := cmp.Or(f.Code, byStatus(f.Status, "invalid_request", "rate_limit_exceeded", "service_unavailable"))
	return fmt.Sprintf(`"error":{"code":%q,"message":%s}`, code, Quote(f.Message))
}

func interactionsFailure(f Failure) string { return "{" + interactionsError(f) + "}" }

func interruptInteractions(b *Body, _ *Request, _ *Reply, f Failure) {
	b.interactionEvent("error", interactionsError(f))
}
