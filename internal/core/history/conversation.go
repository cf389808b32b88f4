package history

import (
	"bytes"
	"regexp"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A Conversation is a request without what a client changes from one try or turn to the next. It serves to know one again.
type Conversation struct {
	Settings []byte   // the members beside the messages, such as instructions, tools and the id of a stored turn
	Messages [][]byte // without the marks of a prompt cache, which clients move along
	Asked    int      // how many lead up to the last that is not the model's; a client's retry may add what it was shown
}

var cacheMark = regexp.MustCompile(`,?\s*("cache_control"\s*:\s*\{[^{}]*\}|\{\s*"cachePoint"\s*:\s*\{[^{}]*\}\s*\})`)

// ReadConversation returns the Conversation of a request's body.
func ReadConversation(shape Shape, body []byte) (c Conversation) {
	rules := shape.Rules()
	for key, value := range rules.request(body).Members() {
		_, isNumber := value.Int()
		switch {
		case string(key) == rules.ListKey && value.IsArray():
			for _, raw := range value.Elements() {
				c.add(shape, raw)
			}
		case !isNumber && !bytes.HasPrefix(key, []byte("stream")) && !bytes.HasSuffix(key, []byte("metadata")):
			c.Settings = append(append(c.Settings, key...), value...)
		}
	}
	return c
}

func (c *Conversation) add(shape Shape, raw rawjson.Value) {
	m := Message{Raw: raw}
	shape.Read(&m, nil)
	if bytes.Contains(raw, []byte(`"cache`)) {
		raw = cacheMark.ReplaceAll(raw, nil)
	}
	c.Messages = append(c.Messages, raw)
	if m.Role != Model {
		c.Asked = len(c.Messages)
	}
}

// ChangedUpTo returns how many of c's messages lead up to the last one that differs in a changed copy. It counts the first in any case.
func (c Conversation) ChangedUpTo(changed Conversation) int {
	n, m := len(c.Messages), len(changed.Messages)
	for n > 1 && m > 0 && bytes.Equal(c.Messages[n-1], changed.Messages[m-1]) {
		n, m = n-1, m-1
	}
	return n
}

// List returns a request's conversation as it is spelled, as a slice of body.
func List(shape Shape, body []byte) []byte {
	rules := shape.Rules()
	return rules.request(body).Get(rules.ListKey)
}
