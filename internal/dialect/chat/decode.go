package chat

import (
	"bytes"
	"slices"

	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/dialect/stencil"
	"github.com/wholecall/wholecall/internal/event"
	"github.com/wholecall/wholecall/internal/rawjson"
	"github.com/wholecall/wholecall/internal/sse"
)

// Labels of the events that the encoders tell apart.
const (
	labelRole     = "role"
	labelFinish   = "finish"
	labelUsage    = "usage"
	labelDone     = "done"
	labelDocument = "document"
)

const maxChoices = 128

type decoder struct {
	request *event.Request
	streams bool
	frames  sse.Splitter
	stencil stencil.Stencil

	id      rawjson.Value // the first completion id
	sameID  int           // how many chunks have carried it
	answers []answer      // by choice

	usage      event.Usage
	usageChunk event.Event // the last one, unless it rides on a finish
	done       []byte      // the [DONE] frame
	failure    *event.Ending
	mended     []event.FaultKind

	event event.Event // reused for each event
	sent  int         // how many the current choice has given
	text  []byte
	piece rawjson.Value // the string that text came from
}

// An answer is the state of one choice.
type answer struct {
	opened, calls, refused bool

	finish event.Event // the chunk with its worst reason
	reason string
	open   bool // something came after the last finish

	// A relay that starts over sends the opening chunk again. Servers that put
	// the role on every chunk do not count.
	roleless, reopened bool
	lastIndex          int
}

func (d *decoder) Streams() bool { return d.streams }

func (d *decoder) Cut(data []byte) int {
	if !d.streams {
		return 0
	}
	return d.frames.Cut(data)
}

func (d *decoder) Decode(frame []byte, emit func(*event.Event)) bool {
	if d.stencil.Replay(frame, emit) {
		return false
	}
	e := sse.Parse(frame)
	payload := bytes.TrimSpace(e.Data)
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
	case len(payload) == 0 || payload[0] != '{':
		d.send(emit, event.Event{Kind: event.Idle, Raw: frame})
	default:
		data, ok := rawjson.Parse(payload)
		if !ok {
			d.fail(event.Ending{Fault: event.UnreadableEvent, Reason: "an event is not valid JSON"})
			break
		}
		d.chunk(frame, data, emit)
	}
	return d.failure != nil
}

func (d *decoder) send(emit func(*event.Event), e event.Event) {
	d.event = e
	d.sent++
	emit(&d.event)
}

// unescape returns a string's text, which is valid until the next call.
func (d *decoder) unescape(piece rawjson.Value) []byte {
	d.piece, d.text = piece, piece.AppendText(d.text[:0])
	return d.text
}

func (d *decoder) fail(end event.Ending) {
	if d.failure == nil {
		d.failure = &end
	}
}

func (d *decoder) mend(kind event.FaultKind) {
	if !slices.Contains(d.mended, kind) {
		d.mended = append(d.mended, kind)
	}
}

// chunk reads one event. raw is its frame, or nil if that cannot be forwarded.
func (d *decoder) chunk(raw []byte, data rawjson.Value, emit func(*event.Event)) {
	k := readChunk(data)
	if k.failed {
		d.fail(apierr.Read(data.Without("choices")))
		return
	}
	if !d.checkID(&k) {
		k, raw = readChunk(data.With("id", d.id)), nil
	}
	if k.usage.IsObject() {
		d.usage = event.Usage{Input: k.usage.Get("prompt_tokens").IntOr(0), Output: k.usage.Get("completion_tokens").IntOr(0)}
	}
	if k.choices.Blank() {
		if k.usage.IsObject() {
			d.keepUsage(raw, k.data)
		} else {
			d.send(emit, event.Event{Kind: event.Aside, Raw: raw, Data: k.data})
		}
		return
	}
	first := k.choices.First()
	if len(first)+len("[]") < len(k.choices) && len(k.choices.List()) > 1 {
		d.choices(&k, emit)
		return
	}
	c := readChoice(first)
	d.sent, d.piece = 0, nil
	d.choice(raw, &k, &c, emit)

	// Only a frame that is nothing but the next piece can stand for those like it.
	if e := &d.event; raw != nil && d.sent == 1 && len(e.Text) > 0 && !e.Call.Keep && !e.Annotated && !e.Signed &&
		c.finish.Blank() && !k.usage.Present() && d.sameID != 1 {
		d.stencil.Learn(raw, k.data, e, d.piece, k.created, k.padding)
	}
}

// choices reads a chunk of several choices as a chunk for each.
func (d *decoder) choices(k *chunk, emit func(*event.Event)) {
	envelope := k.data.With("choices", rawjson.Array())
	for _, entry := range k.choices.Elements() {
		d.chunk(nil, envelope.With("choices", rawjson.Array(entry)), emit)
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
		d.mend(event.IDUnstable)
		return false
	}
	return true
}

var startedOver = event.Ending{Reason: "the stream started over"}

func (d *decoder) choice(raw []byte, k *chunk, c *choice, emit func(*event.Event)) {
	switch {
	case d.failure != nil:
		return
	case !c.failure.Blank():
		d.fail(apierr.Read(c.failure))
		return
	case c.index < 0 || c.index >= maxChoices || !c.data.IsObject():
		d.fail(event.Ending{Fault: event.UnreadableEvent, Reason: "a choice is out of range"})
		return
	}
	for len(d.answers) <= c.index {
		d.answers = append(d.answers, answer{})
	}
	a := &d.answers[c.index]
	a.refused = a.refused || c.refusal
	says := c.content != nil || c.reasoning != nil || c.output
	finishes := c.finish.IsString() && !c.finish.Blank() && !c.finish.Is("null")
	switch {
	case c.role == nil:
		a.roleless = a.opened
	case a.roleless && a.calls && !says && !c.hasCalls():
		a.reopened = true
	}

	if says || c.unknown && !finishes || !a.opened || !c.hasCalls() && !finishes {
		live := raw
		if c.hasCalls() || finishes {
			live = nil
		}
		d.live(live, k, c, a, emit)
	}
	if c.hasCalls() {
		d.parts(k, c, a, emit)
	}
	switch {
	case finishes:
		if says || c.hasCalls() || !a.opened {
			raw = nil
		}
		d.finish(raw, k, c, a)
	case k.usage.IsObject() && (c.hasCalls() || a.reason != "" && !says):
		d.keepUsage(nil, k.data.With("choices", rawjson.Array()))
	}
	a.opened = true
}

// live emits the part of a delta that is no call. Without raw, it makes a chunk of that part alone.
func (d *decoder) live(raw []byte, k *chunk, c *choice, a *answer, emit func(*event.Event)) {
	e := event.Event{Choice: c.index, Signed: c.signed, Annotated: c.scored || c.output || c.unknown, Raw: raw, Data: k.data}
	both := c.content != nil && c.reasoning != nil
	delta := c.delta
	if raw == nil || both {
		delta = c.delta.Without("tool_calls", "function_call").Or(rawjson.Object())
		e.Raw, e.Data = nil, k.narrow(c, delta)
	}
	if c.role != nil {
		e.Label = labelRole
	}
	if both {
		first := e
		first.Kind, first.Text, first.Data = event.Reasoning, d.unescape(c.reasoning), k.narrow(c, delta.Without("content"))
		d.send(emit, first)
		e.Label, e.Data = "", k.narrow(c, rawjson.Object("content", c.content))
	}
	switch {
	case c.content != nil:
		e.Kind, e.Text = event.Text, d.unescape(c.content)
	case c.reasoning != nil:
		e.Kind, e.Text = event.Reasoning, d.unescape(c.reasoning)
	case c.output:
		e.Kind = event.Content
	case !a.opened:
		e.Kind = event.Opening
	case a.reason != "" && k.usage.IsObject():
		return // it is kept as the usage chunk
	case c.unknown || !c.data.Without("index", "delta", "finish_reason", "logprobs").Blank():
		e.Kind = event.Aside
	default:
		e.Kind = event.Idle
	}
	d.send(emit, e)
}
