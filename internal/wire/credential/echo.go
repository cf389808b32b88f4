package credential

import (
	"bytes"
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
)

// Echoes finds where replies repeat a request. It goes by the words and not by the fields, so it
// works alike in any dialect, in an error's message and in a frame that is damaged.
//
// Give it the replies with Consider, then the request with Match, then what may stay with Allow.
// It then overwrites the rest. Its memory depends on the replies alone.
type Echoes struct {
	candidates map[phrase]struct{}
	found      map[phrase]struct{}
}

// NewEchoes returns Echoes that have considered nothing.
func NewEchoes() *Echoes { return &Echoes{map[phrase]struct{}{}, map[phrase]struct{}{}} }

// Consider notes the phrases in one frame of a reply.
func (e *Echoes) Consider(frame []byte) {
	eachValue(frame, func(value []byte, _ byte) bool {
		e.ConsiderText(value)
		return false
	})
}

// ConsiderText is Consider for a message.
func (e *Echoes) ConsiderText(text []byte) {
	for p := range phrases(text) {
		e.candidates[p] = struct{}{}
	}
}

// Match finds the phrases that a request has too. One that is not full counts only as a whole value.
func (e *Echoes) Match(request []byte) (found bool) {
	eachValue(request, func(value []byte, _ byte) bool {
		first, _ := nextWord(value, 0)
		for p, at := range phrases(value) {
			if !p.isFull() && at.from > first {
				continue
			}
			if _, ok := e.candidates[p]; ok && (p.isFull() || !hasWord(value[at.to:])) {
				e.found[p] = struct{}{}
			}
		}
		return false
	})
	return len(e.found) > 0
}

func hasWord(text []byte) bool {
	from, to := nextWord(text, 0)
	return from < to
}

// Allow lets the phrases of text stay, wherever they turn up.
func (e *Echoes) Allow(text []byte) {
	for p := range phrases(text) {
		delete(e.found, p)
	}
}

// Overwrite puts asterisks over the echoes in a frame, in place, and reports whether it had any. JSON stays valid.
func (e *Echoes) Overwrite(frame []byte) bool { return eachValue(frame, e.overwrite) }

// Hide returns a message with asterisks over its echoes.
func (e *Echoes) Hide(text string) string {
	hidden := []byte(text)
	e.overwrite(hidden, '*')
	return string(hidden)
}

func (e *Echoes) overwrite(text []byte, fill byte) bool {
	var echoes []span
	for p, at := range phrases(text) {
		_, found := e.found[p]
		switch last := len(echoes) - 1; {
		case !found:
		case last >= 0 && at.from <= echoes[last].to:
			echoes[last].to = max(echoes[last].to, at.to)
		default:
			echoes = append(echoes, at)
		}
	}
	echoes = slices.DeleteFunc(echoes, func(at span) bool { return isStock(text[at.from:at.to]) })
	for _, at := range echoes {
		for i := at.from; i < at.to; i++ {
			text[i] = fill
		}
	}
	return len(echoes) > 0
}

var (
	jsonStart  = regexp.MustCompile(`\{\s*"`)
	eventLine  = regexp.MustCompile(`^\s*event:.*`)
	longNumber = regexp.MustCompile(`\d{7,}`) // a shorter one is a count or a limit
)

// An editor is given a value that may be private, and the byte to overwrite it with. It reports whether it did.
type editor func(value []byte, fill byte) (changed bool)

// eachValue gives edit the strings and long numbers of a frame, and any text around its JSON.
// It leaves out the names of fields and the words of the protocol.
func eachValue(frame []byte, edit editor) (changed bool) {
	text := frame[len(eventLine.Find(frame)):]
	isSealed := sealed(frame)
	if isSealed {
		text = payload(frame)
	}
	start := len(text)
	if at := jsonStart.FindIndex(text); at != nil {
		start = at[0]
	}
	changed = edit(text[:start], '*')
	changed = eachInJSON(text[start:], edit) || changed
	if changed && isSealed {
		reseal(frame)
	}
	return changed
}

func eachInJSON(text []byte, edit editor) (changed bool) {
	var name []byte
	for len(text) > 0 {
		between, rest, _ := bytes.Cut(text, []byte(`"`))
		if len(bytes.Trim(between, " \t\r\n{}[]:,+-.0123456789Eetruefalsn")) > 0 {
			changed = edit(between, '*') || changed
		} else {
			for _, number := range longNumber.FindAll(between, -1) {
				changed = edit(number, '1') || changed
			}
		}
		value := rest[:stringLength(rest)]
		text = rest[min(len(value)+1, len(rest)):]
		switch {
		case bytes.HasPrefix(bytes.TrimLeft(text, " "), []byte(":")) && isWord(value, "_$"):
			name = value
		case isProtocol(name) && isWord(value, "_-./:@"):
		case string(name) == "bytes":
			changed = eachInBase64(value, edit) || changed
		default:
			changed = edit(value, '*') || changed
		}
	}
	return changed
}

// eachInBase64 reads an event that Bedrock has wrapped. Anything else under that name is a value like any other.
func eachInBase64(text []byte, edit editor) bool {
	if !bytes.HasPrefix(text, []byte("eyJ")) { // this is {" in base64
		return edit(text, '*')
	}
	plain, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil || !eachInJSON(plain, edit) {
		return false
	}
	base64.StdEncoding.Encode(text, plain)
	return true
}

// isProtocol reports whether a field holds a word of the protocol, which a verdict may depend on.
func isProtocol(name []byte) bool {
	switch string(name) {
	case "type", "object", "role", "status", "code", "model", "phase", "execution", "reason",
		"finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason", "event_type":
		return true
	}
	return false
}

// isWord reports whether text is short, and has only ASCII letters, digits and the marks given.
func isWord(text []byte, marks string) bool {
	const longest = 64
	return len(text) <= longest && !bytes.ContainsFunc(text, func(r rune) bool {
		return !isAlphanumeric(r) && !strings.ContainsRune(marks, r)
	})
}
