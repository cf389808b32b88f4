package turn_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect"
	"github.com/wholecall/wholecall/internal/e2e/replay"
	"github.com/wholecall/wholecall/internal/engine/turn"
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/wholecalltest"
)

// A spy is a dialect whose encoder may lie.
type spy struct {
	core.Dialect
	lies bool
}

type spyEncoder struct {
	core.Encoder
	lies bool
}

func (s *spy) NewEncoder(r *core.Request, streamed bool) core.Encoder {
	return spyEncoder{s.Dialect.NewEncoder(r, streamed), s.lies}
}

func (e spyEncoder) Call(dst []byte, c *core.Call) []byte {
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

	one, _ := turn.Start(replay.Setup(t, s, path, string(body)))
	one.Begin("")
	for b := range slices.Chunk(reply.Body.Bytes(), 1) {
		one.Feed(b)
	}
	one.End(io.EOF)
	if bytes.Contains(one.Take(), []byte("z.txt")) {
		t.Error("a changed call went out")
	}
	return one.Record
}

func TestReadingBack(t *testing.T) {
	for _, name := range []string{"chat", "anthropic", "bedrock"} {
		for _, text := range []string{"", "Writing."} {
			for lies, want := range map[bool]string{false: turn.Clean, true: turn.Refused} {
				s := &spy{Dialect: dialect.Named(name).Dialect, lies: lies}
				if got := s.play(t, text).Outcome; got != want {
					t.Errorf("%s, %q, lying %t: the turn is %s", name, text, lies, got)
				}
			}
		}
	}
}
