package guide_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/wholecalltest"
)

var messageRequest = anthropic.MessageNewParams{
	Model:     "claude",
	MaxTokens: 1024,
	Messages:  []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("Tidy up the project."))},
	Tools: []anthropic.ToolUnionParam{{OfTool: &anthropic.ToolParam{
		Name: "shell",
		InputSchema: anthropic.ToolInputSchemaParam{
			Properties: map[string]any{"command": map[string]any{"type": "string"}}, Required: []string{"command"},
		},
	}}},
}

func newAnthropic(baseURL string, guard *wholecall.Transport) anthropic.Client {
	return anthropic.NewClient(
		option.WithoutEnvironmentDefaults(),
		option.WithHTTPClient(&http.Client{Transport: guard}),
		option.WithBaseURL(baseURL),
		option.WithAPIKey("dummy"),
	)
}

func streamMessage(ctx context.Context, client anthropic.Client) (message anthropic.Message, err error) {
	stream := client.Messages.NewStreaming(ctx, messageRequest)
	defer stream.Close()
	for stream.Next() {
		if err := message.Accumulate(stream.Current()); err != nil {
			return message, err
		}
	}
	return message, stream.Err()
}

// An Observer in the context hears of that context's turns alone, such as those of one agent among many.
func Example_anthropicObserver() {
	provider := startProvider("go vet ./...", wholecalltest.Sequence(wholecalltest.Truncated))
	defer provider.Close()
	client := newAnthropic(provider.URL, &wholecall.Transport{})

	reports := make(chan *wholecall.Report, 1)
	ctx := wholecall.WithObserver(context.Background(), wholecall.ObserverFunc(func(r *wholecall.Report) { reports <- r }))
	message, err := streamMessage(ctx, client)
	if err != nil {
		fmt.Println(err)
		return
	}
	report := <-reports
	fmt.Println(string(message.Content[0].Input), report.Outcome, report.Err())
	// Output: {"command":"go vet ./..."} retried <nil>
}

// While a long call is held, a program can show how far it has come.
func Example_anthropicHeld() {
	goOn := make(chan struct{})
	provider := (&wholecalltest.Upstream{Model: func(*wholecalltest.Request) wholecalltest.Turn {
		return wholecalltest.Turn{Calls: []wholecalltest.Call{{Name: "shell", Args: `{"command":"go test -race ./..."}`}}, Resume: goOn}
	}}).Start()
	defer provider.Close()
	guard := &wholecall.Transport{}

	go func() {
		defer close(goOn)
		for range time.Tick(10 * time.Millisecond) {
			if held := guard.Held(); len(held) > 0 && held[0].Bytes > 0 {
				fmt.Println("waiting for a call to", held[0].Tool)
				return
			}
		}
	}()
	message, err := streamMessage(context.Background(), newAnthropic(provider.URL, guard))
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(string(message.Content[0].Input))
	// Output:
	// waiting for a call to shell
	// {"command":"go test -race ./..."}
}

// A call that the hook goes on denying ends the turn with a refusal.
func Example_anthropicDenial() {
	provider := startProvider("rm -rf build", wholecalltest.Repeat(wholecalltest.Healthy))
	defer provider.Close()
	client := newAnthropic(provider.URL, &wholecall.Transport{Policy: wholecall.Policy{
		Approve: func(context.Context, []wholecall.PendingCall) error { return errors.New("this session is read-only") },
	}})

	ctx, turn := wholecall.Track(context.Background())
	_, err := streamMessage(ctx, client)
	if refused, ok := errors.AsType[*wholecall.RefusedError](turn.Wrap(err)); ok {
		switch refused.Fault.Kind {
		case wholecall.FaultNotApproved:
			fmt.Println(refused.Fault.Tool, "was denied:", refused.Fault.Detail)
		default:
			fmt.Println(refused)
		}
	}
	// Output: shell was denied: this session is read-only
}
