package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// This file stands in for an SDK: it streams one Chat completion and joins its pieces.

type message struct {
	Role       string     `json:"role"`
	Content    string     `json:"content"`
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
}

type toolCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

type chunk struct {
	Choices []struct {
		Delta        message
		FinishReason string `json:"finish_reason"`
	}
}

func complete(url string, messages any) (reply message, finish string, err error) {
	tool := map[string]any{"type": "function", "function": map[string]any{"name": toolName, "parameters": json.RawMessage(toolSchema)}}
	body, err := json.Marshal(map[string]any{"model": "mock", "stream": true, "messages": messages, "tools": []any{tool}})
	if err != nil {
		return reply, "", err
	}
	response, err := http.Post(url+"/v1/chat/completions", "application/json", bytes.NewReader(body))
	if err != nil {
		return reply, "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(response.Body, 1<<10))
		return reply, "", fmt.Errorf("the provider answered %s: %s", response.Status, bytes.TrimSpace(text))
	}
	reply.Role = "assistant"
	lines := bufio.NewScanner(response.Body)
	for lines.Scan() {
		data, ok := strings.CutPrefix(lines.Text(), "data: ")
		if !ok || data == "[DONE]" {
			continue
		}
		var c chunk
		if err := json.Unmarshal([]byte(data), &c); err != nil {
			return reply, "", err
		}
		for _, choice := range c.Choices {
			reply.join(choice.Delta)
			finish = cmp.Or(choice.FinishReason, finish)
		}
	}
	return reply, finish, lines.Err()
}

func (m *message) join(delta message) {
	m.Content += delta.Content
	for _, piece := range delta.ToolCalls {
		if piece.ID != "" || len(m.ToolCalls) == 0 {
			m.ToolCalls = append(m.ToolCalls, piece)
		} else {
			m.ToolCalls[len(m.ToolCalls)-1].Function.Arguments += piece.Function.Arguments
		}
	}
}
