package wholecalltest_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"testing"

	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/wholecalltest"
)

var tools = []client.Tool{{Name: "write", Schema: json.RawMessage(`{"type":"object","required":["path","content"],
	"properties":{"path":{"type":"string"},"tags":{"type":"array"},"content":{"type":"string"}}}`)}}

var twoCalls = wholecalltest.Turn{
	Reasoning: "Two files are needed, so two calls.",
	Text:      "I will write both of them now.",
	Calls: []wholecalltest.Call{
		{Name: "write", Args: `{"path":"a.txt","content":"first"}`},
		{Name: "write", Args: `{"path":"b.txt","tags":["x"],"content":"one \"é\" 🙂\ntwo, and some more"}`},
	},
}

func writer(r *wholecalltest.Request) wholecalltest.Turn {
	if r.Answered() {
		return wholecalltest.Turn{Reasoning: "That is all.", Text: "Both are written."}
	}
	return twoCalls
}

// forms lists each dialect in each of its variants, streamed and not.
func forms() (all []client.Request) {
	variants := map[string][]client.Variant{
		"chat":      {"", client.Azure},
		"responses": {"", client.Azure, client.Chained, client.ByReference},
		"anthropic": {"", client.Vertex, client.BedrockInvoke, client.Chained},
		"gemini":    {"", client.Vertex, client.JSONArray},
		"ollama":    {""},
		"bedrock":   {""},

		"interactions": {"", client.Chained},
	}
	for _, dialect := range slices.Sorted(maps.Keys(variants)) {
		for _, variant := range variants[dialect] {
			for _, stream := range []bool{true, false} {
				all = append(all, client.Request{
					Dialect: dialect, Variant: variant, Stream: stream, Model: "m.v1:0", Cap: 500, Tools: tools, Thinking: true,
				})
			}
		}
	}
	return all
}

func eachForm(t *testing.T, test func(*testing.T, client.Request)) {
	for _, r := range forms() {
		t.Run(fmt.Sprintf("%s,%s,stream=%t", r.Dialect, r.Variant, r.Stream), func(t *testing.T) { test(t, r) })
	}
}

func start(t *testing.T, u *wholecalltest.Upstream) string {
	server := u.Start()
	t.Cleanup(server.Close)
	return server.URL
}

func do(t *testing.T, url string, r client.Request) *client.Reply {
	t.Helper()
	reply, err := r.Do(t.Context(), nil, url)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func mustFinish(t *testing.T, url string, r client.Request) *client.Reply {
	t.Helper()
	reply := do(t, url, r)
	if reply.Status != http.StatusOK || !reply.Finished || reply.Flaws != nil || reply.Broken != nil {
		t.Fatalf("status %d, flaws %q, broken %v:\n%s", reply.Status, reply.Flaws, reply.Broken, reply.Raw)
	}
	return reply
}

func says(reply *client.Reply, turn wholecalltest.Turn) bool {
	return reply.Text == turn.Text && reply.Reasoning == turn.Reasoning &&
		slices.EqualFunc(reply.Calls, turn.Calls, func(got client.Call, want wholecalltest.Call) bool {
			return got.Name == want.Name && got.Args == want.Args && got.Namespace == ""
		})
}

func TestToolLoop(t *testing.T) {
	eachForm(t, func(t *testing.T, r client.Request) {
		u := &wholecalltest.Upstream{Model: writer}
		url := start(t, u)
		first := mustFinish(t, url, r)
		if !says(first, twoCalls) || first.InputTokens == 0 || first.OutputTokens == 0 {
			t.Fatalf("the first turn is wrong:\n%s", first.Raw)
		}
		r = r.Next(first, "one", "two")
		second := mustFinish(t, url, r)
		if second.Text != "Both are written." || second.Calls != nil {
			t.Fatalf("the second turn is wrong:\n%s", second.Raw)
		}
		r.Steps = append(r.Steps, client.Step{Reply: second, Say: "Again."})
		third := mustFinish(t, url, r)
		if third.Calls[0].ID == first.Calls[0].ID || third.ID != "" && third.ID == first.ID {
			t.Errorf("ids are reused:\n%s", third.Raw)
		}

		got := u.Exchanges()[2].Request
		if got.Number != 3 || got.Dialect != r.Dialect || got.Stream != r.Stream || got.Model != r.Model ||
			got.Cap != r.Cap || got.Prompt != "Again." || len(got.Tools) != 1 || len(got.Tools[0].Schema) == 0 ||
			len(got.Results) != 2 || got.Results[1].CallID != first.Calls[1].ID {
			t.Errorf("the request was read as %+v", got)
		}
	})
}

func TestFreeFormCall(t *testing.T) {
	eachForm(t, func(t *testing.T, r client.Request) {
		if r.Dialect != "chat" && r.Dialect != "responses" {
			return
		}
		r.Tools = []client.Tool{{Name: "patch", FreeForm: true}}
		url := start(t, &wholecalltest.Upstream{})
		reply := mustFinish(t, url, r)
		if len(reply.Calls) != 1 || !reply.Calls[0].FreeForm || json.Valid([]byte(reply.Calls[0].Args)) {
			t.Fatalf("calls = %+v", reply.Calls)
		}
		mustFinish(t, url, r.Next(reply, "applied"))
	})
}
