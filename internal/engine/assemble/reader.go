// Package assemble turns the bytes of one response into events, and adds those up to a Reply.
package assemble

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/policy"
)

// A Listener follows a response while it is read. A fault from it stops the reading.
type Listener interface {
	// Start is called once it is known whether the response is a stream.
	Start(streams bool)
	// Hear gets every event but the Tail, and of each call only the first part.
	Hear(e *core.Event) *core.Fault
	// Held returns how many bytes of them it keeps back.
	Held() int
}

// A Reader reads one 2xx response, in slices of any size.
type Reader struct {
	Listener Listener // may be nil
	Forgets  bool     // text is not kept
	// Frames, if set, gets each frame after its events, and is told whether it held more of the first call's arguments.
	Frames func(frame []byte, extendsCall bool)

	dialect     core.Dialect
	request     *core.Request
	limits      policy.Limits
	contentType string

	decoder  core.Decoder
	emit     func(*core.Event)
	buffer   []byte // the start of a frame that is not yet whole
	blank    int    // how much of that is white space, until the body has started
	started  bool
	done     bool
	heard    bool // there has been an event
	extended bool // the latest frame held more of the first call
	progress int
	unread   int // bytes that came and could not be decoded

	reply core.Reply
	calls sorter
	held  int // bytes in calls and the Tail
	kept  int // bytes of text
}

// NewReader returns a Reader for a response to r.
func NewReader(d core.Dialect, r *core.Request, limits policy.Limits, contentType string) *Reader {
	reader := &Reader{dialect: d, request: r, limits: limits, contentType: contentType, calls: sorter{tools: r.Tools}}
	reader.emit = reader.take
	return reader
}

// Expect says which arguments the calls are likely to have, in order. A Draft then points into those for as long as it agrees with them.
func (r *Reader) Expect(calls []core.Call) { r.calls.expected = calls }

// longFrame is the size from which the buffer is kept between frames: one so long states a call, and is seldom the last that does.
const longFrame = 1 << 20

// Reserve makes room for a frame of n bytes that will come in several slices. It uses an empty buffer if that will do.
func (r *Reader) Reserve(buffer []byte, n int) { r.buffer = slices.Grow(buffer, n) }

// Feed takes the next bytes of the response, and reports whether no more are needed.
// Frames are read where they lie; only one that straddles two reads is copied.
func (r *Reader) Feed(data []byte) (done bool) {
	if !r.started && !r.done {
		data = r.start(data, false)
	}
	if r.decoder != nil && !r.decoder.Streams() { // white space keeps a document alive
		r.progress += len(rawjson.TrimSpace(data))
	}
	for len(r.buffer) > 0 && len(data) > 0 && !r.done {
		step := min(len(data), max(len(r.buffer), 256))
		if len(r.buffer) >= longFrame && len(r.buffer)+step > cap(r.buffer) { // it most likely restates what is held, with escapes
			r.buffer = slices.Grow(r.buffer, max(0, r.held*5/4-len(r.buffer)))
		}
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
	if len(r.buffer) == 0 && cap(r.buffer) > 4<<10 && cap(r.buffer) < longFrame {
		r.buffer = nil
	}
	if len(data) > 0 {
		r.buffer = append(r.buffer, r.decode(data)...)
	}
	if r.done && r.buffer != nil {
		if cap(r.buffer) >= longFrame {
			r.reply.Room = r.buffer[:0]
		}
		r.buffer = nil
	}
	r.limitEvent(len(r.buffer))
	return r.done
}

// decode reads the whole frames at the start of data, and returns the rest.
func (r *Reader) decode(data []byte) []byte {
	for !r.done && len(data) > 0 {
		n := r.decoder.Split(data)
		r.limitEvent(n)
		if n == 0 || r.done {
			return data
		}
		r.extended = false
		r.done = r.decoder.Decode(data[:n], r.emit) || r.done
		if r.Frames != nil {
			r.Frames(data[:n], r.extended)
		}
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
		r.buffer = data
		if blank {
			r.blank = len(data)
		}
		return nil
	}
	if len(r.buffer) > 0 { // data is in it
		r.buffer = nil
	}
	r.started = true
	switch {
	case r.decoder != nil: // it is resumed
	case bytes.HasPrefix(rawjson.TrimSpace(data), []byte("<")):
		r.stopReading(r.notTheAPI())
	default:
		r.decoder = r.dialect.NewDecoder(r.request, r.contentType, data)
		if r.Listener != nil {
			r.Listener.Start(r.decoder.Streams())
		}
	}
	return data
}

func (r *Reader) notTheAPI() *core.Fault {
	mediaType, _, _ := strings.Cut(r.contentType, ";")
	return &core.Fault{Kind: core.NotTheAPI, Detail: "the content type is " + cmp.Or(mediaType, "not given")}
}

func (r *Reader) limitEvent(size int) {
	if size > r.limits.Event {
		r.stopReading(core.LimitFault("event", fmt.Sprintf("an upstream event is longer than %d bytes", r.limits.Event)))
	}
}

// stopReading ends the reading for a fault, if there is one. The first counts.
func (r *Reader) stopReading(f *core.Fault) {
	if f != nil && r.reply.Stop.Fault == nil {
		r.reply.Stop.Fault, r.done = f, true
	}
}

// End returns the Reply. err is nil if Feed needed no more, and io.EOF if the body ended in good order.
func (r *Reader) End(err error) *core.Reply {
	if !r.started && !r.done {
		r.Feed(r.start(nil, true))
	}
	if r.done { // whatever became of the connection, it had nothing more to say
		err = nil
	}
	if r.reply.Stop.Fault == nil {
		before := r.reply.Output
		r.reply.Ending, r.reply.IsDocument = r.decoder.End(r.buffer, r.emit), !r.decoder.Streams()
		if r.reply.Ending.Class == core.Cut && r.reply.Ending.Error == nil && r.reply.Output == before {
			r.unread += len(r.buffer)
		}
		if r.Frames != nil {
			r.Frames(r.buffer, false)
		}
	}
	if r.decoder != nil && !r.decoder.Streams() && r.reply.Ending.Class != core.Cut { // a document shows for itself that it is whole
		err = nil
	}
	if !r.heard && r.reply.Ending.Class == core.Cut && r.reply.Ending.Error == nil && strings.Contains(r.contentType, "html") {
		r.stopReading(r.notTheAPI())
	}
	r.buffer, r.done = nil, true

	reply := r.reply
	reply.Stop.Err, reply.Blocks = err, slices.Clone(reply.Blocks)
	drafts := r.calls.drafts
	for i := range reply.Blocks {
		if b := &reply.Blocks[i]; b.Kind == core.CallPart {
			b.Draft, drafts = drafts[0].finish(r.request.Tools), drafts[1:]
		}
	}
	return &reply
}

// Resumption returns the request for the rest of a Reply whose Ending is Resumable. sent is the request that got it.
func (r *Reader) Resumption(sent *core.Request) core.Outgoing {
	return r.decoder.(core.Resumer).Resume(sent)
}

// Follow returns the body of the turn after the Reply, or nil if there can be none. sent is the request that got it.
func (r *Reader) Follow(sent *core.Request, f *core.Feedback) []byte {
	if follower, ok := r.decoder.(core.Follower); ok {
		return follower.Follow(sent, f)
	}
	return nil
}

// GoOn readies the Reader for the response to its Resumption.
func (r *Reader) GoOn() {
	r.dropTail()
	r.started, r.done, r.blank = false, false, 0
}

// Output returns about how many bytes the model has written, those that were cut off and unreadable included.
func (r *Reader) Output() int { return r.reply.Output + r.unread }

// Progress returns a number that grows with everything but keep-alives.
func (r *Reader) Progress() int { return r.progress }

// Held returns how many bytes are held back.
func (r *Reader) Held() int {
	if r.Listener == nil {
		return r.held
	}
	return r.held + r.Listener.Held()
}

// Footprint returns roughly how many bytes are kept in all.
func (r *Reader) Footprint() int { return r.Held() + cap(r.buffer) + r.kept }

// A HeldCall is a call that is still arriving.
type HeldCall struct {
	Tool string
	Args []byte // valid until the next Feed
}

// Calls returns the calls so far.
func (r *Reader) Calls() (calls []HeldCall) {
	for _, d := range r.calls.drafts {
		text := d.Text
		if len(text) == 0 && len(d.Statements) > 0 {
			text = d.Statements[len(d.Statements)-1]
		}
		calls = append(calls, HeldCall{Tool: d.name.first, Args: text})
	}
	return calls
}
