package anthropic

import (
	"context"
	"encoding/json"
	"net/http"
	"reflect"
	"strings"
	"testing"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/interop/sdkrig"
	"github.com/wholecall/wholecall/wholecalltest"
)

const thought = "The user wants two files. One at a time, then."

// The upstream checks each signature when it comes back, so a finished run proves that nothing was spliced.

func TestSignedConversations(t *testing.T) {
	sdkrig.Converse(t, "anthropic", func(e sdkrig.Endpoint, prompt string) sdkrig.Agent {
		a := newAgent(e, true).thinking()
		a.params.Messages = []sdk.MessageParam{sdk.NewUserMessage(sdk.NewTextBlock(prompt))}
		return func(ctx context.Context) (run sdkrig.Run) {
			before := a.params.Messages
			message, err := a.turn(ctx)
			a.execute(message, &run)
			if err != nil {
				a.params.Messages, run.Err = before, err
			}
			return run
		}
	})
}

func TestASplicedHistoryIsRefused(t *testing.T) {
	u := &wholecalltest.Upstream{Model: sdkrig.Model(thought, preamble)}
	a := newAgent(sdkrig.Connect(t, sdkrig.Direct, u, wholecall.Policy{}), true).thinking()
	first, err := a.turn(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	second, err := a.turn(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	first.Content = append(first.Content[:2], second.Content...) // what was shown, and then all of a retry
	a.execute(first, new(sdkrig.Run))
	wantError(t, a.run(t.Context()), http.StatusBadRequest, "bound to a different conversation")
}

func TestHeldSignedTurnsAreRetried(t *testing.T) {
	sdkrig.EachWay(t, func(t *testing.T, way sdkrig.Way, stream bool) {
		for _, fault := range sdkrig.Survivable("anthropic", stream) {
			t.Run(string(fault), func(t *testing.T) {
				t.Parallel()
				u := sdkrig.Faulty(fault, thought, preamble)
				newAgent(sdkrig.Connect(t, way, u, wholecall.Policy{Hold: wholecall.HoldTurn}), stream).thinking().run(t.Context()).WantDone(t, u)
				sdkrig.WantInjected(t, u, fault)
			})
		}
	})
}

func TestWithoutContinuingTheRetryIsLeftToTheClient(t *testing.T) {
	for _, way := range []sdkrig.Way{sdkrig.Proxy, sdkrig.Transport} {
		for _, fault := range []wholecalltest.Fault{wholecalltest.CutStream, wholecalltest.Truncated} {
			u := sdkrig.Faulty(fault, thought, preamble)
			a := newAgent(sdkrig.Connect(t, way, u, wholecall.Policy{NoContinueSigned: true}), true).thinking()
			run := a.run(t.Context())
			wantError(t, run, http.StatusOK, "overloaded_error")
			if u.Count() != 1 {
				t.Errorf("%s, %s: the upstream got %d requests, want 1", way, fault, u.Count())
			}
			for range sdkrig.Files { // each call fails once
				run = a.resume(t.Context(), run)
			}
			run.WantDone(t, u)
		}
	}
}

func TestALongCallIsResumed(t *testing.T) {
	const maxTokens, bytesPerToken = 2048, 4
	file := sdkrig.File{"path": "long.txt", "content": strings.Repeat("A line of 20 🙂 \n", 5*maxTokens*bytesPerToken/20)}
	args, _ := json.Marshal(file) // it holds only strings
	long := wholecalltest.Turn{Reasoning: thought, Text: preamble, Calls: []wholecalltest.Call{{Name: sdkrig.Tool, Args: string(args)}}}
	tokens := len(thought+preamble+string(args))/bytesPerToken + 1

	sdkrig.EachWay(t, func(t *testing.T, way sdkrig.Way, stream bool) {
		u := &wholecalltest.Upstream{Model: func(r *wholecalltest.Request) wholecalltest.Turn {
			if r.Answered() {
				return wholecalltest.Turn{Text: sdkrig.Answer}
			}
			return long
		}}
		a := newAgent(sdkrig.Connect(t, way, u, wholecall.Policy{Resume: true}), stream).thinking()
		a.params.MaxTokens = maxTokens
		message, err := a.turn(t.Context())
		var run sdkrig.Run
		a.execute(message, &run)
		if err != nil || !reflect.DeepEqual(run.Written, []sdkrig.File{file}) || len(message.Content) != 3 || message.StopReason != sdk.StopReasonToolUse {
			for _, x := range u.Exchanges() {
				t.Logf("request %d: resumed %t, %d tokens, refusal %q", x.Request.Number, x.Resumed, x.Tokens, x.Refusal)
			}
			t.Fatalf("after %d requests, got %.600s with error %v", u.Count(), message.RawJSON(), err)
		}
		if len(args) < 5*maxTokens*bytesPerToken || u.Tokens() != tokens || u.Count() != 6 {
			t.Errorf("%d tokens were generated in %d requests; want %d in 6", u.Tokens(), u.Count(), tokens)
		}
		if next := a.run(t.Context()); next.Err != nil || next.Answer != sdkrig.Answer {
			t.Errorf("the next turn: %+v", next)
		}
	})
}
