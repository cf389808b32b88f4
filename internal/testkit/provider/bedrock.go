package provider

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/aws/smithy-go/eventstream"
)

const awsContentType = "application/vnd.amazon.eventstream"

type bedrockBlock struct {
	Text             *string
	ReasoningContent *struct {
		ReasoningText   struct{ Text, Signature string }
		RedactedContent string
	}
	ToolUse *struct {
		ToolUseID, Name string
		Input           json.RawMessage
	}
	ToolResult *struct {
		ToolUseID, Status string
		Content           prose
	}
}

func parseBedrock(r *Request) error {
	var body struct {
		InferenceConfig              struct{ MaxTokens int }
		AdditionalModelRequestFields struct{ Thinking *struct{ Type string } }
		System                       prose
		ToolConfig                   struct {
			Tools []struct {
				ToolSpec *struct {
					Name        string
					Description string
					InputSchema struct{ JSON json.RawMessage }
				}
			}
			ToolChoice map[string]struct{ Name string }
		}
		Messages []struct {
			Role    string
			Content []bedrockBlock
		}
	}
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	r.Cap = body.InferenceConfig.MaxTokens
	r.Preamble = []json.RawMessage{[]byte(Quote(string(body.System)))}
	for _, t := range body.ToolConfig.Tools {
		if t.ToolSpec != nil {
			spec, _ := json.Marshal(t.ToolSpec) // it was decoded from JSON
			r.Preamble = append(r.Preamble, spec)
			r.Tools = append(r.Tools, Tool{Name: t.ToolSpec.Name, Schema: t.ToolSpec.InputSchema.JSON})
		}
	}
	for mode, choice := range body.ToolConfig.ToolChoice {
		r.choose(mode, choice.Name)
	}
	thinking := body.AdditionalModelRequestFields.Thinking
	r.Thinks = thinking != nil && thinking.Type != "disabled"
	for i, m := range body.Messages {
		if len(m.Content) == 0 {
			r.Flaw = "the content of a message must not be empty"
		}
		for j, block := range m.Content {
			r.place = Place{i, j}
			r.addBedrockBlock(m.Role, block)
		}
	}
	return nil
}

func (r *Request) addBedrockBlock(role string, b bedrockBlock) {
	switch call, result, reasoning := b.ToolUse, b.ToolResult, b.ReasoningContent; {
	case b.Text != nil:
		r.sayBlock(role, *b.Text)
	case reasoning != nil:
		r.add(Item{Kind: Reasoning, Text: reasoning.ReasoningText.Text, Signature: reasoning.ReasoningText.Signature + reasoning.RedactedContent})
	case call != nil:
		r.add(Item{Kind: Called, ID: call.ToolUseID, Name: call.Name, Text: string(call.Input)})
	case result != nil:
		r.add(Item{Kind: Result, ID: result.ToolUseID, Text: string(result.Content), IsError: result.Status == "error"})
	}
	if (b.ToolUse != nil || b.ToolResult != nil) && len(r.Tools) == 0 {
		r.Flaw = "toolConfig must be defined when the messages hold toolUse or toolResult blocks"
	}
}

var bedrockFinish = map[Finish]string{
	Stop: "end_turn", ToolCalls: "tool_use", Length: "max_tokens", Filter: "content_filtered", MalformedCall: "malformed_tool_use",
}

func bedrockUsage(reply *Reply) string {
	return fmt.Sprintf(`"usage":{"inputTokens":%d,"outputTokens":%d,"totalTokens":%d},"metrics":{"latencyMs":1}`,
		reply.InputTokens, reply.OutputTokens, reply.InputTokens+reply.OutputTokens)
}

func bedrockIdentity(c *Call) string {
	return `"toolUseId":` + Quote(c.ID) + `,"name":` + Quote(c.Name)
}

func bedrockDocument(_ *Request, reply *Reply) string {
	var content []string
	if reply.Reasoning != "" || reply.Signature != "" {
		content = append(content, `{"reasoningContent":{"reasoningText":{"text":`+Quote(reply.Reasoning)+member("signature", reply.Signature)+`}}}`)
	}
	if reply.Text != "" {
		content = append(content, `{"text":`+Quote(reply.Text)+`}`)
	}
	for i := range reply.Calls {
		c := &reply.Calls[i]
		content = append(content, `{"toolUse":{`+bedrockIdentity(c)+`,"input":`+c.object()+`}}`)
	}
	return fmt.Sprintf(`{"output":{"message":{"role":"assistant","content":%s}},"stopReason":%q,%s}`,
		list(content), bedrockFinish[reply.Finish], bedrockUsage(reply))
}

// awsFrame adds an eventstream message of a class, "event" or "exception".
func (b *Body) awsFrame(class, kind, payload string) {
	message := eventstream.Message{Payload: []byte(payload)}
	message.Headers.Set(":"+class+"-type", eventstream.StringValue(kind))
	message.Headers.Set(":content-type", eventstream.StringValue("application/json"))
	message.Headers.Set(":message-type", eventstream.StringValue(class))
	var frame strings.Builder
	// Encoding fails only if the writer does, and a Builder does not.
	_ = eventstream.NewEncoder().Encode(&frame, message)
	b.add(frame.String())
}

func (b *Body) awsEvent(kind, payload string) { b.awsFrame("event", kind, payload) }

func streamBedrock(b *Body, _ *Request, reply *Reply) {
	b.ContentType = awsContentType
	index := 0
	block := func(kind, members string) {
		b.awsEvent("contentBlock"+kind, fmt.Sprintf(`{"contentBlockIndex":%d%s,"p":"abcd"}`, index, members))
	}
	delta := func(members string) { block("Delta", `,"delta":{`+members+`}`) }
	stop := func() { block("Stop", ""); index++ }

	b.awsEvent("messageStart", `{"role":"assistant","p":"abcd"}`)
	if reply.Reasoning != "" || reply.Signature != "" {
		b.each(reply.Split(reply.Reasoning), InReasoning, func(piece string) { delta(`"reasoningContent":{"text":` + Quote(piece) + `}`) })
		delta(`"reasoningContent":{"signature":` + Quote(reply.Signature) + `}`)
		stop()
	}
	if reply.Text != "" {
		b.each(reply.Split(reply.Text), InText, func(piece string) { delta(`"text":` + Quote(piece)) })
		stop()
	}
	if reply.Quirk == IndexOffset {
		index++
	}
	for i := range reply.Calls {
		c := &reply.Calls[i]
		block("Start", `,"start":{"toolUse":{`+bedrockIdentity(c)+`}}`)
		b.arguments(c, func(fragment string) { delta(`"toolUse":{"input":` + Quote(fragment) + `}`) })
		if reply.Finish != Length || c != reply.Last() {
			stop()
		}
		b.called()
	}
	b.awsEvent("messageStop", `{"stopReason":"`+bedrockFinish[reply.Finish]+`"}`)
	b.awsEvent("metadata", "{"+bedrockUsage(reply)+"}")
}

func awsErrorType(status int) string {
	return byStatus(status, "ValidationException", "ThrottlingException", "ServiceUnavailableException")
}

func bedrockFailure(f Failure) string { return `{"message":` + Quote(f.Message) + `}` }

func interruptBedrock(b *Body, _ *Request, _ *Reply, f Failure) {
	kind := awsErrorType(f.Status)
	b.awsFrame("exception", strings.ToLower(kind[:1])+kind[1:], bedrockFailure(f))
}
