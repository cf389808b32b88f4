package heal

import (
	"bytes"
	"slices"
)

// Words that healing depends on. Misspelt, they would be passed over, and the file called healthy.
var (
	knownKeys  = []string{"role", "type", "content", "parts", "tool_calls", "tool_call_id", "call_id", "arguments"}
	knownRoles = []string{"system", "developer", "user", "assistant", "model", "tool", "function"}
)

func miscased(word []byte, known []string) bool {
	return slices.ContainsFunc(known, func(k string) bool {
		return string(word) != k && bytes.EqualFold(bytes.TrimSpace(word), []byte(k))
	})
}

// validate refuses messages that healing would misread. Some servers have roles of their own, which anyRole allows.
func (f *file) validate(c *conversation, anyRole bool) error {
	for _, m := range c.messages {
		if !m.IsObject() {
			return f.errorAt(m, "expected a message, which is a JSON object")
		}
		for key, value := range m.Members() {
			switch {
			case miscased(key, knownKeys):
				return f.errorAt(m, "no provider reads the key %q; write it in lower case", key)
			case string(key) != "role" || value.Blank():
			case miscased(value.Bytes(), knownRoles):
				return f.errorAt(value, "no provider knows the role %s; write it in lower case, without spaces", value)
			case !anyRole && !slices.ContainsFunc(knownRoles, value.Is):
				return f.errorAt(value, "unknown role %.60s; correct it, or give --dialect to pass such messages over", value)
			}
		}
	}
	return nil
}
