package gemini

import (
	"bytes"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/dialect/decoding"
	"github.com/wholecall/wholecall/internal/dialect/stencil"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// Labels of events. One without a label is a chunk to be forwarded, and an Opening's label is the reply's form.
const (
	labelLast      = "last"      // a chunk of text that still has its finish
	labelPart      = "part"      // a lone part, which followed a call in its chunk
	labelSignature = "signature" // the signatures of the text before, in case that went out without its chunk
	labelFinish    = "finish"
	labelAgain     = "again"   // the same finish once more
	labelTrailer   = "trailer" // a chunk without candidates that follows the finish
	labelBracket   = "bracket"
)

const (
	maxCandidates = 64
	maxParts      = 1 << 14 // in one chunk
)

type decoder struct {
	decoding.State
	form    form
	stencil stencil.Stencil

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
	counted     []byte // the latest such chunk, if none since had usage; only the last is read
	blocked     string // why the prompt was refused
	serverCalls bool
	ranCode     bool
	closed      bool // the array's bracket has come

	parts []part // these two are reused for each chunk
	text  []byte
}

// An answer is the state of one candidate.
type answer struct {
	seen   bool
	reason string // the gravest so far
	calls  int
	open   *streamedCall
	goesOn bool // a call came after the last finish
	spoke  bool // any output did
	passed bool // a finish has gone out in the middle of the answer
}

func (d *decoder) Decode(raw []byte, emit func(*core.Event)) bool {
	if e := d.stencil.Match(raw); e != nil {
		if d.metered {
			d.counted = append(d.counted[:0], e.Data...)
		}
		emit(e)
		return false
	}
	d.Emit = emit
	switch f, ok := d.Read(raw); {
	case !ok:
	case f.Kind == frame.Terminator && d.form == formArray:
		d.closed = true
		d.Send(core.Event{Kind: core.Tail, Label: labelBracket, Raw: raw})
	case f.Kind != frame.Object: // dropped, since the Go SDK would fail on it
	case d.form == formArray:
		d.chunk(raw, f.Data)
	default:
		d.serverEvent(f)
	}
	return d.closed || d.Failure != nil
}

func (d *decoder) serverEvent(f frame.Frame) {
	if d.envelope == nil && bytes.HasSuffix(f.Raw, []byte(formLF)) {
		d.form = formLF
	}
	if !isPlainEvent(f.Raw) {
		f.Raw = nil
	}
	d.chunk(f.Raw, f.Data)
}

func (d *decoder) chunk(raw []byte, data rawjson.Value) {
	k := readChunk(raw, data)
	if !decoding.Hollow(k.failure) {
		d.Fail(apierr.Read(data.Without("candidates")))
		return
	}
	d.identify(&k)
	if k.usage.IsObject() {
		d.usage, d.counted = readUsage(k.usage), d.counted[:0]
	}
	switch first := k.candidates.First(); {
	case d.Failure != nil:
	case first == nil:
		d.aside(&k)
	case bytes.IndexByte(k.candidates[rawjson.Offset(k.candidates, first)+len(first):], ',') >= 0:
		d.several(&k)
	default:
		d.passEarlyFinish(first)
		d.releaseLast(false)
		d.single(&k, first)
	}
}

// identify opens the response, and keeps it under one id. Calls need have no ids of their
// own, so only the response's id tells of a relay that started over and sends them again.
func (d *decoder) identify(k *chunk) {
	if d.envelope == nil || d.id == nil && !k.id.Blank() {
		d.envelope = envelopeOf(k.data)
		d.Send(core.Event{Kind: core.Opening, Label: string(d.form), Data: d.envelope})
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
	d.lastID = append(d.lastID[:0], k.id...)
	if d.idChanged && d.idRepeats {
		d.StartedOver()
	} else if !bytes.Equal(k.id, d.id) {
		d.Mended.Add(core.IDUnstable)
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
	d.Send(e)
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
		c := readCandidate(entry, i)
		d.readParts(&c)
		if d.Failure == nil {
			d.candidate(&chunk{data: withCandidate(envelope, entry)}, &c, false)
		}
	}
}

func (d *decoder) single(k *chunk, entry rawjson.Value) {
	c := readCandidate(entry, 0)
	d.readParts(&c)
	switch {
	case d.Failure != nil:
	case c.finish != nil && len(d.answers) == 1 && d.Request.Choices <= 1 && hasOutput(d.parts):
		d.last.raw = slices.Clone(k.raw)
		if k.raw != nil {
			d.last.data = unframe(d.last.raw)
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
	d.stencil.Learn(k.raw, k.data, &d.Event, p.text, counts...)
}

// readParts fills d.parts, or fails.
func (d *decoder) readParts(c *candidate) {
	if c.index < 0 || c.index >= maxCandidates || !c.data.IsObject() || c.parts.Present() && !c.parts.IsArray() {
		d.Unreadable("a candidate is malformed or out of range")
		return
	}
	for len(d.answers) <= c.index {
		d.answers = append(d.answers, answer{})
	}
	d.answers[c.index].seen, d.parts = true, d.parts[:0]
	for i, entry := range c.parts.Elements() {
		if i == maxParts {
			d.Unreadable("a chunk has too many parts")
			return
		}
		d.parts = append(d.parts, readPart(entry))
		d.serverCalls, d.ranCode = d.serverCalls || d.parts[i].serverCall, d.ranCode || d.parts[i].runsCode
	}
}

func hasOutput(parts []part) bool {
	return slices.ContainsFunc(parts, func(p part) bool { return p.kind != 0 })
}

func (d *decoder) hasCalls() bool {
	return slices.ContainsFunc(d.answers, func(a answer) bool { return a.calls > 0 })
}
