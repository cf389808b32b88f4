// Package mock_test checks wholecalltest itself against the official Go SDKs, with no proxy between them.
package mock_test

import (
	"encoding/json"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/document"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"
	"github.com/ollama/ollama/api"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"google.golang.org/genai"

	"github.com/wholecall/wholecall/wholecalltest"
)

const (
	args   = `{"path":"a long enough name.txt"}`
	answer = "It is saved."
)

// provider thinks and makes one call, then answers its result. It refuses a replay that breaks its signature.
func provider(t *testing.T) string {
	server := (&wholecalltest.Upstream{Model: func(r *wholecalltest.Request) wholecalltest.Turn {
		if r.Answered() {
			return wholecalltest.Turn{Text: answer}
		}
		return wholecalltest.Turn{
			Reasoning: "A file is wanted.", Text: "I will save it now.", Calls: []wholecalltest.Call{{Name: "save", Args: args}},
		}
	}}).Start()
	t.Cleanup(server.Close)
	return server.URL
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestChat(t *testing.T) {
	c := openai.NewClient(option.WithBaseURL(provider(t)+"/v1"), option.WithAPIKey("dummy"))
	params := openai.ChatCompletionNewParams{Model: "m", Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("Go.")}}
	var first openai.ChatCompletionAccumulator
	stream := c.Chat.Completions.NewStreaming(t.Context(), params)
	for stream.Next() {
		first.AddChunk(stream.Current())
	}
	must(t, stream.Err())
	said := first.Choices[0].Message
	expect(t, said.ToolCalls[0].Function.Arguments, args)

	params.Messages = append(params.Messages, said.ToParam(), openai.ToolMessage("ok", said.ToolCalls[0].ID))
	second, err := c.Chat.Completions.New(t.Context(), params)
	must(t, err)
	expect(t, second.Choices[0].Message.Content, answer)
}

func TestStoredResponses(t *testing.T) {
	c := openai.NewClient(option.WithBaseURL(provider(t)+"/v1"), option.WithAPIKey("dummy"))
	params := responses.ResponseNewParams{Model: "m", Input: responses.ResponseNewParamsInputUnion{OfString: openai.String("Go.")}}
	var first responses.Response
	stream := c.Responses.NewStreaming(t.Context(), params)
	for stream.Next() {
		first = stream.Current().Response
	}
	must(t, stream.Err())
	call := first.Output[2].AsFunctionCall()
	expect(t, call.Arguments, args)

	params.PreviousResponseID = openai.String(first.ID)
	result := []map[string]string{{"type": "function_call_output", "call_id": call.CallID, "output": "ok"}}
	second, err := c.Responses.New(t.Context(), params, option.WithJSONSet("input", result))
	must(t, err)
	expect(t, second.OutputText(), answer)
}

func TestAnthropic(t *testing.T) {
	c := anthropic.NewClient(anthropicoption.WithBaseURL(provider(t)), anthropicoption.WithAPIKey("dummy"))
	params := anthropic.MessageNewParams{
		Model: "m", MaxTokens: 2048, Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("Go."))},
	}
	var first anthropic.Message
	stream := c.Messages.NewStreaming(t.Context(), params)
	for stream.Next() {
		must(t, first.Accumulate(stream.Current()))
	}
	must(t, stream.Err())
	call := first.Content[2]
	expect(t, string(call.Input), args)

	params.Messages = append(params.Messages, first.ToParam(), anthropic.NewUserMessage(anthropic.NewToolResultBlock(call.ID, "ok", false)))
	second, err := c.Messages.New(t.Context(), params)
	must(t, err)
	expect(t, second.Content[0].Text, answer)
}

func TestGemini(t *testing.T) {
	c, err := genai.NewClient(t.Context(), &genai.ClientConfig{
		APIKey: "dummy", Backend: genai.BackendGeminiAPI, HTTPOptions: genai.HTTPOptions{BaseURL: provider(t)},
	})
	must(t, err)
	chat, err := c.Chats.Create(t.Context(), "m", nil, nil)
	must(t, err)
	var calls []*genai.FunctionCall
	for chunk, err := range chat.SendMessageStream(t.Context(), genai.Part{Text: "Go."}) {
		must(t, err)
		calls = append(calls, chunk.FunctionCalls()...)
	}
	got, err := json.Marshal(calls[0].Args)
	must(t, err)
	expect(t, string(got), args)

	second, err := chat.Send(t.Context(), genai.NewPartFromFunctionResponse("save", map[string]any{"output": "ok"}))
	must(t, err)
	expect(t, second.Text(), answer)
}

func TestOllama(t *testing.T) {
	t.Setenv("OLLAMA_HOST", provider(t))
	c, err := api.ClientFromEnvironment()
	must(t, err)
	request := &api.ChatRequest{Model: "m", Messages: []api.Message{{Role: "user", Content: "Go."}}}
	ask := func() api.Message {
		said := api.Message{Role: "assistant"}
		must(t, c.Chat(t.Context(), request, func(line api.ChatResponse) error {
			said.Content += line.Message.Content
			said.ToolCalls = append(said.ToolCalls, line.Message.ToolCalls...)
			return nil
		}))
		return said
	}
	first := ask()
	expect(t, first.ToolCalls[0].Function.Arguments.String(), args)

	request.Messages = append(request.Messages, first, api.Message{Role: "tool", ToolName: "save", Content: "ok"})
	expect(t, ask().Content, answer)
}

func TestBedrock(t *testing.T) {
	c := bedrockruntime.New(bedrockruntime.Options{
		Region: "us-east-1", BaseEndpoint: new(provider(t)), Credentials: credentials.NewStaticCredentialsProvider("dummy", "dummy", ""),
	})
	tools := &types.ToolConfiguration{Tools: []types.Tool{&types.ToolMemberToolSpec{Value: types.ToolSpecification{
		Name: new("save"), InputSchema: &types.ToolInputSchemaMemberJson{Value: document.NewLazyDocument(map[string]any{})},
	}}}}
	user := func(block types.ContentBlock) types.Message {
		return types.Message{Role: "user", Content: []types.ContentBlock{block}}
	}
	messages := []types.Message{user(&types.ContentBlockMemberText{Value: "Go."})}
	first, err := c.Converse(t.Context(), &bedrockruntime.ConverseInput{ModelId: new("m"), Messages: messages, ToolConfig: tools})
	must(t, err)
	said := first.Output.(*types.ConverseOutputMemberMessage).Value
	call := said.Content[2].(*types.ContentBlockMemberToolUse).Value
	got, err := call.Input.MarshalSmithyDocument()
	must(t, err)
	expect(t, string(got), args)

	messages = append(messages, said, user(&types.ContentBlockMemberToolResult{Value: types.ToolResultBlock{
		ToolUseId: call.ToolUseId, Content: []types.ToolResultContentBlock{&types.ToolResultContentBlockMemberText{Value: "ok"}},
	}}))
	second, err := c.ConverseStream(t.Context(), &bedrockruntime.ConverseStreamInput{ModelId: new("m"), Messages: messages, ToolConfig: tools})
	must(t, err)
	defer second.GetStream().Close()
	var text []byte
	for event := range second.GetStream().Events() {
		if delta, ok := event.(*types.ConverseStreamOutputMemberContentBlockDelta); ok {
			text = append(text, delta.Value.Delta.(*types.ContentBlockDeltaMemberText).Value...)
		}
	}
	must(t, second.GetStream().Err())
	expect(t, string(text), answer)
}
