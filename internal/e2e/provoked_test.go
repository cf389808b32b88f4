package e2e

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/args"
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/internal/testkit/fault"
	"github.com/wholecall/wholecall/wholecalltest"
)

// The contract leaves out the faults that need a special request or turn. Here each gets one.

// A setting is such a request and turn. edit changes the request's bytes, where the client cannot spell the flaw.
type setting struct {
	request client.Request
	calls   []wholecalltest.Call
	edit    [2]string
}

func settings() map[string]setting {
	call := meant.Calls[:1]
	after := func(say string, ids ...string) (r client.Request) {
		for _, id := range ids {
			c := client.Call{ID: id, Name: "write", Args: "{}"}
			r = r.Next(&client.Reply{Calls: []client.Call{c}, Blocks: []*client.Block{{Kind: client.CallBlock, Call: c}}}, "ok")
		}
		r.Steps[len(ids)-1].Say = say
		return r
	}
	declaring := func(tool client.Tool) client.Request { return client.Request{Tools: []client.Tool{tool}} }
	freeForm := setting{request: declaring(client.Tool{Name: "shell", FreeForm: true}), calls: []wholecalltest.Call{{Name: "shell", Args: "rm -r build/old && make"}}}
	return map[string]setting{
		"leak-only-a-fence": {calls: call},
		"choice-none-call":  {request: client.Request{Choice: "none"}},
		"choice-none-leak":  {request: client.Request{Choice: "none"}},
		"scalar-as-string": {
			request: declaring(client.Tool{Name: "sleep", Schema: []byte(`{"type":"object","properties":{"seconds":{"type":"integer"}}}`)}),
			calls:   []wholecalltest.Call{{Name: "sleep", Args: `{"seconds":4}`}},
		},
		"namespace-flattened":   {request: declaring(client.Tool{Name: "write", Namespace: "files", Schema: writeTool.Schema}), calls: call},
		"copies-despite-serial": {request: client.Request{Serial: true}, calls: call},
		"free-form-cut":         freeForm,
		"free-form-replayed":    freeForm,
		"free-form-doubled":     freeForm,
		"argless-call-merged": {
			request: client.Request{Tools: []client.Tool{writeTool, {Name: "list"}}},
			calls:   []wholecalltest.Call{{Name: "list", Args: "{}"}, call[0]},
		},
		"history-lone-surrogate": {after("", "a"), call, [2]string{`"ok"`, `"ok \ud83d"`}},
		"history-id-format":      {request: after("", strings.Repeat("functions.write:", 5)), calls: call},
		"history-item-id":        {after("", "a"), call, [2]string{`"type":"function_call"`, `"id":"item_1","type":"function_call"`}},
		"history-id-reused":      {request: after("", "a", "a"), calls: call},
		"history-bad-name":       {after("", "a"), call, [2]string{`"name":"write"`, `"name":"files/write"`}},
		"history-no-reasoning":   {request: after("", "a"), calls: call},
		"history-no-signature":   {request: after("", "a"), calls: call},
		"history-role-order":     {request: after("And another.", "a"), calls: call},
		"schema-refused":         {calls: call, edit: [2]string{`"parametersJsonSchema":{`, `"parameters":{"additionalProperties":false,`}},
	}
}

// ask sends the setting's request in one form. Of what edit matches, it changes only the first in the history.
func (s setting) ask(t *testing.T, transport http.RoundTripper, url string, form client.Request) *client.Reply {
	r := s.request
	r.Dialect, r.Variant, r.Stream = form.Dialect, form.Variant, form.Stream
	if r.Tools == nil {
		r.Tools = form.Tools
	}
	path, body, err := r.Build()
	if err != nil {
		t.Fatal(err)
	}
	request := httptest.NewRequest(http.MethodPost, url+path, nil)
	body = bytes.Replace(body, []byte(s.edit[0]), []byte(s.edit[1]), 1)
	request.RequestURI, request.Body, request.ContentLength = "", io.NopCloser(bytes.NewReader(body)), int64(len(body))
	response, err := transport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return client.ReadResponse(r.Dialect, r.Stream, response)
}

func TestFaultsThatNeedASetting(t *testing.T) {
	for _, form := range forms() {
		for _, f := range fault.All {
			if f.Needs == "" || !slices.Contains(f.Dialects(form.Stream), form.Dialect) {
				continue
			}
			inBubble(t, formName(form)+"/"+f.Name, func(t *testing.T) {
				s, name := settings()[f.Name], wholecalltest.Fault(f.Name)
				upstream := &wholecalltest.Upstream{Faults: wholecalltest.Sequence(name), Model: func(*wholecalltest.Request) wholecalltest.Turn {
					if s.calls == nil {
						return wholecalltest.Turn{Text: "No call, then."}
					}
					return wholecalltest.Turn{Calls: s.calls}
				}}
				if f.Lossless || f.Delivery.Mishap == fault.Refuse { // asking again cannot help
					upstream.Faults = wholecalltest.Every(1, name)
				}
				g := guardInMemory(t, wholecall.Policy{}, upstream)
				reply := s.ask(t, g.client.Transport, g.url, form)
				if upstream.Exchanges()[0].Fault != name {
					t.Fatalf("the fault did not fit: %s", upstream.Exchanges()[0].Refusal)
				}
				whole := slices.EqualFunc(reply.Calls, s.calls, func(got client.Call, want wholecalltest.Call) bool {
					return got.Name == want.Name && (got.Args == want.Args || args.Equal([]byte(got.Args), []byte(want.Args)))
				})
				if !whole || !reply.Finished || reply.Flaws != nil || strings.Contains(reply.Text, "tool_call") {
					t.Errorf("after %d requests: text %q, calls %+v, error %q, flaws %q", upstream.Count(), reply.Text, reply.Calls, reply.Error, reply.Flaws)
				}
			})
		}
	}
}
