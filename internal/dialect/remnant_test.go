package dialect_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/wholecall/wholecall/internal/dialect"
	"github.com/wholecall/wholecall/internal/e2e/replay"
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/wholecalltest"
)

// A relay that drops bytes leaves the end of an event. It may have held a call, or a piece of one.
func TestAnEventThatLostItsStartIsNeverSkipped(t *testing.T) {
	calls := []wholecalltest.Call{{Name: "write", Args: `{"text":"one: {{{{{{{ two, three"}`}, {Name: "write", Args: `{"text":"four"}`}}
	for _, name := range []string{"chat", "responses", "anthropic", "gemini", "interactions", "ollama"} { // Bedrock's frames have checksums
		request := client.Request{Dialect: name, Model: "m", Stream: true, Prompt: "Write.", Tools: []client.Tool{{Name: "write", Schema: []byte(`{}`)}}}
		path, body, err := request.Build()
		if err != nil {
			t.Fatal(err)
		}
		recorder := httptest.NewRecorder()
		upstream := &wholecalltest.Upstream{Fragment: 4, Model: func(*wholecalltest.Request) wholecalltest.Turn { return wholecalltest.Turn{Text: "Now.", Calls: calls} }}
		upstream.ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, path, bytes.NewReader(body)))
		setup, reply := replay.Setup(t, dialect.Named(name).Dialect, path, string(body)), recorder.Body.Bytes()
		if v := replay.Judge(setup, reply, len(reply)); v.Blocking() != nil || len(v.Calls) != len(calls) {
			t.Fatalf("%s: undamaged, it has the faults %+v", name, v.Faults)
		}

		at, frame := 0, 0
		for line := range bytes.Lines(reply) {
			if brace := bytes.IndexByte(line, '{'); brace >= 0 {
				for _, from := range []int{frame, at, at + brace} { // of the frame, the line and the JSON
					for to := brace + 1; to <= bytes.LastIndexByte(line, '}'); to++ {
						damaged := slices.Concat(reply[:from], reply[at+to:])
						if replay.Judge(setup, damaged, len(damaged)).Blocking() == nil {
							t.Errorf("%s: no fault is found in %q", name, slices.Concat(reply[frame:from], line[to:]))
						}
					}
				}
			}
			at += len(line)
			if name == "ollama" || len(bytes.TrimSpace(line)) == 0 {
				frame = at
			}
		}
	}
}
