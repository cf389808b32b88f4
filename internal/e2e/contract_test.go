package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/args"
	"github.com/wholecall/wholecall/internal/offline/inspect"
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/internal/testkit/fault"
	"github.com/wholecall/wholecall/wholecalltest"
)

// One contract holds for every dialect, in each of its forms, under every named fault.

var meant = wholecalltest.Turn{Text: "I will write both files.", Calls: []wholecalltest.Call{
	{Name: "write", Args: `{"path":"a.txt","content":"one"}`},
	{Name: "write", Args: `{"path":"b.txt","tags":["x",1.10],"content":"line one\nline 🙂 two"}`},
}}

// scripted makes the meant calls, and then ends the conversation.
func scripted(r *wholecalltest.Request) wholecalltest.Turn {
	if r.Answered() {
		return wholecalltest.Turn{Text: "Done."}
	}
	return meant
}

func forms() (all []client.Request) {
	variants := map[string][]client.Variant{
		"chat": {client.Azure}, "responses": {client.Azure}, "anthropic": {client.Vertex, client.BedrockInvoke}, "gemini": {client.Vertex, client.JSONArray},
	}
	for _, dialect := range dialects {
		for _, variant := range append([]client.Variant{""}, variants[dialect]...) {
			for _, stream := range []bool{true, false} {
				all = append(all, client.Request{
					Dialect: dialect, Variant: variant, Stream: stream, Model: "m", Cap: 500, Prompt: "Write.", Tools: []client.Tool{writeTool},
				})
			}
		}
	}
	return all
}

func formName(r client.Request) string {
	return fmt.Sprintf("%s/%s/stream=%t", r.Dialect, r.Variant, r.Stream)
}

// eachFault runs check in a bubble of its own for every form and every fault that it can have.
func eachFault(t *testing.T, check func(*testing.T, client.Request, *fault.Fault)) {
	for _, request := range forms() {
		for i := range fault.All {
			if f := &fault.All[i]; f.Needs == "" && slices.Contains(f.Dialects(request.Stream), request.Dialect) {
				request.Thinking = f.Name == string(wholecalltest.CutInReasoning)
				inBubble(t, formName(request)+"/"+f.Name, func(t *testing.T) { check(t, request, f) })
			}
		}
	}
}

func isMeant(calls []client.Call) bool {
	return slices.EqualFunc(calls, meant.Calls, func(got client.Call, want wholecalltest.Call) bool {
		return got.Name == want.Name && args.Equal([]byte(got.Args), []byte(want.Args))
	})
}

func TestContractHealthyTraffic(t *testing.T) {
	for _, request := range forms() {
		inBubble(t, formName(request), func(t *testing.T) {
			upstream := &wholecalltest.Upstream{Model: scripted}
			g := guardInMemory(t, wholecall.Policy{}, upstream)
			reply, report := g.ask(t, request)
			_, sent, _ := request.Build()
			if exchanges := upstream.Exchanges(); len(exchanges) != 1 || string(exchanges[0].Request.Body) != string(sent) {
				t.Fatal("the request was not sent once and unchanged")
			}
			for i, want := range upstream.Exchanges()[0].Turn.Calls {
				if got := reply.Calls[i]; got.Args != want.Args || got.ID != want.ID && got.ID != "" {
					t.Errorf("call %d is %+v, want %+v", i, got, want)
				}
			}
			if report.Outcome != wholecall.Clean || reply.Text != meant.Text || reply.OutputTokens == 0 {
				t.Errorf("outcome %s, text %q, %d tokens, faults %+v", report.Outcome, reply.Text, reply.OutputTokens, report.Faults)
			}
			if outcome := reply.Header.Get(wholecall.OutcomeHeader) + reply.Trailer.Get(wholecall.OutcomeHeader); !strings.HasPrefix(outcome, "clean") ||
				reply.Header.Get(wholecall.TurnHeader) != report.ID {
				t.Errorf("the response is labelled %v, %v", reply.Header, reply.Trailer)
			}

			next, report := g.ask(t, request.Next(reply, "ok", "ok"))
			if string(next.Raw) != string(report.Wire.Responses[0].Bytes) || next.Text != "Done." {
				t.Errorf("a turn without calls came as\n%q, but was sent as\n%q", next.Raw, report.Wire.Responses[0].Bytes)
			}
			if found, err := inspect.Response(next.Raw, inspect.Options{}); err != nil || found.Dialect != request.Dialect || !found.Whole {
				t.Errorf("offline, it is read as %+v, %v", found, err)
			}
		})
	}
}

func TestContractOneFault(t *testing.T) {
	eachFault(t, func(t *testing.T, request client.Request, f *fault.Fault) {
		upstream := &wholecalltest.Upstream{Model: scripted, Faults: wholecalltest.Sequence(wholecalltest.Fault(f.Name))}
		g := guardInMemory(t, wholecall.Policy{}, upstream)
		reply, report := g.ask(t, request)
		if upstream.Exchanges()[0].Fault == wholecalltest.Healthy {
			t.Fatal("the fault did not fit the turn")
		}

		switch wholecalltest.Fault(f.Name) {
		case wholecalltest.PermanentError, wholecalltest.RateLimited, wholecalltest.Filtered, wholecalltest.NotTheAPI:
			if len(reply.Calls) > 0 || upstream.Count() != 1 || reply.Error == "" && reply.Reason == "" {
				t.Errorf("want no call, no retry and the provider's reason; got %+v after %d requests", reply, upstream.Count())
			}
			return
		}
		if !isMeant(reply.Calls) || !reply.Finished || strings.TrimSpace(reply.Text) != meant.Text {
			t.Fatalf("got text %q, calls %+v, error %q; faults %+v", reply.Text, reply.Calls, reply.Error, report.Faults)
		}
		isDoubt := func(f wholecall.Fault) bool {
			return !f.Mended && (f.Kind == wholecall.FaultIndexGap || f.Kind == wholecall.FaultFinishMismatch && request.Dialect != "chat")
		}
		if want := map[bool]int{true: 1, false: 2}[f.Lossless && !slices.ContainsFunc(report.Faults, isDoubt)]; upstream.Count() != want {
			t.Errorf("%d requests, want %d; faults %+v", upstream.Count(), want, report.Faults)
		}
		if next, report := g.ask(t, request.Next(reply, "ok", "ok")); next.Text != "Done." || report.Outcome != wholecall.Clean {
			t.Errorf("the next turn is %s: %q, %+v", report.Outcome, next.Error, report.Faults)
		}
	})
}

func TestContractFaultOnEveryAttempt(t *testing.T) {
	eachFault(t, func(t *testing.T, request client.Request, f *fault.Fault) {
		upstream := &wholecalltest.Upstream{Model: scripted, Faults: wholecalltest.Repeat(wholecalltest.Fault(f.Name))}
		reply, report := guardInMemory(t, wholecall.Policy{Schema: wholecall.SchemaEnforce}, upstream).ask(t, request)
		for _, exchange := range upstream.Exchanges() {
			if exchange.Refusal != "" {
				t.Errorf("the upstream refused request %d: %s", exchange.Request.Number, exchange.Refusal)
			}
		}
		switch {
		case upstream.Count() > 3:
			t.Errorf("%d requests", upstream.Count())
		case len(reply.Calls) > 0:
			if !isMeant(reply.Calls) || !reply.Finished {
				t.Errorf("a wrong call arrived: %+v", reply.Calls)
			}
		case f.Lossless:
			t.Errorf("no call arrived: %s", reply.Error)
		case reply.Error == "" && !strings.Contains(reply.Text, "wholecall:") &&
			report.Outcome != wholecall.Flagged && f.Name != string(wholecalltest.Filtered):
			t.Errorf("no call, and no word of why: %q", reply.Raw)
		}
	})
}

// A signed turn is recovered without the client's help. The upstream checks the signatures when they come back.
func TestContractSignedTurns(t *testing.T) {
	thinking := func(r *wholecalltest.Request) wholecalltest.Turn {
		turn := scripted(r)
		turn.Reasoning = fmt.Sprint("Thought number ", r.Number)
		return turn
	}
	for _, hold := range []wholecall.Hold{wholecall.HoldCalls, wholecall.HoldTurn} {
		for _, request := range forms() {
			for _, f := range []wholecalltest.Fault{wholecalltest.CutStream, wholecalltest.SchemaViolation, wholecalltest.CappedValid} {
				inBubble(t, fmt.Sprint(hold, "/", formName(request), "/", f), func(t *testing.T) {
					request.Thinking = true
					upstream := &wholecalltest.Upstream{Model: thinking, Faults: wholecalltest.Sequence(f)}
					g := guardInMemory(t, wholecall.Policy{Hold: hold}, upstream)
					reply, report := g.ask(t, request)
					if len(reply.Calls) != 2 {
						t.Fatalf("the turn was lost: %q, %+v", reply.Error, report.Faults)
					}
					if next, _ := g.ask(t, request.Next(reply, "ok", "ok")); next.Text != "Done." {
						t.Errorf("the next turn was refused: %s", next.Error)
					}
				})
			}
		}
	}
}
