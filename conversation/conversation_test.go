package conversation_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/conversation"
)

var tools = []conversation.Tool{
	send,
	{Name: "list", Schema: json.RawMessage(`{"type":"object","properties":{"dir":{"type":"string"}}}`)},
	{Name: "clock", Schema: json.RawMessage(`{"type":"object"}`)},
	{Name: "shell", FreeForm: true, Permit: func(c conversation.Call) error {
		if strings.HasPrefix(string(c.Args), "rm") {
			return errors.New("nothing is removed here")
		}
		return nil
	}},
}

func start(t *testing.T, d conversation.Dialect) *conversation.Conversation {
	t.Helper()
	c, err := conversation.New(d, tools...)
	must(t, err)
	must(t, c.Add(`{"role":"user","content":"hi"}`))
	return c
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func commit(t *testing.T, c *conversation.Conversation, finish string, messages ...any) []conversation.Call {
	t.Helper()
	calls, err := c.Stage().Commit(finish, messages...)
	must(t, err)
	return calls
}

func listed(messages []json.RawMessage) string {
	var lines []string
	for _, m := range messages {
		lines = append(lines, string(m))
	}
	return strings.Join(lines, "\n")
}

func use(name, input string) string {
	return `{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"` + name + `","input":` + input + `}]}`
}

// Each turn calls send and then clock. The answers come in the other order, and clock fails.
var twoCalls = []struct {
	dialect               conversation.Dialect
	finish, turn, results string
}{
	{conversation.Chat, "tool_calls",
		`{"role":"assistant","tool_calls":[{"id":"a","type":"function","function":{"name":"send","arguments":"{\"to\": \"<A>\"}"}},{"id":"b","type":"function","function":{"name":"clock","arguments":"{}"}}]}`,
		`{"role":"tool","tool_call_id":"a","content":"sent"}` + "\n" + `{"role":"tool","tool_call_id":"b","content":"Error: stopped"}`},
	{conversation.Responses, "completed",
		`[{"type":"reasoning","id":"rs_1"},{"type":"web_search_call","id":"ws_1"},{"type":"function_call","call_id":"a","name":"send","arguments":"{\"to\": \"<A>\"}"},{"type":"function_call","call_id":"b","name":"clock","arguments":"{}"}]`,
		`{"type":"function_call_output","call_id":"a","output":"sent"}` + "\n" + `{"type":"function_call_output","call_id":"b","output":"Error: stopped"}`},
	{conversation.Anthropic, "tool_use",
		`{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"send","input":{"to": "<A>"}},{"type":"tool_use","id":"b","name":"clock","input":{}}]}`,
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"sent"},{"type":"tool_result","tool_use_id":"b","content":"Error: stopped","is_error":true}]}`},
	{conversation.Gemini, "STOP",
		`{"role":"model","parts":[{"functionCall":{"name":"send","args":{"to": "<A>"}},"thoughtSignature":"s"},{"functionCall":{"id":"b","name":"clock"}}]}`,
		`{"role":"user","parts":[{"functionResponse":{"name":"send","response":{"output":"sent"}}},{"functionResponse":{"id":"b","name":"clock","response":{"error":"Error: stopped"}}}]}`},
	{conversation.Ollama, "stop",
		`{"role":"assistant","tool_calls":[{"function":{"name":"send","arguments":{"to": "<A>"}}},{"function":{"name":"clock","arguments":{}}}]}`,
		`{"role":"tool","content":"sent","tool_name":"send"}` + "\n" + `{"role":"tool","content":"Error: stopped","tool_name":"clock"}`},
	{conversation.Bedrock, "tool_use",
		`{"role":"assistant","content":[{"toolUse":{"toolUseId":"a","name":"send","input":{"to": "<A>"}}},{"toolUse":{"toolUseId":"b","name":"clock","input":{}}}]}`,
		`{"role":"user","content":[{"toolResult":{"toolUseId":"a","content":[{"text":"sent"}]}},{"toolResult":{"toolUseId":"b","content":[{"text":"Error: stopped"}],"status":"error"}}]}`},
	{conversation.Interactions, "requires_action",
		`[{"type":"thought","signature":"s"},{"type":"function_call","id":"a","name":"send","arguments":{"to": "<A>"}},{"type":"function_call","id":"b","name":"clock","arguments":{}}]`,
		`{"type":"function_result","call_id":"a","name":"send","result":"sent"}` + "\n" + `{"type":"function_result","call_id":"b","name":"clock","result":"Error: stopped","is_error":true}`},
}

func TestToolLoopSurvivesARestartInEveryDialect(t *testing.T) {
	for _, tc := range twoCalls {
		t.Run(string(tc.dialect), func(t *testing.T) {
			c, file := start(t, tc.dialect), t.TempDir()+"/talk.json"
			calls := commit(t, c, tc.finish, tc.turn)
			if len(calls) != 2 || string(calls[0].Args) != `{"to": "<A>"}` || string(calls[1].Args) != "{}" {
				t.Fatalf("calls: %q", calls)
			}
			must(t, c.Answer(calls[1], "", errors.New("stopped")))
			must(t, c.Save(file))
			before := listed(c.Messages())

			c, err := conversation.Load(file, tools...)
			must(t, err)
			if !reflect.DeepEqual(c.Pending(), calls[:1]) {
				t.Fatalf("pending: %q", c.Pending())
			}
			must(t, c.Answer(calls[0], "sent", nil))
			if got := listed(c.Messages()); got != before+"\n"+tc.results {
				t.Errorf("history:\n%s", got)
			}
			if c.Answer(calls[0], "again", nil) == nil {
				t.Error("a call was answered twice")
			}
			if again := commit(t, c, tc.finish, tc.turn); again[0].Key == calls[0].Key {
				t.Error("a later call with the same id and arguments has the same key")
			}
		})
	}
}

func TestFailedTurnsLeaveOnlyARecord(t *testing.T) {
	const text = `{"role":"assistant","content":"hello"}`
	good := sendCall("a", `{"to":"A"}`)
	for _, tc := range []struct {
		kind         string
		dialect      conversation.Dialect
		finish, turn string
		expect       []string
	}{
		{"unfinished", conversation.Chat, "", good, nil},
		{"unfinished", conversation.Chat, "length", good, nil},
		{"unfinished", conversation.Chat, "length", text, nil},
		{"unfinished", conversation.Chat, "tool_calls", text, nil},
		{"unfinished", conversation.Anthropic, "end_turn", use("send", `{"to":"A"}`), nil},
		{"unfinished", conversation.Responses, "completed", `{"type":"custom_tool_call","call_id":"a","name":"shell","input":"ls","status":"incomplete"}`, nil},
		{"unfinished", conversation.Gemini, "STOP", `{"role":"model","parts":[{"functionCall":{"name":"clock","willContinue":true}}]}`, nil},
		{"truncated", conversation.Chat, "tool_calls", sendCall("a", `{"to":"A`), nil},
		{"truncated", conversation.Chat, "tool_calls", sendCall("a", ``), nil},
		{"truncated", conversation.Anthropic, "tool_use", use("list", `{}`), nil},
		{"malformed", conversation.Chat, "tool_calls", sendCall("a", `{"to":"A",}`), nil},
		{"malformed", conversation.Chat, "tool_calls", sendCall("a", `{"to":"A","to":"B"}`), nil},
		{"malformed", conversation.Anthropic, "tool_use", use("send", `"{\"to\":\"A\"}"`), nil},
		{"schema", conversation.Chat, "tool_calls", sendCall("a", `{"cc":"A"}`), nil},
		{"unknown-tool", conversation.Anthropic, "tool_use", use("other", `{"n":1}`), nil},
		{"unknown-tool", conversation.Chat, "tool_calls", `{"role":"assistant","tool_calls":[{"id":"a","type":"custom","custom":{"name":"send","input":"A"}}]}`, nil},
		{"tool-choice", conversation.Chat, "tool_calls", good, []string{"clock"}},
		{"tool-choice", conversation.Chat, "stop", text, []string{"send"}},
		{"denied-tool", conversation.Responses, "completed", `{"type":"custom_tool_call","call_id":"a","name":"shell","input":"rm x"}`, nil},
		{"bad-id", conversation.Chat, "tool_calls", sendCall("", `{"to":"A"}`), nil},
		{"bad-id", conversation.Chat, "tool_calls", strings.Replace(twoCalls[0].turn, `"b"`, `"a"`, 1), nil},
		{"unreadable", conversation.Chat, "stop", `{"choices":[]}`, nil},
		{"unreadable", conversation.Chat, "stop", `{"role":`, nil},
		{"unreadable", conversation.Anthropic, "end_turn", `{"role":"assistant","content":[]}`, nil},
	} {
		c := start(t, tc.dialect)
		calls, err := c.Stage(tc.expect...).Commit(tc.finish, tc.turn)
		failure, ok := errors.AsType[*conversation.Failure](err)
		if !ok || failure.Kind != tc.kind || calls != nil || len(c.Messages()) != 1 || !reflect.DeepEqual(c.Failures(), []conversation.Failure{*failure}) {
			t.Errorf("%s, %q: got %v, want %s", tc.turn, tc.finish, err, tc.kind)
		}
	}
}

func TestObservedInputDecides(t *testing.T) {
	for _, tc := range []struct{ streamed, input, kind string }{
		{``, `{}`, ""},
		{`{"dir": "a"}`, `{"dir":"a"}`, ""},
		{`{"dir": "a`, `{}`, "truncated"},
		{`{"dir": "a"}`, `{"dir":"b"}`, "malformed"},
	} {
		turn := start(t, conversation.Anthropic).Stage()
		turn.Observe(`{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"a"}}`)
		for _, r := range tc.streamed {
			turn.Observe(map[string]any{"type": "content_block_delta", "index": 1, "delta": map[string]string{"partial_json": string(r)}})
		}
		_, err := turn.Commit("tool_use", use("list", tc.input))
		if failure, _ := errors.AsType[*conversation.Failure](err); (err == nil) != (tc.kind == "") || err != nil && failure.Kind != tc.kind {
			t.Errorf("%s: got %v, want %q", tc.streamed, err, tc.kind)
		}
	}
}

func TestOnlyOneTurnFromACheckpointIsCommitted(t *testing.T) {
	c := start(t, conversation.Chat)
	first, second := c.Stage(), c.Stage()
	_, err := first.Commit("stop", `{"role":"assistant","content":"one","tool_calls":[]}`)
	must(t, err)
	first.Discard(errors.New("deferred"))
	if _, err := second.Commit("stop", `{"role":"assistant","content":"two"}`); err == nil || len(c.Failures()) != 1 || c.Failures()[0].Kind != "stale" {
		t.Errorf("got %v and %v", err, c.Failures())
	}
	if got := listed(c.Messages()[1:]); got != `{"role":"assistant","content":"one"}` {
		t.Errorf("history: %s", got)
	}
}

func TestOpenCallsComeFirst(t *testing.T) {
	c := start(t, conversation.Chat)
	calls := commit(t, c, "tool_calls", sendCall("a", `{"to":"A"}`))
	_, err := c.Stage().Commit("stop", `{"role":"assistant","content":"hello"}`)
	if !errors.Is(err, conversation.ErrOpenCalls) || !errors.Is(c.Add(`{"role":"user","content":"hi"}`), conversation.ErrOpenCalls) {
		t.Errorf("open calls did not block: %v", err)
	}
	if c.Add(`{"role":"tool","tool_call_id":"other","content":"sent"}`) == nil {
		t.Error("a result for another call was added")
	}

	c.Rollback(errors.New("cancelled"))
	if f := c.Failures(); len(c.Messages()) != 1 || c.Pending() != nil || len(f) != 1 || f[0].Detail != "cancelled" {
		t.Fatalf("after the rollback: %s, %v", c.Messages(), f)
	}
	if again := commit(t, c, "tool_calls", sendCall("b", `{"to":"A"}`)); again[0].Key != calls[0].Key {
		t.Error("the same call from the same checkpoint has a new key")
	}
	must(t, c.Add(`{"role":"tool","tool_call_id":"b","content":[{"type":"text","text":"sent"}]}`))
	if c.Pending() != nil || c.Add(sendCall("c", "{")) == nil {
		t.Error("a call is open, or a broken one was added")
	}
}

func TestOldFailuresAreForgotten(t *testing.T) {
	c := start(t, conversation.Chat)
	for range 150 {
		c.Stage().Discard(nil)
	}
	c.Stage().Discard(errors.New("last"))
	if f := c.Failures(); len(f) != 100 || f[99].Detail != "last" {
		t.Errorf("%d failures", len(f))
	}
}

func TestNewRefusesWhatItCannotCheck(t *testing.T) {
	for _, bad := range [][]conversation.Tool{{send, send}, {{}}, {{Name: "f", Schema: json.RawMessage(`{"$ref":"#/nowhere"}`)}}} {
		if _, err := conversation.New(conversation.Chat, bad...); err == nil {
			t.Errorf("accepted %v", bad)
		}
	}
	if _, err := conversation.New("cohere"); err == nil {
		t.Error("accepted an unknown dialect")
	}
}
