package client

import (
	"bytes"
	"cmp"
	"encoding/json"
)

func ollamaPath(Request) string { return "/api/chat" }

func ollamaCall(c Call) object {
	return put(object{"function": object{"name": c.Name, "arguments": c.input()}}, "id", c.ID)
}

func ollamaBody(r Request) object {
	messages := []object{message("user", r.Prompt)}
	for _, s := range r.Steps {
		said := put(message("assistant", s.Reply.Text), "thinking", s.Reply.Reasoning)
		messages = append(messages, putAll(said, "tool_calls", each(s.Reply.Calls, ollamaCall)))
		for i, c := range s.answered() {
			messages = append(messages, put(object{"role": "tool", "content": s.Results[i], "tool_name": c.Name}, "tool_call_id", c.ID))
		}
		if s.Say != "" {
			messages = append(messages, message("user", s.Say))
		}
	}
	body := object{"model": r.Model, "stream": r.Stream, "messages": messages, "options": put(object{}, "num_predict", r.Cap)}
	return putAll(put(body, "think", r.Thinking), "tools", each(r.Tools, chatTool))
}

// readOllamaDocument also reads one line of a stream.
func readOllamaDocument(r *Reply, data []byte) {
	var line struct {
		Error      string
		Done       bool
		DoneReason string `json:"done_reason"`
		Input      int    `json:"prompt_eval_count"`
		Output     int    `json:"eval_count"`
		Message    struct {
			Content, Thinking string
			ToolCalls         []struct {
				ID       string
				Function struct {
					Name      string
					Arguments json.RawMessage
				}
			} `json:"tool_calls"`
		}
	}
	if !r.decode(data, &line) {
		return
	}
	r.require(!r.Finished && r.Error == "", "a line follows the last one")
	r.Error = cmp.Or(r.Error, line.Error)
	r.write(ReasoningBlock, line.Message.Thinking)
	r.write(TextBlock, line.Message.Content)
	for _, c := range line.Message.ToolCalls {
		r.open(CallBlock).Call = Call{ID: c.ID, Name: c.Function.Name, Args: string(c.Function.Arguments)}
	}
	if line.Done {
		r.Finished, r.Reason, r.InputTokens, r.OutputTokens = true, line.DoneReason, line.Input, line.Output
	}
}

func readOllamaStream(r *Reply, _ string, body []byte) {
	for line := range bytes.Lines(body) {
		if r.require(len(bytes.TrimSpace(line)) > 0, "a line is blank") {
			readOllamaDocument(r, line)
		}
	}
}
