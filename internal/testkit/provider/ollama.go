package provider

import (
	"cmp"
	"encoding/json"
	"fmt"
)

func parseOllama(r *Request) error {
	var body struct {
		Model   string
		Stream  *bool
		Think   any
		Options struct {
			NumPredict float64 `json:"num_predict"`
		}
		Tools    []openAITool
		Messages []struct {
			Role, Content string
			ToolName      string `json:"tool_name"`
			ToolCallID    string `json:"tool_call_id"`
			ToolCalls     []struct {
				ID       string
				Function struct {
					Name      string
					Arguments json.RawMessage
				}
			} `json:"tool_calls"`
		}
	}
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	r.Model, r.Stream, r.Cap = body.Model, body.Stream == nil || *body.Stream, max(int(body.Options.NumPredict), 0)
	r.Thinks = body.Think != nil && body.Think != false
	r.declare(body.Tools, "")
	for _, m := range body.Messages {
		if m.Role == "tool" {
			r.add(Item{Kind: Result, ID: m.ToolCallID, Name: m.ToolName, Text: m.Content})
			continue
		}
		r.say(m.Role, m.Content)
		for _, c := range m.ToolCalls {
			r.add(Item{Kind: Called, ID: c.ID, Name: c.Function.Name, Text: cmp.Or(string(c.Function.Arguments), "{}")})
		}
	}
	return nil
}

// ollamaLine returns a line whose message has the given members, each after a comma.
func ollamaLine(req *Request, reply *Reply, content, members string, done bool) string {
	end := `"done":false`
	if done {
		reason := "stop"
		if reply.Finish == Length {
			reason = "length"
		}
		end = fmt.Sprintf(`"done":true,"done_reason":%q,"prompt_eval_count":%d,"eval_count":%d`,
			reason, reply.InputTokens, reply.OutputTokens)
	}
	return fmt.Sprintf(`{"model":%s,"created_at":"2026-01-01T00:00:00Z","message":{"role":"assistant","content":%s%s},%s}`+"\n",
		Quote(req.Model), Quote(content), members, end)
}

func ollamaCall(reply *Reply, i int) string {
	c := &reply.Calls[i]
	return fmt.Sprintf(`{"function":{"index":%d,"name":%s,"arguments":%s}%s}`, i, Quote(c.Name), c.object(), member("id", c.ID))
}

func ollamaDocument(req *Request, reply *Reply) string {
	members := member("thinking", reply.Reasoning)
	var calls []string
	for i := range reply.Calls {
		calls = append(calls, ollamaCall(reply, i))
	}
	if calls != nil {
		members += `,"tool_calls":` + list(calls)
	}
	return ollamaLine(req, reply, reply.Text, members, true)
}

func streamOllama(b *Body, req *Request, reply *Reply) {
	b.ContentType, b.Atomic = "application/x-ndjson", true
	b.each(reply.Split(reply.Reasoning), InReasoning, func(piece string) { b.add(ollamaLine(req, reply, "", member("thinking", piece), false)) })
	b.each(reply.Split(reply.Text), InText, func(piece string) { b.add(ollamaLine(req, reply, piece, "", false)) })
	for i := range reply.Calls {
		b.add(ollamaLine(req, reply, "", `,"tool_calls":[`+ollamaCall(reply, i)+`]`, false))
		b.called()
	}
	b.add(ollamaLine(req, reply, "", "", true))
}

func ollamaFailure(f Failure) string { return `{"error":` + Quote(f.Message) + `}` }

func interruptOllama(b *Body, _ *Request, _ *Reply, f Failure) { b.add(ollamaFailure(f) + "\n") }
