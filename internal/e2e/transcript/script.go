package transcript

import (
	"bytes"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/aws/smithy-go/eventstream"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// readMacros reads definitions: a name and a colon, and then indented lines.
func readMacros(text string) map[string]string {
	macros, name := map[string]string{}, ""
	for line := range strings.Lines(text) {
		if line[0] == ' ' || line[0] == '\t' {
			macros[name] += line
		} else if before, rest, ok := strings.Cut(line, ":"); ok && line[0] != '#' {
			name = before
			macros[name] = rest
		}
	}
	return macros
}

var backquoted = regexp.MustCompile("`[^`]*`")

// expandQuotes turns text in backquotes into a JSON string, so that arguments can be read without escapes.
func expandQuotes(line string) string {
	return backquoted.ReplaceAllStringFunc(line, func(text string) string {
		return strings.ReplaceAll(string(rawjson.String(text[1:len(text)-1])), "`", `\u0060`)
	})
}

type player struct {
	Reply
	macros  map[string]string
	attempt int
	framing string
}

var contentTypes = map[string]string{
	"sse": "text/event-stream", "ndjson": "application/x-ndjson", "document": "application/json", "eventstream": "application/vnd.amazon.eventstream",
}

func readReply(script string, macros map[string]string, attempt int) (Reply, error) {
	p := player{Reply: Reply{Status: http.StatusOK, Header: http.Header{}}, macros: macros, attempt: attempt}
	err := p.run(script)
	return p.Reply, err
}

func (p *player) run(script string) error {
	for _, line := range lines(script) {
		if err := p.line(line); err != nil {
			return fmt.Errorf("%s %s: %w", line.Word, line.Rest, err)
		}
	}
	return nil
}

func (p *player) line(l Line) (err error) {
	switch l.Word {
	case "status":
		p.Status, err = strconv.Atoi(l.Rest)
	case "header":
		name, value, _ := strings.Cut(l.Rest, ": ")
		p.Header.Set(name, value)
	case "framing":
		p.framing = l.Rest
		p.Header.Set("Content-Type", contentTypes[l.Rest])
	case "drop":
		p.Drop = true
	case "raw":
		var text string
		text, err = strconv.Unquote(l.Rest)
		p.Frames = append(p.Frames, text)
	case "repeat":
		count, line, _ := strings.Cut(l.Rest, " ")
		var n int
		if n, err = strconv.Atoi(count); err == nil {
			err = p.run(strings.Repeat(line+"\n", n))
		}
	case "send":
		name, data := "", expandQuotes(l.Rest)
		if !strings.HasPrefix(data, "{") && !strings.HasPrefix(data, "[") {
			name, data, _ = strings.Cut(data, " ")
		}
		err = p.send(name, data)
	default:
		err = p.expand(l)
	}
	return err
}

// expand runs a macro with $N as the attempt's number and $1, $2… as its arguments, which are JSON values.
func (p *player) expand(l Line) error {
	body, ok := p.macros[l.Word]
	if !ok {
		return fmt.Errorf("no macro is named %q", l.Word)
	}
	pairs := []string{"$N", strconv.Itoa(p.attempt)}
	rest := strings.ReplaceAll(expandQuotes(l.Rest), "$N", pairs[1])
	values := jsontext.NewDecoder(strings.NewReader(rest), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	for int(values.InputOffset()) < len(rest) {
		value, err := values.ReadValue()
		if err != nil {
			return err
		}
		pairs = append(pairs, "$"+strconv.Itoa(len(pairs)/2), string(value))
	}
	return p.run(strings.NewReplacer(pairs...).Replace(body))
}

func (p *player) send(name, data string) error {
	switch p.framing {
	case "sse":
		data = "data: " + data + "\n\n"
		if name != "" {
			data = "event: " + name + "\n" + data
		}
	case "ndjson":
		data += "\n"
	case "eventstream":
		kind := "event"
		if strings.HasSuffix(name, "Exception") {
			kind = "exception"
		}
		message := eventstream.Message{Payload: []byte(data)}
		message.Headers.Set(":"+kind+"-type", eventstream.StringValue(name))
		message.Headers.Set(":content-type", eventstream.StringValue("application/json"))
		message.Headers.Set(":message-type", eventstream.StringValue(kind))
		var frame bytes.Buffer
		if err := eventstream.NewEncoder().Encode(&frame, message); err != nil {
			return err
		}
		data = frame.String()
	}
	p.Frames = append(p.Frames, data)
	return nil
}
