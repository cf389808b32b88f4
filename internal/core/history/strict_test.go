package history_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// These functions refuse what a strict provider refuses.

func (d dialect) messages(body []byte) ([]obj, error) {
	var request map[string]json.RawMessage
	var messages []obj
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, err
	}
	err := json.Unmarshal(request[d.key], &messages)
	return messages, err
}

func (d dialect) accepts(body []byte) error {
	messages, err := d.messages(body)
	if err != nil {
		return err
	}
	return d.check(messages)
}

func objects(v any) (list []obj) {
	values, _ := v.([]any)
	for _, value := range values {
		list = append(list, value.(obj))
	}
	return list
}

func isObject(v any) bool {
	_, ok := v.(obj)
	return ok
}

func holdsObject(v any) bool {
	text, _ := v.(string)
	var inner any
	return json.Unmarshal([]byte(text), &inner) == nil && isObject(inner)
}

// A tally follows the open calls and keeps every breach.
type tally struct {
	open []any
	err  error
}

func (t *tally) require(ok bool, format string, args ...any) {
	if !ok {
		t.err = errors.Join(t.err, fmt.Errorf(format, args...))
	}
}

func (t *tally) call(id any, argsOK bool) {
	t.require(argsOK, "call %v has arguments that are no object", id)
	t.require(id != "" && !slices.Contains(t.open, id), "id %q is empty or repeated", id)
	t.open = append(t.open, id)
}

func (t *tally) result(id any) {
	at := slices.Index(t.open, id)
	t.require(at >= 0, "result %v answers no call", id)
	if at >= 0 {
		t.open = slices.Delete(t.open, at, at+1)
	}
}

func (t *tally) settled() error {
	t.require(len(t.open) == 0, "calls %v have no result", t.open)
	t.open = nil
	return t.err
}

func checkChat(messages []obj) error {
	var t tally
	for _, m := range messages {
		if m["role"] == "tool" {
			t.result(m["tool_call_id"])
			continue
		}
		_ = t.settled()
		for _, call := range objects(m["tool_calls"]) {
			t.call(call["id"], holdsObject(call["function"].(obj)["arguments"]))
		}
	}
	return t.settled()
}

func checkOllama(messages []obj) error {
	var t tally
	for _, m := range messages {
		for _, call := range objects(m["tool_calls"]) {
			args := call["function"].(obj)["arguments"]
			t.require(args == nil || isObject(args), "arguments %v are no object", args)
		}
	}
	return t.err
}

func checkResponses(items []obj) error {
	var t tally
	for _, item := range items {
		switch {
		case item["type"] == "function_call":
			t.call(item["call_id"], holdsObject(item["arguments"]))
		case item["type"] == "function_call_output":
			t.result(item["call_id"])
		case item["role"] == "user":
			_ = t.settled()
		}
	}
	return t.settled()
}

// checkBlocks wants results at the head of the next message. With joins, model messages in a row count as one.
func checkBlocks(messages []obj, joins bool, read func(t *tally, block obj) (isResult bool)) error {
	var t tally
	for i, m := range messages {
		fromModel := m["role"] == "assistant"
		if fromModel && (!joins || i == 0 || messages[i-1]["role"] != "assistant") {
			_ = t.settled()
		}
		_, isText := m["content"].(string)
		t.require(isText || len(objects(m["content"])) > 0, "message %d is empty", i)
		for _, block := range objects(m["content"]) {
			t.require(block["text"] != "", "message %d has a blank block", i)
			if !read(&t, block) && !fromModel {
				_ = t.settled()
			}
		}
		if !fromModel {
			_ = t.settled()
		}
	}
	return t.settled()
}

func checkAnthropic(messages []obj) error {
	return checkBlocks(messages, true, func(t *tally, block obj) bool {
		switch block["type"] {
		case "tool_use":
			t.call(block["id"], isObject(block["input"]))
		case "tool_result":
			t.result(block["tool_use_id"])
		}
		return block["type"] == "tool_result"
	})
}

func checkBedrock(messages []obj) error {
	return checkBlocks(messages, false, func(t *tally, block obj) bool {
		if call, ok := block["toolUse"].(obj); ok {
			t.call(call["toolUseId"], isObject(call["input"]))
		}
		result, ok := block["toolResult"].(obj)
		if ok {
			t.result(result["toolUseId"])
		}
		return ok
	})
}

// checkGemini wants as many responses as calls, in the next message.
func checkGemini(messages []obj) error {
	var t tally
	open := 0
	for i, m := range messages {
		t.require(len(objects(m["parts"])) > 0, "message %d is empty", i)
		for _, part := range objects(m["parts"]) {
			if call, ok := part["functionCall"].(obj); ok {
				t.require(call["args"] == nil || isObject(call["args"]), "arguments %v are no object", call["args"])
				open++
			} else if part["functionResponse"] != nil {
				open--
			}
		}
		if m["role"] != "model" || i == len(messages)-1 {
			t.require(open == 0, "calls and responses differ by %d at message %d", open, i)
		}
	}
	return t.err
}
