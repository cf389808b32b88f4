// Package replay runs a dialect through whole turns in memory, for its tests.
package replay

import (
	"bytes"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/e2e/transcript"
	"github.com/wholecall/wholecall/internal/engine/assemble"
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/internal/engine/plan"
	"github.com/wholecall/wholecall/internal/engine/schema"
	"github.com/wholecall/wholecall/internal/engine/turn"
	"github.com/wholecall/wholecall/policy"
)

var schemas schema.Cache

// Setup parses a request to a target, which may have a query, and gives it the default policy.
func Setup(t testing.TB, d core.Dialect, target, body string) turn.Setup {
	t.Helper()
	path, query, _ := strings.Cut(target, "?")
	r := &core.Request{Path: path, Query: query, Body: core.NewBody([]byte(body))}
	if !d.Match(path) || !d.Parse(r) {
		t.Fatalf("%s does not take %s %s", d.Name(), target, body)
	}
	return turn.Setup{
		Setup: plan.Setup{Request: r, Policy: new(policy.Policy{}.WithDefaults()), Upstreams: make([]plan.Upstream, 1)},
		ID:    "test", Dialect: d, Schemas: &schemas,
	}
}

// A Verdict is the judge's, with its reply's ending and text at hand.
type Verdict struct {
	*judge.Verdict
	End  core.Ending
	Text []byte
}

// Judge returns the verdict on a reply that arrives in slices of a size.
func Judge(s turn.Setup, reply []byte, size int) Verdict {
	r := assemble.NewReader(s.Dialect, s.Request, s.Policy.Limits, "")
	for slice := range slices.Chunk(reply, size) {
		r.Feed(slice)
	}
	v := judge.Reply(r.End(io.EOF), judge.Rules{Request: s.Request, Policy: s.Policy, Schemas: s.Schemas, NewID: core.NewCallID})
	return Verdict{v, v.Reply.Ending, v.Reply.Said(core.Text)}
}

// Play answers a turn's attempts with replies, of which the last repeats, and returns all that
// the client is sent. With keepAlive, one is due before each attempt's first byte and after its last.
func Play(s turn.Setup, keepAlive bool, replies ...[]byte) (sent []byte, record turn.Record) {
	t, step := turn.Start(s)
	idle := func() {
		if keepAlive {
			t.KeepAlive()
		}
	}
	for n := 0; step.Asks(); n++ {
		t.Begin("")
		idle()
		for read := range slices.Chunk(replies[min(n, len(replies)-1)], 128) {
			t.Feed(read)
		}
		idle()
		step = t.End(io.EOF)
		sent = append(sent, t.Take()...)
	}
	return sent, t.Record
}

// Replies returns the 2xx replies in the transcripts of a dialect, or with "*" of all. It is called from a dialect's folder.
func Replies(t testing.TB, dialect string) map[string][][]byte {
	t.Helper()
	replies := map[string][][]byte{}
	bases, _ := filepath.Glob(filepath.Join("..", "..", "e2e", "testdata", "transcripts", dialect, "_base.txt"))
	for _, base := range bases {
		all, err := transcript.Load(filepath.Dir(base))
		if err != nil {
			t.Fatal(err)
		}
		for _, tr := range all {
			for _, reply := range tr.Replies {
				if reply.Status/100 == 2 {
					replies[tr.Dialect] = append(replies[tr.Dialect], []byte(strings.Join(reply.Frames, "")))
				}
			}
		}
	}
	if len(replies) == 0 {
		t.Fatalf("no transcripts for %s", dialect)
	}
	return replies
}

// Fuzz checks that slicing changes no verdict, that released calls read back as
// they were judged, and that the client's bytes are well framed whatever came.
func Fuzz(f *testing.F, s turn.Setup, wellFramed func(sent []byte) bool) {
	for i, reply := range Replies(f, s.Dialect.Name())[s.Dialect.Name()] {
		f.Add(reply, uint8(i))
	}
	f.Fuzz(func(t *testing.T, reply []byte, n uint8) {
		s.Dialect.Recognize(reply)
		whole, sliced := summary(Judge(s, reply, len(reply)+1)), summary(Judge(s, reply, 1+int(n)%16))
		if whole != sliced {
			t.Fatalf("read whole: %s\nin slices: %s", whole, sliced)
		}
		sent, record := Play(s, n&16 != 0, reply[:len(reply)*int(n>>5)/7], reply)
		for _, a := range record.Attempts {
			if slices.ContainsFunc(a.Faults, func(f core.Fault) bool { return f.Kind == core.Internal }) {
				t.Fatalf("the release did not read back: %+v", a.Faults)
			}
		}
		if len(sent) > 0 && !wellFramed(sent) {
			t.Fatalf("badly framed: %q", sent)
		}
		if (record.Outcome == turn.Refused || record.Outcome == turn.Failed) && len(Judge(s, sent, len(sent)+1).Calls) > 0 {
			t.Fatalf("a refused turn let a call out: %q", sent)
		}
	})
}

func summary(v Verdict) string {
	var b bytes.Buffer
	fmt.Fprintf(&b, "%s %q %+v %+v", v.Ending, v.Text, v.End, v.Faults)
	for _, c := range v.Calls {
		fmt.Fprintf(&b, " %q %q %q", c.Draft.ID, c.Name, c.Raw)
	}
	return b.String()
}

// BenchmarkFrame times decoding one frame of a stream and passing it on.
func BenchmarkFrame(b *testing.B, s turn.Setup, frame []byte) {
	decoder, encoder := s.Dialect.NewDecoder(s.Request, "", frame), s.Dialect.NewEncoder(s.Request, true)
	var out []byte
	pass := func(e *core.Event) { out = encoder.Pass(out[:0], e) }
	b.ReportAllocs()
	for b.Loop() {
		decoder.Decode(frame[:decoder.Split(frame)], pass)
	}
}
