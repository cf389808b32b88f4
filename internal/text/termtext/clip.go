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
