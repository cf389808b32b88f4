package responses

import (
	"bytes"
	"crypto/rand"
	"slices"
	"strconv"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// An encoder for a document works as one for a stream does, but writes only the final response.
type encoder struct {
	request *core.Request
	streams bool

	response  rawjson.Value // of response.created; nil until that is written
	ownID     bool          // its id is ours
	inherited bool          // it came from an earlier attempt
	sequence  int           // the next sequence number

	items    []*sentItem
	finished int                  // how many of them, from the first, are known to be closed
	current  map[int]*sentItem    // those of the present attempt, by their events' Index
	ids      map[string]*sentItem // by item id
	inputs   inputs
	changed  bool // the client has text or items that are not the upstream's

	reasoning *textForm // the form in which reasoning has been shown
	released  *mark     // where the calls began
	closed    bool      // Close has been called; if more is said, its bytes were thrown away
}

// An outgoing event keeps its frame for as long as nothing in it changes.
type outgoing struct {
	kind string
	raw  []byte
	data rawjson.Value

	theirs  bool // the upstream sent it, in this form or another
	implied bool // it is noted, but not written
}

func own(kind string, members ...any) *outgoing {
	return &outgoing{kind: kind, data: rawjson.Object(append([]any{"type", kind}, members...)...)}
}

func (o *outgoing) set(key string, value rawjson.Value) *outgoing {
	if !sameValue(o.data.Get(key), value) {
		o.raw, o.data = nil, o.data.With(key, value)
	}
	return o
}

func (s *encoder) Streams() bool { return s.streams }

func (s *encoder) ContentType() string {
	if s.streams {
		return frame.SSEType
	}
	return "application/json"
}

func (s *encoder) NextAttempt() {
	for _, it := range s.items {
		it.source, it.earlier = core.NoIndex, true
	}
	s.inherited, s.current = s.response != nil, nil
}

func (s *encoder) Pass(dst []byte, e *core.Event) []byte {
	switch {
	case e.Label == labelCallDone:
		return s.closeItem(dst, s.current[e.Index], nil)
	case e.Data == nil && s.streams:
		return append(dst, e.Raw...)
	case e.Data == nil:
		return dst
	}
	kind, implied := strings.CutPrefix(e.Label, impliedPrefix)
	o := outgoing{kind: kind, raw: e.Raw, data: e.Data, theirs: e.Raw != nil, implied: implied}
	for _, form := range textForms {
		if kind == form.delta {
			return s.passDelta(dst, form, e, &o)
		}
	}
	switch {
	case e.Index != core.NoIndex:
		return s.passItemEvent(dst, e.Index, &o)
	case e.Kind == core.Opening && s.inherited:
		return dst
	case e.Label == typeCreated:
		return s.passCreated(dst, &o)
	case e.Kind == core.Idle && (s.response == nil || e.Label == "ping"):
		return s.KeepAlive(dst)
	case e.Label == typeInProgress || e.Label == typeQueued:
		return s.write(dst, o.set("response", s.withID(o.data.Get("response"))))
	case s.response == nil:
		return s.append(dst, &o)
	}
	return s.write(dst, &o)
}

func (s *encoder) passCreated(dst []byte, o *outgoing) []byte {
	if s.response != nil {
		return dst
	}
	s.response = slices.Clone(o.data.Get("response"))
	if !s.response.IsObject() {
		s.response = rawjson.Object()
	}
	if first := o.data.Get("sequence_number").IntOr(0); first > 0 && first < 1<<30 {
		s.sequence = first
	}
	return s.write(dst, o)
}

// begin writes response.created if no upstream has: SDKs accept no event before it.
func (s *encoder) begin(dst []byte) []byte {
	if s.response != nil {
		return dst
	}
	s.ownID = true
	return s.passCreated(dst, own(typeCreated, "response", rawjson.Object(
		"id", "resp_"+rand.Text(), "object", "response", "created_at", 0, "status", "in_progress",
		"model", s.request.Model, "output", rawjson.Array(), "error", nil, "incomplete_details", nil)))
}

// withID gives another attempt's response the id that the client knows. A stored one keeps its own in preference to ours.
func (s *encoder) withID(response rawjson.Value) rawjson.Value {
	id := idOf(s.response.Get("id"))
	if id == nil || !s.inherited && !s.ownID || s.ownID && idOf(response.Get("id")) != nil && s.request.Storage == core.ByReplyID {
		return response
	}
	return amend(response, "id", id)
}

// write appends an event with the next sequence number, unless the upstream sent it without one.
func (s *encoder) write(dst []byte, o *outgoing) []byte {
	switch {
	case !s.streams || o.implied:
		return dst
	case o.theirs && o.data.Get("sequence_number") == nil:
		return s.append(dst, o)
	}
	s.sequence++
	return s.append(dst, o.set("sequence_number", rawjson.Int(s.sequence-1)))
}

func (s *encoder) append(dst []byte, o *outgoing) []byte {
	name := o.kind
	if strings.ContainsAny(name, "\r\n") {
		name = ""
	}
	switch {
	case !s.streams:
		return dst
	case o.raw != nil:
		return append(dst, o.raw...)
	case s.inputs.mark != nil:
		return s.inputs.fill(dst, frame.AppendSSE(nil, name, o.data))
	}
	return frame.AppendSSE(dst, name, o.data)
}

var sequenceKey = []byte(`"sequence_number":`)

// renumber appends a delta's frame with the next sequence number, without parsing it, and
// reports whether it could. Inside a string the key's quotes would be escaped.
func (s *encoder) renumber(dst, raw []byte) ([]byte, bool) {
	before, rest, found := bytes.Cut(raw, sequenceKey)
	if !found || bytes.Contains(rest, sequenceKey) || bytes.HasSuffix(before, []byte(`\`)) {
		return dst, false
	}
	number := bytes.TrimLeft(rest, " ")
	digits := 0
	for digits < len(number) && '0' <= number[digits] && number[digits] <= '9' {
		digits++
	}
	if digits == 0 || digits == len(number) || number[digits] != ',' && number[digits] != '}' {
		return dst, false
	}
	dst = strconv.AppendInt(append(dst, raw[:len(raw)-len(number)]...), int64(s.sequence), 10)
	s.sequence++
	return append(dst, number[digits:]...), true
}

// KeepAlive prefers an event, since Codex's idle timer does not see comments.
func (s *encoder) KeepAlive(dst []byte) []byte {
	if s.response == nil {
		return s.append(dst, &outgoing{raw: []byte(frame.Comment)})
	}
	if inBackground(s.request) { // the client may resume from our numbers, so they must stay the upstream's
		return s.append(dst, own(typeKeepAlive))
	}
	return s.write(dst, own(typeKeepAlive))
}
