package heal

import (
	"bytes"
	"slices"

	"github.com/wholecall/wholecall/internal/text/rawjson"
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

// Words that the reading of a session log depends on.
var (
	recordKeys  = []string{"type", "message", "payload", "uuid", "parentUuid"}
	recordTypes = []string{"user", "assistant", "response_item", "compacted"}
)

// validateRecord refuses a line of a session log that would be misread.
func (f *file) validateRecord(v rawjson.Value) error {
	for key := range v.Members() {
		if miscased(key, recordKeys) {
			return f.errorAt(v, "%s does not read the key %q; restore its spelling", f.agent.name, key)
		}
	}
	kind, message := v.Get("type"), v.Get("payload")
	switch {
	case !v.IsObject():
		return f.errorAt(v, "expected a record of a %s session, which is a JSON object", f.agent.name)
	case miscased(kind.Bytes(), recordTypes):
		return f.errorAt(kind, "%s does not know the type %s; write it in lower case, without spaces", f.agent.name, kind)
	case !kind.IsString() && (v.Get("message").Present() || v.Get("role").Present() || message.Present()):
		return f.errorAt(v, "the record has no type")
	case isClaudeMessage(v):
		message = v.Get("message")
	case v.Get("parentUuid") != nil && v.Get("message", "role").Present():
		return f.errorAt(kind, "a record that holds a message has the type %.60s, not \"user\" or \"assistant\"", kind)
	case !kind.Is("response_item"):
		return nil
	}
	if !f.agent.writes(v) {
		return f.errorAt(v, "the record holds no message of a %s session", f.agent.name)
	}
	return f.validate(&conversation{messages: []rawjson.Value{message}}, true)
}
