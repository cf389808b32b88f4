package openai

import (
	"context"
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/interop/sdkrig"
	"github.com/wholecall/wholecall/wholecalltest"
)

// In these tests the upstream checks each request against what it signed and stored.

var (
	thoughtful  = wholecalltest.Turn{Reasoning: "The files come one step at a time.", Text: "I will write that now."}
	signedFault = []wholecalltest.Fault{wholecalltest.CutStream, wholecalltest.Truncated, wholecalltest.SchemaViolation}
)

func eachSignedFault(t *testing.T, test func(*testing.T, memory, wholecalltest.Fault, setting)) {
	for _, m := range []memory{encrypted, resent, chained, referenced} {
		for _, fault := range signedFault {
			t.Run(string(m)+"/"+string(fault), func(t *testing.T) {
				eachSetting(t, func(t *testing.T, s setting) { test(t, m, fault, s) })
			})
		}
	}
}

func TestSignedConversations(t *testing.T) {
	schema := map[string]any{"type": "object", "properties": sdkrig.Properties, "required": sdkrig.Required}
	sdkrig.Converse(t, "responses", func(e sdkrig.Endpoint, prompt string) sdkrig.Agent {
		client := openai.NewClient(option.WithBaseURL(e.URL+"/v1"), option.WithHTTPClient(e.Client), option.WithAPIKey("dummy"), option.WithMaxRetries(0))
		params := encrypted.params()
		params.Tools = []responses.ToolUnionParam{responses.ToolParamOfFunction(sdkrig.Tool, schema, false)}
		params.Input.OfInputItemList = responses.ResponseInputParam{responses.ResponseInputItemParamOfMessage(prompt, "user")}
		return func(context.Context) (run sdkrig.Run) {
			a := &agent{client: client, stream: true}
			response, err := responsesTurn(t, a, params)
			if err == nil {
				encrypted.advance(&params, response)
				run.Answer = response.OutputText()
			}
			for _, args := range a.ran {
				var file sdkrig.File
				err = errors.Join(err, json.Unmarshal([]byte(args), &file))
				run.Written = append(run.Written, file)
			}
			run.Err = err
			return run
		}
	})
}

// A dropped background stream is read on from its sequence number, so nothing is generated twice.
func TestBackgroundStreamIsResumed(t *testing.T) {
	for name, f := range fronts {
		u := &wholecalltest.Upstream{Model: plan(thoughtful), Faults: wholecalltest.Sequence(wholecalltest.CutStream)}
		a, params := setting{f, true}.start(t, u, wholecall.Policy{}), chained.params()
		params.Background = openai.Bool(true)
		_, err := responsesTurn(t, a, params)
		if err != nil || len(a.ran) != 1 || a.ran[0] != steps[0][0].Args || u.Count() != 2 || u.Tokens() != u.Exchanges()[0].Tokens {
			t.Errorf("%s: ran %q after %d requests, with error %v", name, a.ran, u.Count(), err)
		}
	}
}

// The stored turn holds a call that the client never saw, and so cannot answer.
func TestAFilteredStoredTurnCanBeFollowed(t *testing.T) {
	eachSetting(t, func(t *testing.T, s setting) {
		u := &wholecalltest.Upstream{Model: plan(thoughtful), Faults: wholecalltest.Sequence(wholecalltest.Filtered)}
		a, params := s.start(t, u, wholecall.Policy{}), chained.params()
		filtered, err := responsesTurn(t, a, params)
		if err != nil || len(a.ran) > 0 {
			t.Fatalf("ran %q, with error %v", a.ran, err)
		}
		params.PreviousResponseID = openai.String(filtered.ID)
		if _, err := responsesTurn(t, a, params); err != nil || len(a.ran) != 1 {
			t.Errorf("the next turn ran %q, with error %v", a.ran, err)
		}
	})
}

// The pause lets keep-alives open the response before the fault.
func TestHeldTurnIsRetried(t *testing.T) {
	eachSignedFault(t, func(t *testing.T, m memory, fault wholecalltest.Fault, s setting) {
		slow := thoughtful
		slow.Pause = 20 * time.Millisecond
		u := &wholecalltest.Upstream{Model: plan(slow), Faults: firstTry(fault)}
		a := s.start(t, u, wholecall.Policy{Hold: wholecall.HoldTurn, KeepAlive: 5 * time.Millisecond, KeepHistory: true})
		text, err := m.loop(t, a)
		a.checkDone(t, u, text, err)
		if u.Count() != 5 {
			t.Errorf("got %d requests, want two for each step and one more", u.Count())
		}
	})
}

func TestTurnWithNothingShownIsRetried(t *testing.T) {
	eachSignedFault(t, func(t *testing.T, m memory, fault wholecalltest.Fault, s setting) {
		u := &wholecalltest.Upstream{Model: plan(wholecalltest.Turn{}), Faults: firstTry(fault)}
		a := s.start(t, u, wholecall.Policy{KeepHistory: true})
		text, err := m.loop(t, a)
		a.checkDone(t, u, text, err)
		if !injected(u) {
			t.Error("the fault was never injected")
		}
	})
}

// The turn has shown reasoning and text. However the client goes on from it, no later request is refused.
func TestShownTurnIsRetried(t *testing.T) {
	eachSignedFault(t, func(t *testing.T, m memory, fault wholecalltest.Fault, s setting) {
		u := &wholecalltest.Upstream{Model: plan(thoughtful), Faults: firstTry(fault)}
		a := s.start(t, u, wholecall.Policy{KeepHistory: true})
		text, err := m.loop(t, a)
		a.checkDone(t, u, text, err)
	})
}

func TestCutInReasoningIsRetried(t *testing.T) {
	for _, m := range []memory{encrypted, resent, chained, referenced} {
		u := &wholecalltest.Upstream{Model: plan(thoughtful), Faults: firstTry(wholecalltest.CutInReasoning)}
		a := setting{fronts["proxy"], true}.start(t, u, wholecall.Policy{KeepHistory: true})
		text, err := m.loop(t, a)
		a.checkDone(t, u, text, err)
	}
}

// This is the control for the tests above: the upstream does refuse a history made of two attempts.
func TestUpstreamRefusesSplices(t *testing.T) {
	direct := setting{front: func(_ *testing.T, upstream string, _ wholecall.Policy) []option.RequestOption {
		return []option.RequestOption{option.WithBaseURL(upstream + "/v1")}
	}}
	for _, m := range []memory{encrypted, chained, referenced} {
		u := &wholecalltest.Upstream{Model: plan(thoughtful)}
		a, params := direct.start(t, u, wholecall.Policy{}), m.params()
		var attempts [2]*responses.Response
		for i := range attempts {
			var err error
			if attempts[i], err = responsesTurn(t, a, params); err != nil {
				t.Fatal(err)
			}
		}
		spliced := *attempts[1]
		spliced.ID, spliced.Output[0] = attempts[0].ID, attempts[0].Output[0]
		m.advance(&params, &spliced)
		if _, err := responsesTurn(t, a, params); err == nil || u.Exchanges()[2].Refusal == "" {
			t.Errorf("%s: the first attempt's id and reasoning were accepted with the second's call: %v", m, err)
		}
	}
}
