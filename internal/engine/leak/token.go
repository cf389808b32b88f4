package leak

import "strings"

// A verdict says whether text starts with something.
type verdict uint8

const (
	no verdict = iota
	maybe
	yes
)

// maxRepeat bounds the bars and spaces in one place of a token, and so its length.
const maxRepeat = 4

var bars = []string{"|", "｜", "│", "¦"}

// match reports whether text starts with token, and with how many bytes. In a
// token, " " stands for optional spaces, and "|", unless it comes last, for bars
// of any glyph.
func match(text []byte, token string) (int, verdict) {
	n := 0
	for i := range len(token) {
		switch c := token[i]; {
		case c == ' ':
			for limit := n + maxRepeat; n < min(limit, len(text)) && text[n] == ' '; {
				n++
			}
		case n == len(text):
			return 0, maybe
		case c == '|' && i < len(token)-1:
			size, v := matchBars(text[n:])
			if v != yes {
				return 0, v
			}
			n += size
		case c == text[n]:
			n++
		default:
			return 0, no
		}
	}
	return n, yes
}

func matchBars(text []byte) (int, verdict) {
	n := 0
	for range maxRepeat {
		before := n
		for _, bar := range bars {
			switch compare(text[before:], bar) {
			case yes:
				n += len(bar)
			case maybe:
				return 0, maybe
			}
		}
		if n == before {
			break
		}
	}
	if n == 0 {
		return 0, no
	}
	return n, yes
}

// compare reports whether text starts with exactly word.
func compare(text []byte, word string) verdict {
	switch n := min(len(text), len(word)); {
	case string(text[:n]) != word[:n]:
		return no
	case n < len(word):
		return maybe
	}
	return yes
}

// nameTails start the markup that servers leave after a call's name.
var nameTails = []string{"<|", "<｜", "</", "<arg_key>", "<parameter", "[ARGS]", "[CALL_ID]"}

// nameHeads are the markup that servers leave before it.
var nameHeads = []string{
	"<tool_call>", "<|tool_call_begin|>", "<|python_tag|>", "[TOOL_CALLS]", "<|channel|>commentary",
	"to=", "<function=", "functions.",
}

// CleanName returns a call's name without the markup tokens around it, as in
// f<|channel|>commentary or functions.f:0. Other names come back as they are.
func CleanName(name string) string {
	clean := name
	for _, head := range nameHeads {
		if rest, ok := strings.CutPrefix(clean, head); ok {
			clean = strings.TrimSpace(rest)
		}
	}
	for _, tail := range nameTails {
		if before, _, ok := strings.Cut(clean, tail); ok {
			clean = strings.TrimSpace(before)
		}
	}
	if strings.Contains(name, "<function=") {
		clean = strings.TrimSuffix(clean, ">")
	}
	// Kimi numbers its calls.
	if rest := strings.TrimRight(clean, "0123456789"); rest != clean && strings.HasSuffix(rest, ":") {
		clean = rest[:len(rest)-1]
	}
	if clean == "" {
		return name
	}
	return clean
}

// is reports whether text is token and no more.
func is(text []byte, token string) bool {
	n, v := match(text, token)
	return v == yes && n == len(text)
}
