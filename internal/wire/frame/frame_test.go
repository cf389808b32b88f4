package frame

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

var streams = map[string]func() Framing{
	"sse":   func() Framing { return new(SSE) },
	"crlf":  func() Framing { return &SSE{CRLF: true} },
	"lines": func() Framing { return new(Lines) },
	"array": func() Framing { return new(Array) },
	"aws":   func() Framing { return new(AWS) },
}

// split feeds a stream in steps of the given size.
func split(f Framing, stream []byte, step int) (frames []string, rest []byte) {
	for piece := range slices.Chunk(stream, step) {
		rest = append(rest, piece...)
		for n := f.Split(rest); n > 0; n = f.Split(rest) {
			frames, rest = append(frames, string(rest[:n])), rest[n:]
		}
	}
	return frames, rest
}

func describe(f Frame, err error) string {
	if err != nil {
		return "damaged"
	}
	return fmt.Sprintf("%s %s|%s%s", [...]string{"object", "filler", "terminator", "failure"}[f.Kind], f.Name, f.Data, f.Text)
}

func TestFramesAreSplitAndRead(t *testing.T) {
	for name, frames := range map[string][][2]string{
		"sse": {
			{"data: {}\n\n", "object |{}"},
			{"event:a\r\ndata:  {\r\ndata\r\ndata:}\r\n\r\n", "object a|{\n\n}"},
			{"\n", "filler |"},
			{": data: no\r\r", "filler |"},
			{"data: ping\n\n", "filler |ping"},
			{`: cost {"usd":1,"note":"\"}}"}` + "\n\n", "filler |"},
			{"error: {}\n\n", "failure error|{}"},
			{"event: error\ndata: no\n\n", `failure error|"no"`},
			{"{\"error\":\n1}\n\n", "object |{\"error\":\n1}"},
			{"data: [DONE]\n\n", "terminator |"},
			{"data: {\n\n", "damaged"},
			{"data: [{}]\n\n", "damaged"},
			{`:0,"delta":{"text":"{{"}}` + "\n\n", "damaged"},
			{`: so {\"a\"{"}` + "\n\n", "damaged"},
			{`xt":"a"}}` + "\n\n", "damaged"},
		},
		"lines": {{"\r\n", "filler |"}, {"{}\r\n", "object |{}"}, {"{\n", "damaged"}, {"1\n", "damaged"}},
		"array": {{` [{"a":"}\""}`, `object |{"a":"}\""}`}, {"\n,{\"a\":{}}", `object |{"a":{}}`}, {",1", "damaged"}, {"{a}", "damaged"}, {" ]", "terminator |"}},
	} {
		var stream []byte
		for _, f := range frames {
			stream = append(stream, f[0]...)
		}
		framing := streams[name]()
		raws, rest := split(framing, append(stream, `{"cut`...), 1)
		if _, torn := framing.Last(rest); len(raws) != len(frames) || !torn {
			t.Fatalf("%s: frames %q, rest %q", name, raws, rest)
		}
		for i, want := range frames {
			if got := describe(framing.Open([]byte(raws[i]))); raws[i] != want[0] || got != want[1] {
				t.Errorf("%s: %q is read as %q, want %q", name, raws[i], got, want[1])
			}
		}
	}
}

func TestTheLastEventMayLackItsBlankLine(t *testing.T) {
	for rest, want := range map[string]string{
		"": "", "\r\n": "", ": bye": "", "event: a\ndata: {}\n": "event: a\ndata: {}\n\n", "data: [DONE]": "data: [DONE]\n\n",
		"data: {": "torn", "data: 1": "torn", "event: a": "torn", "da": "torn", ": hi\ndata: {": "torn",
	} {
		raw, torn := new(SSE).Last([]byte(rest))
		if torn != (want == "torn") || !torn && string(raw) != want {
			t.Errorf("Last(%q) = %q, %t", rest, raw, torn)
		}
	}
}

func TestAnIndentedDocumentIsOneFrame(t *testing.T) {
	for name, f := range map[string]Framing{"lines": new(Lines), "document": Document{}} {
		got := slices.Collect(All(f, []byte("\n{\n \"a\": 1\n}\n")))
		if len(got) == 0 || got[len(got)-1].Data.Get("a").IntOr(0) != 1 {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAnArrayKeepsAFrameOnlyWhereItsPunctuationFits(t *testing.T) {
	var a Array
	var out []byte
	for _, raw := range []string{",{}", "[ {}", "\n, {}"} {
		out = a.Append(out, Frame{Raw: []byte(raw), Data: rawjson.Object()})
	}
	if got, want := string(a.Append(out, Frame{Kind: Terminator})), "[{},\r\n{}\n, {}]"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzSlicingDoesNotMatter(f *testing.F) {
	f.Add([]byte("data: {\r\ndata: }\r\n\r\n: x\r\revent: e\ndata: 1\n\nrest"), uint8(2))
	f.Add([]byte("[{\"a\":\n\"}\"}\n,{}]"), uint8(0))
	f.Add([]byte("{}\n\n{\"a\":1}\r\n{"), uint8(1))
	f.Add(AppendAWS(nil, "e", []byte(`{"a":1}`)), uint8(4))
	f.Fuzz(func(t *testing.T, stream []byte, step uint8) {
		for name, framing := range streams {
			whole, wholeRest := split(framing(), stream, len(stream)+1)
			sliced, slicedRest := split(framing(), stream, int(step)+1)
			if !slices.Equal(whole, sliced) || !bytes.Equal(wholeRest, slicedRest) {
				t.Fatalf("%s: whole: %q; in steps: %q", name, whole, sliced)
			}
			for read := range All(framing(), stream) {
				if read.Kind != Object {
					continue
				}
				again := slices.Collect(All(framing(), framing().Append(nil, Frame{Name: "e", Data: read.Data})))
				if len(again) != 1 || !bytes.Equal(again[0].Data.OneLine(), read.Data.OneLine()) {
					t.Fatalf("%s: %q is written as %+v", name, read.Data, again)
				}
			}
		}
	})
}
