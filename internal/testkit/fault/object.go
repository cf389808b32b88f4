package fault

import (
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/wholecall/wholecall/internal/testkit/provider"
)

// A member is one key of an object, with its value as it was written.
type member struct {
	key, value string
	end        int // the offset just past the value
}

func (m member) isString() bool { return m.value[0] == '"' }

// members lists an object's members in order. Anything else has none.
func members(object string) []member {
	d := json.NewDecoder(strings.NewReader(object))
	if open, err := d.Token(); err != nil || open != json.Delim('{') {
		return nil
	}
	var all []member
	for d.More() {
		token, err := d.Token()
		key, _ := token.(string)
		var value json.RawMessage
		if err != nil || d.Decode(&value) != nil {
			return nil
		}
		all = append(all, member{key, string(value), int(d.InputOffset())})
	}
	return all
}

func join(members []member) string {
	written := make([]string, len(members))
	for i, m := range members {
		written[i] = provider.Quote(m.key) + ":" + m.value
	}
	return "{" + strings.Join(written, ",") + "}"
}

func firstHalf(text string) string {
	end := len(text) / 2
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}

// partial returns an object's text up to the middle of its last value.
func partial(object string) string {
	all := members(object)
	if len(all) == 0 {
		return firstHalf(object)
	}
	last := all[len(all)-1]
	half := firstHalf(last.value)
	if last.isString() {
		// Stop outside an escape, as a tokenizer's cut usually does.
		for len(half) > 1 && !json.Valid([]byte(half+`"`)) {
			half = half[:len(half)-1]
		}
	}
	return object[:last.end-len(last.value)] + half
}

// closed is partial made valid again, as a forgiving server-side parser does it.
func closed(object string) string {
	all := members(object)
	if len(all) == 0 {
		return object
	}
	if all[len(all)-1].isString() {
		return partial(object) + `"}`
	}
	return join(all[:len(all)-1])
}

// rewrite changes the first member that change accepts, or returns "".
func rewrite(object string, change func(m member) string) string {
	all := members(object)
	for i, m := range all {
		if changed := change(m); changed != "" {
			all[i].value = changed
			return join(all)
		}
	}
	return ""
}
