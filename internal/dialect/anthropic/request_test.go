package anthropic

import (
	"net/http"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/internal/core"
)

func parse(path, body string) (*core.Request, bool) {
	r := &core.Request{Path: path, Body: core.NewBody([]byte(body))}
	return r, Dialect{}.Parse(r)
}

func TestOnlyATurnIsGuarded(t *testing.T) {
	for body, want := range map[string]bool{
		`{"model":"m","messages":[{"role":"user","content":"Hi."}]}`: true,
		`{"messages":[{"role":"user","content":"Hi."}],"tools":[]}`:  true,
		`{"role":"user","content":"Hi."}`:                            false,
		`{"messages":[{"role":"user","content":"Remember this."}]}`:  false,
		`{"messages":[{"to":"ann"}]}`:                                false,
		`{"model":"sms","messages":[{"to":"ann"}]}`:                  false,
	} {
		if _, got := parse("/v2/messages", body); got != want {
			t.Errorf("got %v for %s", got, body)
		}
	}
}

func TestWhatLetsTheServerAct(t *testing.T) {
	const added = `"messages":[{"role":"system","content":[{"type":"tool_addition","tool":{"type":"tool_definition","definition":{"type":"mcp_toolset"}}}]}]`
	for members, want := range map[string]bool{
		`"tools":[{"type":"web_search_20991231"},{"type":"tool_search_tool_bm25_20251119"},{"type":"custom"},{"name":"a"}]`: false,
		`"tools":[{"type":"bash_20250124"},{"type":"browser_toolset_20260801"}],"mcp_servers":[]`:                           false,
		`"tools":[{"type":"bash_code_execution_20270101"}]`:                                                                 true,
		`"container":"c1"`: true,
		added:              true,
	} {
		if r, _ := parse("/v1/messages", `{"max_tokens":9,"messages":[],`+members+`}`); r.ServerMayAct != want {
			t.Errorf("got %v for %s", r.ServerMayAct, members)
		}
	}
}

func TestAToolDeclaredInANewWayIsNoSlip(t *testing.T) {
	for content, want := range map[string]bool{
		`[{"type":"tool_grant","name":"b","input_schema":{}}]`: true,
		`"A tool has an \"input_schema\"."`:                    false,
	} {
		r, _ := parse("/v1/messages", `{"tools":[{"name":"a","input_schema":{}}],"messages":[{"role":"system","content":`+content+`}]}`)
		if r.MoreTools != want {
			t.Errorf("got %v for %s", r.MoreTools, content)
		}
	}
}

func TestAskingToResume(t *testing.T) {
	const turn = `{"anthropic_version":"v","tools":[{"name":"a"}],"messages":[{"role":"user"}]`
	const enabled = `,"resumption":{"type":"enabled"}}`
	for _, c := range []struct{ path, body, wantBody, wantBetas string }{
		{"/v1/messages", turn + "}", turn + enabled, "a,b," + resumptionBeta},
		{"/v1/publishers/anthropic/models/m:rawPredict", turn + "}", turn + enabled, "a,b," + resumptionBeta},
		{"/model/m/invoke", turn + "}", turn + `,"anthropic_beta":["` + resumptionBeta + `"]` + enabled, "a,b"},
		{"/v1/messages", turn + `,"resumption":{"type":"disabled"}}`, "", "a,b"},
		{"/v1/messages", turn + `,"fallbacks":[{"model":"n"}]}`, "", "a,b"},
		{"/v1/messages", turn + `,"thread":{"type":"create"}}`, "", "a,b"},
		{"/v1/messages", strings.Replace(turn, "user", "assistant", 1) + "}", "", "a,b"},
		{"/v1/messages", `{"max_tokens":9,"messages":[]}`, "", "a,b"},
	} {
		r, _ := parse(c.path, c.body)
		h := http.Header{"Anthropic-Beta": {"a", "b"}}
		body := Dialect{}.AskToResume(r, h)
		if betas := strings.Join(h.Values("Anthropic-Beta"), ","); string(body) != c.wantBody || betas != c.wantBetas {
			t.Errorf("%s %s became %s with the betas %s", c.path, c.body, body, betas)
		}
	}
}

func TestUnstreamedPaths(t *testing.T) {
	for path, want := range map[string]string{
		"/v1/messages":                         "/v1/messages",
		"/model/m/invoke-with-response-stream": "/model/m/invoke",
		"/v1/projects/p/publishers/anthropic/models/m:streamRawPredict": "/v1/projects/p/publishers/anthropic/models/m:rawPredict",
	} {
		if got, _ := (Dialect{}).UnstreamedPath(path, ""); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
