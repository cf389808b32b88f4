// Package anthropic tests wholecall with Anthropic's official Go SDK.
package anthropic

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"testing"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/wholecall/wholecall/interop/sdkrig"
)

// TestMain empties the environment, from which the SDKs would take keys, URLs and the order to ask a metadata server.
func TestMain(m *testing.M) {
	os.Clearenv()
	os.Exit(m.Run())
}

// An agent is a tool loop as the SDK's documentation would have it.
type agent struct {
	client sdk.Client
	stream bool
	params sdk.MessageNewParams
}

// newAgent returns an agent that never retries, unless an option says so. platform carries the credentials.
func newAgent(e sdkrig.Endpoint, stream bool, platform ...option.RequestOption) *agent {
	if len(platform) == 0 {
		platform = []option.RequestOption{option.WithAPIKey("dummy")}
	}
	options := []option.RequestOption{option.WithoutEnvironmentDefaults(), option.WithHTTPClient(e.Client), option.WithMaxRetries(0)}
	tool := sdk.ToolParam{Name: sdkrig.Tool, InputSchema: sdk.ToolInputSchemaParam{Properties: sdkrig.Properties, Required: sdkrig.Required}}
	return &agent{
		client: sdk.NewClient(append(append(options, platform...), option.WithBaseURL(e.URL))...),
		stream: stream,
		params: sdk.MessageNewParams{
			Model: "mock", MaxTokens: 2048, Tools: []sdk.ToolUnionParam{{OfTool: &tool}},
			Messages: []sdk.MessageParam{sdk.NewUserMessage(sdk.NewTextBlock("Write both files."))},
		},
	}
}

func (a *agent) thinking() *agent {
	a.params.Thinking = sdk.ThinkingConfigParamOfEnabled(1024)
	return a
}

// turn returns as much of the next message as came, even after an error.
func (a *agent) turn(ctx context.Context) (*sdk.Message, error) {
	message := new(sdk.Message)
	if !a.stream {
		whole, err := a.client.Messages.New(ctx, a.params)
		if err != nil {
			return message, err
		}
		return whole, nil
	}
	events := a.client.Messages.NewStreaming(ctx, a.params)
	defer events.Close()
	for events.Next() {
		if err := message.Accumulate(events.Current()); err != nil {
			return message, err
		}
	}
	return message, events.Err()
}

// execute runs a message's calls and adds both to the history. It reports whether there were any.
func (a *agent) execute(message *sdk.Message, run *sdkrig.Run) bool {
	var results []sdk.ContentBlockParamUnion
	for _, block := range message.Content {
		switch block.Type {
		case "text":
			run.Answer = block.Text
		case "tool_use":
			var file sdkrig.File
			run.Err = errors.Join(run.Err, json.Unmarshal(block.Input, &file))
			run.Written = append(run.Written, file)
			results = append(results, sdk.NewToolResultBlock(block.ID, "written", false))
		}
	}
	if len(results) > 0 {
		a.params.Messages = append(a.params.Messages, message.ToParam(), sdk.NewUserMessage(results...))
	}
	return len(results) > 0
}

// resume carries a run on to its answer or its next error. Like the most eager of
// clients, it executes even the calls of a turn that then fails.
func (a *agent) resume(ctx context.Context, run sdkrig.Run) sdkrig.Run {
	for range 2 * len(sdkrig.Files) {
		var message *sdk.Message
		message, run.Err = a.turn(ctx)
		called := a.execute(message, &run)
		if !called || run.Err != nil {
			break
		}
	}
	return run
}

func (a *agent) run(ctx context.Context) sdkrig.Run { return a.resume(ctx, sdkrig.Run{}) }
