package heal

import (
	"testing"

	"github.com/wholecall/wholecall/internal/core/history"
)

// The command's scripts hold the worked cases.
func FuzzFile(f *testing.F) {
	const call = `{"role":"assistant","tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":"{"}}]}`
	for _, seed := range []string{
		call + "\r\n\r\n" + `{"role":"user","content":"hi"}` + "\r\n" + `{"role":"to`,
		`{"messages":[` + call + `]}` + "\n" + `{"input":"hi"}`,
		`[[ {"role":"model","parts":[{"functionCall":{"name":"f"}}]} ]]`,
		`[{"role":"user","content":[{"type":"tool_result","tool_use_id":"a"}]}]`,
		"{\"role\":\"\xff\"}",
	} {
		f.Add([]byte(seed), true)
		f.Add([]byte(seed), false)
	}
	f.Fuzz(func(t *testing.T, data []byte, rollback bool) {
		r, err := File(data, Options{Rollback: rollback})
		if err != nil {
			return
		}
		if len(r.Changes) == 0 && string(r.Document) != string(data) {
			t.Fatalf("healthy %q became %q", data, r.Document)
		}
		if _, err := (&file{data: r.Document}).split(false); err != nil && r.RemovedMessages < r.Messages {
			t.Fatalf("%q became %q: %v", data, r.Document, err)
		}
	})
}

func TestTooManyLinesAreRefused(t *testing.T) {
	data := make([]byte, 0, 3*(history.MaxEntries+1))
	for range history.MaxEntries + 1 {
		data = append(data, "{}\n"...)
	}
	const want = "line 65537, column 1: there are more values than the limit of 65536"
	if _, err := File(data, Options{}); err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
