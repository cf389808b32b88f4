package termtext

import (
	"strings"
	"testing"
)

func TestTextCannotActOnTheTerminal(t *testing.T) {
	const text = "a\x1b[2Jé\u202e\xff\r\nb"
	if got, want := Line(text), `a\x1b[2Jé\u202e\xff\r\nb`; got != want {
		t.Errorf("Line = %s, want %s", got, want)
	}
	if got, want := Block(text), `a\x1b[2Jé\u202e\xff\r`+"\nb"; got != want {
		t.Errorf("Block = %s, want %s", got, want)
	}
}

func TestPoint(t *testing.T) {
	long := strings.Repeat("é", 50)
	for _, c := range []struct {
		text   string
		offset int
		want   string
	}{
		{`{"世":x}`, 7, " {\"世\":x}\n       ^\n"},
		{"{\n", 99, " {\\n\n    ^\n"},
		{long + "!" + long, 100, " …" + long[:48] + "!" + long[:18] + "…\n" + strings.Repeat(" ", 26) + "^\n"},
	} {
		if got := Point([]byte(c.text), c.offset, " "); got != c.want {
			t.Errorf("Point(%q, %d):\n%swant:\n%s", c.text, c.offset, got, c.want)
		}
	}
}

func TestClipCutsBetweenCharacters(t *testing.T) {
	for text, want := range map[string]string{"abcd": "abcd", "abcde": "abcd…", "abcé": "abc…", "": ""} {
		if got := Clip(text, 4); got != want {
			t.Errorf("Clip(%q, 4) = %q, want %q", text, got, want)
		}
	}
}
