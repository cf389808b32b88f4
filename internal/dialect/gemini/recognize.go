package gemini

import (
	"bytes"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// hallmark matches the places in a response that neither another dialect nor a tool's arguments are likely to have.
var hallmark = regexp.MustCompile(`^/(candidates/\d+/(content/(parts|role)|finish(R|_r)eason)|promptFeedback/(blockReason|safetyRatings)|usageMetadata/(prompt|total)TokenCount)$`)

var statusName = regexp.MustCompile(`^[A-Z_]+$`)

// Recognize implements [core.Dialect]. It goes by the structure of the first chunk, which may be cut short.
func (Dialect) Recognize(head []byte) bool {
	chunk := firstChunk(head)
	if !bytes.HasPrefix(chunk, []byte("{")) {
		return false
	}
	tokens := jsontext.NewDecoder(bytes.NewReader(chunk), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	for {
		if _, err := tokens.ReadToken(); err != nil {
			return false
		}
		switch depth := tokens.StackDepth(); {
		case depth == 0:
			failure := rawjson.Value(chunk[:tokens.InputOffset()]).Get("error")
			return failure.Get("code").IntOr(0) >= 400 && statusName.Match(failure.Get("status").Bytes())
		case depth <= 4 && hallmark.MatchString(string(tokens.StackPointer())):
			return true
		}
	}
}

// firstChunk returns a response from the start of its first chunk on.
func firstChunk(head []byte) []byte {
	head = bytes.TrimSpace(bytes.TrimPrefix(head, []byte("\ufeff")))
	if rest, isArray := bytes.CutPrefix(head, []byte("[")); isArray || bytes.HasPrefix(head, []byte("{")) {
		return bytes.TrimSpace(rest)
	}
	for line := range bytes.Lines(head) {
		if data, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			return bytes.TrimSpace(data)
		}
	}
	return nil
}
