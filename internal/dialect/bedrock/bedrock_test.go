package bedrock

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/wholecall/wholecall/internal/e2e/replay"
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/internal/engine/turn"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

func setup(t testing.TB) turn.Setup {
	const tools = `[{"toolSpec":{"name":"write","inputSchema":{"json":{"required":["path"]}}}},{"toolSpec":{"name":"store","inputSchema":{"json":{}}}}]`
	return replay.Setup(t, Dialect{}, "/model/m/converse-stream", `{"messages":[],"toolConfig":{"tools":`+tools+`}}`)
}

// frames makes a stream of lines that each hold an event's type, a space and its payload.
func frames(lines []byte) (stream []byte) {
	for line := range bytes.Lines(lines) {
		name, payload, _ := bytes.Cut(bytes.TrimSpace(line), []byte(" "))
		stream = frame.AppendAWS(stream, string(name[:min(len(name), 100)]), payload)
	}
	return stream
}

const (
	untilTheFinish = `messageStart {"role":"assistant"}
contentBlockDelta {"contentBlockIndex":0,"delta":{"text":"Here."}}
contentBlockStop {"contentBlockIndex":0}
contentBlockStart {"contentBlockIndex":1,"start":{"toolUse":{"toolUseId":"a","name":"store"}}}
contentBlockDelta {"contentBlockIndex":1,"delta":{"toolUse":{"input":"{\"key\":"}}}
contentBlockDelta {"contentBlockIndex":1,"delta":{"toolUse":{"input":"1}"}}}
contentBlockStop {"contentBlockIndex":1}
messageStop {"stopReason":"tool_use"}
`
	healthy = untilTheFinish + `metadata {"usage":{"inputTokens":9,"outputTokens":7}}`
)

func TestACutAtEveryByte(t *testing.T) {
	s, whole, finished := setup(t), frames([]byte(healthy)), len(frames([]byte(untilTheFinish)))
	for n := range len(whole) {
		sent, record := replay.Play(s, n%2 == 0, whole[:n], whole)
		attempts := 2
		if n >= finished {
			attempts = 1
		}
		got := replay.Judge(s, sent, len(sent))
		if len(record.Attempts) != attempts || got.Ending != judge.EndClean || string(got.Text) != "Here." ||
			len(got.Calls) != 1 || string(got.Calls[0].Args) != `{"key":1}` {
			t.Fatalf("cut at %d: after %d attempts the client got %q", n, len(record.Attempts), sent)
		}
	}
}

func wellFramed(sent []byte) bool {
	if json.Valid(sent) { // the reply was a document
		return true
	}
	for f := range frame.All(new(frame.AWS), sent) {
		sent = sent[len(f.Raw):]
		if f.Kind == frame.Failure {
			break
		}
	}
	return len(sent) == 0
}

func FuzzBytes(f *testing.F) { replay.Fuzz(f, setup(f), wellFramed) }

// FuzzEvents frames its input, since checksums would keep the fuzzer out of the payloads.
func FuzzEvents(f *testing.F) {
	s := setup(f)
	f.Add([]byte(healthy))
	f.Add([]byte(`contentBlockDelta {"contentBlockIndex":0,"delta":{"reasoningContent":{"text":"a","signature":"b"}}}` + "\n" + healthy))
	f.Fuzz(func(t *testing.T, lines []byte) {
		sent, record := replay.Play(s, len(lines)%2 == 0, frames(lines))
		if read := replay.Judge(s, sent, 7); !wellFramed(sent) || len(read.Calls) != len(record.Calls) {
			t.Fatalf("%d calls were released, and the client got %q", len(record.Calls), sent)
		}
	})
}
