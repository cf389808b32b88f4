package rawjson

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestLongTextIsSplitBetweenCharacters(t *testing.T) {
	const awkward = `\\\"\u00e9\ud83d\ude00😀\\u\né`
	for shift := range len(awkward) + 12 {
		v := Value(`"` + strings.Repeat("x", pieceSize-shift) + awkward + `yy"`)
		if v.Text() != string(v.Bytes()) {
			t.Errorf("shift %d: the text differs", shift)
		}
		for piece := range v.TextPieces() {
			if len(piece) > pieceSize || !utf8.Valid(piece) {
				t.Errorf("shift %d: a piece of %d bytes is too long or splits a character", shift, len(piece))
			}
		}
	}
}
