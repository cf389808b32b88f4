// Package bedrock tests wholecall with AWS's official Go SDK.
package bedrock

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/document"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"
	"github.com/aws/smithy-go/auth/bearer"

	"github.com/wholecall/wholecall/interop/sdkrig"
)

// TestMain empties the environment, from which the SDK would take a bearer key.
func TestMain(m *testing.M) {
	os.Clearenv()
	os.Exit(m.Run())
}

const (
	region   = "us-east-1"
	modelARN = "arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.mock-v1:0"
	maxCap   = 2048
)

// An agent is a tool loop over Converse or ConverseStream.
type agent struct {
	client   *bedrockruntime.Client
	stream   bool
	messages []types.Message
	unknown  int // events that the SDK did not know
}

func withKey(o *bedrockruntime.Options) {
	o.BearerAuthTokenProvider = bearer.StaticTokenProvider{Token: bearer.Token{Value: "dummy"}}
	o.AuthSchemePreference = []string{"httpBearerAuth"}
}

// newAgent returns an agent that never retries, unless an option says so. One of the options must give credentials.
func newAgent(e sdkrig.Endpoint, stream bool, options ...func(*bedrockruntime.Options)) *agent {
	base := bedrockruntime.Options{Region: region, BaseEndpoint: &e.URL, HTTPClient: e.Client, Retryer: aws.NopRetryer{}}
	a := &agent{client: bedrockruntime.New(base, options...), stream: stream}
	a.add(types.ConversationRoleUser, &types.ContentBlockMemberText{Value: "Write both files."})
	return a
}

func (a *agent) add(role types.ConversationRole, blocks ...types.ContentBlock) {
	a.messages = append(a.messages, types.Message{Role: role, Content: blocks})
}

// turn returns as many of the next message's blocks as came, even after an error.
func (a *agent) turn(ctx context.Context) ([]types.ContentBlock, error) {
	schema := document.NewLazyDocument(map[string]any{"type": "object", "properties": sdkrig.Properties, "required": sdkrig.Required})
	tool := types.ToolSpecification{Name: new(sdkrig.Tool), InputSchema: &types.ToolInputSchemaMemberJson{Value: schema}}
	tools := &types.ToolConfiguration{Tools: []types.Tool{&types.ToolMemberToolSpec{Value: tool}}}
	limits := &types.InferenceConfiguration{MaxTokens: new(int32(maxCap))}
	if a.stream {
		out, err := a.client.ConverseStream(ctx, &bedrockruntime.ConverseStreamInput{
			ModelId: new(modelARN), Messages: a.messages, ToolConfig: tools, InferenceConfig: limits,
		})
		if err != nil {
			return nil, err
		}
		return a.gather(out.GetStream())
	}
	out, err := a.client.Converse(ctx, &bedrockruntime.ConverseInput{ModelId: new(modelARN), Messages: a.messages, ToolConfig: tools, InferenceConfig: limits})
	if err != nil {
		return nil, err
	}
	message, ok := out.Output.(*types.ConverseOutputMemberMessage)
	if !ok {
		return nil, fmt.Errorf("the output is a %T", out.Output)
	}
	return message.Value.Content, nil
}

// A block is one being gathered. The SDK has no accumulator of its own.
type block struct {
	call                              *types.ToolUseBlockStart
	text, input, reasoning, signature string
}

func (a *agent) gather(events *bedrockruntime.ConverseStreamEventStream) ([]types.ContentBlock, error) {
	defer events.Close()
	blocks := map[int32]*block{}
	at := func(index *int32) *block {
		blocks[*index] = cmp.Or(blocks[*index], new(block))
		return blocks[*index]
	}
	for e := range events.Events() {
		switch e := e.(type) {
		case *types.ConverseStreamOutputMemberContentBlockStart:
			if start, ok := e.Value.Start.(*types.ContentBlockStartMemberToolUse); ok {
				at(e.Value.ContentBlockIndex).call = &start.Value
			}
		case *types.ConverseStreamOutputMemberContentBlockDelta:
			at(e.Value.ContentBlockIndex).add(e.Value.Delta)
		case *types.UnknownUnionMember:
			a.unknown++
		}
	}
	content := make([]types.ContentBlock, len(blocks))
	for i := range content {
		b := blocks[int32(i)]
		if b == nil {
			return nil, fmt.Errorf("there is no block %d", i)
		}
		content[i] = b.finish()
	}
	return content, events.Err()
}

func (b *block) add(delta types.ContentBlockDelta) {
	switch delta := delta.(type) {
	case *types.ContentBlockDeltaMemberText:
		b.text += delta.Value
	case *types.ContentBlockDeltaMemberToolUse:
		b.input += aws.ToString(delta.Value.Input)
	case *types.ContentBlockDeltaMemberReasoningContent:
		switch part := delta.Value.(type) {
		case *types.ReasoningContentBlockDeltaMemberText:
			b.reasoning += part.Value
		case *types.ReasoningContentBlockDeltaMemberSignature:
			b.signature += part.Value
		}
	}
}

func (b *block) finish() types.ContentBlock {
	switch {
	case b.call != nil:
		input := sdkrig.File{}
		_ = json.Unmarshal([]byte(b.input), &input) // broken input stays empty, as it does in common frameworks
		return &types.ContentBlockMemberToolUse{Value: types.ToolUseBlock{ToolUseId: b.call.ToolUseId, Name: b.call.Name, Input: document.NewLazyDocument(input)}}
	case b.reasoning != "":
		text := types.ReasoningTextBlock{Text: &b.reasoning, Signature: &b.signature}
		return &types.ContentBlockMemberReasoningContent{Value: &types.ReasoningContentBlockMemberReasoningText{Value: text}}
	}
	return &types.ContentBlockMemberText{Value: b.text}
}

// run goes on to the answer or the first error.
func (a *agent) run(ctx context.Context) (run sdkrig.Run) {
	for range 2 * len(sdkrig.Files) {
		if more := a.step(ctx, &run); !more {
			break
		}
	}
	return run
}

// step takes one turn, and reports whether another is due. Like the most eager
// of clients, it executes even the calls of a turn that then fails.
func (a *agent) step(ctx context.Context, run *sdkrig.Run) bool {
	var content []types.ContentBlock
	content, run.Err = a.turn(ctx)
	results := execute(content, run)
	if len(results) == 0 || run.Err != nil {
		return false
	}
	a.add(types.ConversationRoleAssistant, content...)
	a.add(types.ConversationRoleUser, results...)
	return true
}

func execute(content []types.ContentBlock, run *sdkrig.Run) (results []types.ContentBlock) {
	for _, b := range content {
		switch b := b.(type) {
		case *types.ContentBlockMemberText:
			run.Answer = b.Value
		case *types.ContentBlockMemberToolUse:
			var file sdkrig.File
			input, err := b.Value.Input.MarshalSmithyDocument()
			run.Err = errors.Join(run.Err, err, json.Unmarshal(input, &file))
			run.Written = append(run.Written, file)
			said := []types.ToolResultContentBlock{&types.ToolResultContentBlockMemberText{Value: "written"}}
			results = append(results, &types.ContentBlockMemberToolResult{Value: types.ToolResultBlock{ToolUseId: b.Value.ToolUseId, Content: said}})
		}
	}
	return results
}
