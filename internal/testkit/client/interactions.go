package client

import (
	"encoding/json"
	"slices"
)

func interactionsPath(Request) string { return "/v1beta/interactions" }

func textContent(text string) []object { return []object{{"type": "text", "text": text}} }

func interactionStep(b *Block) object {
	switch b.Kind {
	case ReasoningBlock:
		return put(object{"type": "thought", "summary": textContent(b.Text)}, "signature", b.Signature)
	case CallBlock:
		return object{"type": "function_call", "id": b.Call.ID, "name": b.Call.Name, "arguments": b.Call.input()}
	}
	return object{"type": "model_output", "content": textContent(b.Text)}
}

func interactionsBody(r Request) object {
	body := object{"model": r.Model}
	input := []object{{"type": "user_input", "content": textContent(r.Prompt)}}
	for _, s := range r.Steps {
		input = append(input, each(s.replayed(), interactionStep)...)
		if r.Variant == Chained {
			input, body["previous_interaction_id"] = []object{}, s.Reply.ID
		}
		for i, c := range s.answered() {
			input = append(input, object{"type": "function_result", "call_id": c.ID, "name": c.Name, "result": s.Results[i]})
		}
		if s.Say != "" {
			input = append(input, object{"type": "user_input", "content": textContent(s.Say)})
		}
	}
	if r.Variant != Chained {
		body["store"] = false
	}
	config := put(object{}, "max_output_tokens", r.Cap)
	put(config, "tool_choice", map[string]string{"none": "none", "required": "any"}[r.Choice])
	if r.namesTool() {
		config["tool_choice"] = object{"allowed_tools": object{"mode": "any", "tools": []string{r.Choice}}}
	}
	if r.Thinking {
		config["thinking_summaries"] = "auto"
	}
	body["input"], body["generation_config"] = input, config
	return putAll(put(body, "stream", r.Stream), "tools", each(r.Tools, responsesTool))
}

type step struct {
	Type, ID, Name, Signature string
	Arguments                 json.RawMessage
	Summary, Content          []struct{ Text string }
}

var stepKinds = map[string]Kind{"thought": ReasoningBlock, "model_output": TextBlock, "function_call": CallBlock}

func (r *Reply) openStep(s step) {
	b := r.open(stepKinds[s.Type])
	for _, part := range slices.Concat(s.Summary, s.Content) {
		b.add(part.Text)
	}
	// The arguments stand unless fragments follow.
	b.Signature, b.Call = s.Signature, Call{ID: s.ID, Name: s.Name, Args: string(s.Arguments)}
}

type interaction struct {
	ID, Status string
	Steps      []step
	Usage      struct {
		Input  int `json:"total_input_tokens"`
		Output int `json:"total_output_tokens"`
	}
}

func (r *Reply) endInteraction(i interaction) {
	r.identify(i.ID)
	r.Reason, r.InputTokens, r.OutputTokens = i.Status, i.Usage.Input, i.Usage.Output
	r.Finished = i.Status != "" && i.Status != "in_progress" && i.Status != "failed"
}

func readInteractionsDocument(r *Reply, body []byte) {
	var i interaction
	if r.decode(body, &i) {
		for _, s := range i.Steps {
			r.openStep(s)
		}
		r.endInteraction(i)
	}
}

type interactionEvent struct {
	Type        string `json:"event_type"`
	ID          string `json:"interaction_id"`
	Index       int
	Interaction interaction
	Step        step
	Delta       struct {
		Type, Text, Signature string
		Arguments             any // an object, for a tool that the server runs
		Content               struct{ Text string }
	}
}

func readInteractionsStream(r *Reply, contentType string, body []byte) {
	created := false
	for name, data := range r.sse(contentType, body) {
		var e interactionEvent
		if string(data) == "[DONE]" || !r.decode(data, &e) {
			continue
		}
		r.require(name == e.Type, "an event's name is not its type")
		r.require(!r.Finished, "an event follows the end of the interaction")
		if e.Type == "error" {
			r.require(r.failed(data), "an error event has no message")
			continue
		}
		r.require(created != (e.Type == "interaction.created"), "interaction.created is not the first event, or not the only one")
		created = true
		switch e.Type {
		case "interaction.created", "interaction.status_update":
			r.identify(e.Interaction.ID + e.ID)
		case "step.start":
			r.beginBlock(e.Index)
			r.openStep(e.Step)
		case "step.delta", "step.stop":
			fragment, _ := e.Delta.Arguments.(string)
			r.extendBlock(e.Index, e.Delta.Type, e.Delta.Text+e.Delta.Content.Text+fragment, e.Delta.Signature, e.Type == "step.stop")
		case "interaction.completed":
			r.requireClosed()
			r.endInteraction(e.Interaction)
		}
	}
}
