// Package ollama_test drives Ollama's Go SDK through the proxy.
package ollama_test

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ollama/ollama/api"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/interop/sdkrig"
	"github.com/wholecall/wholecall/wholecalltest"
)

const tools = `[{"type": "function", "function": {"name": "order", "parameters": {"type": "object", "required": ["shop", "items"],
	"properties": {"shop": {"type": "string"}, "items": {"type": "array", "items": {"type": "string"}}}}}}]`

var orders = []string{`{"shop":"baker","items":["rye","spelt"]}`, `{"shop":"café","items":["🍰"]}`}

// A shopper is an agent that places each order as soon as it sees the call.
type shopper struct {
	client  *api.Client
	request api.ChatRequest

	placed []string
	empty  int // lines that said nothing
}

func newShopper(t *testing.T, faults wholecalltest.Schedule, pause time.Duration, policy wholecall.Policy, stream bool) (*shopper, *wholecalltest.Upstream) {
	upstream := &wholecalltest.Upstream{Faults: faults, Model: func(r *wholecalltest.Request) wholecalltest.Turn {
		if r.Answered() {
			return wholecalltest.Turn{Text: "Ordered."}
		}
		calls := []wholecalltest.Call{{Name: "order", Args: orders[0]}, {Name: "order", Args: orders[1]}}
		return wholecalltest.Turn{Reasoning: "Two shops.", Text: "Ordering from both shops.", Calls: calls, Pause: pause}
	}}
	server := upstream.Start()
	t.Cleanup(server.Close)
	proxy, err := wholecall.NewProxy(wholecall.Route{Policy: policy, Upstreams: []wholecall.Upstream{{URL: parse(t, server.URL)}}})
	if err != nil {
		t.Fatal(err)
	}
	guard := httptest.NewServer(proxy)
	t.Cleanup(guard.Close)

	s := &shopper{client: api.NewClient(parse(t, guard.URL), guard.Client())}
	s.request = api.ChatRequest{Model: "mock", Options: map[string]any{"num_predict": 500}, Messages: []api.Message{{Role: "user", Content: "Shop."}}}
	if !stream {
		s.request.Stream = &stream
	}
	if err := json.Unmarshal([]byte(tools), &s.request.Tools); err != nil {
		t.Fatal(err)
	}
	return s, upstream
}

func parse(t *testing.T, address string) *url.URL {
	u, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	return u
}

// turn returns what the model said, and adds that and the results to the conversation.
func (s *shopper) turn(t *testing.T) (text string, err error) {
	said, results, finishes := api.Message{Role: "assistant"}, []api.Message{}, 0
	err = s.client.Chat(t.Context(), &s.request, func(r api.ChatResponse) error {
		m := r.Message
		said.Content, said.Thinking, said.ToolCalls = said.Content+m.Content, said.Thinking+m.Thinking, append(said.ToolCalls, m.ToolCalls...)
		for _, c := range m.ToolCalls {
			s.placed = append(s.placed, c.Function.Arguments.String())
			results = append(results, api.Message{Role: "tool", Content: "ok", ToolName: c.Function.Name, ToolCallID: c.ID})
		}
		if r.Done {
			finishes++
		} else if m.Content+m.Thinking == "" && m.ToolCalls == nil {
			s.empty++
		}
		return nil
	})
	if err == nil && finishes != 1 {
		t.Errorf("%d final lines", finishes)
	}
	s.request.Messages = append(append(s.request.Messages, said), results...)
	return said.Content, err
}

func (s *shopper) loop(t *testing.T) {
	t.Helper()
	for _, want := range []string{"Ordering from both shops.", "Ordered."} {
		if text, err := s.turn(t); err != nil || strings.TrimSpace(text) != want || !slices.Equal(s.placed, orders) {
			t.Fatalf("said %q and placed %q; error %v", text, s.placed, err)
		}
	}
}

func TestToolLoop(t *testing.T) {
	for _, stream := range []bool{true, false} {
		for _, fault := range append(sdkrig.Survivable("ollama", stream), wholecalltest.Stall, wholecalltest.Healthy) {
			t.Run(fmt.Sprintf("%s/stream=%v", fault, stream), func(t *testing.T) {
				t.Parallel()
				var policy wholecall.Policy
				if fault == wholecalltest.Stall {
					policy.Limits.Silence = time.Second
				}
				s, upstream := newShopper(t, wholecalltest.Sequence(fault), 0, policy, stream)
				s.loop(t)
				if upstream.Exchanges()[0].Fault != fault {
					t.Error("the fault was not injected")
				}
			})
		}
	}
}

func TestKeepAlives(t *testing.T) {
	s, _ := newShopper(t, wholecalltest.Sequence(wholecalltest.CutStream), 200*time.Millisecond, wholecall.Policy{KeepAlive: time.Millisecond}, true)
	s.loop(t)
	if s.empty == 0 {
		t.Error("no keep-alive came")
	}
}

func TestErrorsAreRaised(t *testing.T) {
	for _, stream := range []bool{true, false} {
		for _, fault := range []wholecalltest.Fault{wholecalltest.CutStream, wholecalltest.ServerParseError} {
			s, _ := newShopper(t, wholecalltest.Repeat(fault), 0, wholecall.Policy{Attempts: 2}, stream)
			if _, err := s.turn(t); err == nil || !strings.Contains(err.Error(), "wholecall:") || s.placed != nil {
				t.Errorf("%s, stream=%v: placed %q; error %v", fault, stream, s.placed, err)
			}
		}
	}
}
