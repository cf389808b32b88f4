package responses

import (
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/internal/core"
)

func parse(body string) *core.Request {
	r := &core.Request{Body: core.NewBody([]byte(body))}
	Dialect{}.Parse(r)
	return r
}

func TestParse(t *testing.T) {
	const (
		inA = `{"type":"namespace","name":"a","tools":[{"type":"function","name":"f"},{"type":"custom","name":"g"}]}`
		inB = `{"type":"namespace","name":"b","tools":[{"type":"function","name":"f"}]}`
	)
	shared := []core.Tool{{Name: "a.f", Schema: noParameters}, {Name: "g", FreeForm: true}, {Name: "b.f", Schema: noParameters}}
	onlyF := []core.Tool{{Name: "f", Schema: noParameters}}
	for members, want := range map[string]core.Request{
		`"model":"m","stream":true,"max_output_tokens":9`:                                   {Model: "m", Stream: true, Cap: 9},
		`"store":null,"include":["reasoning.encrypted_content"],"previous_response_id":"r"`: {NamesState: true, Binding: core.BindItem, Terms: core.Terms{Storage: core.ByReplyID, MoreTools: true}},
		`"store":null`: {Terms: core.Terms{Storage: core.ByReplyID}},
		`"include":["reasoning.encrypted_content"]`:                          {Binding: core.BindItem},
		`"include":["file_search_call.results"]`:                             {},
		`"text":{"format":{"type":"json_schema"}}`:                           {Terms: core.Terms{JSONOutput: true}},
		`"text":{"format":{"type":"text"}}`:                                  {},
		`"conversation":"conv_1"`:                                            {NamesState: true, ServerMayAct: true, Terms: core.Terms{Storage: core.InConversation, MoreTools: true}},
		`"background":true`:                                                  {OnlyStreams: true, ServerMayAct: true},
		`"conversation":null,"background":false,"prompt":null`:               {},
		`"tools":[{"type":"mcp"}]`:                                           {ServerMayAct: true, Terms: core.Terms{MoreTools: true}},
		`"tools":[{"type":"code_interpreter"}]`:                              {ServerMayAct: true},
		`"tools":[{"type":"shell","environment":{"type":"container_auto"}}]`: {ServerMayAct: true},
		`"tools":[{"type":"shell","environment":{"type":"local"}}]`:          {Terms: core.Terms{Tools: []core.Tool{{Name: "shell"}}}},
		`"tools":[{"type":"computer_use_preview"}]`:                          {Terms: core.Terms{Tools: []core.Tool{{Name: "computer"}}}},
		`"tools":[{"type":"web_search_preview"},{"type":"file_search"}]`:     {},
		`"tools":[{"type":"tool_search"}]`:                                   {Terms: core.Terms{MoreTools: true}},
		`"prompt":{"id":"pmpt_1"}`:                                           {NamesState: true, ServerMayAct: true, Terms: core.Terms{MoreTools: true}},
		`"previous_response_id":"resp_1"`:                                    {NamesState: true, Terms: core.Terms{MoreTools: true}},
		`"parallel_tool_calls":false`:                                        {Terms: core.Terms{Serial: true}},
		`"tools":[{"type":"teleport"}]`:                                      {ServerMayAct: true, Terms: core.Terms{MoreTools: true}},
		`"input":[{"type":"mcp_approval_response"}]`:                         {ServerMayAct: true},
		`"input":[{"type":"item_reference","id":"x"}]`:                       {NamesState: true, Terms: core.Terms{MoreTools: true}},
		`"input":[{"type":"novel","tools":[{"name":"f"}]}]`:                  {Terms: core.Terms{MoreTools: true}},
		`"input":[{"type":"additional_tools","tools":[{"type":"mcp"}]}]`:     {ServerMayAct: true, Terms: core.Terms{MoreTools: true}},
		`"tools":[{"type":"custom","name":"f"}],"input":[{"type":"tool_search_output","tools":[{"name":"f"}]}]`: {Terms: core.Terms{Tools: onlyF}},
		`"input":[{"type":"additional_tools","tools":[{"name":"f"}]}]`:                                          {Terms: core.Terms{Tools: onlyF}},
		`"input":[{"role":"user","content":"tools"}]`:                                                           {},
		`"tool_choice":"none"`:                                                 {Terms: core.Terms{NoCalls: true}},
		`"tool_choice":{"type":"web_search"}`:                                  {Terms: core.Terms{MustCall: true}},
		`"tool_choice":{"type":"custom","name":"g"}`:                           {Terms: core.Terms{MustCall: true, Allowed: []string{"g"}}},
		`"tools":[` + inA + `,` + inB + `]`:                                    {Terms: core.Terms{Tools: shared}},
		`"tools":[` + inA + `,` + inB + `],"tool_choice":` + allowed(inB, "x"): {Terms: core.Terms{Tools: shared, Allowed: []string{"b.f"}}},
	} {
		got := parse(`{"store":false,` + members + `}`)
		if len(got.Namespaces) != len(got.Tools) {
			t.Errorf("%s: got the namespaces %q", members, got.Namespaces)
		}
		got.Body, got.Namespaces = nil, nil
		if !reflect.DeepEqual(*got, want) {
			t.Errorf("%s:\ngot  %+v\nwant %+v", members, *got, want)
		}
	}
}

func TestConfigurationUpdates(t *testing.T) {
	const (
		tools     = `[{"type":"function","name":"f"},{"type":"namespace","name":"n","tools":[{"type":"function","name":"g"},{"type":"function","name":"h"}]}]`
		f         = `{"type":"function","name":"f"}`
		g         = `{"type":"function","name":"g","namespace":"n"}`
		namespace = `{"type":"namespace","name":"n"}`
	)
	for _, c := range []struct {
		updates, withdrawn []string
		acts               bool
	}{
		{updates: []string{`{"remove":[` + f + `,` + g + `]}`}, withdrawn: []string{"f", "g"}},
		{updates: []string{`{"remove":[` + f + `]}`, `{"add":[{"reference":` + f + `}]}`}},
		{updates: []string{`{"remove":[` + f + `]}`, `{"add":[{"definition":` + f + `}]}`}},
		{updates: []string{`{"remove":[` + namespace + `]}`, `{"add":[{"reference":` + g + `}]}`}, withdrawn: []string{"h"}},
		{updates: []string{`{"replace":[{"reference":` + namespace + `}]}`}, withdrawn: []string{"f"}},
		{updates: []string{`{"replace":[]}`}, withdrawn: []string{"f", "g", "h"}},
		{updates: []string{`{"remove":[{"type":"custom","name":"stored"},{"type":"web_search"}]}`}, withdrawn: []string{"stored"}},
		{updates: []string{`{"add":[{"definition":{"type":"mcp"}}]}`}, acts: true},
		{updates: []string{`{"merge":[{"type":"mcp"}]}`}, acts: true},
	} {
		var input []string
		for _, update := range c.updates {
			input = append(input, `{"type":"configuration_update","tools":`+update+`}`)
		}
		r := parse(`{"tools":` + tools + `,"input":[` + strings.Join(input, ",") + `]}`)
		if !slices.Equal(r.Withdrawn, c.withdrawn) || r.ServerMayAct != c.acts {
			t.Errorf("%s: %q are withdrawn, and ServerMayAct is %v", c.updates, r.Withdrawn, r.ServerMayAct)
		}
	}
}

func TestOnlyTurnsAreGuarded(t *testing.T) {
	for body, want := range map[string]bool{
		`{"input":"Hi."}`: true, `{"prompt":{"id":"pmpt_1"}}`: true, `{"model":"m","previous_response_id":"resp_1"}`: true,
		`{}`: false, `{"answers":[1,2],"input":7}`: false, `{"prompt":"How was it?","text":"Fine."}`: false,
	} {
		if got := (Dialect{}).Parse(&core.Request{Body: core.NewBody([]byte(body))}); got != want {
			t.Errorf("%s: got %v", body, got)
		}
	}
}

func allowed(tool, mode string) string {
	return `{"type":"allowed_tools","mode":"` + mode + `","tools":[` + tool + `]}`
}

func TestPaths(t *testing.T) {
	for path, header := range map[string]string{
		"/v1/responses":                   "Authorization",
		"/openai/v1/responses":            "Authorization",
		"/openai/responses":               "Api-Key",
		"/openai/deployments/d/responses": "Api-Key",
		"/v1/responses/compact":           "",
		"/v1/responses/resp_1/cancel":     "",
	} {
		h := http.Header{}
		Dialect{}.Authorize(h, path, "key")
		if matches := (Dialect{}).Match(path); matches != (header != "") || matches && h.Get(header) == "" {
			t.Errorf("%s: matches is %v, with headers %v", path, matches, h)
		}
	}
	path, body := Dialect{}.Retarget("/openai/deployments/d/responses", []byte(`{"model":"d","n":1.0}`), "e")
	if path != "/openai/deployments/e/responses" || string(body) != `{"model":"e","n":1.0}` {
		t.Errorf("retargeted to %s %s", path, body)
	}
}

func TestRecognize(t *testing.T) {
	for body, want := range map[string]bool{
		"event: response.created\ndata: {}\n\n":                                       true,
		": hello\n\ndata: {\"delta\":\"a\",\"type\": \"response.output_text.delta\"}": true,
		`{"output":[]}`:                        true,
		`{"id":"r","object":"response","outpu`: true,
		`{"output":{"message":{}}}`:            false,
		`data: {"choices":[{"delta":{"content":"\"type\":\"response.created\"\nevent: response.created"}}]}`: false,
	} {
		if got := (Dialect{}).Recognize([]byte(body)); got != want {
			t.Errorf("%q: got %v", body, got)
		}
	}
}
