package ollama

import (
	"bytes"
	"slices"
	"time"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// maxLine is the longest line that the Go SDK reads. Longer ones are split, but one call cannot be.
const maxLine = 8_000_000 - len("\r\n")

type streamEncoder struct {
	request  *core.Request
	model    rawjson.Value // as the upstream names it
	calls    int
	lines    frame.Lines
	finished bool // the final line went out with text or calls in it

	// Calls that came in one line leave in one, so they gather until something else is written.
	source  []byte
	entries []rawjson.Value
}

func (*streamEncoder) Streams() bool         { return true }
func (s *streamEncoder) ContentType() string { return s.lines.ContentType() }
func (*streamEncoder) NextAttempt()          {}

func (s *streamEncoder) Pass(dst []byte, e *core.Event) []byte {
	if len(e.Data) > maxLine && len(e.Text) > 0 {
		return s.Say(dst, e.Kind, e.Text)
	}
	dst = s.flush(dst)
	s.finished = s.finished || e.Label == labelLast
	return s.write(dst, e.Raw, e.Data)
}

// write appends a line: raw, or else data.
func (s *streamEncoder) write(dst, raw []byte, data rawjson.Value) []byte {
	if s.model == nil {
		s.model = slices.Clone(data.Get("model").Or(rawjson.String(s.request.Model)))
	}
	return s.lines.Append(dst, frame.Frame{Raw: raw, Data: data})
}

// own returns a line of our making. Typed clients need its model and its time.
func (s *streamEncoder) own(key string, value any) rawjson.Value {
	return newLine(s.model.Or(rawjson.String(s.request.Model)), rawjson.String(time.Now().UTC().Format(time.RFC3339Nano)), key, value)
}

func (s *streamEncoder) Say(dst []byte, kind core.Kind, text []byte) []byte {
	key := "content"
	if kind == core.Reasoning {
		key = "thinking"
	}
	dst = s.flush(dst)
	for piece := range rawjson.Pieces(text, core.MaxPiece) {
		dst = s.write(dst, nil, s.own(key, piece))
	}
	return dst
}

func (s *streamEncoder) Call(dst []byte, c *core.Call) []byte {
	var entry rawjson.Value
	switch {
	case len(c.Sources) == 0:
		entry = newEntry(c, s.calls)
	case bytes.HasSuffix(c.Sources[0], []byte("\n")):
		dst = s.flush(dst)
		s.source = slices.Clone(c.Sources[0])
		entry = rawjson.Value(s.source).Get("message", "tool_calls").First()
	default:
		entry = slices.Clone(c.Sources[0])
	}
	s.entries = append(s.entries, edited(entry, c, s.calls))
	s.calls++
	return dst
}

// edited returns a call's entry, changed only where the judged call differs.
func edited(entry rawjson.Value, c *core.Call, index int) rawjson.Value {
	if c.BuiltIn {
		return entry
	}
	function := entry.Get("function").With("arguments", rawjson.Value(c.Args))
	if !function.Get("name").Is(c.Name) {
		function = function.With("name", c.Name)
	}
	if function.Get("index").IntOr(index) != index {
		function = function.With("index", index)
	}
	if c.ID != "" && !entry.Get("id").Is(c.ID) {
		entry = entry.With("id", c.ID)
	}
	return entry.With("function", function)
}

// flush writes the calls that have gathered: in their own line, if all are as they came.
func (s *streamEncoder) flush(dst []byte) []byte {
	if len(s.entries) == 0 {
		return dst
	}
	raw, entries := s.source, s.entries
	s.source, s.entries = nil, nil
	data := rawjson.Value(rawjson.TrimSpace(raw))
	if raw == nil {
		data = s.own("content", "")
	}
	if !slices.EqualFunc(data.Get("message", "tool_calls").List(), entries, func(a, b rawjson.Value) bool { return bytes.Equal(a, b) }) {
		raw, data = nil, data.WithPath(rawjson.Array(entries...), "message", "tool_calls")
	}
	if len(data) > maxLine && len(entries) > 1 {
		for _, entry := range entries {
			dst = s.write(dst, nil, s.own("tool_calls", rawjson.Array(entry)))
		}
		return dst
	}
	s.finished = s.finished || data.Get("done").True()
	return s.write(dst, raw, data)
}

func (s *streamEncoder) KeepAlive(dst []byte) []byte { return s.write(dst, nil, s.own("content", "")) }

func (s *streamEncoder) Close(dst []byte, c core.Closing) []byte {
	dst = s.flush(dst)
	if s.finished && c.Finish != core.Normal {
		return dst
	}
	var raw []byte
	var data rawjson.Value
	if i := slices.IndexFunc(c.Tail, func(e core.Event) bool { return e.Label == labelFinish }); i >= 0 {
		raw, data = c.Tail[i].Raw, c.Tail[i].Data
	} else {
		data = s.own("content", "").With("done", true).With("done_reason", "stop")
	}
	sent := data.Get("done_reason").Text()
	if reason := doneReason(c.Finish, sent); reason != sent {
		raw, data = nil, data.With("done_reason", reason)
	}
	return s.write(dst, raw, data)
}

func doneReason(f core.Finish, sent string) string {
	switch f {
	case core.AtCap:
		return "length"
	case core.AsSent:
		return sent
	}
	return "stop"
}

func (s *streamEncoder) Fail(dst []byte, f core.Failure) []byte {
	s.source, s.entries = nil, nil
	return s.lines.Append(dst, frame.Frame{Data: errorObject(f)})
}
