package wholecalltest_test

import (
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"strings"

	"github.com/wholecall/wholecall/wholecalltest"
)

// ask stands in for the agent under test, and returns the arguments of the call that it gets.
func ask(baseURL string) string {
	const request = `{"model": "m", "messages": [{"role": "user", "content": "Weather?"}],
		"tools": [{"type": "function", "function": {"name": "weather", "parameters": {
			"required": ["unit"], "properties": {"unit": {"enum": ["celsius", "kelvin"]}}}}}]}`
	response, err := http.Post(baseURL+"/v1/chat/completions", "application/json", strings.NewReader(request))
	if err != nil {
		log.Fatal(err)
	}
	defer response.Body.Close()
	var reply struct {
		Choices []struct {
			Message struct {
				Calls []struct{ Function struct{ Arguments string } } `json:"tool_calls"`
			}
		}
	}
	if json.NewDecoder(response.Body).Decode(&reply) != nil || len(reply.Choices) == 0 {
		return response.Status
	}
	return reply.Choices[0].Message.Calls[0].Function.Arguments
}

func Example() {
	upstream := &wholecalltest.Upstream{
		Model: func(r *wholecalltest.Request) wholecalltest.Turn {
			if r.Answered() {
				return wholecalltest.Turn{Text: "It is raining."}
			}
			return wholecalltest.Turn{Calls: []wholecalltest.Call{{Name: "weather", Args: `{"city":"Bergen"}`}}}
		},
		Faults: wholecalltest.Sequence(wholecalltest.Truncated, wholecalltest.HTTPError),
	}
	server := upstream.Start()
	defer server.Close()

	for range 3 {
		fmt.Println(ask(server.URL))
	}
	// Output:
	// {"city":"Ber
	// 503 Service Unavailable
	// {"city":"Bergen"}
}

func ExampleFromSchemas() {
	server := (&wholecalltest.Upstream{Model: wholecalltest.FromSchemas}).Start()
	defer server.Close()

	fmt.Println(ask(server.URL))
	// Output: {"unit":"celsius"}
}

func ExampleEvery() {
	upstream := &wholecalltest.Upstream{Faults: wholecalltest.Every(2, wholecalltest.LoneBrace)}
	server := upstream.Start()
	defer server.Close()

	ask(server.URL)
	ask(server.URL)
	for _, x := range upstream.Exchanges() {
		fmt.Printf("%d %s %q\n", x.Request.Number, x.Request.Dialect, x.Fault)
	}
	// Output:
	// 1 chat ""
	// 2 chat "lone-brace"
}
