package responses

import (
	"strings"
	"testing"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

func TestDigestReadsEscapesAcrossItsPieces(t *testing.T) {
	const escapes = `\\\"\u00e9\ud83d\ude00\\u\n`
	for shift := range len(escapes) + 1 {
		inner := strings.Repeat("x", core.MaxPiece-shift) + escapes + strings.Repeat("y", 99)
		var d digest
		d.add(rawjson.Value(`"` + inner + `"`).Bytes())
		if !d.matches(rawjson.Value(`"` + inner + `"`)) {
			t.Errorf("shift %d: the same text does not match", shift)
		}
		for _, other := range []string{inner + "y", inner[1:], strings.Replace(inner, "00e9", "00e8", 1)} {
			if d.matches(rawjson.Value(`"` + other + `"`)) {
				t.Errorf("shift %d: another text matches", shift)
			}
		}
	}
}
