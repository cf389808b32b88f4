package sdkrig

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"

	"github.com/wholecall/wholecall/internal/testkit/fault"
	"github.com/wholecall/wholecall/wholecalltest"
)

// The task is to write two files, one in each turn, and then to say Answer.
const (
	Tool   = "write_file"
	Answer = "Both files are written."
)

// A File is the arguments of one call.
type File = map[string]any

// Files are what the model means to write.
var Files = []File{
	{"path": "notes.md", "content": "# Notes 🙂\n\n\"Quoted\", naïve, and long enough for many fragments.\n", "tags": []any{"prose"}},
	{"path": "main.go", "content": "package main\n\nfunc main() {\n\tprintln(\"hello 🌍\")\n}\n", "tags": []any{"code", "go"}},
}

// Properties and Required make up the tool's schema.
var (
	Properties = map[string]any{"path": ofType("string"), "content": ofType("string"), "tags": ofType("array")}
	Required   = []string{"path", "content"}
)

func ofType(name string) map[string]any { return map[string]any{"type": name} }

// Model returns a model that does the task. Before each call it thinks and says what it is given, which may be nothing.
func Model(reasoning, text string) func(*wholecalltest.Request) wholecalltest.Turn {
	return func(r *wholecalltest.Request) wholecalltest.Turn {
		done := step(r)
		if done >= len(Files) {
			return wholecalltest.Turn{Text: Answer}
		}
		args, _ := json.Marshal(Files[done]) // it holds only strings
		return wholecalltest.Turn{Reasoning: reasoning, Text: text, Calls: []wholecalltest.Call{{Name: Tool, Args: string(args)}}}
	}
}

func step(r *wholecalltest.Request) int {
	return len(slices.DeleteFunc(slices.Clone(r.Results), func(result wholecalltest.Result) bool { return result.Feedback }))
}

// Faulty returns an upstream that does the task, and injects the fault into the first attempt at each call.
func Faulty(fault wholecalltest.Fault, reasoning, text string) *wholecalltest.Upstream {
	u := &wholecalltest.Upstream{Model: Model(reasoning, text)}
	u.Faults = func(r *wholecalltest.Request, turn wholecalltest.Turn) wholecalltest.Fault {
		again := slices.ContainsFunc(u.Exchanges(), func(x wholecalltest.Exchange) bool { return step(x.Request) == step(r) })
		if again || len(turn.Calls) == 0 {
			return wholecalltest.Healthy
		}
		return fault
	}
	return u
}

// Survivable lists the faults of a dialect that fit a plain call, and after which the default policy still delivers the turn.
func Survivable(dialect string, stream bool) []wholecalltest.Fault {
	return slices.DeleteFunc(wholecalltest.Faults(), func(f wholecalltest.Fault) bool {
		switch f {
		case wholecalltest.PermanentError, wholecalltest.Filtered, wholecalltest.RateLimited, wholecalltest.NotTheAPI: // final
			return true
		case wholecalltest.Stall: // takes the silence limit
			return true
		}
		return !slices.Contains(f.Dialects(stream), dialect) || fault.Named(string(f)).Needs != ""
	})
}

// A Run is what an agent did.
type Run struct {
	Written []File // one for each call that it executed
	Answer  string
	Err     error
}

// WantDone checks that each file was written whole and once, and that the upstream took every history.
func (r Run) WantDone(t *testing.T, u *wholecalltest.Upstream) {
	t.Helper()
	if r.Err != nil || r.Answer != Answer || !reflect.DeepEqual(r.Written, Files) {
		t.Errorf("wrote %q, answered %q, and ended with error %v", r.Written, r.Answer, r.Err)
	}
	for _, x := range u.Exchanges() {
		if x.Refusal != "" {
			t.Errorf("request %d was refused: %s", x.Request.Number, x.Refusal)
		}
	}
}

// WantInjected checks that the fault hit both calls.
func WantInjected(t *testing.T, u *wholecalltest.Upstream, fault wholecalltest.Fault) {
	t.Helper()
	hits := slices.DeleteFunc(u.Exchanges(), func(x wholecalltest.Exchange) bool { return x.Fault != fault })
	if len(hits) != len(Files) {
		t.Errorf("%s was injected %d times, want %d", fault, len(hits), len(Files))
	}
}
