package web

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestMarkIsPlacedInBytes(t *testing.T) {
	got := excerpt([]byte(`{"語":語}`), mark{damagePart, 8, 9}) // inside the second 語
	want := []part{{Kind: plainPart, Text: `{"語":`}, {Kind: damagePart, Text: "語"}, {Kind: plainPart, Text: "}"}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestPointerMarksItsValue(t *testing.T) {
	const args = ` {"é":[1, {"a/b": "x"}],"0":null}`
	for pointer, want := range map[string]string{
		"/é/1/a~1b": `"x"`, "/é/0": "1", "/0": "null", "": "", "/é/2": "", "/missing/deeper": "",
	} {
		if m := valueMark([]byte(args), pointer); args[m.from:m.to] != want || (m.kind == "") != (want == "") {
			t.Errorf("%q marks %+v, want %q", pointer, m, want)
		}
	}
}

// FuzzExcerpt checks that the parts account for every byte in order, stay small,
// split no character, and hold the mark.
func FuzzExcerpt(f *testing.F) {
	f.Add("", 1, 0, 0)
	f.Add("short", 1, -4, 99)
	f.Add("é語😀", 5000, 20001, 20002)
	f.Add("é語😀", 5000, 3, 40000)
	f.Add("\x80\xbf", 3000, 2500, 2400)
	f.Fuzz(func(t *testing.T, piece string, times, from, to int) {
		text := strings.Repeat(piece[:min(len(piece), 50)], min(max(times, 0), 5000))
		at, shown, marks := 0, 0, 0
		for _, p := range excerpt([]byte(text), mark{damagePart, from, to}) {
			if !strings.HasPrefix(text[at:], p.Text) || utf8.ValidString(text) && !utf8.ValidString(p.Text) {
				t.Fatalf("part %+v is not the text at %d", p, at)
			}
			if p.Kind == damagePart {
				marks++
				if from >= 0 && from < min(to, len(text)) && (from < at || from >= at+len(p.Text)) {
					t.Fatalf("the mark %q at %d misses byte %d", p.Text, at, from)
				}
			}
			at += len(p.Text) + p.Bytes
			shown += len(p.Text)
		}
		if at != len(text) || marks != 1 || shown > 8*edgeBytes {
			t.Fatalf("%d of %d bytes accounted for, %d shown, %d marks", at, len(text), shown, marks)
		}
	})
}
