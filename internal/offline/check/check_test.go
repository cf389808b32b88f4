package check

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestLongReportsAreShortened(t *testing.T) {
	r, err := File([]byte(`{"é":[`+strings.Repeat("None,", 500)+`'`+strings.Repeat("é", 5000)+`']}`), Options{})
	if err != nil || len(r.Faults) != 501 {
		t.Fatalf("got %d faults, %v", len(r.Faults), err)
	}
	if text := r.Text(); len(text) > 3000 || !strings.Contains(text, "--json") || strings.Contains(text, `\x`) {
		t.Errorf("got %s", text)
	}
}

// FuzzFile checks that any file gives an error or a report that is safe to print.
func FuzzFile(f *testing.F) {
	f.Add([]byte("{'a':\"\x1b[2J"))
	f.Add([]byte("HTTP/1.1 100 Continue\r\n\r\nHTTP/2 500\r\n\r\n\x1b[2J"))
	f.Add([]byte(`data: {"choices":[{"delta":{"tool_calls":[{"function":{"name":"\u001b","arguments":"{\"a"}}]}}]}` + "\n\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := File(data, Options{Repair: true})
		if err != nil {
			return
		}
		text := strings.ReplaceAll(r.Text(), "\n", "")
		if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			t.Errorf("unsafe report %q", text)
		}
		if (r.Verdict == Whole) != (len(r.Faults) == 0) {
			t.Errorf("verdict %s with faults %+v", r.Verdict, r.Faults)
		}
	})
}
