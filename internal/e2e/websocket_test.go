package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	ws "github.com/coder/websocket"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/testkit/provider"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/wholecalltest"
)

const socketArgs = `{"path":"a.txt","content":"one line,\nand then another"}`

// A socketRig is a client's socket, a proxy and a provider that speaks WebSocket.
type socketRig struct {
	*guard
	t        *testing.T
	upstream *wholecalltest.Upstream
	socket   *provider.Socket
	first    wholecall.Upstream
	conn     *ws.Conn

	mu               sync.Mutex // guards the fields below
	heard, unguarded []string
}

func newSocketRig(t *testing.T, policy wholecall.Policy, faults ...wholecalltest.Fault) *socketRig {
	r := &socketRig{t: t, upstream: &wholecalltest.Upstream{Faults: wholecalltest.Sequence(faults...), Model: func(*wholecalltest.Request) wholecalltest.Turn {
		return wholecalltest.Turn{Text: "Writing.", Calls: []wholecalltest.Call{{Name: "write", Args: socketArgs}}}
	}}}
	r.socket = &provider.Socket{Next: r.upstream, Heard: func(message []byte) { r.note(&r.heard, string(message)) }}
	r.connect(policy, r.socket)
	return r
}

func (r *socketRig) note(list *[]string, text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	*list = append(*list, text)
}

func (r *socketRig) noted(list *[]string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(*list)
}

func (r *socketRig) connect(policy wholecall.Policy, upstream http.Handler, fallbacks ...wholecall.Upstream) {
	server := httptest.NewServer(upstream)
	r.t.Cleanup(server.Close)
	r.first = upstreamAt(r.t, server.URL)
	r.guard = startProxy(r.t, wholecall.Route{Upstreams: append([]wholecall.Upstream{r.first}, fallbacks...), Policy: policy})
	r.proxy.Unguarded = func(_ *http.Request, why string) { r.note(&r.unguarded, why) }
	conn, _, err := ws.Dial(r.t.Context(), r.url+"/v1/responses", &ws.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer the-key"}}}) //nolint:bodyclose // it has none
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { _ = conn.CloseNow() })
	conn.SetReadLimit(-1)
	r.conn = conn
}

func (r *socketRig) say(message string) {
	r.t.Helper()
	if err := r.conn.Write(r.t.Context(), ws.MessageText, []byte(message)); err != nil {
		r.t.Fatal(err)
	}
}

func (r *socketRig) hear() (rawjson.Value, error) {
	ctx, cancel := context.WithTimeout(r.t.Context(), time.Minute)
	defer cancel()
	_, message, err := r.conn.Read(ctx)
	return message, err
}

// until reads up to an event of one of these kinds, and returns it and the calls that came before it.
func (r *socketRig) until(kinds ...string) (last rawjson.Value, calls []rawjson.Value) {
	r.t.Helper()
	for !slices.Contains(kinds, last.Get("type").Text()) {
		var err error
		last, err = r.hear()
		if err != nil {
			r.t.Fatal(err)
		}
		if item := last.Get("item"); last.Get("type").Is("response.output_item.done") && item.Get("type").Is("function_call") {
			calls = append(calls, item)
		}
	}
	return last, calls
}

func createMessage(members, input string) string {
	return fmt.Sprintf(`{"type": "response.create", "model":"m","store":false,"tools":[{"type":"function","name":"write","parameters":%s}],%s"input":[%s]}`,
		writeTool.Schema, members, input)
}

const socketPrompt = `{"role":"user","content":"Write it."}`

// step sends a request, checks that one whole call comes, and returns the request that answers it.
func (r *socketRig) step(create string) string {
	r.t.Helper()
	r.say(create)
	last, calls := r.until("response.completed", "response.failed", "error")
	if len(calls) != 1 || calls[0].Get("arguments").Text() != socketArgs {
		r.t.Fatalf("got the calls %s, and then %s", calls, last)
	}
	return createMessage(fmt.Sprintf(`"previous_response_id":%s,`, last.Get("response", "id")),
		fmt.Sprintf(`{"type":"function_call_output","call_id":%s,"output":"done"}`, calls[0].Get("call_id")))
}

func (r *socketRig) warmUp() (warmUp, create string) {
	warmUp = createMessage(`"generate":false,`, socketPrompt)
	r.say(warmUp)
	last, _ := r.until("response.completed")
	return warmUp, createMessage(fmt.Sprintf(`"previous_response_id":%s,`, last.Get("response", "id")), "")
}

func TestHealthySocketIsUnchanged(t *testing.T) {
	r := newSocketRig(t, wholecall.Policy{})
	warmUp, create := r.warmUp()
	sent := []string{warmUp}
	for range 3 {
		sent = append(sent, create)
		create = r.step(create)
		if report := <-r.reports; report.Outcome != wholecall.Clean {
			t.Errorf("the outcome is %s", report.Outcome)
		}
	}
	if heard := r.noted(&r.heard); !slices.Equal(heard, sent) || r.socket.Connections() != 1 || len(r.noted(&r.unguarded)) > 0 {
		t.Errorf("over %d connections, the upstream heard %q", r.socket.Connections(), heard)
	}
	if key := r.upstream.Exchanges()[0].Request.Header.Get("Authorization"); key != "Bearer the-key" {
		t.Errorf("the key is %q", key)
	}
}

// The fault is in the second turn, which names only what is new. The provider checks each history.
func TestSocketRecoversWithTheWholeConversation(t *testing.T) {
	for _, fault := range []wholecalltest.Fault{
		wholecalltest.CutStream, wholecalltest.CleanEOF, wholecalltest.ConnectFailed, wholecalltest.Truncated, wholecalltest.UnreadableEvent,
		wholecalltest.InBandError, wholecalltest.HTTPError, wholecalltest.Capped, wholecalltest.SchemaViolation, wholecalltest.SnapshotDeltas,
	} {
		t.Run(string(fault), func(t *testing.T) {
			r := newSocketRig(t, wholecall.Policy{}, wholecalltest.Healthy, fault)
			_, create := r.warmUp()
			for range 4 {
				create = r.step(create)
			}
			exchanges := r.upstream.Exchanges()
			last := exchanges[len(exchanges)-1].Request
			if exchanges[1].Fault != fault || last.Prompt != "Write it." || len(last.Results) != 3 || last.Continued {
				t.Errorf("after %q, the last request stood for %s", exchanges[1].Fault, last.Body)
			}
			if heard := r.noted(&r.heard); !strings.Contains(heard[len(heard)-1], "previous_response_id") {
				t.Error("the session never went back to sending only what is new")
			}
		})
	}
}

// The client knows the retried turn by its first attempt's id, which the provider has never stored.
func TestStoredTurnRecoversOverASocket(t *testing.T) {
	for _, fault := range []wholecalltest.Fault{wholecalltest.CutStream, wholecalltest.Truncated, wholecalltest.Capped, wholecalltest.SchemaViolation} {
		t.Run(string(fault), func(t *testing.T) {
			r := newSocketRig(t, wholecall.Policy{KeepHistory: true}, wholecalltest.Healthy, fault)
			create := createMessage("", socketPrompt)
			for range 4 {
				create = r.step(strings.Replace(create, `"store":false,`, "", 1))
			}
			if n := r.upstream.Count(); n != 5 {
				t.Errorf("%d requests", n)
			}
		})
	}
}

func TestEachFaultEndsOverASocketAsOverHTTP(t *testing.T) {
	for _, fault := range wholecalltest.Faults() {
		// A stall takes minutes, and a web page in place of the API is no message on a socket.
		if !slices.Contains(fault.Dialects(true), "responses") || fault == wholecalltest.Stall || fault == wholecalltest.NotTheAPI {
			continue
		}
		t.Run(string(fault), func(t *testing.T) {
			t.Parallel()
			create := createMessage("", socketPrompt)
			plain := newSocketRig(t, wholecall.Policy{}, fault)
			resp, err := plain.client.Post(plain.url+"/v1/responses", "application/json", strings.NewReader(strings.Replace(create, `"type": "response.create"`, `"stream":true`, 1)))
			if err != nil {
				t.Fatal(err)
			}
			defer resp.Body.Close()
			_, _ = io.Copy(io.Discard, resp.Body) // the report has it
			want := <-plain.reports

			r := newSocketRig(t, wholecall.Policy{}, fault)
			r.say(create)
			_, calls := r.until("response.completed", "response.incomplete", "error")
			got := <-r.reports
			if got.Outcome != want.Outcome || len(calls) != len(want.Calls) || r.upstream.Count() != plain.upstream.Count() {
				t.Errorf("%s with %d calls after %d requests; over HTTP, %s with %d after %d",
					got.Outcome, len(calls), r.upstream.Count(), want.Outcome, len(want.Calls), plain.upstream.Count())
			}
		})
	}
}

func TestSocketFallsBackOverHTTP(t *testing.T) {
	r := newSocketRig(t, wholecall.Policy{}, wholecalltest.Healthy, wholecalltest.CutStream, wholecalltest.CutStream)
	spare := &wholecalltest.Upstream{Model: r.upstream.Model}
	server := spare.Start()
	defer server.Close()
	r.connect(wholecall.Policy{}, r.socket, upstreamAt(t, server.URL))
	r.step(r.step(r.step(createMessage("", socketPrompt))))
	if got := spare.Exchanges(); len(got) != 1 || len(got[0].Request.Results) != 1 || got[0].Request.Header.Get("Authorization") != "" {
		t.Errorf("the fallback had %+v", got)
	}
}

func TestSocketSaysWhyItGaveUp(t *testing.T) {
	r := newSocketRig(t, wholecall.Policy{}, wholecalltest.CutStream, wholecalltest.CutStream, wholecalltest.CutStream)
	r.say(createMessage("", socketPrompt))
	last, calls := r.until("response.failed", "response.completed")
	if len(calls) > 0 || !strings.HasPrefix(last.Get("response", "error", "message").Text(), "wholecall: ") {
		t.Errorf("got the calls %s, and then %s", calls, last)
	}
	r.step(createMessage("", socketPrompt))
}

func TestSocketPassesTheProvidersErrorOn(t *testing.T) {
	r := newSocketRig(t, wholecall.Policy{})
	r.say(createMessage(`"previous_response_id":"resp_unknown",`, socketPrompt))
	if last, _ := r.until("error"); !last.Get("error", "code").Is("previous_response_not_found") || last.Get("status").IntOr(0) != 400 {
		t.Errorf("got %s", last)
	}
	r.step(createMessage("", socketPrompt))
	if n := r.socket.Connections(); n != 1 {
		t.Errorf("%d connections", n)
	}
}

func TestUnknownMessagesPassUntouched(t *testing.T) {
	r := newSocketRig(t, wholecall.Policy{})
	sent := []string{`{"type": "response.novelty"}`, "no JSON", createMessage("", socketPrompt)}
	r.say(sent[0])
	r.say(sent[1])
	r.step(sent[2])
	if heard, unguarded := r.noted(&r.heard), r.noted(&r.unguarded); !slices.Equal(heard, sent) || len(unguarded) != 2 {
		t.Errorf("the upstream heard %q; unguarded: %q", heard, unguarded)
	}
}

// Two lanes take turns, and each second request has the fault.
func TestLanesAreGuarded(t *testing.T) {
	for _, fault := range []wholecalltest.Fault{wholecalltest.Truncated, wholecalltest.CutStream} {
		t.Run(string(fault), func(t *testing.T) {
			r := newSocketRig(t, wholecall.Policy{}, wholecalltest.Healthy, fault, wholecalltest.Healthy, fault, wholecalltest.Healthy)
			inLane := func(create string) string { return strings.Replace(create, "{", `{"stream_id":"a",`, 1) }
			named, plain := createMessage("", socketPrompt), createMessage("", socketPrompt)
			for range 3 {
				named = r.step(inLane(named))
				plain = r.step(plain)
			}
			if n := r.upstream.Count(); n != 8 || len(r.noted(&r.unguarded)) > 0 {
				t.Errorf("%d requests; unguarded: %q", n, r.noted(&r.unguarded))
			}
		})
	}
}

func TestNewRulesReachAnOpenSocket(t *testing.T) {
	r := newSocketRig(t, wholecall.Policy{})
	create := r.step(createMessage("", socketPrompt))
	route := wholecall.Route{Upstreams: []wholecall.Upstream{r.first}, Policy: wholecall.Policy{Tools: []wholecall.ToolRule{{Match: "write", Deny: true}}}}
	if err := r.proxy.SetRoutes(route); err != nil {
		t.Fatal(err)
	}
	r.say(create)
	if last, calls := r.until("response.failed", "response.completed"); len(calls) > 0 {
		t.Errorf("got the calls %s, and then %s", calls, last)
	}

	route.Upstreams[0].Key = "another-key"
	if err := r.proxy.SetRoutes(route); err != nil {
		t.Fatal(err)
	}
	r.say(create)
	if _, err := r.hear(); ws.CloseStatus(err) != ws.StatusServiceRestart {
		t.Errorf("with another key, the connection ended with %v", err)
	}
}

func TestSessionMayOutgrowTheRequestLimit(t *testing.T) {
	r := newSocketRig(t, wholecall.Policy{Limits: wholecall.Limits{Request: 1500}})
	create := createMessage("", socketPrompt)
	for range 12 {
		create = r.step(create)
	}
}

func TestNothingGetsRoundADenialOverASocket(t *testing.T) {
	r := newSocketRig(t, wholecall.Policy{Tools: []wholecall.ToolRule{{Match: "write", Deny: true}}})
	for _, message := range []string{`{"type":"response.steer"}`, `{"type":"response.create",}`} {
		r.say(message)
		if last, _ := r.until("error"); !strings.Contains(last.Get("error", "message").Text(), "cannot be guarded") {
			t.Errorf("%s got %s", message, last)
		}
	}
	if heard := r.noted(&r.heard); len(heard) > 0 {
		t.Errorf("the upstream heard %q", heard)
	}
	for _, members := range []string{"", `"stream_id":"a",`} {
		r.say(createMessage(members, socketPrompt))
		if last, calls := r.until("response.failed", "response.completed"); len(calls) > 0 {
			t.Errorf("got the calls %s, and then %s", calls, last)
		}
	}
}

// scriptedSocket plays one connection after another: a line that starts with "<" is awaited, and any other is sent.
func scriptedSocket(t *testing.T, connections ...[]string) http.Handler {
	scripts := make(chan []string, len(connections))
	for _, script := range connections {
		scripts <- script
	}
	close(scripts)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, err := ws.Accept(w, r, nil)
		if err != nil {
			return
		}
		for _, line := range <-scripts {
			want, awaited := strings.CutPrefix(line, "<")
			if !awaited {
				_ = conn.Write(r.Context(), ws.MessageText, []byte(line)) // the client's checks show a loss
			} else if _, got, err := conn.Read(r.Context()); !strings.Contains(string(got), want) {
				t.Errorf("the upstream heard %s (%v), want %s", got, err, want)
			}
		}
		_ = conn.Close(4000, "the script is over")
	})
}

func startedResponse(id string) []string {
	return []string{
		"<response.create", `{"type":"codex.rate_limits"}`, `{"type":"response.created","response":{"id":"` + id + `","output":[]}}`,
		`{"type":"response.output_item.added","output_index":0,"item":{"type":"message","id":"m","role":"assistant","content":[]}}`,
		`{"type":"response.output_text.delta","output_index":0,"content_index":0,"item_id":"m","delta":"From ` + id + `"}`,
	}
}

func TestSteeringReachesTheAttemptUnderWay(t *testing.T) {
	successor := []string{`{"type":"response.created","response":{"id":"third"}}`, `{"type":"response.completed", "response":{"id":"third"}}`}
	r := &socketRig{t: t}
	r.connect(wholecall.Policy{}, scriptedSocket(t, startedResponse("first"), slices.Concat(startedResponse("second"), []string{
		`<"previous_response_id":"second"`,
		`{"type":"response.incomplete","response":{"id":"second","status":"incomplete","incomplete_details":{"reason":"steered"},"output":[]}}`,
	}, successor)))
	r.say(createMessage("", socketPrompt))
	r.until("codex.rate_limits")
	for last := rawjson.Value(nil); !strings.Contains(last.Get("delta").Text(), "second"); {
		last, _ = r.until("response.output_text.delta")
	}
	r.say(`{"type":"response.steer","previous_response_id":"first","input":"Stop."}`)
	if last, _ := r.until("response.incomplete", "error"); !last.Get("response", "id").Is("first") {
		t.Errorf("got %s", last)
	}
	for _, want := range successor {
		if got, err := r.hear(); string(got) != want {
			t.Errorf("got %s (%v), want %s", got, err, want)
		}
	}
	if _, err := r.hear(); ws.CloseStatus(err) != 4000 {
		t.Errorf("the connection ended with %v", err)
	}
}

func TestSuccessorOfSteeringIsGuarded(t *testing.T) {
	r := &socketRig{t: t}
	r.connect(wholecall.Policy{}, scriptedSocket(t, append(startedResponse("first"), "<response.steer",
		`{"type":"response.incomplete","response":{"id":"first","status":"incomplete","incomplete_details":{"reason":"steered"},"output":[]}}`,
		`{"type":"response.created","response":{"id":"second"}}`,
		`{"type":"response.output_item.done","output_index":0,"item":{"type":"function_call","id":"f","call_id":"c","name":"write","arguments":"{\"pa"}}`,
		`{"type":"response.completed","response":{"id":"second","status":"completed"}}`)))
	r.say(createMessage("", socketPrompt))
	r.until("response.output_text.delta")
	r.say(`{"type":"response.steer","previous_response_id":"first","input":"Stop."}`)
	if last, calls := r.until("error", "response.completed"); len(calls) > 0 || !strings.HasPrefix(last.Get("error", "message").Text(), "wholecall: ") {
		t.Errorf("got the calls %s, and then %s", calls, last)
	}
}

func TestASteeredTurnIsNotAskedAgain(t *testing.T) {
	r := &socketRig{t: t}
	r.connect(wholecall.Policy{}, scriptedSocket(t, append(startedResponse("first"), "<response.steer"), []string{"<nothing"}))
	r.say(createMessage("", socketPrompt))
	r.until("response.output_text.delta")
	r.say(`{"type":"response.steer","previous_response_id":"first","input":"Stop."}`)
	if last, _ := r.until("error", "response.completed"); !strings.HasPrefix(last.Get("error", "message").Text(), "wholecall: ") {
		t.Errorf("got %s", last)
	}
}

func TestSocketKeepsTheRequestLimit(t *testing.T) {
	r := newSocketRig(t, wholecall.Policy{Limits: wholecall.Limits{Request: 1000}})
	r.say(createMessage("", `"`+strings.Repeat("a", 1000)+`"`))
	if last, _ := r.until("error"); last.Get("status").IntOr(0) != 413 || !strings.Contains(string(last), "max_request") {
		t.Errorf("got %s", last)
	}
	if _, err := r.hear(); ws.CloseStatus(err) != ws.StatusMessageTooBig || len(r.noted(&r.heard)) > 0 {
		t.Errorf("the connection ended with %v", err)
	}
}

func TestClientThatLeavesASocketEndsItsTurn(t *testing.T) {
	r := newSocketRig(t, wholecall.Policy{}, wholecalltest.Stall)
	r.say(createMessage("", socketPrompt))
	r.until("response.output_text.delta")
	_ = r.conn.CloseNow()
	if report := <-r.reports; report.Outcome != wholecall.Abandoned || r.upstream.Count() != 1 {
		t.Errorf("%s after %d requests", report.Outcome, r.upstream.Count())
	}
}

func TestRefusedHandshakes(t *testing.T) {
	body := strings.Repeat("No. ", 1000)
	for _, c := range []struct {
		model          string
		upstream, want int
	}{{"", 401, 401}, {"", 307, 307}, {"", 404, 426}, {"other", 401, 426}} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.upstream)
			fmt.Fprint(w, body)
		}))
		t.Cleanup(server.Close)
		upstream := upstreamAt(t, server.URL)
		upstream.Model = c.model
		g := newProxyGuard(t, wholecall.Route{Upstreams: []wholecall.Upstream{upstream}})
		request, answer := httptest.NewRequest(http.MethodGet, "/v1/responses", nil), httptest.NewRecorder()
		request.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"websocket"}, "Sec-Websocket-Key": {"AAAAAAAAAAAAAAAAAAAAAA=="}}
		g.proxy.ServeHTTP(answer, request)
		if got, _ := io.ReadAll(answer.Body); answer.Code != c.want || c.want == c.upstream && string(got) != body {
			t.Errorf("%+v: got HTTP %d %.80s", c, answer.Code, got)
		}
	}
}
