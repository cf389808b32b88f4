package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/wholecall/wholecall/conversation"
)

const (
	toolName   = "total_stock"
	toolSchema = `{"type": "object", "required": ["items"], "properties": {"items": {"type": "array", "items":
		{"type": "object", "required": ["name", "count"], "properties": {"name": {"type": "string"}, "count": {"type": "integer"}}}}}}`

	maxRequests = 5 // for one prompt
)

func totalStock(args []byte) (string, error) {
	var stock struct{ Items []struct{ Count int } }
	if err := json.Unmarshal(args, &stock); err != nil {
		return "", err
	}
	total := 0
	for _, item := range stock.Items {
		total += item.Count
	}
	return strconv.Itoa(total), nil
}

type agent struct {
	url    string
	memory memory
	out    io.Writer
}

// ask runs the tool loop until the model answers in words.
func (a agent) ask(prompt string) (string, error) {
	if err := a.memory.Add(message{Role: "user", Content: prompt}); err != nil {
		return "", err
	}
	for range maxRequests {
		reply, calls, err := a.memory.next(a.url)
		if failure, ok := errors.AsType[*conversation.Failure](err); ok {
			fmt.Fprintf(a.out, "discarded a turn (%s); sending the same request again\n", failure.Kind)
			continue
		}
		if err != nil || len(calls) == 0 {
			return reply.Content, err
		}
		for _, call := range calls {
			fmt.Fprintf(a.out, "call: %s %s\n", call.Name, call.Args)
			output, failure := totalStock(call.Args)
			if err := a.memory.Answer(call, output, failure); err != nil {
				return "", err
			}
		}
	}
	return "", fmt.Errorf("no answer after %d requests", maxRequests)
}
