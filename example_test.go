package wholecall_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"strings"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/wholecalltest"
)

// Give the client to any SDK that takes an *http.Client.
func ExampleTransport() {
	// This provider cuts its first reply inside the call.
	provider := (&wholecalltest.Upstream{Faults: wholecalltest.Sequence(wholecalltest.CutStream)}).Start()
	defer provider.Close()

	client := &http.Client{Transport: &wholecall.Transport{
		Observer: wholecall.ObserverFunc(func(r *wholecall.Report) {
			fmt.Println(r.Outcome, r.FaultKinds(), "and delivered", r.Calls[0].Name)
		}),
	}}
	resp, err := client.Post(provider.URL+"/v1/chat/completions", "application/json", strings.NewReader(`{
		"model": "m", "stream": true,
		"messages": [{"role": "user", "content": "What is the weather?"}],
		"tools": [{"type": "function", "function": {"name": "weather", "parameters": {
			"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}}}]}`))
	if err != nil {
		fmt.Println(err)
		return
	}
	defer resp.Body.Close()
	_, _ = io.Copy(io.Discard, resp.Body)
	// Output: retried [cut-stream] and delivered weather
}

func ExampleNewProxy() {
	proxy, err := wholecall.NewProxy(wholecall.Route{
		Upstreams: []wholecall.Upstream{{URL: &url.URL{Scheme: "http", Host: "127.0.0.1:8080"}}},
		Policy:    wholecall.Policy{Tools: []wholecall.ToolRule{{Match: "delete_*", Deny: true}}},
	})
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(http.ListenAndServe("127.0.0.1:8787", proxy))
}
