package apierr

import (
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

const (
	maxWords     = 8 << 10 // of each message. Some servers echo the whole request.
	maxDetails   = 32      // entries of a validator's list
	maxWaitDepth = 4       // levels of the error that are searched for a wait
	maxWrappings = 2       // gateways around the provider
)

// A complaint is what an error says, wherever its provider puts that.
type complaint struct {
	accepted bool          // it came inside a 2xx reply
	wait     time.Duration // that it asks for
	status   int           // the HTTP status, or else the one that the error names
	names    []string      // its codes and types, as lower-case letters and digits
	numbered bool          // it has a code that is a number, but no status
	words    string        // its messages, one on each line
}

// placeholders stand where a name would, and say nothing.
var placeholders = []string{"", "error", "responseerror", "responsefailed", "failed", "exception", "none", "null", "unknown", "unknownerror", "unmapped"}

// gather adds what doc says, and what the errors that it wraps say.
func (c *complaint) gather(doc rawjson.Value, wrappings int) {
	inner := doc.Get("error").Or(doc)
	fields := inner
	if !inner.IsObject() {
		fields = doc // the codes stand beside the message
	}
	for _, key := range []string{"code", "type", "status", "status_code", "__type", "error_type"} {
		c.addCode(fields.Get(key))
	}
	c.addCode(inner.Get("details", "error_code"))  // Anthropic
	c.addCode(inner.Get("metadata", "error_type")) // OpenRouter
	c.addCode(inner.Get("innererror", "code"))     // Azure

	c.addWaits(fields, maxWaitDepth)

	message := messageValue(doc)
	if list := message.Get("detail").Or(message); list.IsArray() {
		c.addDetails(list)
	} else {
		c.addWords(strings.TrimSpace(inner.Get("param").Text() + " " + plain(message)))
	}
	raw := inner.Get("metadata", "raw") // OpenRouter's copy of the provider's own error
	if wrapped, ok := rawjson.Parse([]byte(plain(raw))); ok && wrappings > 0 {
		behind := complaint{}
		behind.gather(wrapped.First().Or(wrapped), wrappings-1)
		c.words, c.wait = c.words+behind.words, max(c.wait, behind.wait)
		c.names = append(c.names, slices.DeleteFunc(behind.names, func(name string) bool { return !finalName.MatchString(name) && !quotaName.MatchString(name) })...)
	} else if raw.IsString() {
		c.addWords(raw.Text())
	}
}

func (c *complaint) addCode(code rawjson.Value) {
	n, isNumber := code.Int()
	switch {
	case !isNumber:
		if name := strings.Map(letterOrDigit, code.Text()); !slices.Contains(placeholders, name) {
			c.names = append(c.names, name)
		}
	case n >= 600:
		c.numbered = true
	case n >= 400 && c.status == 0:
		c.status = n
	}
}

func letterOrDigit(r rune) rune {
	if unicode.IsLetter(r) || unicode.IsDigit(r) {
		return unicode.ToLower(r)
	}
	return -1
}

// addDetails reads a validator's list, but not the input that it echoes.
func (c *complaint) addDetails(list rawjson.Value) {
	for i, detail := range list.Elements() {
		if i == maxDetails {
			return
		}
		var path []string
		for _, step := range detail.Get("loc").Elements() {
			path = append(path, plain(step))
		}
		c.addWords(strings.Join(path, ".") + ": " + plain(detail.Get("msg").Or(detail.Get("message")).Or(detail)))
	}
}

func (c *complaint) addWords(text string) { c.words += text[:min(len(text), maxWords)] + "\n" }

func (c *complaint) named(pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(c.names, pattern.MatchString)
}

func (c *complaint) says(pattern *regexp.Regexp) bool { return pattern.MatchString(c.words) }

func messageValue(doc rawjson.Value) rawjson.Value {
	inner := doc.Get("error").Or(doc)
	return inner.Get("message").Or(inner.Get("Message")).Or(inner.Get("error_message")).Or(inner.Get("detail")).Or(inner)
}

func messageOf(doc rawjson.Value) string { return plain(messageValue(doc)) }

func plain(v rawjson.Value) string {
	if v.IsString() {
		return v.Text()
	}
	return string(v)
}

// anyOf compiles alternatives into one pattern that ignores case.
func anyOf(alternatives ...string) *regexp.Regexp {
	return regexp.MustCompile("(?i)" + strings.Join(alternatives, "|"))
}
