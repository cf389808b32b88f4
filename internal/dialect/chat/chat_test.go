package chat

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/internal/e2e/replay"
	"github.com/wholecall/wholecall/internal/engine/turn"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

const (
	tools = `"tools":[{"function":{"name":"write"}},{"function":{"name":"store"}},{"function":{"name":"sum"}},` +
		`{"function":{"name":"get_time"}},{"type":"custom","custom":{"name":"patch"}}]`
	streamed = `{"model":"m","messages":[],"stream":true,` + tools + `}`
	plain    = `{"model":"m","messages":[],` + tools + `}`
)

func setup(t testing.TB, body string) turn.Setup {
	return replay.Setup(t, Dialect{}, "/v1/chat/completions", body)
}

// wellFramed reports whether sent is whole events, none of them damaged.
func wellFramed(sent []byte) bool {
	var frames frame.SSE
	for len(sent) > 0 {
		n := frames.Split(sent)
		if n == 0 {
			return false
		}
		if _, err := frames.Open(sent[:n]); err != nil {
			return false
		}
		sent = sent[n:]
	}
	return true
}

func FuzzStream(f *testing.F) {
	replay.Fuzz(f, setup(f, streamed), func(sent []byte) bool { return wellFramed(sent) || json.Valid(sent) }) // a foreign document is passed on
}

func FuzzDocument(f *testing.F) {
	replay.Fuzz(f, setup(f, plain), func(sent []byte) bool { return json.Valid(bytes.TrimPrefix(sent, []byte("\ufeff"))) })
}

// BenchmarkGrowth plays single chunks that are crowded in two ways at once, whose cost could multiply.
func BenchmarkGrowth(b *testing.B) {
	list := func(n int, format string) string {
		items := make([]string, n)
		for i := range items {
			items[i] = fmt.Sprintf(format, i)
		}
		return strings.Join(items, ",")
	}
	chunk := func(envelope, choices string) string {
		return `data: {` + envelope + `"choices":[` + choices + "]}\n\n"
	}
	calls := func(entries string) string {
		return `{"delta":{"tool_calls":[` + entries + `]},"finish_reason":"tool_calls"}`
	}
	const entry = `{"index":0,"id":"%d","function":{"name":"store","arguments":"{}"}}`
	for name, reply := range map[string]func(n int) string{
		"entries":          func(n int) string { return chunk("", calls(list(n, entry))) },
		"entries, padding": func(n int) string { return chunk(list(n, `"k%d":1`)+",", calls(list(n, entry))) },
		"choices, padding": func(n int) string { return chunk(list(n, `"k%d":1`)+",", list(n, `{"delta":{"content":"%d"}}`)) },
		"fields of a call": func(n int) string {
			return chunk("", calls(fmt.Sprintf(entry, 1)+`,{"index":0,`+list(n, `"k%d":1`)+`}`))
		},
	} {
		for _, n := range []int{500, 5000} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				s, reply := setup(b, streamed), []byte(reply(n))
				b.ReportAllocs()
				for b.Loop() {
					replay.Play(s, false, reply)
				}
			})
		}
	}
}

func TestTinyHeldEventsAreCounted(t *testing.T) {
	s := setup(t, streamed)
	s.Policy.Limits.Held = 64 << 10
	_, record := replay.Play(s, false, bytes.Repeat([]byte("data: {}\n\n"), 2000))
	if f := record.Attempts[0].Faults[0]; f.Limit != "held" {
		t.Errorf("got %+v", f)
	}
}
