package chat

import (
	"bytes"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/dialect/stencil"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/sse"
)

// Labels of the events that the encoders tell apart.
const (
	labelRole     = "role"
	labelBeside   = "beside" // goes out only if the choice's calls do
	labelFinish   = "finish"
	labelUsage    = "usage"
	labelDone     = "done"
	labelDocument = "document"
)

const maxChoices = 128

type decoder struct {
	request *core.Request
	streams bool
	frames  sse.Splitter
	stencil stencil.Stencil

	id      rawjson.Value // the first completion id
	sameID  int           // how many chunks have carried it
	answers []answer      // by choice

	usage      core.Usage
	usageChunk core.Event // the last one, unless it rides on a finish
	done       []byte     // the [DONE] frame
	failure    *core.Ending
	mended     core.FaultKinds

	event core.Event // reused for each event
	sent  int        // how many the current choice has given
	text  []byte
	piece rawjson.Value // the string that text came from
}

// An answer is the state of one choice.
type answer struct {
	opened, calls, refused bool
	inMessage              bool // its calls come in a message, for want of a delta

	finish core.Event // the chunk with its worst reason
	reason string
	open   bool // something came after the last finish

	// A relay that starts over sends the opening chunk again. Servers that put
	// the role on every chunk do not count.
	roleless, reopened bool
	lastIndex          int
}

func (d *decoder) Streams() bool { return d.streams }

func (d *decoder) Split(data []byte) int {
	if !d.streams {
		return 0
	}
	return d.frames.Split(data)
}

func (d *decoder) Decode(frame []byte, emit func(*core.Event)) bool {
	if d.stencil.Replay(frame, emit) {
		return false
	}
	e := sse.Parse(frame)
	payload := rawjson.TrimSpace(e.Data)
	switch {
	case bytes.HasPrefix(payload, []byte("[DONE]")):
		d.done = slices.Clone(frame)
		return true
	case string(e.Name) == "error":
		data, ok := rawjson.Parse(payload)
		if !ok {
			data = rawjson.String(payload)
		}
		d.fail(apierr.Read(data))
	case !bytes.HasPrefix(payload, []byte("{")) && sse.IsRemnant(frame):
		d.fail(core.Ending{Fault: core.UnreadableEvent, Reason: "an event has lost its start"})
	case !bytes.HasPrefix(payload, []byte("{")):
		d.send(emit, core.Event{Kind: core.Idle, Raw: frame})
	default:
		data, ok := rawjson.Parse(payload)
		if !ok {
			d.fail(core.Ending{Fault: core.UnreadableEvent, Reason: "an event is not valid JSON"})
			break
		}
		d.chunk(frame, data, emit)
	}
	return d.failure != nil
}

func (d *decoder) send(emit func(*core.Event), e core.Event) {
	d.event = e
	d.sent++
	emit(&d.event)
}

// unescape returns a string's text, which is valid until the next call.
func (d *decoder) unescape(piece rawjson.Value) []byte {
	d.piece, d.text = piece, piece.AppendText(d.text[:0])
	return d.text
}

func (d *decoder) fail(end core.Ending) {
	if d.failure == nil {
		d.failure = &end
	}
}

// chunk reads one event. raw is its frame, or nil if that cannot be forwarded.
func (d *decoder) chunk(raw []byte, data rawjson.Value, emit func(*core.Event)) {
	k := readChunk(data)
	if k.failed {
		d.fail(apierr.Read(data.Without("choices")))
		return
	}
	if !d.checkID(&k) {
		k, raw = readChunk(data.With("id", d.id)), nil
	}
	d.count(k.usage.Or(k.groq.Get("usage")))
	if k.choices.Blank() {
		if k.usage.IsObject() {
			d.keepUsage(raw, k.data)
		} else {
			d.send(emit, core.Event{Kind: core.Other, Raw: raw, Data: k.data})
		}
		return
	}
	first := k.choices.First()
	if len(first)+len("[]") < len(k.choices) && len(k.choices.List()) > 1 {
		d.choices(&k, emit)
		return
	}
	c := readChoice(first)
	d.count(k.usage.Or(c.usage))
	d.sent, d.piece = 0, nil
	d.choice(raw, &k, &c, emit)

	// Only a frame that is nothing but the next piece can stand for those like it.
	if e := &d.event; raw != nil && d.sent == 1 && len(e.Text) > 0 && !e.Call.Keep && !e.Annotated && !e.Signed &&
		c.finish.Blank() && !k.usage.Present() && d.sameID != 1 {
		d.stencil.Learn(raw, k.data, e, d.piece, k.created, k.padding)
	}
}

func (d *decoder) count(usage rawjson.Value) {
	if usage.IsObject() {
		d.usage = core.Usage{Input: usage.Get("prompt_tokens").IntOr(0), Output: usage.Get("completion_tokens").IntOr(0)}
	}
}

// choices reads a chunk of several choices as a chunk for each.
func (d *decoder) choices(k *chunk, emit func(*core.Event)) {
	envelope := k.data.With("choices", rawjson.Array())
	for _, entry := range k.choices.Elements() {
		d.chunk(nil, envelope.With("choices", rawjson.Array(entry)), emit)
		envelope = lean(envelope)
	}
}

// checkID reports whether a chunk's id can stand. openai-go drops chunks whose id changes.
func (d *decoder) checkID(k *chunk) bool {
	switch {
	case k.id.Blank():
	case d.id == nil:
		d.id, d.sameID = slices.Clone(k.id), 1
	case bytes.Equal(k.id, d.id):
		d.sameID++
	default:
		if first := readChoice(k.choices.First()); d.sameID > 1 && first.role != nil && first.finish.Blank() && len(d.answers) > 0 && d.answers[0].roleless {
			d.fail(startedOver)
		}
		d.mended.Add(core.IDUnstable)
		return false
	}
	return true
}

var startedOver = core.Ending{Reason: "the stream started over"}
