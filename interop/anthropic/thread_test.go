package anthropic

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"testing"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/toolrunner"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/interop/sdkrig"
	"github.com/wholecall/wholecall/wholecalltest"
)

// runTools does the task with the SDK's tool runner, which keeps the conversation in a thread.
func runTools(ctx context.Context, e sdkrig.Endpoint, stream bool) (run sdkrig.Run) {
	schema := sdk.BetaToolInputSchemaParam{Properties: sdkrig.Properties, Required: sdkrig.Required}
	write := func(_ context.Context, file sdkrig.File) (sdk.BetaToolResultBlockParamContentUnion, error) {
		run.Written = append(run.Written, file)
		return sdk.BetaToolResultBlockParamContentUnion{OfText: &sdk.BetaTextBlockParam{Text: "written"}}, nil
	}
	tools := []sdk.BetaTool{toolrunner.NewBetaTool(sdkrig.Tool, "Writes a file.", schema, write)}
	params := sdk.BetaToolRunnerParams{MaxIterations: 10, BetaMessageNewParams: sdk.BetaMessageNewParams{
		Model: "mock", MaxTokens: 2048, Thinking: sdk.BetaThinkingConfigParamOfEnabled(1024),
		Messages: []sdk.BetaMessageParam{sdk.NewBetaUserMessage(sdk.NewBetaTextBlock("Write both files."))},
	}}

	var last *sdk.BetaMessage
	messages := newAgent(e, stream).client.Beta.Messages
	if stream {
		runner := messages.NewToolRunnerStreaming(tools, params)
		for events := range runner.AllStreaming(ctx) {
			for _, err := range events {
				run.Err = errors.Join(run.Err, err)
			}
		}
		last, run.Err = runner.LastMessage(), errors.Join(run.Err, runner.Err())
	} else {
		last, run.Err = messages.NewToolRunner(tools, params).RunToCompletion(ctx)
	}
	if last != nil && len(last.Content) > 0 {
		run.Answer = last.Content[len(last.Content)-1].Text
	}
	return run
}

func TestTheToolRunnerFinishesItsThread(t *testing.T) {
	faults := []wholecalltest.Fault{wholecalltest.CutStream, wholecalltest.CutInReasoning, wholecalltest.Truncated, wholecalltest.Capped}
	sdkrig.EachWay(t, func(t *testing.T, way sdkrig.Way, stream bool) {
		for _, fault := range faults {
			for _, stored := range []bool{false, true} {
				if !stream && fault != wholecalltest.CutStream && fault != wholecalltest.Capped {
					continue
				}
				t.Run(fmt.Sprintf("%s/a dropped reply is stored: %t", fault, stored), func(t *testing.T) {
					t.Parallel()
					u := sdkrig.Faulty(fault, thought, preamble)
					u.StoreDropped = stored
					run := runTools(t.Context(), sdkrig.Connect(t, way, u, wholecall.Policy{}), stream)
					if run.Err != nil || run.Answer != sdkrig.Answer || !reflect.DeepEqual(run.Written, sdkrig.Files) {
						for _, x := range u.Exchanges() {
							t.Logf("request %d: fault %q, refusal %q", x.Request.Number, x.Fault, x.Refusal)
						}
						t.Errorf("wrote %q, answered %q, and ended with error %v", run.Written, run.Answer, run.Err)
					}
					sdkrig.WantInjected(t, u, fault)
				})
			}
		}
	})
}
