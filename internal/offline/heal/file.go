package heal

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A file is one request or list of messages, several of those, or a message on each line.
type file struct {
	data          []byte
	newline       string
	values        []rawjson.Value
	agent         *agent          // whose session log it is, if it is one
	conversations []*conversation // if it is not
	torn          []byte          // a last line that ends too early

	counted, lines int // data[:counted] holds this many line feeds
}

// A conversation is a list of messages in a file.
type conversation struct {
	span     []byte          // its bytes in the file
	messages []rawjson.Value // slices of span
	list     rawjson.Value   // span as an array
	request  rawjson.Value   // what it is part of, if anything
	key      string          // its key in request
	bare     bool            // span has no brackets and commas
	newline  string
}

const jsonSpace = " \t\r\n"

var listKeys = []string{"messages", "input", "contents"}

func parse(data []byte, allowTorn bool) (*file, error) {
	f := &file{data: data, newline: newlineOf(data)}
	values, err := f.split(allowTorn)
	if err != nil {
		return nil, err
	}
	f.values, f.agent = values, agentOf(values)
	if f.agent != nil {
		return f, nil
	}
	if a := agentOf(values[0].List()); a != nil {
		return nil, f.errorAt(values[0], "this is a session log of %s inside an array; save it with one record on each line", a.name)
	}
	if len(values) == 1 && values[0].IsArray() && isConversation(values[0].First()) {
		values = values[0].List()
	}
	if !isConversation(values[0]) {
		f.conversations = append(f.conversations, f.fromLines(values, f.newline))
		return f, nil
	}
	for _, v := range values {
		if !isConversation(v) {
			return nil, f.errorAt(v, "expected a request or a list of messages, like the first value")
		}
		c := &conversation{list: v, newline: f.newline}
		c.key = listKey(v)
		if c.key != "" {
			c.request, c.list = v, v.Get(c.key)
		}
		c.span, c.messages = c.list, c.list.List()
		f.conversations = append(f.conversations, c)
	}
	return f, nil
}

func newlineOf(data []byte) string {
	switch end := bytes.IndexAny(data, "\r\n"); {
	case end < 0 || data[end] == '\n':
		return "\n"
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		return "\r\n"
	}
	return "\r"
}

// split returns the JSON values in the file, of which there is at least one.
func (f *file) split(allowTorn bool) (values []rawjson.Value, err error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(f.data), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	for {
		rest := bytes.TrimLeft(f.data[decoder.InputOffset():], jsonSpace)
		v, err := decoder.ReadValue()
		switch {
		case len(rest) == 0 && len(values) == 0:
			return nil, errors.New("the file is empty")
		case len(rest) == 0:
			return values, nil
		case err != nil:
			// What a writer leaves when it is stopped: one unfinished line at the end.
			line := bytes.TrimRight(rest, jsonSpace+"\x00")
			if len(values) == 0 || bytes.IndexByte(line, '\n') >= 0 || !isUnfinished(line) {
				return nil, f.syntaxError(err)
			}
			f.torn = rest
			if !allowTorn {
				return nil, f.errorAt(rest[len(line):], "the last line ends too early; --rollback sets it aside")
			}
			return values, nil
		case !utf8.Valid(v):
			for r, size := utf8.DecodeRune(rest); r != utf8.RuneError || size > 1; r, size = utf8.DecodeRune(rest) {
				rest = rest[size:]
			}
			return nil, f.errorAt(rest, "the text is not UTF-8; save the file in that encoding")
		case len(values) == history.MaxEntries && agentOf(values) == nil, len(values) == maxRecords:
			return nil, f.errorAt(rest, "there are more values than the limit of %d", len(values))
		}
		values = append(values, rest[:len(v)])
	}
}

func isUnfinished(line []byte) bool {
	_, err := jsontext.NewDecoder(bytes.NewReader(line), jsontext.AllowInvalidUTF8(true)).ReadValue()
	return errors.Is(err, io.ErrUnexpectedEOF)
}

func (f *file) syntaxError(err error) error {
	if bytes.IndexByte(f.data[:min(len(f.data), 2)], 0) >= 0 {
		return f.errorAt(f.data, "the text looks like UTF-16 without a byte order mark; save the file as UTF-8")
	}
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok || errors.Is(err, io.ErrUnexpectedEOF) {
		return f.errorAt(f.data[len(bytes.TrimRight(f.data, jsonSpace)):], "the JSON ends too early")
	}
	at := min(int(syntax.ByteOffset), len(f.data))
	before, rest := bytes.TrimRight(f.data[:at], jsonSpace), f.data[at:]
	switch {
	case bytes.HasPrefix(rest, []byte("```")):
		return f.errorAt(rest, "not valid JSON: remove the Markdown code fence")
	case bytes.IndexAny(rest, "/#") == 0:
		return f.errorAt(rest, "not valid JSON: remove the comment")
	case bytes.HasSuffix(before, []byte(",")) && bytes.IndexAny(rest, "}]") == 0:
		return f.errorAt(before[len(before)-1:], "not valid JSON: remove the trailing comma")
	}
	return f.errorAt(rest, "not valid JSON: %v", syntax.Err)
}

// listKey returns the key under which the request v holds its conversation, or "".
func listKey(v rawjson.Value) string {
	if v.Get("role") != nil {
		return ""
	}
	for _, key := range listKeys {
		if list := v.Get(key); list.IsArray() || key == "input" && list.IsString() && v.Get("type") == nil {
			return key
		}
	}
	return ""
}

func isConversation(v rawjson.Value) bool { return v.IsArray() || listKey(v) != "" }

// fromLines makes an array of lines. Its leading line break is what added messages will copy.
func (f *file) fromLines(values []rawjson.Value, newline string) *conversation {
	start := rawjson.Offset(f.data, values[0])
	list, done := rawjson.Value("["+newline), start
	for _, v := range values {
		end := rawjson.Offset(f.data, v) + len(v)
		list, done = append(append(list, f.data[done:end]...), ','), end
	}
	list[len(list)-1] = ']'
	return &conversation{span: f.data[start:done], messages: values, list: list, bare: true, newline: newline}
}

// restore returns a list of messages in the form that c had.
func (c *conversation) restore(list rawjson.Value) []byte {
	if !c.bare {
		return list
	}
	var out []byte
	done := 0
	for i, v := range list.Elements() {
		at := rawjson.Offset(list, v)
		if i > 0 {
			out = append(out, bytes.Replace(list[done:at], []byte(","), nil, 1)...)
		}
		out, done = append(out, v...), at+len(v)
	}
	return out
}

// lineEnd returns the byte by which lines are counted.
func (f *file) lineEnd() []byte {
	if f.newline == "\r" {
		return []byte("\r")
	}
	return []byte("\n")
}

// line returns the line on which part, a slice of the file, starts. It is quick for parts in order.
func (f *file) line(part []byte) int {
	at := rawjson.Offset(f.data, part)
	if at < f.counted {
		f.counted, f.lines = 0, 0
	}
	f.counted, f.lines = at, f.lines+bytes.Count(f.data[f.counted:at], f.lineEnd())
	return f.lines + 1
}

func (f *file) errorAt(part []byte, format string, args ...any) error {
	before := f.data[:rawjson.Offset(f.data, part)]
	column := 1 + utf8.RuneCount(before[bytes.LastIndex(before, f.lineEnd())+1:])
	return fmt.Errorf("line %d, column %d: %s", f.line(part), column, fmt.Sprintf(format, args...))
}
