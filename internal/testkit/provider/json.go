package provider

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// Quote returns text as a JSON string. Unlike encoding/json it writes half of
// a surrogate pair, given in its three-byte form, as an escape.
func Quote(text string) string {
	b := append(make([]byte, 0, len(text)+8), '"')
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"' || c == '\\':
			b = append(b, '\\', c)
		case c == '\n':
			b = append(b, `\n`...)
		case c < ' ':
			b = fmt.Appendf(b, `\u%04x`, c)
		case c == 0xed && i+2 < len(text) && text[i+1] >= 0xa0:
			b = fmt.Appendf(b, `\u%04x`, 0xd000|int(text[i+1]&0x3f)<<6|int(text[i+2]&0x3f))
			i += 2
		default:
			b = append(b, c)
		}
	}
	return string(append(b, '"'))
}

func list(values []string) string { return "[" + strings.Join(values, ",") + "]" }

// member returns `,"key":"value"`, or nothing for an empty value.
func member(key, value string) string {
	if value == "" {
		return ""
	}
	return `,"` + key + `":` + Quote(value)
}

// object returns a call's arguments for the places where a dialect has them as
// an object. A server that cannot parse them sends an empty one.
func (c *Call) object() string {
	var compact bytes.Buffer
	if json.Compact(&compact, []byte(c.Sent())) != nil {
		return "{}"
	}
	return compact.String()
}

// prose is content that comes as a string or as a list of parts.
type prose string

func (p *prose) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(p))
	}
	var parts []struct {
		Text string
		JSON json.RawMessage
	}
	err := json.Unmarshal(data, &parts)
	var text strings.Builder
	for _, part := range parts {
		text.WriteString(part.Text)
		text.Write(part.JSON)
	}
	*p = prose(text.String())
	return err
}

// stringOr holds a value that is either a string or a T.
type stringOr[T any] struct {
	text   string
	isText bool
	value  T
}

func (s *stringOr[T]) UnmarshalJSON(data []byte) error {
	s.isText = data[0] == '"'
	if s.isText {
		return json.Unmarshal(data, &s.text)
	}
	return json.Unmarshal(data, &s.value)
}
