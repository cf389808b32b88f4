package anthropic

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/e2e/replay"
	"github.com/wholecall/wholecall/internal/engine/turn"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

func setup(t testing.TB, stream string) turn.Setup {
	const tools = `[{"name":"write","input_schema":{"required":["path"]}},{"name":"store","input_schema":{}},{"name":"bash"}]`
	return replay.Setup(t, Dialect{}, "/v1/messages", `{"model":"m","messages":[],"stream":`+stream+`,"tools":`+tools+`}`)
}

func TestRecognizeIgnoresWhatAModelSays(t *testing.T) {
	for stream, want := range map[string]bool{
		"event: message_start\ndata: {\"ty":                                            true,
		`data: {"type": "content_block_start","index":0}` + "\n\n":                     true,
		string(frame.AppendAWS(nil, "chunk", []byte(`{"bytes":"e30="}`))):              true,
		`data: {"choices":[{"delta":{"content":"message_start"}}]}` + "\n\n":           false,
		`data: {"choices":[{"delta":{"content":"\nevent: message_start"}}]}` + "\n\n":  false,
		string(frame.AppendAWS(nil, blockDelta, []byte(`{"delta":{"text":"bytes"}}`))): false,
	} {
		if got := (Dialect{}).Recognize([]byte(stream)); got != want {
			t.Errorf("got %v for %q", got, stream)
		}
	}
}

func FuzzStream(f *testing.F) {
	replay.Fuzz(f, setup(f, "true"), func(sent []byte) bool {
		if json.Valid(sent) { // the reply was a document
			return true
		}
		for len(sent) > 0 {
			n := new(frame.SSE).Split(sent)
			if n == 0 {
				return len(bytes.TrimSpace(sent)) == 0
			}
			sent = sent[n:]
		}
		return true
	})
}

func TestAPassingErrorHasTheTypeThatItsClientRetries(t *testing.T) {
	for client, want := range map[core.Client]string{{}: "overloaded_error", {HidesPassingErrors: true}: "timeout_error"} {
		encoder := Dialect{}.NewEncoder(&core.Request{Stream: true, Client: client}, true)
		if got := encoder.Fail(nil, core.Failure{Retry: true}); !bytes.Contains(got, []byte(want)) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
