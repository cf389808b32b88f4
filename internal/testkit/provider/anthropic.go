package provider

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// resumptionBeta is the beta without which the field resumption is unknown.
const resumptionBeta = "resumption-2026-10-08"

type anthropicBlock struct {
	Type, Text, Thinking, Signature, Data, ID, Name string

	Input     json.RawMessage
	ToolUseID string `json:"tool_use_id"`
	Content   json.RawMessage
	IsError   bool `json:"is_error"`
}

type anthropicBody struct {
	Model    string
	Stream   bool
	Cap      int      `json:"max_tokens"`
	Betas    []string `json:"anthropic_beta"`
	Thinking struct {
		Type    string
		Binding struct {
			OnMismatch string `json:"prefix_mismatch_behavior"`
		} `json:"block_binding"`
	}
	Resumption *struct{ Type, Token string }
	System     stringOr[[]anthropicBlock]
	Tools      []json.RawMessage
	ToolChoice struct {
		Type, Name string
		Serial     bool `json:"disable_parallel_tool_use"`
	} `json:"tool_choice"`
	OutputConfig any `json:"output_config"`
	Thread       *struct {
		Previous string `json:"previous_message_id"`
	}
	Messages []struct {
		Role    string
		Content stringOr[[]anthropicBlock]
	}
}

func parseAnthropic(r *Request) error {
	var body anthropicBody
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	r.Model, r.Stream, r.Cap = cmp.Or(r.Model, body.Model), r.Stream || body.Stream, body.Cap
	r.Thinks = body.Thinking.Type != "" && body.Thinking.Type != "disabled"
	r.DropsUnbound = body.Thinking.Binding.OnMismatch == "drop_block"
	r.Preamble = append([]json.RawMessage{[]byte(Quote(body.systemPrompt()))}, body.Tools...)
	for _, declared := range body.Tools {
		var t struct {
			Name   string
			Schema json.RawMessage `json:"input_schema"`
		}
		if err := json.Unmarshal(declared, &t); err != nil {
			return err
		}
		r.Tools = append(r.Tools, Tool{Name: t.Name, Schema: t.Schema})
	}
	r.choose(body.ToolChoice.Type, body.ToolChoice.Name)
	r.Serial = body.ToolChoice.Serial
	if body.Thread != nil {
		r.Store, r.Previous = true, body.Thread.Previous
		r.Fixed = fmt.Sprint(r.Model, body.ToolChoice, body.Thinking, body.OutputConfig, r.Betas())
	}
	if r.Previous != "" && (body.systemPrompt() != "" || body.Tools != nil) {
		r.Flaw = "thread: A request that continues a thread may not have system or tools."
	}
	if body.Resumption != nil {
		r.Resumable, r.ResumeToken = body.Resumption.Type == "enabled", body.Resumption.Token
		if !slices.Contains(append(body.Betas, r.Betas()...), resumptionBeta) {
			r.Flaw = "resumption: Extra inputs are not permitted"
		}
	}
	for i, m := range body.Messages {
		r.place = Place{Message: i}
		mayBeEmpty := m.Role == "assistant" && i == len(body.Messages)-1
		if len(m.Content.value) == 0 && (m.Content.text != "" || !mayBeEmpty) {
			r.sayBlock(m.Role, m.Content.text)
		}
		for j, block := range m.Content.value {
			r.place.Block = j
			r.addAnthropicBlock(m.Role, block)
		}
	}
	return nil
}

// systemPrompt leaves out the block in which Claude Code says who is billed, which differs with each request.
func (b *anthropicBody) systemPrompt() string {
	texts := []string{b.System.text}
	for _, block := range b.System.value {
		if !strings.HasPrefix(block.Text, "x-anthropic-billing-header:") {
			texts = append(texts, block.Text)
		}
	}
	return strings.Join(texts, "")
}

// Betas lists the betas that the request's headers ask for, sorted.
func (r *Request) Betas() []string {
	joined := strings.Join(r.Header.Values("Anthropic-Beta"), " ")
	return slices.Sorted(strings.FieldsSeq(strings.ReplaceAll(joined, ",", " ")))
}

func (r *Request) addAnthropicBlock(role string, b anthropicBlock) {
	switch b.Type {
	case "text":
		r.sayBlock(role, b.Text)
	case "thinking", "redacted_thinking":
		r.add(Item{Kind: Reasoning, Text: b.Thinking, Signature: cmp.Or(b.Signature, b.Data)})
	case "tool_use":
		r.add(Item{Kind: Called, ID: b.ID, Name: b.Name, Text: string(b.Input)})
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
