package chat

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/wholecall/wholecall/internal/dialect/replay"
	"github.com/wholecall/wholecall/internal/sse"
	"github.com/wholecall/wholecall/internal/turn"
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

// wellFramed reports whether sent is whole events, of which each that starts as a chunk is valid JSON.
func wellFramed(sent []byte) bool {
	var frames sse.Splitter
	for len(sent) > 0 {
		n := frames.Cut(sent)
		if n == 0 {
			return false
		}
		if data := bytes.TrimSpace(sse.Parse(sent[:n]).Data); bytes.HasPrefix(data, []byte("{")) && !json.Valid(data) {
			return false
		}
		sent = sent[n:]
	}
	return true
}

func FuzzStream(f *testing.F) { replay.Fuzz(f, setup(f, streamed), wellFramed) }

// A server that streams although it was not asked to is answered in kind.
func FuzzDocument(f *testing.F) {
	replay.Fuzz(f, setup(f, plain), func(sent []byte) bool { return json.Valid(sent) || wellFramed(sent) })
}
