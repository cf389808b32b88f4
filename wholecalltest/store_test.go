package wholecalltest_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/wholecalltest"
)

// eachStoringForm runs a test for each form in which the provider keeps the conversation.
func eachStoringForm(t *testing.T, test func(*testing.T, client.Request)) {
	eachForm(t, func(t *testing.T, r client.Request) {
		if r.Stream && (r.Variant == client.Chained || r.Variant == client.ByReference) {
			test(t, r)
		}
	})
}

func TestADroppedReplyIsStoredOnlyIfAsked(t *testing.T) {
	eachStoringForm(t, func(t *testing.T, r client.Request) {
		for _, c := range []struct {
			fault              wholecalltest.Fault
			storeDropped, kept bool
		}{
			{wholecalltest.CutStream, false, false},
			{wholecalltest.CutStream, true, true},
			{wholecalltest.InBandError, true, false},
			{wholecalltest.Truncated, false, true},
			{wholecalltest.Capped, true, r.Dialect != "anthropic"},
		} {
			u := &wholecalltest.Upstream{Model: writer, StoreDropped: c.storeDropped, Faults: wholecalltest.Sequence(c.fault)}
			url := start(t, u)
			do(t, url, r.Next(do(t, url, r), "ok", "ok"))
			if refusal := u.Exchanges()[1].Refusal; c.kept != (refusal == "") {
				t.Errorf("%+v: the next turn got the refusal %q", c, refusal)
			}
		}
	})
}

func TestIDsHaveTheirRealLength(t *testing.T) {
	url := start(t, &wholecalltest.Upstream{Model: writer})
	for dialect, want := range map[string][2]int{"responses": {55, 29}, "anthropic": {28, 30}, "interactions": {70, 29}} {
		reply := mustFinish(t, url, client.Request{Dialect: dialect, Tools: tools})
		if got := [2]int{len(reply.ID), len(reply.Calls[0].ID)}; got != want {
			t.Errorf("%s: the ids %s and %s have the lengths %v, want %v", dialect, reply.ID, reply.Calls[0].ID, got, want)
		}
	}
}

func TestAStoredResponseCanBeFetched(t *testing.T) {
	url := start(t, &wholecalltest.Upstream{Model: writer})
	for variant, want := range map[client.Variant]int{client.Chained: http.StatusOK, "": http.StatusNotFound} {
		reply := mustFinish(t, url, client.Request{Dialect: "responses", Variant: variant, Tools: tools})
		status, body := get(t, url+"/v1/responses/"+reply.ID)
		if status != want || status == http.StatusOK && string(body) != string(reply.Raw) {
			t.Errorf("%q: %d %s", variant, status, body)
		}
	}
}

func TestTheRulesOfAThread(t *testing.T) {
	url := start(t, &wholecalltest.Upstream{}) + "/v1/messages"
	_, created := post(t, url, []byte(`{"thread":{"type":"create"},"tools":[{"name":"f"}],"messages":[{"role":"user","content":"Go."}]}`))
	first := client.Read("anthropic", false, "", []byte(created))
	next := `{"thread":{"type":"continue","previous_message_id":"` + first.ID + `"},
		"messages":[{"role":"user","content":[{"type":"tool_result","tool_use_id":"` + first.Calls[0].ID + `"}]}]}`
	for _, c := range []struct {
		body   string
		status int
		says   string
	}{
		{`{"tools":[],` + next[1:], 400, "may not have system or tools"},
		{`{"model":"other",` + next[1:], 400, "thread_fingerprint_mismatch"},
		{`{"max_tokens":9000,` + next[1:], 200, "Tool results received: 1."},
		{next, 400, "thread_already_continued"},
		{strings.Replace(next, first.ID, "msg_other", 1), 404, "thread_not_found"},
	} {
		if status, answer := post(t, url, []byte(c.body)); status != c.status || !strings.Contains(answer, c.says) {
			t.Errorf("want %d %s, got %d %s", c.status, c.says, status, answer)
		}
	}
}

func TestACutInReasoningComesBeforeTheSignature(t *testing.T) {
	eachForm(t, func(t *testing.T, r client.Request) {
		if !r.Stream {
			return
		}
		url := start(t, &wholecalltest.Upstream{Model: writer, Faults: wholecalltest.Sequence(wholecalltest.CutInReasoning)})
		reply := do(t, url, r)
		if r.Variant == client.JSONArray { // an array that is never closed cannot be read
			return
		}
		if reply.Broken == nil || len(reply.Blocks) != 1 || reply.Blocks[0].Signature != "" ||
			reply.Reasoning == "" || len(reply.Reasoning) >= len(twoCalls.Reasoning) {
			t.Errorf("%q", reply.Raw)
		}
	})
}
