package guide_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/wholecalltest"
)

var chatRequest = openai.ChatCompletionNewParams{
	Model:    "gpt-5",
	Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("Tidy up the project.")},
	Tools: []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{
		Name: "shell",
		Parameters: openai.FunctionParameters{
			"type": "object", "properties": map[string]any{"command": map[string]any{"type": "string"}}, "required": []string{"command"},
		},
	})},
}

func newOpenAI(baseURL string, guard *wholecall.Transport) openai.Client {
	return openai.NewClient(
		option.WithHTTPClient(&http.Client{Transport: guard}),
		option.WithBaseURL(baseURL+"/v1"),
		option.WithAPIKey("dummy"),
	)
}

// The provider cuts its first stream inside the call. The program sees one whole call, and the report says what it took.
func Example_openAIReport() {
	provider := startProvider("go vet ./...", wholecalltest.Sequence(wholecalltest.CutStream))
	defer provider.Close()
	client := newOpenAI(provider.URL, &wholecall.Transport{})

	ctx, turn := wholecall.Track(context.Background())
	stream := client.Chat.Completions.NewStreaming(ctx, chatRequest)
	defer stream.Close()
	var reply openai.ChatCompletionAccumulator
	for stream.Next() {
		reply.AddChunk(stream.Current())
	}
	if err := turn.Wrap(stream.Err()); err != nil {
		fmt.Println(err)
		return
	}

	fmt.Println(reply.Choices[0].Message.ToolCalls[0].Function.Arguments)
	report := turn.Report()
	fmt.Println(report.Outcome, "in", len(report.Attempts), "attempts, after", report.FaultKinds())
	// Output:
	// {"command":"go vet ./..."}
	// retried in 2 attempts, after [cut-stream]
}

// Every attempt is truncated, so the turn is refused. Wrap gives the reason a type, and keeps the SDK's error.
func Example_openAIRefusal() {
	provider := startProvider("go vet ./...", wholecalltest.Repeat(wholecalltest.Truncated))
	defer provider.Close()
	client := newOpenAI(provider.URL, &wholecall.Transport{})

	ctx, turn := wholecall.Track(context.Background())
	_, err := client.Chat.Completions.New(ctx, chatRequest)
	err = turn.Wrap(err)

	if refused, ok := errors.AsType[*wholecall.RefusedError](err); ok && refused.Fault.Kind == wholecall.FaultTruncated {
		fmt.Println("the call to", refused.Fault.Tool, "was truncated", len(refused.Report.Attempts), "times")
	}
	if api, ok := errors.AsType[*openai.Error](err); ok {
		fmt.Println("the SDK saw HTTP", api.StatusCode)
	}
	// Output:
	// the call to shell was truncated 3 times
	// the SDK saw HTTP 502
}

// The hook sees whole calls before the program does. The model is told of a denial, and answers again.
func Example_openAIApproval() {
	provider := startProvider("rm -rf build", nil)
	defer provider.Close()
	client := newOpenAI(provider.URL, &wholecall.Transport{Policy: wholecall.Policy{
		Approve: func(_ context.Context, calls []wholecall.PendingCall) error {
			for _, call := range calls {
				if call.Name == "shell" && strings.Contains(call.Arguments, "rm ") {
					fmt.Println("denied:", call.Arguments)
					return errors.New("nothing may be deleted")
				}
			}
			return nil
		},
	}})

	reply, err := client.Chat.Completions.New(context.Background(), chatRequest)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(len(reply.Choices[0].Message.ToolCalls), "calls:", reply.Choices[0].Message.Content)
	// Output:
	// denied: {"command":"rm -rf build"}
	// 0 calls: I may not run that.
}

// The first provider is down, so the turn goes to a fallback, with that one's key and model.
func Example_openAIFallback() {
	provider := startProvider("ls", wholecalltest.Repeat(wholecalltest.HTTPError))
	defer provider.Close()
	spare := startProvider("ls", nil)
	defer spare.Close()
	spareURL, _ := url.Parse(spare.URL + "/v1")
	client := newOpenAI(provider.URL, &wholecall.Transport{
		Fallbacks: []wholecall.Upstream{{URL: spareURL, Name: "spare", Key: "its-own-key", Model: "qwen3"}},
	})

	ctx, turn := wholecall.Track(context.Background())
	if _, err := client.Chat.Completions.New(ctx, chatRequest); err != nil {
		fmt.Println(err)
		return
	}
	report := turn.Report()
	fmt.Println(report.Calls[0].Name, "came from", report.Attempts[1].Model, "at", report.Upstream)
	// Output: shell came from qwen3 at spare
}
