package gemini

import (
	"bytes"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/dialect/stencil"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/sse"
)

// Labels of events. One without a label is a chunk to be forwarded, and an Opening's label is the reply's form.
const (
	labelLast      = "last"      // a chunk of text that still has its finish
	labelPart      = "part"      // a lone part, which followed a call in its chunk
	labelSignature = "signature" // the signatures of the text before, in case that went out without its chunk
	labelFinish    = "finish"
	labelTrailer   = "trailer" // a chunk without candidates that follows the finish
	labelBracket   = "bracket"
	labelDocument  = "document"
)

const (
	maxCandidates = 64
	maxParts      = 1 << 14 // in one chunk
)

type decoder struct {
	request  *core.Request
	form     form
	events   sse.Splitter
	elements arraySplitter
	stencil  stencil.Stencil
	emit     func(*core.Event)

	envelope   rawjson.Value
	id, lastID rawjson.Value // the first and the latest responseId
	idRepeats  bool          // two chunks in a row have had the same one
	idChanged  bool          // it has changed after a call

	answers  []answer     // by candidate
	finishes []core.Event // at most one for each, in the order of arrival
	last     chunk        // has a finish and output, and waits to see whether the stream ends with it
	late     core.Event   // a signature on an empty part, which waits to see whether more output follows

	assembled   int // bytes that streamed arguments have taken
	usage       core.Usage
	metered     bool   // the chunk in the stencil has usage
	blocked     string // why the prompt was refused
	serverCalls bool
	closed      bool // the array's bracket has come
	failure     *core.Ending
	mended      core.FaultKinds

	event core.Event // these three are reused for each chunk
	parts []part
	text  []byte
}

// An answer is the state of one candidate.
type answer struct {
	seen   bool
	reason string // the gravest so far
	calls  int
	open   *streamedCall
	goesOn bool // a call came after the last finish
}

func (d *decoder) Streams() bool { return d.form != formDocument }

func (d *decoder) Split(data []byte) int {
	switch {
	case d.form.isEvents():
		return d.events.Split(data)
	case d.form == formArray:
		return d.elements.cut(data)
	}
	return 0
}

func (d *decoder) Decode(frame []byte, emit func(*core.Event)) bool {
	if e := d.stencil.Match(frame); e != nil {
		if d.metered {
			d.usage = readUsage(readChunk(nil, e.Data).usage)
		}
		emit(e)
		return false
	}
	if d.emit = emit; d.form == formArray {
		d.element(frame)
	} else {
		d.serverEvent(frame)
	}
	return d.closed || d.failure != nil
}

func (d *decoder) element(frame []byte) {
	lead, data := unframe(frame)
	switch {
	case data != nil:
		d.payload(frame, data)
	case string(lead) == "]":
		d.closed = true
		d.send(core.Event{Kind: core.Tail, Label: labelBracket, Raw: frame})
	case bytes.HasSuffix(lead, []byte("]")):
		d.closed = true
	default:
		d.fail(core.Ending{Fault: core.UnreadableEvent, Reason: "an element of the array is no JSON object"})
	}
}

// serverEvent drops comments and anything else that is no chunk, since the Go SDK would fail on them.
func (d *decoder) serverEvent(frame []byte) {
	e := sse.Parse(frame)
	payload := rawjson.TrimSpace(e.Data)
	switch {
	case string(e.Name) == "error":
		data, _ := rawjson.Parse(payload)
		d.fail(apierr.Read(data.Or(rawjson.String(payload))))
	case len(payload) > 0 && payload[0] == '{':
		if d.envelope == nil && bytes.HasSuffix(frame, []byte(formLF)) {
			d.form = formLF
		}
		if !isPlainEvent(frame) {
			frame = nil
		}
		d.payload(frame, payload)
	case len(payload) > 0 && payload[0] == '[' && string(payload) != "[DONE]", sse.IsRemnant(frame): // it could hold a call
		d.fail(core.Ending{Fault: core.UnreadableEvent, Reason: "an event is no JSON object"})
	}
}

func (d *decoder) payload(raw, text []byte) {
	data, ok := rawjson.ParseObject(text)
	if !ok {
		d.fail(core.Ending{Fault: core.UnreadableEvent, Reason: "a chunk is not valid JSON"})
		return
	}
	k := readChunk(raw, data)
	if !k.failure.Blank() {
		d.fail(apierr.Read(data.Without("candidates")))
		return
	}
	if d.identify(&k); k.usage.IsObject() {
		d.usage = readUsage(k.usage)
	}
	switch first := k.candidates.First(); {
	case d.failure != nil:
	case first == nil:
		d.aside(&k)
	case bytes.IndexByte(k.candidates[rawjson.Offset(k.candidates, first)+len(first):], ',') >= 0:
		d.several(&k)
	default:
		d.releaseLast(false)
		d.single(&k, first)
	}
}

// identify opens the response, and keeps it under one id. Calls need have no ids of their
// own, so only the response's id tells of a relay that started over and sends them again.
func (d *decoder) identify(k *chunk) {
	if d.envelope == nil || d.id == nil && !k.id.Blank() {
		d.envelope = envelopeOf(k.data)
		d.send(core.Event{Kind: core.Opening, Label: string(d.form), Data: d.envelope})
	}
	switch {
	case k.id.Blank():
		return
	case d.id == nil:
		d.id = slices.Clone(k.id)
	case bytes.Equal(k.id, d.lastID):
		d.idRepeats = true
	default:
		d.idChanged = d.idChanged || d.hasCalls()
	}
	if d.lastID = append(d.lastID[:0], k.id...); d.idChanged && d.idRepeats {
		d.fail(core.Ending{Reason: "the stream started over"})
	} else if !bytes.Equal(k.id, d.id) {
		d.mended.Add(core.IDUnstable)
		*k = readChunk(nil, set(k.data, "responseId", d.id))
	}
}

// aside reads a chunk without candidates.
func (d *decoder) aside(k *chunk) {
	e := core.Event{Kind: core.Other, Raw: k.raw, Data: k.data}
	if reason := get(k.feedback, "blockReason"); !reason.Blank() && d.blocked == "" {
		d.blocked, e.Kind, e.Label = string(bytes.Trim(reason, `"`)), core.Tail, labelFinish
	} else if d.last.data != nil || len(d.finishes) > 0 || d.blocked != "" {
		e.Kind, e.Label = core.Tail, labelTrailer
	}
	d.send(e)
}

// several reads a chunk of several candidates as a chunk for each. The last one keeps the chunk's other fields.
func (d *decoder) several(k *chunk) {
	d.releaseLast(false)
	entries := k.candidates.List()
	for i, entry := range entries {
		envelope := d.envelope
		if i == len(entries)-1 {
			envelope = k.data
		}
		if i > 0 && entry.IsObject() && !entry.Get("index").Present() {
			entry = entry.With("index", i)
		}
		if c := readCandidate(entry, i); d.readParts(&c) {
			d.candidate(&chunk{data: withCandidate(envelope, entry)}, &c, false)
		}
	}
}

func (d *decoder) single(k *chunk, entry rawjson.Value) {
	c := readCandidate(entry, 0)
	switch {
	case !d.readParts(&c):
	case c.finish != nil && len(d.answers) == 1 && d.request.Choices <= 1 && hasOutput(d.parts):
		if d.last.raw = slices.Clone(k.raw); k.raw != nil {
			_, d.last.data = unframe(d.last.raw)
		} else {
			d.last.data = slices.Clone(k.data)
		}
	default:
		d.candidate(k, &c, false)
		d.learn(k, &c)
	}
}

// learn lets a chunk stand for those like it, if it was nothing but the next piece of text.
// Until the response's id has been repeated, a chunk that repeats it is news.
func (d *decoder) learn(k *chunk, c *candidate) {
	if len(d.parts) != 1 || c.finish != nil || c.checkpoint || !k.id.Blank() && !d.idRepeats {
		return
	}
	p := &d.parts[0]
	if p.signed || p.kind != core.Text && p.kind != core.Reasoning {
		return
	}
	counts := make([]rawjson.Value, 0, 8)
	for _, v := range k.usage.Members() {
		counts = append(counts, v)
	}
	d.metered = k.usage.IsObject()
	d.stencil.Learn(k.raw, k.data, &d.event, p.text, counts...)
}

// releaseLast reads the chunk that waited. If the stream has ended well, that may keep its finish.
func (d *decoder) releaseLast(ended bool) {
	if d.last.data == nil {
		return
	}
	k, c := d.last, readCandidate(firstCandidate(d.last.data), 0)
	if d.last = (chunk{}); d.readParts(&c) {
		d.candidate(&k, &c, ended)
	}
}

// readParts fills d.parts, and reports whether the candidate is to be read.
func (d *decoder) readParts(c *candidate) bool {
	if c.index < 0 || c.index >= maxCandidates || !c.data.IsObject() || c.parts.Present() && !c.parts.IsArray() {
		d.fail(core.Ending{Fault: core.UnreadableEvent, Reason: "a candidate is malformed or out of range"})
		return false
	}
	for len(d.answers) <= c.index {
		d.answers = append(d.answers, answer{})
	}
	d.answers[c.index].seen, d.parts = true, d.parts[:0]
	for i, entry := range c.parts.Elements() {
		if i == maxParts {
			d.fail(core.Ending{Fault: core.UnreadableEvent, Reason: "a chunk has too many parts"})
			return false
		}
		d.parts = append(d.parts, readPart(entry))
		d.serverCalls = d.serverCalls || d.parts[i].serverCall
	}
	return true
}

func hasOutput(parts []part) bool {
	return slices.ContainsFunc(parts, func(p part) bool { return p.kind != 0 })
}

func (d *decoder) hasCalls() bool {
	return slices.ContainsFunc(d.answers, func(a answer) bool { return a.calls > 0 })
}

func (d *decoder) send(e core.Event) {
	d.event = e
	d.emit(&d.event)
}

func (d *decoder) fail(end core.Ending) {
	if d.failure == nil {
		d.failure = &end
	}
}
