package check

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/dialect"
	"github.com/wholecall/wholecall/internal/offline/inspect"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// Tools reads the tools that a file declares.
func Tools(data []byte) ([]wholecall.Tool, error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, errors.New("the file is empty")
	}
	data = unfence(data)
	if err := syntaxError(data); err != nil {
		return nil, err
	}
	return inspect.Tools(data)
}

// syntaxError says where the first JSON value in data goes wrong. One that
// merely ends early has no such place.
func syntaxError(data []byte) error {
	err := json.NewDecoder(bytes.NewReader(data)).Decode(new(json.RawMessage))
	if e, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("not valid JSON on line %d: %w", 1+bytes.Count(data[:max(e.Offset-1, 0)], []byte("\n")), e)
	}
	return nil
}

// unfence removes a Markdown code fence that was copied along with its
// contents. The first line stays, empty, so that line numbers hold.
func unfence(data []byte) []byte {
	inner, opened := bytes.CutPrefix(bytes.TrimSpace(data), []byte("```"))
	inner, closed := bytes.CutSuffix(inner, []byte("```"))
	if start := bytes.IndexAny(inner, "\r\n"); opened && closed && start >= 0 {
		return inner[start:]
	}
	return data
}

// trimFinalLines removes the line break that ends a file, and blank lines after
// it, which would otherwise become part of an open string.
func trimFinalLines(text []byte) []byte {
	end := len(bytes.TrimRight(text, " \t\r\n"))
	if i := bytes.IndexAny(text[end:], "\r\n"); i >= 0 {
		return text[:end+i]
	}
	return text
}

var eventStream = regexp.MustCompile(`\A\s*(data|event|id|retry|):`)

// notArguments says why a body in no known dialect should not be taken for
// bare arguments either, or returns "".
func notArguments(status int, body []byte) string {
	const force = "; name one with --dialect"
	object, _ := rawjson.ParseObject(body)
	switch {
	case bytes.HasPrefix(body, []byte("\x1f\x8b")) || bytes.HasPrefix(body, []byte("\x28\xb5\x2f\xfd")):
		return "the contents are compressed; unpack them, or capture with curl --compressed"
	case bytes.IndexByte(body[:min(len(body), 2)], 0) >= 0:
		return "the contents are binary, or UTF-16 without a byte order mark; save the file as UTF-8"
	case status != 0 && len(body) == 0:
		return "no blank line and body follow the HTTP headers"
	case status != 0:
		return "this HTTP response is in no known dialect" + force
	case eventStream.Match(body):
		return "this event stream is in no known dialect" + force
	case object.Get("error", "message").IsString():
		return "this may be a provider's error or a call's arguments; name a dialect, or " + Arguments + ", with --dialect"
	case object.Get("model").IsString() && (object.Get("messages").IsArray() || object.Get("tools").IsArray()):
		return "this looks like a request, which goes to --tools or to wholecall heal; if it is a call's arguments, add --dialect " + Arguments
	}
	if start := bytes.IndexByte(body, '{'); start > 0 {
		if d := dialect.Detect(body[start:]); d != nil {
			return fmt.Sprintf("a %s response starts at byte %d; remove the text before it", d.Name(), start)
		}
	}
	return ""
}
