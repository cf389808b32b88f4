package conversation_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/wholecall/wholecall/conversation"
)

var send = conversation.Tool{Name: "send", Schema: json.RawMessage(`{"type":"object","required":["to"]}`)}

func sendCall(id, args string) string {
	return fmt.Sprintf(`{"role":"assistant","tool_calls":[{"id":%q,"type":"function","function":{"name":"send","arguments":%q}}]}`, id, args)
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func Example() {
	c, err := conversation.New(conversation.Chat, send)
	check(err)
	check(c.Add(`{"role":"user","content":"Write to Ada."}`))

	// The first reply is cut, and stays out of the history.
	if _, err := c.Stage().Commit("tool_calls", sendCall("call_1", `{"to":"Ad`)); err != nil {
		fmt.Println(c.Failures()[0].Kind, "with", len(c.Messages()), "message kept")
	}

	calls, err := c.Stage().Commit("tool_calls", sendCall("call_2", `{"to":"Ada"}`))
	check(err)
	check(c.Answer(calls[0], "sent", nil))
	fmt.Println(string(c.Messages()[2]))
	// Output:
	// truncated with 1 message kept
	// {"role":"tool","tool_call_id":"call_2","content":"sent"}
}

func ExampleGuard() {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	file, guard := filepath.Join(dir, "talk.json"), conversation.Guard{Dir: filepath.Join(dir, "calls")}

	c, err := conversation.New(conversation.Chat, send)
	check(err)
	_, err = c.Stage().Commit("tool_calls", sendCall("call_1", `{"to":"Ada"}`))
	check(err)
	check(c.Save(file))

	// The program starts twice from that file, as if it had died before saving the answer.
	for range 2 {
		c, err := conversation.Load(file, send)
		check(err)
		for _, call := range c.Pending() {
			output, failure := guard.Do(context.Background(), call, func() (string, error) {
				fmt.Println("sending", string(call.Args))
				return "sent", nil
			})
			check(c.Answer(call, output, failure))
			fmt.Println("answered:", output)
		}
	}
	// Output:
	// sending {"to":"Ada"}
	// answered: sent
	// answered: sent
}
