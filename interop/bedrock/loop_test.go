package bedrock

import (
	"errors"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"
	"github.com/aws/smithy-go"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/interop/sdkrig"
	"github.com/wholecall/wholecall/wholecalltest"
)

const (
	preamble = "I will write the next file now, in one call."
	thought  = "The user wants two files. One at a time, then."
)

func TestToolLoopUnderFaults(t *testing.T) {
	sdkrig.EachWay(t, func(t *testing.T, way sdkrig.Way, stream bool) {
		for _, fault := range sdkrig.Survivable("bedrock", stream) {
			t.Run(string(fault), func(t *testing.T) {
				t.Parallel()
				u := sdkrig.Faulty(fault, "", preamble)
				newAgent(sdkrig.Connect(t, way, u, wholecall.Policy{}), stream, withKey).run(t.Context()).WantDone(t, u)
				sdkrig.WantInjected(t, u, fault)
			})
		}
	})
}

func TestAloneTheSDKReportsNoCut(t *testing.T) {
	u := sdkrig.Faulty(wholecalltest.CleanEOF, "", preamble)
	run := newAgent(sdkrig.Connect(t, sdkrig.Direct, u, wholecall.Policy{}), true, withKey).run(t.Context())
	if run.Err != nil || !reflect.DeepEqual(run.Written, []sdkrig.File{{}, {}}) {
		t.Errorf("wrote %q with error %v; want two empty calls and no error", run.Written, run.Err)
	}
}

func TestHeldSignedReasoningIsRetried(t *testing.T) {
	sdkrig.EachWay(t, func(t *testing.T, way sdkrig.Way, stream bool) {
		u := sdkrig.Faulty(wholecalltest.CutStream, thought, preamble)
		newAgent(sdkrig.Connect(t, way, u, wholecall.Policy{Hold: wholecall.HoldTurn}), stream, withKey).run(t.Context()).WantDone(t, u)
		sdkrig.WantInjected(t, u, wholecalltest.CutStream)
	})
}

func TestKeyAndEscapedARNReachTheUpstream(t *testing.T) {
	const want = "/model/arn%3Aaws%3Abedrock%3Aus-east-1%3A123456789012%3Ainference-profile%2Fus.mock-v1%3A0/converse"
	sdkrig.EachWay(t, func(t *testing.T, way sdkrig.Way, stream bool) {
		u := sdkrig.Faulty(wholecalltest.CutStream, "", preamble)
		check := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if key := r.Header.Get("Authorization"); strings.TrimSuffix(r.RequestURI, "-stream") != want || key != "Bearer dummy" {
				t.Errorf("a request went to %s with authorization %q", r.RequestURI, key)
			}
			u.ServeHTTP(w, r)
		})
		newAgent(sdkrig.Connect(t, way, check, wholecall.Policy{}), stream, withKey).run(t.Context()).WantDone(t, u)
	})
}

func TestKeepAlives(t *testing.T) {
	cases := []struct {
		name, reasoning, text string
		lull                  sdkrig.Lull
	}{
		{"before anything", "", preamble, sdkrig.Lull{Before: "messageStart", KeepAlive: "keepAlive"}},
		{"in reasoning", thought, preamble, sdkrig.Lull{Before: `"signature"`, KeepAlive: "keepAlive"}},
		{"in a text block", "", preamble, sdkrig.Lull{Before: "contentBlockStop", KeepAlive: `{"text":""}`}},
		{"in a call after text", "", preamble, sdkrig.Lull{Before: `"input"`, KeepAlive: `{"text":""}`}},
		{"in a call without text", "", "", sdkrig.Lull{Before: `"input"`, KeepAlive: "keepAlive"}},
	}
	for _, c := range cases {
		for _, way := range []sdkrig.Way{sdkrig.Proxy, sdkrig.Transport} {
			t.Run(c.name+"/"+string(way), func(t *testing.T) {
				t.Parallel()
				u := sdkrig.Faulty(wholecalltest.Healthy, c.reasoning, c.text)
				a := newAgent(c.lull.Connect(t, way, u), true, withKey)
				a.run(t.Context()).WantDone(t, u)
				if c.lull.KeepAlive == "keepAlive" && a.unknown < 3 {
					t.Errorf("the application saw %d keep-alives, want 3 or more", a.unknown)
				}
			})
		}
	}
}

func retryingOnce(o *bedrockruntime.Options) {
	o.Retryer = retry.AddWithMaxBackoffDelay(retry.AddWithMaxAttempts(retry.NewStandard(), 2), time.Millisecond)
}

func TestOurErrorsAreRaised(t *testing.T) {
	var internal, invalid error = new(types.InternalServerException), new(types.ValidationException)
	cases := []struct {
		name     string
		fault    wholecalltest.Fault
		text     string
		stream   bool
		want     error
		requests int // that reach the upstream, from an SDK that may retry once; its retry gets one attempt
		says     string
	}{
		{"cut, before any output", wholecalltest.CutStream, "", true, internal, 2, "wholecall:"},
		{"cut, in a document", wholecalltest.CutStream, preamble, false, internal, 3, "wholecall:"},
		{"cut, in the stream", wholecalltest.CutStream, preamble, true, internal, 2, "wholecall:"},
		{"truncated, before any output", wholecalltest.Truncated, "", true, invalid, 2, sdkrig.Tool},
		{"truncated, in the stream", wholecalltest.Truncated, preamble, true, invalid, 2, "wholecall:"},
		{"the provider's own, as a status", wholecalltest.PermanentError, "", true, invalid, 1, "The prompt was rejected."},
		{"the provider's own, in the stream", wholecalltest.PermanentError, preamble, true, invalid, 1, "The prompt was rejected."},
	}
	twoAttempts := wholecall.Policy{Attempts: 2} // a third would be unstreamed, and so not truncated
	for _, c := range cases {
		for _, way := range []sdkrig.Way{sdkrig.Proxy, sdkrig.Transport} {
			t.Run(c.name+"/"+string(way), func(t *testing.T) {
				t.Parallel()
				u := &wholecalltest.Upstream{Model: sdkrig.Model("", c.text), Faults: wholecalltest.Repeat(c.fault)}
				run := newAgent(sdkrig.Connect(t, way, u, twoAttempts), c.stream, withKey, retryingOnce).run(t.Context())
				wantError(t, run, c.want, c.says)
				if u.Count() != c.requests {
					t.Errorf("the upstream got %d requests, want %d", u.Count(), c.requests)
				}
			})
		}
	}
}

// Without a stream the error must be a status, and one that this SDK does not retry.
func TestRefusedDocumentIsNotRetried(t *testing.T) {
	u := &wholecalltest.Upstream{Model: sdkrig.Model("", preamble), Faults: wholecalltest.Repeat(wholecalltest.SchemaViolation)}
	connection := sdkrig.Connect(t, sdkrig.Proxy, u, wholecall.Policy{Schema: wholecall.SchemaEnforce})
	run := newAgent(connection, false, withKey, retryingOnce).run(t.Context())
	wantError(t, run, new(types.ValidationException), sdkrig.Tool)
	if !strings.Contains(run.Err.Error(), "StatusCode: 424") || u.Count() != 2 { // a schema slip gets one correction
		t.Errorf("got %v after %d requests, want status 424 after 2", run.Err, u.Count())
	}
}

// wantError checks that a run executed nothing and ended in an exception of the same type as like.
func wantError(t *testing.T, run sdkrig.Run, like error, says string) {
	t.Helper()
	raised, ok := errors.AsType[smithy.APIError](run.Err)
	if !ok || reflect.TypeOf(raised) != reflect.TypeOf(like) || !strings.Contains(raised.ErrorMessage(), says) || len(run.Written) > 0 {
		t.Errorf("wrote %q with %T %v; want nothing, a %T and %q", run.Written, raised, run.Err, like, says)
	}
}
