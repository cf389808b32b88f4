package ollama

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/e2e/replay"
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/internal/engine/turn"
)

const (
	tools    = `"tools":[{"function":{"name":"write"}},{"function":{"name":"store"}},{"function":{"name":"sum"}},{"function":{"name":"get_time"}}]`
	streamed = `{"model":"m","messages":[],` + tools + `}`
	plain    = `{"model":"m","messages":[],"stream":false,` + tools + `}`

	textLine = `{"model":"m","created_at":"2026-01-01T00:00:00Z","message":{"role":"assistant","content":"a\nb"},"done":false}` + "\n"
	callLine = `{"message":{"role":"assistant","tool_calls":[{"function":{"name":"store","arguments":{}}}]},"done":true,"done_reason":"stop"}`
)

func setup(t testing.TB, body string) turn.Setup {
	return replay.Setup(t, Dialect{}, "/api/chat", body)
}

func TestOtherRequestsAreLeftAlone(t *testing.T) {
	for _, path := range []string{"/v1/chat/completions", "/api/generate", "/api/chats"} {
		if (Dialect{}).Match(path) {
			t.Errorf("takes %s", path)
		}
	}
	for _, body := range []string{`{"messages":[]}`, `{"model":"m","keep_alive":0}`} {
		if (Dialect{}).Parse(&core.Request{Body: core.NewBody([]byte(body))}) {
			t.Errorf("takes %s", body)
		}
	}
}

func TestParse(t *testing.T) {
	r := setup(t, `{"model":"m","messages":[],"stream":null,"format":"","options":{"num_predict":-1}}`).Request
	if !r.Stream || r.JSONOutput || r.Cap != 0 {
		t.Errorf("got %+v", r)
	}
	r = setup(t, `{"model":"m","messages":[],"format":{"type":"object"},"options":{"num_predict":64.0}}`).Request
	if !r.JSONOutput || r.Cap != 64 {
		t.Errorf("got %+v", r)
	}
}

func TestRecognize(t *testing.T) {
	for head, want := range map[string]bool{
		textLine + callLine:                      true,
		"\ufeff" + textLine[:70]:                 true,
		callLine:                                 true,
		`{"error":"error parsing tool call: x"}`: true,
		`{"error":"no such file"}`:               false,
		`{"message":"buy milk","done":false}`:    false,
		`{"model":"m","message":{"role":"assi`:   false,
		`{"fixture":` + callLine + `}`:           false,
	} {
		if got := (Dialect{}).Recognize([]byte(head)); got != want {
			t.Errorf("%q: got %v", head, got)
		}
	}
	for dialect, replies := range replay.Replies(t, "*") {
		for _, reply := range replies {
			if dialect != "ollama" && (Dialect{}).Recognize(reply) {
				t.Errorf("claims a reply in %s: %.200q", dialect, reply)
			}
		}
	}
}

func TestEveryCutIsSeen(t *testing.T) {
	for body, reply := range map[string]string{streamed: textLine + callLine, plain: callLine} {
		for n := range len(reply) + 1 {
			if v := replay.Judge(setup(t, body), []byte(reply[:n]), 7); (v.Ending == judge.EndCut) != (n < len(reply)) {
				t.Errorf("%q ends as %s", reply[:n], v.Ending)
			}
		}
	}
}

func TestLongLinesAreSplit(t *testing.T) {
	text := strings.Repeat("x", maxLine)
	entry := `{"function":{"name":"store","arguments":{"s":"` + text[:maxLine/2] + `"}}}`
	reply := `{"message":{"role":"assistant","content":"` + text + `","tool_calls":[` + entry + `,` + entry + `]},"done":true,"done_reason":"stop"}`
	s := setup(t, streamed)
	sent, _ := replay.Play(s, false, []byte(reply))
	for line := range bytes.Lines(sent) {
		if len(line) > maxLine {
			t.Errorf("a line has %d bytes", len(line))
		}
	}
	if v := replay.Judge(s, sent, len(sent)); v.Blocking() != nil || len(v.Calls) != 2 || bytes.Count(sent, []byte("x")) != 2*maxLine {
		t.Errorf("got %d calls, faults %+v, %d bytes", len(v.Calls), v.Faults, len(sent))
	}
}

func BenchmarkText(b *testing.B) { replay.BenchmarkFrame(b, setup(b, streamed), []byte(textLine)) }

func FuzzLines(f *testing.F) {
	replay.Fuzz(f, setup(f, streamed), func(sent []byte) bool {
		for line := range bytes.Lines(sent) {
			if !json.Valid(line) || !bytes.HasSuffix(line, []byte("\n")) {
				return false
			}
		}
		return true
	})
}

func FuzzDocument(f *testing.F) { replay.Fuzz(f, setup(f, plain), json.Valid) }
