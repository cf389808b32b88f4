package anthropic

import (
	"errors"
	"net/http"
	"reflect"
	"strings"
	"testing"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/interop/sdkrig"
	"github.com/wholecall/wholecall/wholecalltest"
)

const preamble = "I will write the next file now, in one call."

func TestToolLoopUnderFaults(t *testing.T) {
	sdkrig.EachWay(t, func(t *testing.T, way sdkrig.Way, stream bool) {
		for _, fault := range sdkrig.Survivable("anthropic", stream) {
			t.Run(string(fault), func(t *testing.T) {
				t.Parallel()
				u := sdkrig.Faulty(fault, "", preamble)
				newAgent(sdkrig.Connect(t, way, u, wholecall.Policy{}), stream).run(t.Context()).WantDone(t, u)
				sdkrig.WantInjected(t, u, fault)
			})
		}
	})
}

func TestAloneTheSDKExecutesACutCall(t *testing.T) {
	u := sdkrig.Faulty(wholecalltest.Truncated, "", preamble)
	run := newAgent(sdkrig.Connect(t, sdkrig.Direct, u, wholecall.Policy{}), true).run(t.Context())
	if run.Err != nil || !reflect.DeepEqual(run.Written, []sdkrig.File{{}, {}}) {
		t.Errorf("wrote %q with error %v; want two empty calls and no error", run.Written, run.Err)
	}
}

func TestKeepAlives(t *testing.T) {
	lulls := map[string]sdkrig.Lull{
		"before anything":     {Before: `"message_start"`, KeepAlive: "event: ping"},
		"before any block":    {Before: `"content_block_start"`, KeepAlive: `"delta":{"stop_reason":null`},
		"in a thinking block": {Before: `"signature_delta"`, KeepAlive: `"thinking_delta","thinking":""`},
		"after its signature": {Before: `"content_block_stop"`, KeepAlive: "event: ping"},
		"in a text block":     {Before: `"content_block_stop","index":1`, KeepAlive: `"text_delta","text":""`},
		"between blocks":      {Before: `"input_json_delta"`, KeepAlive: `"delta":{"stop_reason":null`},
	}
	for name, lull := range lulls {
		for _, way := range []sdkrig.Way{sdkrig.Proxy, sdkrig.Transport} {
			t.Run(name+"/"+string(way), func(t *testing.T) {
				t.Parallel()
				u := sdkrig.Faulty(wholecalltest.Healthy, thought, preamble)
				a := newAgent(lull.Connect(t, way, u), true).thinking()
				message, err := a.turn(t.Context())
				if err != nil || len(message.Content) != 3 || message.Content[0].Thinking != thought || message.Content[1].Text != preamble ||
					message.StopReason != sdk.StopReasonToolUse || message.Usage.InputTokens == 0 || message.Usage.OutputTokens == 0 {
					t.Fatalf("got %s with error %v", message.RawJSON(), err)
				}
				var run sdkrig.Run
				a.execute(message, &run)
				a.resume(t.Context(), run).WantDone(t, u)
			})
		}
	}
}

func TestOurErrorsAreRaised(t *testing.T) {
	cases := []struct {
		name     string
		fault    wholecalltest.Fault
		text     string
		stream   bool
		status   int
		requests int // that reach the upstream, from an SDK that may retry once; its retry gets one attempt
		says     string
	}{
		{"cut, before any output", wholecalltest.CutStream, "", true, http.StatusOK, 2, "wholecall:"},
		{"cut, in a document", wholecalltest.CutStream, preamble, false, http.StatusBadGateway, 3, "wholecall:"},
		{"cut, in the stream", wholecalltest.CutStream, preamble, true, http.StatusOK, 2, "overloaded_error"},
		{"truncated, as a status", wholecalltest.Truncated, "", true, http.StatusBadGateway, 2, sdkrig.Tool},
		{"truncated, in the stream", wholecalltest.Truncated, preamble, true, http.StatusOK, 2, "wholecall:"},
		{"the provider's own", wholecalltest.PermanentError, preamble, true, http.StatusOK, 1, "The prompt was rejected."},
	}
	twoAttempts := wholecall.Policy{Attempts: 2} // a third would be unstreamed, and so not truncated
	for _, c := range cases {
		for _, way := range []sdkrig.Way{sdkrig.Proxy, sdkrig.Transport} {
			t.Run(c.name+"/"+string(way), func(t *testing.T) {
				t.Parallel()
				u := &wholecalltest.Upstream{Model: sdkrig.Model("", c.text), Faults: wholecalltest.Repeat(c.fault)}
				e := sdkrig.Connect(t, way, u, twoAttempts)
				run := newAgent(e, c.stream, option.WithAPIKey("dummy"), option.WithMaxRetries(1)).run(t.Context())
				wantError(t, run, c.status, c.says)
				if u.Count() != c.requests {
					t.Errorf("the upstream got %d requests, want %d", u.Count(), c.requests)
				}
			})
		}
	}
}

// wantError checks that a run executed nothing and ended in one of the SDK's API errors.
func wantError(t *testing.T, run sdkrig.Run, status int, says string) {
	t.Helper()
	raised, ok := errors.AsType[*sdk.Error](run.Err)
	if !ok || raised.StatusCode != status || !strings.Contains(raised.Error(), says) || len(run.Written) > 0 {
		t.Errorf("wrote %q with error %v; want nothing, status %d and %q", run.Written, run.Err, status, says)
	}
}
