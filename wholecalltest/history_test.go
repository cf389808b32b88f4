package wholecalltest_test

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/wholecalltest"
)

func mustRefuse(t *testing.T, url string, r client.Request, what, reason string) {
	t.Helper()
	if reply := do(t, url, r); reply.Status != http.StatusBadRequest || !strings.Contains(reply.Error, reason) {
		t.Errorf("%s: status %d, error %q; want 400 with %q", what, reply.Status, reply.Error, reason)
	}
}

// made returns the reply that consists of these blocks.
func made(id string, blocks ...*client.Block) *client.Reply {
	r := &client.Reply{ID: id, Blocks: blocks}
	for _, b := range blocks {
		if b.Kind == client.CallBlock {
			r.Calls = append(r.Calls, b.Call)
		}
	}
	return r
}

func callBlock(id, args string) *client.Block {
	return &client.Block{Kind: client.CallBlock, Call: client.Call{ID: id, Name: "write", Args: args}}
}

func TestBrokenHistoryIsRefused(t *testing.T) {
	eachForm(t, func(t *testing.T, r client.Request) {
		if r.Variant != "" {
			return
		}
		url, lenient := start(t, &wholecalltest.Upstream{}), start(t, &wholecalltest.Upstream{Lenient: true})
		whole := made("", callBlock("a", "{}"))
		mustFinish(t, url, r.Next(whole, "ok"))

		broken := r.Next(made("", callBlock("a", `{"path":"a`)), "ok")
		mustRefuse(t, url, broken, "cut arguments", "not a JSON object")
		mustFinish(t, lenient, broken)
		unanswered := `call "b" to "write" must be followed by its result`
		switch r.Dialect {
		case "responses":
			unanswered = "No tool output found for function call b."
		case "anthropic":
			unanswered = "`tool_result` blocks immediately after: b."
		}
		mustRefuse(t, url, r.Next(made("", callBlock("b", "{}"))), "no result", unanswered)
		mustRefuse(t, url, r.Next(made("", callBlock("a", "{}"), callBlock("b", "{}")), "ok"), "one result of two", unanswered)
		if r.Dialect == "anthropic" || r.Dialect == "bedrock" {
			mustRefuse(t, url, r.Next(made("", &client.Block{Kind: client.TextBlock})), "empty text", "non-empty")
		}
		if r.Dialect != "gemini" && r.Dialect != "ollama" {
			mustRefuse(t, url, r.Next(made("", callBlock("a", "{}"), callBlock("a", "{}")), "1", "2"), "one id", "used twice")
			mustRefuse(t, url, r.Next(made("", callBlock("", "{}")), "1"), "no id", "no id")
		}
	})
}

func post(t *testing.T, url string, body []byte) (status int, answer string) {
	t.Helper()
	response, err := http.Post(url, "application/json", bytes.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func TestBadRequests(t *testing.T) {
	const (
		user = `{"role":"user","content":"hi"}`
		call = `{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"f","arguments":"{}"}}]}`
	)
	url := start(t, &wholecalltest.Upstream{})
	for _, c := range []struct{ path, body, reason string }{
		{"/v1/chat/completions", `{"messages":[` + user + `,{"role":"tool","tool_call_id":"a"}]}`, "answers no call"},
		{"/v1/chat/completions", `{"messages":[` + call + `,` + user + `,{"role":"tool","tool_call_id":"a"}]}`, "followed by its result"},
		{"/v1/chat/completions", `{"messages":[{"role":"assistant","tool_calls":[]}]}`, "empty array"},
		{"/v1/chat/completions", `{"messages":`, "not a valid chat request"},
		{"/v1/chat/completions", `{}`, "no messages"},
		{"/v1/responses", `{"input":[{"type":"function_call_output","call_id":"a","output":""}]}`, "No tool call found"},
		{"/v1/responses", `{"input":"hi","previous_response_id":"resp_1"}`, "previous_response_not_found"},
		{"/v1beta/interactions", `{"input":[{"type":"function_result","call_id":"a","result":{}}]}`, "answers no call"},
		{"/v1beta/interactions", `{"input":[{"type":"thought","signature":"AAAA"}]}`, "Corrupted thought signature"},
		{"/v1/messages", `{"messages":[{"role":"user","content":[{"type":"tool_result","tool_use_id":"a"}]}]}`, "unexpected `tool_use_id`"},
		{"/v1beta/models/m:generateContent", `{"contents":[{"parts":[{"functionResponse":{"name":"f"}}]}]}`, "answers no call"},
		{"/api/chat", `{"messages":[{"role":"tool","tool_name":"f"}]}`, "answers no call"},
		{"/model/m/converse", `{"messages":[{"role":"user","content":[{"toolResult":{"toolUseId":"a"}}]}]}`, "toolConfig"},
	} {
		if status, answer := post(t, url+c.path, []byte(c.body)); status != 400 || !strings.Contains(answer, c.reason) {
			t.Errorf("%s %s: %d %s", c.path, c.body, status, answer)
		}
	}
	if status, answer := post(t, url+"/v1/embeddings", nil); status != 404 || !strings.Contains(answer, "/v1/embeddings") {
		t.Errorf("an unknown path: %d %s", status, answer)
	}
}

func TestStoredCallsMustBeAnswered(t *testing.T) {
	url := start(t, &wholecalltest.Upstream{Model: writer, Faults: wholecalltest.Sequence(wholecalltest.Capped)})
	r := client.Request{Dialect: "responses", Variant: client.Chained, Tools: tools}
	capped := mustFinish(t, url, r)
	withheld := r
	withheld.Steps = []client.Step{{Reply: made(capped.ID), Say: "Go on."}}
	mustRefuse(t, url, withheld, "calls that the client never saw", "No tool output found for function call "+capped.Calls[0].ID+".")
	mustFinish(t, url, r.Next(capped, "not run", "not run"))
}
