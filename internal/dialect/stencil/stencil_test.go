package stencil

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

const sample = `{"n":7,"index":0,"text":"a","pad":"xx"}`

func framed(data string) []byte { return []byte("data: " + data + "\n\n") }

func dataOf(frame []byte) rawjson.Value { return frame[len("data: ") : len(frame)-len("\n\n")] }

func learnt(data string) *Stencil {
	s, frame := new(Stencil), framed(data)
	v := dataOf(frame)
	s.Learn(frame, v, &core.Event{Kind: core.Text, Label: "delta", Raw: frame, Data: v}, v.Get("text"), v.Get("pad"), v.Get("n"), v.Get("absent"))
	clear(frame) // a decoder's buffer is used again
	return s
}

func TestALikeFrameGivesTheEventWithItsOwnText(t *testing.T) {
	s := learnt(sample)
	for data, text := range map[string]string{
		sample: "a",
		`{"n":1024,"index":0,"text":"\"\u00e9\"\n","pad":""}`: "\"é\"\n",
		`{"n":0,"index":0,"text":"\",\"pad\":\"","pad":"\\"}`: `","pad":"`,
	} {
		want := &core.Event{Kind: core.Text, Label: "delta", Raw: framed(data), Data: []byte(data), Text: []byte(text)}
		if got := s.Match(framed(data)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v", data, got)
		}
	}
}

func TestAnyOtherFrameMakesItForget(t *testing.T) {
	for name, edit := range map[string][2]string{
		"another index":      {`:0`, `:1`},
		"another member":     {`"a"`, `"a","text":"b"`},
		"empty text":         {`"a"`, `""`},
		"a number as text":   {`"a"`, `5`},
		"a bad escape":       {`"a"`, `"\x"`},
		"a short escape":     {`"a"`, `"\u12"`},
		"a line break":       {`"a"`, "\"a\nb\""},
		"an unclosed string": {`"xx"`, `"xx\"`},
		"a leading zero":     {`7`, `07`},
		"no number":          {`7`, ``},
		"more at the end":    {`}`, `}}`},
	} {
		s := learnt(sample)
		if s.Match(framed(strings.Replace(sample, edit[0], edit[1], 1))) != nil || s.Match(framed(sample)) != nil {
			t.Errorf("%s: it matched, or did not forget", name)
		}
	}
}

func TestWhatIsNotLearnt(t *testing.T) {
	for _, data := range []string{`{"text":5}`, `{"n":1}`, `{"text":"` + strings.Repeat("a", maxFrame) + `"}`} {
		if learnt(data).Match(framed(data)) != nil {
			t.Errorf("%.20s was learnt", data)
		}
	}
}

func FuzzMatch(f *testing.F) {
	f.Add(`12`, `"b\u00e9\n"`, `"y"`)
	f.Add(`"1"`, `"\ud83d"`, `0`)
	f.Add(`-1`, `"b","text":"c"`, `"\"`)
	f.Fuzz(func(t *testing.T, n, text, pad string) {
		frame := framed(`{"n":` + n + `,"index":0,"text":` + text + `,"pad":` + pad + `}`)
		e := learnt(sample).Match(frame)
		if e == nil {
			return
		}
		data, ok := rawjson.ParseObject(dataOf(frame))
		if !ok || !json.Valid(data) || !bytes.Equal(e.Data, data) || !bytes.Equal(e.Text, data.Get("text").Bytes()) {
			t.Fatalf("%q gives %+v", frame, e)
		}
	})
}
