package wholecalltest_test

import (
	"bytes"
	"io"
	"net/http"
	"slices"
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
		mustRefuse(t, url, r.Next(whole), "no result", "followed by its result")
		mustRefuse(t, url, r.Next(made("", callBlock("a", "{}"), callBlock("b", "{}")), "ok"), "one result of two", `"b"`)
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
		{"/v1/responses", `{"input":[{"type":"function_call_output","call_id":"a","output":""}]}`, "answers no call"},
		{"/v1/responses", `{"input":"hi","previous_response_id":"resp_1"}`, "no previous response"},
		{"/v1/responses", `{"input":[{"type":"item_reference","id":"fc_1"}]}`, "no item"},
		{"/v1/messages", `{"messages":[{"role":"user","content":[{"type":"tool_result","tool_use_id":"a"}]}]}`, "answers no call"},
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

func TestSplicedAttemptsAreRefused(t *testing.T) {
	eachForm(t, func(t *testing.T, r client.Request) {
		if r.Dialect == "chat" || r.Dialect == "ollama" {
			return
		}
		url := start(t, &wholecalltest.Upstream{Model: writer})
		one, two := mustFinish(t, url, r), mustFinish(t, url, r)
		next := func(blocks ...[]*client.Block) client.Request {
			return r.Next(made(one.ID, slices.Concat(blocks...)...), "ok", "ok")
		}
		mustFinish(t, url, next(one.Blocks))
		mustRefuse(t, url, next(one.Blocks[:3], two.Blocks[3:]), "calls from two attempts", "")

		changed := r.Next(made("", callBlock("x", "{}")), "Error: not run.")
		changed.Variant = ""
		afterFeedback := mustFinish(t, url, changed)
		if r.Variant == client.Chained || r.Variant == client.ByReference {
			return // the rest edits blocks, which these do not send
		}
		mustRefuse(t, url, next(afterFeedback.Blocks), "output of a changed request", "different conversation")

		edit := func(i int, change func(*client.Block)) client.Request {
			b := *one.Blocks[i]
			change(&b)
			return next(one.Blocks[:i], []*client.Block{&b}, one.Blocks[i+1:])
		}
		mustRefuse(t, url, edit(1, func(b *client.Block) { b.Text = "I will\n\n" + b.Text }), "mixed text", "the text")
		mustRefuse(t, url, edit(2, func(b *client.Block) { b.Call.Args = `{"path":"c"}` }), "edited arguments", "arguments")
		mustFinish(t, url, edit(2, func(b *client.Block) { b.Call.Args = `{ "content": "first", "path": "a.txt" }` }))
		if r.Dialect == "gemini" {
			mustRefuse(t, url, edit(2, func(b *client.Block) { b.Signature = "" }), "no signature", "without the signed")
			return
		}
		mustRefuse(t, url, next(one.Blocks[:2], two.Blocks[2:]), "another attempt's calls", "the calls")
		mustRefuse(t, url, next(one.Blocks[:2], two.Blocks), "two signatures after a retry that the client never made", "different conversation")
		mustRefuse(t, url, edit(0, func(b *client.Block) { b.Signature = b.Signature[4:] }), "a cut signature", "not issued here")
		if r.Dialect != "responses" {
			mustRefuse(t, url, next(one.Blocks[1:]), "no reasoning", "without the signed")
			mustRefuse(t, url, edit(0, func(b *client.Block) { b.Text += "!" }), "edited reasoning", "reasoning was changed")
		}

		// A turn whose calls were withheld is no splice.
		withheld := r
		withheld.Steps = []client.Step{{Reply: made("", one.Blocks[0], one.Blocks[1]), Say: "Go on."}}
		mustFinish(t, url, withheld)
	})
}

func TestSignatureSurvivesAddedFields(t *testing.T) {
	url := start(t, &wholecalltest.Upstream{Model: writer})
	r := client.Request{Dialect: "anthropic", Tools: tools, Thinking: true}
	path, body, err := r.Next(mustFinish(t, url, r), "ok", "ok").Build()
	if err != nil {
		t.Fatal(err)
	}
	cached := bytes.ReplaceAll(body, []byte(`"type":"text"`), []byte(`"cache_control":{"type":"ephemeral"}, "type": "text"`))
	if status, answer := post(t, url+path, cached); status != 200 || bytes.Equal(body, cached) {
		t.Errorf("%d %s", status, answer)
	}
}
