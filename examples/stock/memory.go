package main

import (
	"encoding/json"

	"github.com/wholecall/wholecall/conversation"
)

// A memory keeps the history. It is all that differs between the two runs.
type memory interface {
	Add(messages ...any) error
	Answer(call conversation.Call, output string, failure error) error

	// next asks the model for a turn, and returns the calls to run.
	next(url string) (message, []conversation.Call, error)
}

// staged lets only a sound turn into the history.
type staged struct{ *conversation.Conversation }

func newStaged() (staged, error) {
	c, err := conversation.New(conversation.Chat, conversation.Tool{Name: toolName, Schema: json.RawMessage(toolSchema)})
	return staged{c}, err
}

func (s staged) next(url string) (message, []conversation.Call, error) {
	turn := s.Stage()
	reply, finish, err := complete(url, s.Messages())
	if err != nil {
		turn.Discard(err)
		return reply, nil, err
	}
	calls, err := turn.Commit(finish, reply)
	return reply, calls, err
}

// unstaged stores whatever arrives, as most agents do.
type unstaged struct{ messages []any }

func (u *unstaged) Add(messages ...any) error {
	u.messages = append(u.messages, messages...)
	return nil
}

func (u *unstaged) Answer(call conversation.Call, output string, failure error) error {
	if failure != nil {
		output = "Error: " + failure.Error()
	}
	return u.Add(message{Role: "tool", ToolCallID: call.ID, Content: output})
}

func (u *unstaged) next(url string) (reply message, calls []conversation.Call, err error) {
	if reply, _, err = complete(url, u.messages); err != nil {
		return reply, nil, err
	}
	for _, call := range reply.ToolCalls {
		calls = append(calls, conversation.Call{ID: call.ID, Name: call.Function.Name, Args: []byte(call.Function.Arguments)})
	}
	return reply, calls, u.Add(reply)
}
