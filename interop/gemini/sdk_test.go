// Package gemini_test drives Google's Go SDK through the proxy.
package gemini_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/genai"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/interop/sdkrig"
	"github.com/wholecall/wholecall/wholecalltest"
)

var config = &genai.GenerateContentConfig{MaxOutputTokens: 500, Tools: []*genai.Tool{{FunctionDeclarations: []*genai.FunctionDeclaration{{
	Name: "save",
	Parameters: &genai.Schema{Type: genai.TypeObject, Required: []string{"path", "lines"}, Properties: map[string]*genai.Schema{
		"path": {Type: genai.TypeString}, "lines": {Type: genai.TypeArray, Items: &genai.Schema{Type: genai.TypeString}},
	}},
}}}}}

var wantRun = []string{"a.txt [one two]", "b.txt [é 🙂]"}

// model saves two files and then says so. base gives the rest of its first turn.
func model(base wholecalltest.Turn) func(*wholecalltest.Request) wholecalltest.Turn {
	return func(r *wholecalltest.Request) wholecalltest.Turn {
		if r.Answered() {
			return wholecalltest.Turn{Reasoning: base.Reasoning, Text: "Saved."}
		}
		turn := base
		turn.Text, turn.Calls = "Saving both files.", []wholecalltest.Call{
			{Name: "save", Args: `{"path":"a.txt","lines":["one","two"]}`}, {Name: "save", Args: `{"path":"b.txt","lines":["é","🙂"]}`},
		}
		return turn
	}
}

// A session is the SDK's chat helper, talking to an upstream through a proxy.
type session struct {
	*testing.T
	chat   *genai.Chat
	stream bool
	run    []string // the calls that were executed

	wire http.RoundTripper
	read bytes.Buffer // all that the SDK has read
}

func (s *session) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := s.wire.RoundTrip(r)
	if err == nil {
		resp.Body = struct {
			io.Reader
			io.Closer
		}{io.TeeReader(resp.Body, &s.read), resp.Body}
	}
	return resp, err
}

func start(t *testing.T, upstream http.Handler, policy wholecall.Policy, backend genai.Backend, stream bool) *session {
	provider := httptest.NewServer(upstream)
	t.Cleanup(provider.Close)
	target, _ := url.Parse(provider.URL)
	proxy, err := wholecall.NewProxy(wholecall.Route{Upstreams: []wholecall.Upstream{{URL: target}}, Policy: policy})
	if err != nil {
		t.Fatal(err)
	}
	front := httptest.NewServer(proxy)
	t.Cleanup(front.Close)
	s := &session{T: t, stream: stream, wire: front.Client().Transport}
	client, err := genai.NewClient(t.Context(), &genai.ClientConfig{
		Backend: backend, APIKey: "dummy", HTTPClient: &http.Client{Transport: s}, HTTPOptions: genai.HTTPOptions{BaseURL: front.URL},
	})
	if err != nil {
		t.Fatal(err)
	}
	if s.chat, err = client.Chats.Create(t.Context(), "mock", config, nil); err != nil {
		t.Fatal(err)
	}
	return s
}

// send runs each call as soon as it is seen, as an eager agent would, and returns the results.
func (s *session) send(parts ...*genai.Part) (results []*genai.Part, err error) {
	execute := func(r *genai.GenerateContentResponse) {
		for _, c := range r.FunctionCalls() {
			s.run = append(s.run, fmt.Sprint(c.Args["path"], " ", c.Args["lines"]))
			results = append(results, resultOf(c))
		}
	}
	if !s.stream {
		r, err := s.chat.Send(s.Context(), parts...)
		if err == nil {
			execute(r)
		}
		return results, err
	}
	for r, err := range s.chat.SendStream(s.Context(), parts...) {
		if err != nil {
			return results, err
		}
		execute(r)
	}
	return results, nil
}

// loop completes the tool loop, and one more turn on which the upstream checks all that the helper has stored.
func (s *session) loop() {
	s.Helper()
	results, err := s.send(genai.NewPartFromText("Save the files."))
	if err != nil || !slices.Equal(s.run, wantRun) {
		s.Fatalf("ran %q; error %v", s.run, err)
	}
	if _, err := s.send(results...); err != nil || !slices.Equal(s.run, wantRun) {
		s.Fatalf("after the results: ran %q; error %v", s.run, err)
	}
	if history := s.chat.History(true); len(history) < 4 {
		s.Fatalf("the helper has kept only %d contents", len(history))
	}
	if _, err := s.send(genai.NewPartFromText("Thanks.")); err != nil {
		s.Fatalf("on the following turn: %v", err)
	}
}

func streamedAndNot(t *testing.T, name string, test func(t *testing.T, stream bool)) {
	for _, stream := range []bool{true, false} {
		t.Run(fmt.Sprintf("%s/stream=%v", name, stream), func(t *testing.T) {
			t.Parallel()
			test(t, stream)
		})
	}
}

func TestToolLoop(t *testing.T) {
	for _, stream := range []bool{true, false} {
		for _, fault := range append(sdkrig.Survivable("gemini", stream), wholecalltest.Healthy) {
			play := func(t *testing.T, turn wholecalltest.Turn, policy wholecall.Policy, backend genai.Backend) []wholecalltest.Exchange {
				t.Parallel()
				upstream := &wholecalltest.Upstream{Model: model(turn), Faults: wholecalltest.Sequence(fault)}
				start(t, upstream, policy, backend, stream).loop()
				exchanges := upstream.Exchanges()
				if exchanges[0].Fault != fault {
					t.Errorf("the fault was not injected")
				}
				return exchanges
			}
			name := fmt.Sprintf("%s/stream=%v", fault, stream)
			t.Run(name, func(t *testing.T) { play(t, wholecalltest.Turn{}, wholecall.Policy{}, genai.BackendGeminiAPI) })
			t.Run(name+"/signed", func(t *testing.T) {
				exchanges := play(t, wholecalltest.Turn{Reasoning: "Two files."}, wholecall.Policy{}, genai.BackendVertexAI)
				if last := exchanges[len(exchanges)-1].Request.Body; !strings.Contains(string(last), "thoughtSignature") {
					t.Errorf("no signature came back: %s", last)
				}
			})
		}
	}
}

// Thoughts and text stream live here, so the client's history holds parts of both attempts.
func TestSignatureFitsAfterALiveRetry(t *testing.T) {
	upstream := &wholecalltest.Upstream{
		Model: model(wholecalltest.Turn{Reasoning: "Two files."}), Faults: wholecalltest.Sequence(wholecalltest.CutInText), Fragment: 4,
	}
	start(t, upstream, wholecall.Policy{}, genai.BackendGeminiAPI, true).loop()
	if n := upstream.Count(); n != 4 {
		t.Errorf("%d requests for three turns and a retry", n)
	}
}

func TestKeepAlives(t *testing.T) {
	upstream := &wholecalltest.Upstream{
		Model: model(wholecalltest.Turn{Pause: 200 * time.Millisecond}), Faults: wholecalltest.Sequence(wholecalltest.CutStream), Pace: 5 * time.Millisecond,
	}
	s := start(t, upstream, wholecall.Policy{KeepAlive: time.Millisecond}, genai.BackendGeminiAPI, true)
	s.loop()
	if !strings.Contains(s.read.String(), "\r\n\r\n\r\n\r\n") {
		t.Error("no keep-alive came")
	}
}

func TestErrorsAreRaised(t *testing.T) {
	check := func(fault wholecalltest.Fault, want string) func(*testing.T, bool) {
		return func(t *testing.T, stream bool) {
			upstream := &wholecalltest.Upstream{Model: model(wholecalltest.Turn{}), Faults: wholecalltest.Repeat(fault)}
			s := start(t, upstream, wholecall.Policy{Attempts: 2}, genai.BackendGeminiAPI, stream)
			_, err := s.send(genai.NewPartFromText("Save the files."))
			if raised, ok := errors.AsType[genai.APIError](err); !ok || raised.Code < 400 || !strings.Contains(err.Error(), want) || s.run != nil {
				t.Errorf("ran %q; error %v", s.run, err)
			}
		}
	}
	streamedAndNot(t, "cut", check(wholecalltest.CutStream, "wholecall:"))
	streamedAndNot(t, "malformed", check(wholecalltest.MalformedCallSignal, "wholecall:"))
	check(wholecalltest.PermanentError, "INVALID_ARGUMENT")(t, true)
}

func TestNoteIsKeptAsAnAnswer(t *testing.T) {
	streamedAndNot(t, "note", func(t *testing.T, stream bool) {
		upstream := &wholecalltest.Upstream{Model: model(wholecalltest.Turn{}), Faults: wholecalltest.Sequence(wholecalltest.CutStream)}
		s := start(t, upstream, wholecall.Policy{Attempts: 1, OnSpent: wholecall.SpentNote}, genai.BackendGeminiAPI, stream)
		_, err := s.send(genai.NewPartFromText("Save the files."))
		history := s.chat.History(true)
		if err != nil || len(history) < 2 || !strings.Contains(history[len(history)-1].Parts[0].Text, "wholecall:") {
			t.Fatalf("error %v; %d contents", err, len(history))
		}
		s.loop()
	})
}

// The upstream stops early with a token, which the SDK sends back to get the rest.
func TestContinuation(t *testing.T) {
	upstream := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		candidate := `{"content":{"role":"model","parts":[{"text":"Saving"}]},"finishReason":"CONTINUATION","continuationToken":"dG9r"}`
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "dG9r") {
			candidate = `{"content":{"role":"model","parts":[{"functionCall":{"name":"save","args":{"path":"a.txt","lines":["one","two"]}}}]},"finishReason":"STOP"}`
		}
		fmt.Fprintf(w, "data: {\"candidates\":[%s]}\r\n\r\n", candidate)
	})
	s := start(t, upstream, wholecall.Policy{}, genai.BackendGeminiAPI, true)
	if _, err := s.send(genai.NewPartFromText("Save a file.")); err != nil || !slices.Equal(s.run, wantRun[:1]) {
		t.Errorf("ran %q; error %v", s.run, err)
	}
}
