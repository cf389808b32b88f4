package demo

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/wholecalltest"
)

// Got is what a client read in one turn.
type Got struct {
	// Right is set for the model's calls, whole and once, or for no call and the reason where none could be had.
	Right   bool   `json:"right"`
	Verdict string `json:"verdict"`

	Calls []Call `json:"calls"`
	Text  string `json:"text,omitempty"`
	Error string `json:"error,omitempty"`

	Requests int    `json:"requests"`          // that reached the upstream
	Outcome  string `json:"outcome,omitempty"` // as the proxy told the client
}

// A Call is a tool call.
type Call struct {
	Name string `json:"name"`
	Args string `json:"args"`
}

func judge(s scene, reply *client.Reply) Got {
	got := Got{Calls: []Call{}, Text: reply.Text, Error: reply.Error}
	for _, c := range reply.Calls {
		got.Calls = append(got.Calls, Call{c.Name, c.Args})
	}
	switch n := len(reply.Calls); {
	case n == 0 && reply.Error != "":
		got.Right, got.Verdict = s.always, "no call, told why"
	case reply.Broken != nil:
		got.Verdict = "a broken connection"
	case n == 0:
		got.Verdict = "no call, and no error"
	case slices.ContainsFunc(reply.Calls, func(c client.Call) bool { return !c.Valid() }):
		got.Verdict = "broken JSON"
	case n != len(s.calls):
		got.Verdict = fmt.Sprintf("%d of %d calls", n, len(s.calls))
	case !slices.EqualFunc(reply.Calls, s.calls, same):
		got.Verdict = "valid JSON, but another call"
	case !reply.Finished || len(reply.Flaws) > 0:
		got.Verdict = "a faulty response: " + strings.Join(reply.Flaws, "; ") + reply.Error
	default:
		got.Right, got.Verdict = true, "whole"
	}
	return got
}

func same(got client.Call, meant wholecalltest.Call) bool {
	var a, b any
	return got.Name == meant.Name &&
		json.Unmarshal([]byte(got.Args), &a) == nil && json.Unmarshal([]byte(meant.Args), &b) == nil && reflect.DeepEqual(a, b)
}
