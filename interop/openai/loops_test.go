package openai

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"
	"github.com/openai/openai-go/v3/shared"
)

const (
	maxTurns = 5
	tokenCap = 4000
)

var errEndless = errors.New("the model never stopped calling tools")

func chatLoop(t *testing.T, a *agent) (string, error) {
	params := openai.ChatCompletionNewParams{
		Model: "m", MaxCompletionTokens: openai.Int(tokenCap),
		Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(prompt)},
		Tools:    []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(shared.FunctionDefinitionParam{Name: "write", Parameters: writeSchema})},
	}
	for range maxTurns {
		message, err := chatTurn(t, a, params)
		if err != nil || len(message.ToolCalls) == 0 {
			return message.Content, err
		}
		params.Messages = append(params.Messages, message.ToParam())
		for _, call := range message.ToolCalls {
			if !a.stream {
				a.ran = append(a.ran, call.Function.Arguments)
			}
			params.Messages = append(params.Messages, openai.ToolMessage(result, call.ID))
		}
	}
	return "", errEndless
}

// chatTurn runs a streamed call as soon as the accumulator reports it, as the SDK's own example does.
func chatTurn(t *testing.T, a *agent, params openai.ChatCompletionNewParams) (none openai.ChatCompletionMessage, _ error) {
	if !a.stream {
		completion, err := a.client.Chat.Completions.New(t.Context(), params)
		if err != nil {
			return none, err
		}
		return completion.Choices[0].Message, nil
	}
	params.StreamOptions.IncludeUsage = openai.Bool(true)
	stream := a.client.Chat.Completions.NewStreaming(t.Context(), params)
	defer stream.Close()
	var acc openai.ChatCompletionAccumulator
	for stream.Next() {
		chunk := stream.Current()
		if !acc.AddChunk(chunk) {
			return none, fmt.Errorf("the accumulator refuses %s", chunk.RawJSON())
		}
		if call, ok := acc.JustFinishedToolCall(); ok {
			a.ran = append(a.ran, call.Arguments)
		}
		if len(chunk.Choices) == 1 && chunk.Choices[0].Delta.RawJSON() == "{}" && chunk.Choices[0].FinishReason == "" {
			a.keepAlives++
		}
	}
	if err := stream.Err(); err != nil {
		return none, err
	}
	return acc.Choices[0].Message, nil
}

// A memory is how a Responses client carries a turn into its next request.
type memory string

const (
	replayed   memory = "replayed"   // nothing is stored, and the output items are sent back
	encrypted  memory = "encrypted"  // the same, with encrypted reasoning
	resent     memory = "resent"     // the response is stored, and its items are sent back all the same
	chained    memory = "chained"    // previous_response_id
	referenced memory = "referenced" // an item_reference for each output item
)

func (m memory) loop(t *testing.T, a *agent) (string, error) {
	params := m.params()
	for range maxTurns {
		response, err := responsesTurn(t, a, params)
		if err != nil {
			return "", err
		}
		if !m.advance(&params, response) {
			return response.OutputText(), nil
		}
	}
	return "", errEndless
}

func (m memory) params() responses.ResponseNewParams {
	params := responses.ResponseNewParams{
		Model: "m", MaxOutputTokens: openai.Int(tokenCap),
		Tools: []responses.ToolUnionParam{responses.ToolParamOfFunction("write", writeSchema, false)},
	}
	params.Input.OfInputItemList = responses.ResponseInputParam{responses.ResponseInputItemParamOfMessage(prompt, "user")}
	if m == replayed || m == encrypted {
		params.Store = openai.Bool(false)
	}
	if m == encrypted {
		params.Include = []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent}
	}
	return params
}

// advance adds a turn and the results of its calls to the request, and reports whether it had any.
func (m memory) advance(params *responses.ResponseNewParams, response *responses.Response) bool {
	input := &params.Input.OfInputItemList
	var results responses.ResponseInputParam
	for _, item := range response.Output {
		if item.Type != "reasoning" || m != replayed { // which has nothing to send back
			*input = append(*input, m.recall(item))
		}
		if item.Type == "function_call" {
			results = append(results, rawItem(fmt.Sprintf(`{"type":"function_call_output","call_id":%q,"output":%q}`, item.CallID, result)))
		}
	}
	*input = append(*input, results...)
	if m == chained {
		*input, params.PreviousResponseID = results, openai.String(response.ID)
	}
	return len(results) > 0
}

func (m memory) recall(item responses.ResponseOutputItemUnion) responses.ResponseInputItemUnionParam {
	if m == referenced {
		return responses.ResponseInputItemParamOfItemReference(item.ID)
	}
	return rawItem(item.RawJSON())
}

func rawItem(text string) responses.ResponseInputItemUnionParam {
	return param.Override[responses.ResponseInputItemUnionParam](json.RawMessage(text))
}

// responsesTurn runs a streamed call at output_item.done, and takes its output from those events, as Codex does.
func responsesTurn(t *testing.T, a *agent, params responses.ResponseNewParams) (*responses.Response, error) {
	run := func(item responses.ResponseOutputItemUnion) {
		if item.Type == "function_call" {
			a.ran = append(a.ran, item.AsFunctionCall().Arguments)
		}
	}
	if !a.stream {
		response, err := a.client.Responses.New(t.Context(), params)
		if err != nil {
			return nil, err
		}
		for _, item := range response.Output {
			run(item)
		}
		return response, nil
	}
	stream := a.client.Responses.NewStreaming(t.Context(), params)
	defer stream.Close()
	var acc responses.ResponseAccumulator
	var done []responses.ResponseOutputItemUnion
	for stream.Next() {
		e := stream.Current()
		var same responses.ResponsesServerEventUnion // the accumulator takes the WebSocket spelling of an event
		if err := json.Unmarshal([]byte(e.RawJSON()), &same); err != nil {
			return nil, err
		}
		if err := acc.AddEvent(same); err != nil {
			return nil, fmt.Errorf("the accumulator refuses %s: %w", e.RawJSON(), err)
		}
		switch e.Type {
		case "response.output_item.done":
			run(e.Item)
			done = append(done, e.Item)
		case "keepalive":
			a.keepAlives++
		}
	}
	if err := stream.Err(); err != nil {
		return nil, err
	}
	response, err := acc.ReconstructedResponse()
	if err == nil && len(response.Output) == 0 {
		response.Output = done
	}
	return response, err
}
