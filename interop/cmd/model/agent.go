package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/args"
	"github.com/wholecall/wholecall/internal/engine/schema"
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// maxTurns is the most requests that the agent makes for a task.
const maxTurns = 3

// A result is how one run of a task went.
type result struct {
	done     bool
	wrong    int // calls that were run, and that the task did not ask for
	rejected int // calls that the agent would not run
	spent
	log []string
}

// work is a careful agent. It checks each call against its schema, tells the model what it rejected,
// and repeats a request that failed. It stops once the task is done or the model answers in words.
func work(ctx context.Context, c *http.Client, url string, t task, limit int) (r result, err error) {
	request := client.Request{Dialect: "chat", Stream: true, Cap: limit, Prompt: t.prompt, Tools: tools}
	missing := slices.Clone(t.calls)
	for range maxTurns {
		reply, err := request.Do(ctx, c, url)
		if err != nil {
			return r, err
		}
		r.log = append(r.log, fmt.Sprintf("finish %q, error %q, text %q, calls %v", reply.Reason, reply.Error, reply.Text, reply.Calls))
		if !reply.Finished && reply.Header.Get("X-Should-Retry") != "false" {
			continue
		}
		if len(reply.Calls) == 0 {
			break
		}
		var answers []string
		for _, call := range reply.Calls {
			answer := objection(call)
			switch at := slices.IndexFunc(missing, func(want client.Call) bool { return fulfils(call, want) }); {
			case answer != "":
				r.rejected++
			case at < 0:
				r.wrong, answer = r.wrong+1, "Done."
			default:
				missing, answer = slices.Delete(missing, at, at+1), "Done."
			}
			answers = append(answers, answer)
		}
		r.done = len(missing) == 0
		if r.done {
			break
		}
		request = request.Next(reply, answers...)
	}
	return r, ctx.Err()
}

var schemas schema.Cache

// objection returns why a call cannot be run, or "".
func objection(call client.Call) string {
	at := slices.IndexFunc(tools, func(t client.Tool) bool { return t.Name == call.Name })
	switch {
	case at < 0:
		return "Error: there is no such tool."
	case !call.Valid():
		return "Error: the arguments are not valid JSON. Try again."
	}
	if violation, _ := schemas.Get(tools[at].Schema).Check([]byte(call.Args)); violation != nil {
		return "Error: " + violation.Message + ". Try again."
	}
	return ""
}

// fulfils reports whether a call has every argument that is wanted. A final line break does not count.
func fulfils(call, want client.Call) bool {
	got, ok := rawjson.ParseObject([]byte(call.Args))
	if !ok || call.Name != want.Name {
		return false
	}
	for key, value := range rawjson.Value(want.Args).Members() {
		given := got.Get(string(key))
		if given.IsString() {
			given = rawjson.String(strings.TrimSuffix(given.Text(), "\n"))
		}
		if !args.Equal(given, value) {
			return false
		}
	}
	return true
}
