package audit_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/internal/testkit/provider"
	"github.com/wholecall/wholecall/wholecalltest"
)

var tools = []client.Tool{
	{Name: "write", Schema: json.RawMessage(`{"type":"object","required":["path","content"],
		"properties":{"path":{"type":"string"},"tags":{"type":"array"},"content":{"type":"string"}}}`)},
	{Name: "erase", Schema: json.RawMessage(`{"type":"object"}`)},
}

var (
	firstCall  = wholecalltest.Call{ID: "call_first", Name: "write", Args: `{"path":"a.txt","content":"first"}`}
	secondCall = wholecalltest.Call{ID: "call_second", Name: "write", Args: `{"path":"b.txt","tags":["x"],"content":"one \"é\" 🙂\ntwo, and some more"}`}
)

// calling returns a healthy upstream whose model makes these calls.
func calling(calls ...wholecalltest.Call) *wholecalltest.Upstream {
	return &wholecalltest.Upstream{Tag: "t", Model: func(*wholecalltest.Request) wholecalltest.Turn {
		return wholecalltest.Turn{Text: "I will write them now.", Calls: calls}
	}}
}

// faulty returns an upstream whose model makes two calls.
func faulty(faults wholecalltest.Schedule) *wholecalltest.Upstream {
	u := calling(firstCall, secondCall)
	u.Faults = faults
	return u
}

// forms lists a request in each dialect that the proxy knows, streamed and not.
func forms() (all []client.Request) {
	for _, dialect := range provider.Dialects {
		for _, stream := range []bool{true, false} {
			all = append(all, client.Request{Dialect: dialect, Stream: stream, Model: "m", Cap: 500, Tools: tools})
		}
	}
	return all
}

// variants are the streams that are framed or stored in another way than their dialect's usual one.
var variants = []client.Request{
	{Dialect: "gemini", Variant: client.JSONArray, Stream: true, Model: "m", Tools: tools},
	{Dialect: "anthropic", Variant: client.BedrockInvoke, Stream: true, Model: "m", Tools: tools},
	{Dialect: "responses", Variant: client.Chained, Stream: true, Model: "m", Tools: tools},
}

var chat = client.Request{Dialect: "chat", Stream: true, Model: "m", Tools: tools}

// startProxy guards an upstream, and returns the proxy's URL and its reports.
func startProxy(t *testing.T, upstream http.Handler, policy wholecall.Policy) (string, <-chan *wholecall.Report) {
	t.Helper()
	behind := httptest.NewServer(upstream)
	t.Cleanup(behind.Close)
	base, err := url.Parse(behind.URL)
	if err != nil {
		t.Fatal(err)
	}
	proxy, err := wholecall.NewProxy(wholecall.Route{Upstreams: []wholecall.Upstream{{URL: base, Key: upstreamKey}}, Policy: policy})
	if err != nil {
		t.Fatal(err)
	}
	reports := make(chan *wholecall.Report, 1)
	proxy.Capture, proxy.Observer = wholecall.Capture{All: true}, wholecall.ObserverFunc(func(r *wholecall.Report) { reports <- r })
	front := httptest.NewServer(proxy)
	t.Cleanup(front.Close)
	return front.URL, reports
}

const upstreamKey = "sk-upstream-key"

// play takes one turn through a real proxy.
func play(t *testing.T, upstream http.Handler, policy wholecall.Policy, r client.Request) *wholecall.Report {
	t.Helper()
	address, reports := startProxy(t, upstream, policy)
	if _, err := r.Do(t.Context(), nil, address); err != nil && policy.Hold != wholecall.HoldNone {
		t.Fatal(err)
	}
	return <-reports
}
