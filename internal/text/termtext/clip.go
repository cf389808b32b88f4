package termtext

import "strings"

// Clip bounds text that a client, a model or an upstream chose. Text of more than
// most bytes is cut between two characters, and ends in "…".
func Clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

// Shorten is Clip for text whose end matters too. It leaves out the middle.
func Shorten(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return Clip(text, most/2) + strings.ToValidUTF8(text[len(text)-most/2:], "")
}
