package sse

import (
	"bytes"
	"slices"
	"testing"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// split feeds a stream in steps of the given size.
func split(stream []byte, step int) (frames []string, rest []byte) {
	var s Splitter
	for piece := range slices.Chunk(stream, step) {
		rest = append(rest, piece...)
		for n := s.Split(rest); n > 0; n = s.Split(rest) {
			frames, rest = append(frames, string(rest[:n])), rest[n:]
		}
	}
	return frames, rest
}

func TestFrames(t *testing.T) {
	want := []struct{ frame, name, data string }{
		{"data: 1\n\n", "", "1"},
		{"event:a\r\ndata:  2\r\ndata\r\ndata:3\r\n\r\n", "a", " 2\n\n3"},
		{"\n", "", ""},
		{": data: no\r\r", "", ""},
		{"error: {}\n\n", "error", "{}"},
		{"{\"error\":\n1}\n\n", "", "{\"error\":\n1}"},
	}
	var stream []byte
	for _, w := range want {
		stream = append(stream, w.frame...)
	}
	frames, rest := split(append(stream, "data: cut"...), 1)
	if len(frames) != len(want) || string(rest) != "data: cut" {
		t.Fatalf("frames %q, rest %q", frames, rest)
	}
	for i, w := range want {
		if e := Parse([]byte(frames[i])); frames[i] != w.frame || string(e.Name) != w.name || string(e.Data) != w.data {
			t.Errorf("%q is read as %q, %q", frames[i], e.Name, e.Data)
		}
	}
}

func TestLast(t *testing.T) {
	for rest, want := range map[string]string{
		"": "", "\r\n": "", ": bye": "", "event: a\ndata: {}\n": "event: a\ndata: {}\n\n", "data: [DONE]": "data: [DONE]\n\n",
		"data: {": "torn", "data: 1": "torn", "event: a": "torn", "da": "torn", ": hi\ndata: {": "torn",
	} {
		frame, torn := Last([]byte(rest))
		if torn != (want == "torn") || !torn && string(frame) != want {
			t.Errorf("Last(%q) = %q, %t", rest, frame, torn)
		}
	}
}

func FuzzSlicingDoesNotMatter(f *testing.F) {
	f.Add([]byte("data: {\r\ndata: }\r\n\r\n: x\r\revent: e\ndata: 1\n\nrest"), uint8(2))
	f.Fuzz(func(t *testing.T, stream []byte, step uint8) {
		whole, wholeRest := split(stream, len(stream)+1)
		sliced, slicedRest := split(stream, int(step)+1)
		if !slices.Equal(whole, sliced) || !bytes.Equal(wholeRest, slicedRest) {
			t.Fatalf("whole: %q; in steps: %q", whole, sliced)
		}
		Last(wholeRest)
		for _, frame := range whole {
			if data, ok := rawjson.Parse(Parse([]byte(frame)).Data); ok {
				again, rest := split(Append(nil, "e", data), 1)
				if len(again) != 1 || len(rest) > 0 || !bytes.Equal(Parse([]byte(again[0])).Data, data.OneLine()) {
					t.Fatalf("%q is written as %q", data, again)
				}
			}
		}
	})
}

func TestIsRemnant(t *testing.T) {
	for frame, want := range map[string]bool{
		`: keep-alive`:                   false,
		`: cost {"usd":1,"note":"\"}}"}`: false,
		`data: ping`:                     false,
		`:0,"delta":{"text":"{{"}}`:      true,
		`: so {\"a\"{"}`:                 true,
		`xt":"a"}}`:                      true,
	} {
		if IsRemnant([]byte(frame+"\r\n\r\n")) != want {
			t.Errorf("%s: want %t", frame, want)
		}
	}
}
