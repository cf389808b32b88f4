package history

import (
	"bytes"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// List returns a request's conversation as it is spelled, as a slice of body.
func List(shape Shape, body []byte) []byte {
	rules := shape.Rules()
	return rules.request(body).Get(rules.ListKey)
}

// Settled returns the start of List that the conversation's later requests are likely to repeat byte for byte.
// It stops before a message that marks the end of a cached prefix, since clients move those marks along.
func Settled(shape Shape, body []byte) []byte {
	list := rawjson.Value(List(shape, body))
	if !list.IsArray() {
		return list
	}
	end := 0
	for _, message := range list.Elements() {
		if end > 0 && (bytes.Contains(message, []byte(`"cache_control"`)) || bytes.Contains(message, []byte(`"cachePoint"`))) {
			break
		}
		end = rawjson.Offset(list, message) + len(message)
	}
	return list[:end]
}
