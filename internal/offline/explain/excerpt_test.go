package explain

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestMarkIsPlacedInBytes(t *testing.T) {
	got := excerpt([]byte(`{"語":語}`), []highlight{{damagePiece, "", 8, 9}}) // inside the second 語
	want := []Piece{{Kind: plainPiece, Text: `{"語":`}, {Kind: damagePiece, Text: "語"}, {Kind: plainPiece, Text: "}"}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEveryMarkKeepsItsLabel(t *testing.T) {
	got := excerpt([]byte("abcdef"), []highlight{{damagePiece, "last", 6, 6}, {damagePiece, "wide", 1, 4}, {damagePiece, "inner", 2, 3}, {damagePiece, "wide", 3, 5}})
	want := []Piece{{Kind: plainPiece, Text: "a"}, {Kind: damagePiece, Text: "bcde", Fault: "wide, inner"}, {Kind: plainPiece, Text: "f"}, {Kind: damagePiece, Fault: "last"}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// FuzzExcerpt checks that the pieces account for every byte in order, stay small,
// split no character, and hold the mark.
func FuzzExcerpt(f *testing.F) {
	f.Add("", 1, 0, 0)
	f.Add("short", 1, -4, 99)
	f.Add("é語😀", 5000, 20001, 20002)
	f.Add("é語😀", 5000, 3, 40000)
	f.Add("\x80\xbf", 3000, 2500, 2400)
	f.Fuzz(func(t *testing.T, piece string, times, from, to int) {
		text := strings.Repeat(piece[:min(len(piece), 50)], min(max(times, 0), 5000))
		at, shown, marks, begun := 0, 0, 0, false
		for _, p := range excerpt([]byte(text), []highlight{{damagePiece, "schema", from, to}}) {
			if !strings.HasPrefix(text[at:], p.Text) || utf8.ValidString(text) && !utf8.ValidString(p.Text) {
				t.Fatalf("part %+v is not the text at %d", p, at)
			}
			if p.Fault != "" {
				marks++
			}
			if p.Kind == damagePiece && !begun {
				begun = true
				if from >= 0 && from < min(to, len(text)) && (from < at || from >= at+len(p.Text)) {
					t.Fatalf("the mark %q at %d misses byte %d", p.Text, at, from)
				}
			}
			at += len(p.Text) + p.Bytes
			shown += len(p.Text)
		}
		if at != len(text) || marks != 1 || shown > 10*edgeBytes {
			t.Fatalf("%d of %d bytes accounted for, %d shown, %d marks", at, len(text), shown, marks)
		}
	})
}
