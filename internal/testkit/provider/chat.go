package provider

import (
	"cmp"
	"encoding/json"
	"fmt"
)

func parseChat(r *Request) error {
	var body struct {
		Model         string
		Stream        bool
		Effort        string `json:"reasoning_effort"`
		MaxTokens     int    `json:"max_tokens"`
		MaxCompletion int    `json:"max_completion_tokens"`
		StreamOptions struct {
			IncludeUsage bool `json:"include_usage"`
		} `json:"stream_options"`
		Parallel   *bool `json:"parallel_tool_calls"`
		Tools      []openAITool
		ToolChoice stringOr[openAITool] `json:"tool_choice"`
		Messages   []struct {
			Role       string
			Content    prose
			Reasoning  string `json:"reasoning_content"`
			ToolCallID string `json:"tool_call_id"`
			ToolCalls  []struct {
				ID       string
				Function struct{ Name, Arguments string }
				Custom   *struct{ Name, Input string }
			} `json:"tool_calls"`
		}
	}
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	r.Model, r.Stream = cmp.Or(r.Model, body.Model), body.Stream
	r.Cap, r.wantsUsage = cmp.Or(body.MaxCompletion, body.MaxTokens), body.StreamOptions.IncludeUsage
	r.Thinks = body.Effort != "" && body.Effort != "none"
	r.Serial = body.Parallel != nil && !*body.Parallel
	r.declare(body.Tools, "")
	r.chooseOpenAI(body.ToolChoice)
	for i, m := range body.Messages {
		r.place.Message = i
		if m.Role == "tool" {
			r.add(Item{Kind: Result, ID: m.ToolCallID, Text: string(m.Content)})
			continue
		}
		r.say(m.Role, string(m.Content))
		r.History[len(r.History)-1].Opens = true
		if m.ToolCalls != nil && len(m.ToolCalls) == 0 {
			r.Flaw = "tool_calls must not be an empty array"
		}
		for _, c := range m.ToolCalls {
			if c.Custom != nil {
				r.add(Item{Kind: Called, ID: c.ID, Name: c.Custom.Name, Text: c.Custom.Input, FreeForm: true})
			} else {
				r.add(Item{Kind: Called, ID: c.ID, Name: c.Function.Name, Text: c.Function.Arguments, Reasoned: m.Reasoning != ""})
			}
		}
	}
	return nil
}

var chatFinish = map[Finish]string{
	Stop: "stop", ToolCalls: "tool_calls", Length: "length", Filter: "content_filter", Aborted: "abort",
}

func chatUsage(reply *Reply) string {
	return fmt.Sprintf(`"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d}`,
		reply.InputTokens, reply.OutputTokens, reply.InputTokens+reply.OutputTokens)
}

func chatHead(req *Request, reply *Reply, object string) string {
	return fmt.Sprintf(`{"id":%s,"object":%q,"created":%d,"model":%s`, Quote(reply.ID), object, created, Quote(req.Model))
}

// chatKeys returns the key that holds a call, which is also its type, and the key of its arguments.
func chatKeys(c *Call) (kind, arguments string) {
	if c.FreeForm {
		return "custom", "input"
	}
	return "function", "arguments"
}

// chatCall returns the members of a call or of its opening delta, each after a comma.
func chatCall(c *Call, name, arguments string) string {
	kind, key := chatKeys(c)
	inner := member("name", name) + `,"` + key + `":` + arguments
	return member("id", c.ID) + fmt.Sprintf(`,"type":%q,%q:{%s}`, kind, kind, inner[1:])
}

func chatDocument(req *Request, reply *Reply) string {
	message := `{"role":"assistant","content":null`
	if reply.Text != "" || len(reply.Calls) == 0 {
		message = `{"role":"assistant","content":` + Quote(reply.Text)
	}
	message += member("reasoning_content", reply.Reasoning)
	var calls []string
	for i := range reply.Calls {
		c := &reply.Calls[i]
		arguments := Quote(c.Sent())
		if reply.Quirk == ArgsObject && c == reply.Last() {
			arguments = c.object()
		}
		calls = append(calls, "{"+chatCall(c, c.Name, arguments)[1:]+"}")
	}
	if calls != nil {
		message += `,"tool_calls":` + list(calls)
	}
	return fmt.Sprintf(`%s,"choices":[{"index":0,"message":%s},"finish_reason":%q}],%s}`,
		chatHead(req, reply, "chat.completion"), message, chatFinish[reply.Finish], chatUsage(reply))
}
