package python

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/wholecall/wholecall/interop/rig"
	"github.com/wholecall/wholecall/wholecalltest"
)

// A framework is a program that streams, with the dialect that it speaks by default.
type framework struct{ program, model, dialect string }

var frameworks = []framework{
	{"agents_sdk_stream.py", "", "responses"},
	{"langchain_stream.py", "openai:gpt-5.5", "chat"},
	{"langchain_stream.py", "openai:gpt-6.2-sol", "responses"},
	{"langchain_stream.py", "anthropic:claude-sonnet-5-5", "anthropic"},
	{"anthropic_stream.py", "", "anthropic"},
	{"interactions_stream.py", "", "interactions"},
}

// laterFaults each get a task, whose prompt is the fault's name.
var laterFaults = []string{"cut-stream", "cut-in-text", "cut-in-reasoning", "in-band-error", "truncated", "schema", "capped"}

const parts = 3

// part counts the calls that have run. One that the framework itself has rejected is made again.
func part(r *wholecalltest.Request) int {
	return len(slices.DeleteFunc(slices.Clone(r.Results), func(result wholecalltest.Result) bool { return result.Feedback || result.IsError }))
}

// reporter writes one part in each turn, in other words on each attempt.
func reporter(r *wholecalltest.Request) wholecalltest.Turn {
	if part(r) == parts {
		return wholecalltest.Turn{Text: fmt.Sprintf("<finished %s>", r.Prompt)}
	}
	return wholecalltest.Turn{
		Reasoning: fmt.Sprintf("Request %d needs the next part.", r.Number),
		Text:      fmt.Sprintf("In request %d, I will write the next part. ", r.Number),
		Calls: []wholecalltest.Call{{Name: "write_file",
			Args: fmt.Sprintf(`{"path":"%s-%d.md","content":"A line that is long enough for several fragments."}`, r.Prompt, part(r))}},
	}
}

// inTheSecondTurn injects the fault that the prompt names, once.
func inTheSecondTurn() wholecalltest.Schedule {
	var injected sync.Map
	return func(r *wholecalltest.Request, _ wholecalltest.Turn) wholecalltest.Fault {
		if part(r) != 1 {
			return wholecalltest.Healthy
		}
		if _, again := injected.LoadOrStore(r.Prompt, true); again {
			return wholecalltest.Healthy
		}
		return wholecalltest.Fault(r.Prompt)
	}
}

var callsAndAnswers = regexp.MustCompile(`write \S+\.md: .*|<finished .*>`)

func TestFrameworksFinishAfterAFaultInALaterTurn(t *testing.T) {
	python, binary := interpreter(t), rig.Binary(t)
	var want []string
	for _, task := range laterFaults {
		for n := range parts {
			want = append(want, fmt.Sprintf("write %s-%d.md: A line that is long enough for several fragments.", task, n))
		}
		want = append(want, fmt.Sprintf("<finished %s>", task))
	}
	for _, f := range frameworks {
		for _, storeDropped := range []bool{false, true} {
			if storeDropped && f.dialect == "chat" {
				continue
			}
			t.Run(fmt.Sprintf("%s/%s/storeDropped=%t", f.program, f.dialect, storeDropped), func(t *testing.T) {
				t.Parallel()
				upstream := &wholecalltest.Upstream{Model: reporter, Faults: inTheSecondTurn(), StoreDropped: storeDropped}
				server := upstream.Start()
				defer server.Close()
				env := append(baseURLs(server.URL), "MODEL="+f.model, "OPENAI_AGENTS_DISABLE_TRACING=1", "LANGSMITH_TRACING=false")
				command := append([]string{binary, "run", "--upstream", server.URL, "--", python, f.program}, laterFaults...)
				out, complaint, err := run(t, env, 0, command...)
				if got := callsAndAnswers.FindAllString(out, -1); err != nil || !slices.Equal(got, want) {
					t.Fatalf("%v after:\n%s\n%s", err, strings.Join(got, "\n"), complaint[max(0, len(complaint)-2000):])
				}

				injected := 0
				for _, x := range upstream.Exchanges() {
					if x.Fault != wholecalltest.Healthy && x.Request.Stream && x.Request.Dialect == f.dialect {
						injected++
					}
				}
				if injected != len(laterFaults) {
					t.Errorf("%d of %d faults were injected into streams of the dialect", injected, len(laterFaults))
				}
			})
		}
	}
}
