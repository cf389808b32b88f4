// Package conversation_test drives package conversation with the official SDKs' own values.
package conversation_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/wholecall/wholecall/conversation"
	"github.com/wholecall/wholecall/wholecalltest"
)

// Nothing is required, so the schema alone would accept input that an SDK had emptied.
var list = conversation.Tool{Name: "list", Schema: json.RawMessage(`{"type":"object","properties":{"dir":{"type":"string"}}}`)}

const listArgs = `{"dir":"/srv/app/a/rather/long/path"}`

// A step asks for one turn and commits it.
type step func(t *testing.T, url string, c *conversation.Conversation) ([]conversation.Call, error)

func openAI(url string) openai.Client {
	return openai.NewClient(option.WithBaseURL(url+"/v1"), option.WithAPIKey("dummy"), option.WithMaxRetries(0))
}

func claude(url string) anthropic.Client {
	return anthropic.NewClient(anthropicoption.WithBaseURL(url), anthropicoption.WithAPIKey("dummy"), anthropicoption.WithMaxRetries(0))
}

func chatStream(t *testing.T, url string, c *conversation.Conversation) ([]conversation.Call, error) {
	client, turn := openAI(url), c.Stage()
	stream := client.Chat.Completions.NewStreaming(t.Context(), openai.ChatCompletionNewParams{Model: "m"}, option.WithJSONSet("messages", c.Messages()))
	defer stream.Close()
	var reply openai.ChatCompletionAccumulator
	for stream.Next() {
		reply.AddChunk(stream.Current())
	}
	if err := stream.Err(); err != nil {
		return nil, err
	}
	return turn.Commit(reply.Choices[0].FinishReason, reply.Choices[0].Message.ToParam())
}

func chatWhole(t *testing.T, url string, c *conversation.Conversation) ([]conversation.Call, error) {
	client, turn := openAI(url), c.Stage()
	reply, err := client.Chat.Completions.New(t.Context(), openai.ChatCompletionNewParams{Model: "m"}, option.WithJSONSet("messages", c.Messages()))
	if err != nil {
		return nil, err
	}
	return turn.Commit(reply.Choices[0].FinishReason, reply.Choices[0].Message)
}

func responsesWhole(t *testing.T, url string, c *conversation.Conversation) ([]conversation.Call, error) {
	client, turn := openAI(url), c.Stage()
	reply, err := client.Responses.New(t.Context(), responses.ResponseNewParams{Model: "m"}, option.WithJSONSet("input", c.Messages()))
	if err != nil {
		return nil, err
	}
	return turn.Commit(string(reply.Status), reply.Output)
}

func anthropicStream(observe bool) step {
	return func(t *testing.T, url string, c *conversation.Conversation) ([]conversation.Call, error) {
		client, turn := claude(url), c.Stage()
		stream := client.Messages.NewStreaming(t.Context(), anthropic.MessageNewParams{Model: "m", MaxTokens: 1000}, anthropicoption.WithJSONSet("messages", c.Messages()))
		defer stream.Close()
		var reply anthropic.Message
		for stream.Next() {
			if observe {
				turn.Observe(stream.Current())
			}
			if err := reply.Accumulate(stream.Current()); err != nil {
				return nil, err
			}
		}
		if err := stream.Err(); err != nil {
			return nil, err
		}
		if observe {
			return turn.Commit(string(reply.StopReason), reply.ToParam())
		}
		return turn.Commit(string(reply.StopReason), reply)
	}
}

func anthropicWhole(t *testing.T, url string, c *conversation.Conversation) ([]conversation.Call, error) {
	client, turn := claude(url), c.Stage()
	reply, err := client.Messages.New(t.Context(), anthropic.MessageNewParams{Model: "m", MaxTokens: 1000}, anthropicoption.WithJSONSet("messages", c.Messages()))
	if err != nil {
		return nil, err
	}
	turn.Observe(reply)
	return turn.Commit(string(reply.StopReason), reply)
}

func model(r *wholecalltest.Request) wholecalltest.Turn {
	if r.Answered() {
		return wholecalltest.Turn{Text: "Found " + r.Results[0].Text}
	}
	return wholecalltest.Turn{Reasoning: "I should look.", Text: "Looking.", Calls: []wholecalltest.Call{{Name: list.Name, Args: listArgs}}}
}

func TestFailedTurnIsSentAgainAndTheLoopEnds(t *testing.T) {
	askOpenAI, askClaude := openai.UserMessage("Look."), anthropic.NewUserMessage(anthropic.NewTextBlock("Look."))
	for _, tc := range []struct {
		name    string
		dialect conversation.Dialect
		prompt  any
		next    step
		fault   wholecalltest.Fault
		kind    string
	}{
		{"chat stream", conversation.Chat, askOpenAI, chatStream, wholecalltest.Truncated, "truncated"},
		{"chat stream without an end", conversation.Chat, askOpenAI, chatStream, wholecalltest.CleanEOF, "unfinished"},
		{"chat", conversation.Chat, askOpenAI, chatWhole, wholecalltest.Truncated, "truncated"},
		{"responses", conversation.Responses, responses.ResponseInputItemParamOfMessage("Look.", "user"), responsesWhole, wholecalltest.Truncated, "truncated"},
		{"anthropic stream", conversation.Anthropic, askClaude, anthropicStream(true), wholecalltest.Truncated, "truncated"},
		{"anthropic stream unobserved", conversation.Anthropic, askClaude, anthropicStream(false), wholecalltest.Truncated, "truncated"},
		{"anthropic", conversation.Anthropic, askClaude, anthropicWhole, wholecalltest.Capped, "unfinished"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			upstream := &wholecalltest.Upstream{Model: model, Faults: wholecalltest.Sequence(tc.fault)}
			server := upstream.Start()
			defer server.Close()
			c, err := conversation.New(tc.dialect, list)
			if err != nil || c.Add(tc.prompt) != nil {
				t.Fatalf("cannot start: %v", err)
			}

			_, err = tc.next(t, server.URL, c)
			if failure, ok := errors.AsType[*conversation.Failure](err); !ok || failure.Kind != tc.kind {
				t.Fatalf("the first turn gave %v, want %s", err, tc.kind)
			}
			calls, err := tc.next(t, server.URL, c)
			if err != nil || len(calls) != 1 || string(calls[0].Args) != listArgs {
				t.Fatalf("the retry gave %q, %v", calls, err)
			}
			if err := c.Answer(calls[0], "a.txt", nil); err != nil {
				t.Fatal(err)
			}
			if calls, err := tc.next(t, server.URL, c); err != nil || calls != nil {
				t.Fatalf("the answer gave %q, %v", calls, err)
			}

			sent := upstream.Exchanges()
			if !bytes.Equal(sent[0].Request.Body, sent[1].Request.Body) || sent[2].Request.Results[0].CallID != sent[1].Turn.Calls[0].ID {
				t.Errorf("requests:\n%s\n%s\n%s", sent[0].Request.Body, sent[1].Request.Body, sent[2].Request.Body)
			}
			history, err := json.Marshal(c.Messages())
			if err != nil || !bytes.Contains(history, []byte("Found a.txt")) || bytes.Contains(history, []byte(`:""`)) {
				t.Errorf("the history lacks the answer, or has fields of other variants: %s (%v)", history, err)
			}
		})
	}
}
