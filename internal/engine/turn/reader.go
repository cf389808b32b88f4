package turn

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/engine/leak"
	"github.com/wholecall/wholecall/internal/engine/schema"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A Setup is what a turn is judged by.
type Setup struct {
	Dialect core.Dialect
	Request *core.Request
	Policy  *core.Policy
	Schemas *schema.Cache
	History history.Shape // nil where requests are not cured
}

// A Reader reads one response, in slices of any size, and gives the Verdict on it.
type Reader struct {
	Setup
	contentType string

	// onStart and onEvent let a Turn stage what is read. onEvent gets a call's
	// draft with the first part of that call, and sees no other parts.
	onStart func(streams bool)
	onEvent func(*core.Event, *draft)

	decoder core.Decoder
	emit    func(*core.Event)
	buffer  []byte // the start of a frame that is not yet whole
	blank   int    // how much of that is white space, until the decoder is chosen
	done    bool
	stop    *core.Fault // why reading was given up

	calls assembler
	tail  []core.Event
	leaks *leak.Watcher // nil where none is looked for

	tellings   *[2]telling // the first choice's Text and Reasoning
	forgets    bool        // they are not kept, or no longer
	textLength int
	output     int  // bytes that the model wrote
	signed     bool // some of them are tied to this attempt
	held       int
}

// NewReader returns a Reader for a 2xx response.
func NewReader(s Setup, contentType string) *Reader {
	r := &Reader{Setup: s, contentType: contentType, calls: assembler{tools: s.Request.Tools}, tellings: new([2]telling)}
	r.emit = r.take
	if req := s.Request; s.Policy.Leaks != core.LeaksOff && len(req.Tools) > 0 && !req.NoCalls && !req.JSONOutput && req.Choices <= 1 {
		r.leaks = leak.NewWatcher(r.calls.tools.names(), s.Policy.LeakFormats)
	}
	return r
}

// Feed takes the next bytes of the response, and reports whether no more are needed.
// Frames are read where they lie; only one that straddles two reads is copied.
func (r *Reader) Feed(data []byte) (done bool) {
	if r.decoder == nil && !r.done {
		data = r.start(data, false)
	}
	for len(r.buffer) > 0 && len(data) > 0 && !r.done {
		step := min(len(data), max(len(r.buffer), 256))
		r.buffer = append(rawjson.Grow(r.buffer, step), data[:step]...)
		switch rest := r.decode(r.buffer); {
		case len(rest) <= step: // it is all still in data
			data, r.buffer = data[step-len(rest):], r.buffer[:0]
		case len(rest) < len(r.buffer):
			data, r.buffer = data[step:], append(r.buffer[:0], rest...)
		default:
			data = data[step:]
		}
	}
	if len(r.buffer) == 0 && cap(r.buffer) > 4<<10 {
		r.buffer = nil
	}
	if len(data) > 0 {
		r.buffer = append(r.buffer, r.decode(data)...)
	}
	if r.done {
		r.buffer = nil
	}
	return r.checkEvent(len(r.buffer))
}

// decode reads the whole frames at the start of data, and returns the rest.
func (r *Reader) decode(data []byte) []byte {
	for !r.done && len(data) > 0 {
		n := r.decoder.Split(data)
		if n == 0 || r.checkEvent(n) {
			return data
		}
		r.done = r.decoder.Decode(data[:n], r.emit) || r.done
		data = data[n:]
	}
	return nil
}

var byteOrderMark = []byte("\ufeff")

// start picks the decoder once the body's first telling byte is there, and then returns all the body so far.
func (r *Reader) start(data []byte, atEnd bool) []byte {
	if len(r.buffer) > 0 {
		r.buffer = append(r.buffer, data...)
		data = r.buffer
	}
	partOfMark := len(data) < len(byteOrderMark) && bytes.HasPrefix(byteOrderMark, data)
	if r.blank == 0 {
		data = bytes.TrimPrefix(data, byteOrderMark)
	}
	blank := len(rawjson.TrimSpace(data[r.blank:])) == 0
	if !atEnd && (blank || partOfMark) {
		if len(r.buffer) == 0 {
			data = slices.Clone(data)
		}
		if r.buffer = data; blank {
			r.blank = len(data)
		}
		return nil
	}
	r.buffer, r.decoder = nil, r.Dialect.NewDecoder(r.Request, r.contentType, data)
	if r.onStart != nil {
		r.onStart(r.decoder.Streams())
	}
	return data
}

func (r *Reader) checkEvent(size int) (done bool) {
	if limit := r.Policy.Limits.Event; size > limit {
		r.giveUp(overLimit("event", fmt.Sprintf("an upstream event is longer than %d bytes", limit)))
	}
	return r.done
}

// overLimit returns the fault for passing the named limit.
func overLimit(limit, detail string) core.Fault {
	return core.Fault{Kind: core.OverLimit, Limit: limit, Detail: detail}
}

func (r *Reader) nestingFault() core.Fault {
	return overLimit("nesting", fmt.Sprintf("the arguments nest deeper than %d", r.Policy.Limits.Nesting))
}

func (r *Reader) giveUp(f core.Fault) {
	if r.stop == nil {
		r.stop, r.done = &f, true
	}
}

// hold counts bytes that are kept until the attempt ends.
func (r *Reader) hold(n int) {
	r.held += n
	counted := r.held
	if !r.decoder.Streams() { // a document is held whole, and its parts a few times more
		counted = max(n, r.held/4)
	}
	if counted > r.Policy.Limits.Held {
		r.giveUp(overLimit("held", fmt.Sprintf("more than %d bytes would have to be held back", r.Policy.Limits.Held)))
	}
}

func (r *Reader) take(e *core.Event) {
	if r.stop != nil {
		return
	}
	r.signed = r.signed || e.Signed
	r.output += len(e.Text)
	var started *draft
	switch e.Kind {
	case core.CallPart:
		if started = r.takePart(e); started == nil {
			return
		}
	case core.Tail:
		r.tail = append(r.tail, cloneEvent(e))
		r.hold(eventSize(e))
		return
	case core.Text:
		r.takeText(e)
	case core.Reasoning:
		r.keep(e)
	case core.Content:
		r.output++
	}
	if r.onEvent != nil {
		r.onEvent(e, started)
	}
}

func (r *Reader) takeText(e *core.Event) {
	if r.keep(e); e.Choice != 0 {
		return
	}
	r.textLength += len(e.Text)
	if r.leaks != nil {
		r.leaks.Write(e.Text)
	}
}

// keep remembers text for the sake of a retry, until there is too much of it.
func (r *Reader) keep(e *core.Event) {
	if r.forgets = r.forgets || r.kept() > r.Policy.Limits.Held; r.forgets || e.Choice != 0 {
		return
	}
	t := &r.tellings[e.Kind-core.Text]
	t.text = append(rawjson.Grow(t.text, len(e.Text)), e.Text...)
}

func (r *Reader) kept() int { return len(r.tellings[0].text) + len(r.tellings[1].text) }

// takePart returns the part's call if that is a new one.
func (r *Reader) takePart(e *core.Event) *draft {
	r.output++
	r.leaks = nil // beside a real call, markup is only text
	d, isNew, held := r.calls.add(e)
	r.hold(held)
	switch limits := r.Policy.Limits; {
	case len(r.calls.drafts) > limits.Calls:
		r.giveUp(overLimit("calls", fmt.Sprintf("the turn has more than %d calls", limits.Calls)))
	case d.tooDeep(limits.Nesting):
		r.giveUp(r.nestingFault())
	case d.shape.longestSpace > limits.Whitespace:
		r.giveUp(core.Fault{
			Kind: core.Runaway, Limit: "whitespace", Tool: d.name.first, Call: slices.Index(r.calls.drafts, d) + 1, Offset: len(d.text),
			Detail: fmt.Sprintf("more than %d bytes of unbroken white space", limits.Whitespace),
		})
	}
	if isNew {
		return d
	}
	return nil
}

// finish lets the decoder read what is left, and returns its view of the ending.
func (r *Reader) finish() core.Ending {
	if r.decoder == nil && r.stop == nil {
		r.Feed(r.start(nil, true))
	}
	if r.stop != nil {
		return core.Ending{}
	}
	end := r.decoder.End(r.buffer, r.emit)
	r.buffer, r.done = nil, true
	return end
}

// eventSize returns what a held event is charged. However short, it takes a place in a list.
func eventSize(e *core.Event) int {
	const least = 128
	return max(max(len(e.Raw), len(e.Data))+len(e.Text), least)
}

// cloneEvent returns an event that owns its bytes. Where Data lies inside Raw, they still share them.
func cloneEvent(e *core.Event) core.Event {
	c := *e
	c.Raw, c.Text = slices.Clone(e.Raw), slices.Clone(e.Text)
	if rawjson.Within(e.Raw, e.Data) {
		at := rawjson.Offset(e.Raw, e.Data)
		c.Data = c.Raw[at : at+len(e.Data)]
	} else {
		c.Data = slices.Clone(e.Data)
	}
	return c
}
