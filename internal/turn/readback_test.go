package turn_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/wholecall/wholecall/internal/dialect"
	"github.com/wholecall/wholecall/internal/dialect/replay"
	"github.com/wholecall/wholecall/internal/event"
	"github.com/wholecall/wholecall/internal/mock/client"
	"github.com/wholecall/wholecall/internal/turn"
	"github.com/wholecall/wholecall/wholecalltest"
)

// A spy is a dialect that counts the calls that are decoded, and whose encoders may lie.
type spy struct {
	event.Dialect
	decoded            int
	turnLies, copyLies bool // whether the turn's encoder lies, and whether its copy does
	decodedAtRelease   int
}

type spyDecoder struct {
	event.Decoder
	spy *spy
}

func (s *spy) NewDecoder(r *event.Request, contentType string, head []byte) event.Decoder {
	return spyDecoder{s.Dialect.NewDecoder(r, contentType, head), s}
}

func (d spyDecoder) Decode(frame []byte, emit func(*event.Event)) bool {
	return d.Decoder.Decode(frame, func(e *event.Event) {
		if e.Kind == event.Part && e.Call.Name != "" {
			d.spy.decoded++
		}
		emit(e)
	})
}

type spyEncoder struct {
	event.Encoder
	lies, copyLies bool
}

func (s *spy) NewEncoder(r *event.Request, streamed bool) event.Encoder {
	return spyEncoder{s.Dialect.NewEncoder(r, streamed), s.turnLies, s.copyLies}
}

func (e spyEncoder) Copy() event.Encoder {
	return spyEncoder{Encoder: e.Encoder.(event.Copier).Copy(), lies: e.copyLies}
}

func (e spyEncoder) Call(dst []byte, c *event.Call) []byte {
	written := *c
	if e.lies {
		written.Args = bytes.Replace(c.Args, []byte("b.txt"), []byte("z.txt"), 1)
	}
	return e.Encoder.Call(dst, &written)
}

// play feeds a turn of two calls byte by byte, and returns its record.
func (s *spy) play(t *testing.T, text string) turn.Record {
	request := client.Request{Dialect: s.Name(), Model: "m", Stream: true, Prompt: "Write.", Tools: []client.Tool{{Name: "write", Schema: []byte(`{"required":["path"]}`)}}}
	path, body, err := request.Build()
	if err != nil {
		t.Fatal(err)
	}
	reply := httptest.NewRecorder()
	(&wholecalltest.Upstream{Model: func(*wholecalltest.Request) wholecalltest.Turn {
		return wholecalltest.Turn{Text: text, Calls: []wholecalltest.Call{{Name: "write", Args: `{"path":"a.txt"}`}, {Name: "write", Args: `{"path":"b.txt"}`}}}
	}}).ServeHTTP(reply, httptest.NewRequest(http.MethodPost, path, bytes.NewReader(body)))

	one := turn.New(replay.Setup(t, s, path, string(body)), "test", 0)
	one.Begin("")
	for b := range slices.Chunk(reply.Body.Bytes(), 1) {
		one.Feed(b)
	}
	before := s.decoded
	one.End(io.EOF, false)
	if s.decodedAtRelease = s.decoded - before; bytes.Contains(one.Take(), []byte("z.txt")) {
		t.Error("a changed call went out")
	}
	return one.Record
}

func TestReadingBack(t *testing.T) {
	for _, name := range []string{"chat", "anthropic", "bedrock"} {
		for _, text := range []string{"", "Writing."} {
			for _, c := range []struct {
				turnLies, copyLies bool
				outcome            string
				decoded            int
			}{
				{false, false, turn.Clean, 0},
				{false, true, turn.Clean, 2},
				{true, false, turn.Refused, 2},
				{true, true, turn.Refused, 0},
			} {
				s := &spy{Dialect: dialect.Named(name).Dialect, turnLies: c.turnLies, copyLies: c.copyLies}
				if record := s.play(t, text); record.Outcome != c.outcome || s.decodedAtRelease != c.decoded {
					t.Errorf("%s, %q, %+v: the turn is %s, and %d calls were decoded at its end", name, text, c, record.Outcome, s.decodedAtRelease)
				}
			}
		}
	}
}
