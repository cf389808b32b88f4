package gemini

import (
	"bytes"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A batch is a chunk of calls that is being put together again. Parallel calls that came in one
// chunk leave in one, since clients store each chunk as a message and only the first call is signed.
type batch struct {
	choice int
	frame  []byte // the chunk that they came in, if any
	parts  []rawjson.Value
}

func (s *streamEncoder) Call(dst []byte, c *core.Call) []byte {
	raw, part := sourceOf(c)
	if raw != nil || s.batch == nil || s.batch.choice != c.Choice {
		dst = s.flush(dst)
		s.batch = &batch{choice: c.Choice, frame: raw}
	}
	s.batch.parts = append(s.batch.parts, s.callPart(part, c))
	s.answered[c.Choice], s.called[c.Choice] = true, true
	return dst
}

// sourceOf returns the part that a call began in, if any, and the frame of its chunk if it was the first there.
func sourceOf(c *core.Call) (raw []byte, part rawjson.Value) {
	switch {
	case len(c.Sources) == 0:
		return nil, nil
	case c.Sources[0][0] == '{':
		return nil, c.Sources[0]
	}
	raw = slices.Clone(c.Sources[0])
	return raw, readCandidate(firstCandidate(unframe(raw)), 0).parts.First()
}

// callPart returns the part that a call began in, changed only where the judged call differs.
func (s *streamEncoder) callPart(part rawjson.Value, c *core.Call) rawjson.Value {
	if c.BuiltIn {
		return part
	}
	call := get(part, "functionCall")
	f := readCall(call)
	if f.continues || !f.pieces.Blank() {
		part = withLateFields(part, c.Sources[1:])
		call = call.Without("partialArgs", "partial_args", "willContinue", "will_continue").With("args", rawjson.Value(c.Args))
	} else if len(c.Sources) == 0 || !bytes.Equal(wholeArguments(f.args), c.Args) {
		call = call.With("name", call.Get("name").Or(rawjson.String(c.Name))).With("args", rawjson.Value(c.Args))
	}
	if !f.name.Is(c.Name) {
		call = call.With("name", c.Name)
	}
	if len(c.Sources) > 0 || !isVertex(s.request.Path) { // Vertex may refuse a conversation with an id that it did not give
		call = withID(call, c.ID)
	}
	return set(part, "functionCall", call)
}

// withLateFields adds to a streamed call's first part what only a later one has, such as its signature.
func withLateFields(part rawjson.Value, later [][]byte) rawjson.Value {
	const maxFields = 16
	seen := map[string]bool{"functionCall": true, "function_call": true}
	for key, v := range part.Members() {
		seen[string(key)] = seen[string(key)] || !v.Blank()
	}
	added := 0
	for _, source := range later {
		for key, v := range rawjson.Value(source).Members() {
			if !seen[string(key)] && !v.Blank() && added < maxFields {
				part, seen[string(key)] = part.With(string(key), v), true
				added++
			}
		}
	}
	return part
}

// flush writes the batch, if there is one: in its own frame, if all its parts are as they came.
func (s *streamEncoder) flush(dst []byte) []byte {
	b := s.batch
	if b == nil {
		return dst
	}
	s.batch = nil
	if b.frame == nil {
		return s.forward(dst, nil, s.own(b.choice, b.parts...))
	}
	data := unframe(b.frame)
	c := readCandidate(firstCandidate(data), 0)
	s.finished = s.finished || c.finish != nil
	if slices.EqualFunc(c.parts.List(), b.parts, func(a, b rawjson.Value) bool { return bytes.Equal(a, b) }) {
		return s.forward(dst, b.frame, data)
	}
	return s.forward(dst, nil, withCandidate(data, withParts(c.data, b.parts...)))
}

// dropCalls forgets a release that was taken back, and keeps only the note that was said after it.
func (s *streamEncoder) dropCalls() {
	b := s.batch
	s.batch, s.finished = nil, false
	if b != nil && s.said {
		s.batch = &batch{parts: b.parts[len(b.parts)-1:]}
	}
}
