package ollama

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/dialect/decoding"
	"github.com/wholecall/wholecall/internal/dialect/stencil"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// Labels of events. One without a label is a line to be forwarded.
const (
	labelLast   = "last" // a line of text that is also the final one
	labelFinish = "finish"
)

type decoder struct {
	decoding.State
	stencil stencil.Stencil

	lines     int
	first     []byte // the first line, while it is the only one and is no reply to a turn
	calls     int
	lastIndex int          // as the server numbers them
	end       *core.Ending // set by the final line
	text      []byte       // reused for each line
}

func (d *decoder) ended() bool { return d.end != nil || d.Failure != nil }

func (d *decoder) Decode(raw []byte, emit func(*core.Event)) bool {
	if d.stencil.Replay(raw, emit) {
		return false
	}
	d.Emit = emit
	f, ok := d.Read(raw)
	if !ok || f.Kind == frame.Filler { // a blank line is dropped: the Go SDK would fail on it
		return !ok
	}
	if d.first != nil {
		d.line(d.first, rawjson.TrimSpace(d.first))
		d.first = nil
	}
	d.lines++
	if d.lines == 1 && !isReply(f.Data) {
		d.first = slices.Clone(raw)
	} else {
		d.line(raw, f.Data)
	}
	return d.ended()
}

func isReply(doc rawjson.Value) bool {
	l := readLine(nil, doc)
	return l.message.IsObject() || l.done != nil || !decoding.Hollow(l.failure)
}

func (d *decoder) End(rest []byte, emit func(*core.Event)) core.Ending {
	d.Emit = emit
	switch {
	case d.ended():
	case d.Streams():
		d.lastLine(rest)
	case isDocument(rest):
		doc := d.ReadDocument(rest, isReply)
		if doc != nil {
			d.line(nil, doc)
		}
	default: // the stream of a server that was asked for none
		d.Framing = new(frame.Lines)
		for n := d.Split(rest); n > 0 && !d.ended(); n = d.Split(rest) {
			d.Decode(rest[:n], emit)
			rest = rest[n:]
		}
		d.lastLine(rest)
	}
	if d.end == nil {
		return d.Conclude(core.Ending{Class: core.Silent})
	}
	return d.Conclude(*d.end)
}

func isDocument(body []byte) bool {
	_, ok := rawjson.Parse(body)
	return ok
}

// lastLine reads what follows the last line feed.
func (d *decoder) lastLine(rest []byte) {
	switch last, torn := d.Last(rest); {
	case d.ended():
	case torn:
		d.Fail(core.Ending{Reason: "the reply ends inside a JSON object"})
	case last != nil:
		d.Decode(last, d.Emit)
	}
	if d.first != nil && !d.ended() {
		d.PassOn(d.first)
	}
}

func (d *decoder) line(raw []byte, data rawjson.Value) {
	l := readLine(raw, data)
	switch {
	case !decoding.Hollow(l.failure):
		d.Fail(readFailure(data.Without("message")))
		return
	case l.calls != nil && !l.calls.IsArray():
		d.Unreadable("tool_calls is no list")
		return
	case l.done.True():
		d.end = &core.Ending{Class: classOf(l.reason.Text()), Reason: l.reason.Text(), Usage: l.usage}
	}
	said := d.output(&l)
	switch {
	case d.end != nil && said:
		d.Send(core.Event{Kind: core.Tail, Label: labelFinish, Data: l.silent()})
	case d.end != nil:
		d.Send(core.Event{Kind: core.Tail, Label: labelFinish, Raw: raw, Data: data})
	case !said && l.unknown:
		d.Send(core.Event{Kind: core.Other, Raw: raw, Data: data})
	case !said:
		d.Send(core.Event{Kind: core.Idle, Raw: raw, Data: data})
	}
}

// readFailure reads an error line, which may give the HTTP status that it would have had.
func readFailure(data rawjson.Value) core.Ending {
	end := apierr.Read(data)
	if status := data.Get("status").IntOr(0); status >= 400 && status < 600 {
		end = apierr.ReadHTTP(status, data)
	}
	return end
}

// classOf classifies a done_reason. The server gives none when its runner has gone away, and old ones never did.
func classOf(reason string) core.Class {
	switch reason {
	case "stop":
		return core.Clean
	case "length":
		return core.Capped
	case "", "none":
		return core.NoFinish
	}
	return core.Unknown // such as load and unload
}

var outputKinds = [len(outputKeys)]core.Kind{core.Reasoning, core.Text, core.Content, core.CallPart}

// output emits an event for each kind of output in a line, and reports whether there is any.
// The last keeps the line's other fields, unless the finish does.
func (d *decoder) output(l *line) bool {
	outputs, count := l.outputs(), 0
	for _, v := range outputs {
		if v != nil {
			count++
		}
	}
	left := count
	for i, v := range outputs {
		if v == nil {
			continue
		}
		left--
		e := core.Event{Kind: outputKinds[i], Raw: l.raw, Data: l.data}
		switch whole := left == 0 && d.mayKeepFinish(e.Kind); {
		case !whole:
			e.Raw, e.Data = nil, newLine(l.data.Get("model"), l.created, outputKeys[i], v)
		case count > 1:
			e.Raw, e.Data = nil, l.silent().WithPath(v, "message", outputKeys[i])
			fallthrough
		default:
			if d.end != nil {
				e.Label = labelLast
			}
		}
		if e.Kind == core.CallPart {
			d.toolCalls(v, slices.Concat(rawjson.Value(e.Data).OneLine(), lineEnding(e.Raw)))
			continue
		}
		d.text = v.AppendText(d.text[:0])
		e.Text = d.text
		if e.Raw != nil && d.end == nil { // the line says nothing else
			d.stencil.Learn(l.raw, l.data, &e, v, l.created)
		}
		d.Send(e)
	}
	return count > 0
}

// mayKeepFinish reports whether a line's finish, if any, may stay with its output, because the
// verdict cannot change it: beside calls that are released, or beside text that ends a turn without calls.
func (d *decoder) mayKeepFinish(kind core.Kind) bool {
	return d.end == nil || kind == core.CallPart && d.end.Class == core.Clean || kind == core.Text && d.calls == 0
}

func lineEnding(raw []byte) []byte {
	if bytes.HasSuffix(raw, []byte("\r\n")) {
		return []byte("\r\n")
	}
	return []byte("\n")
}

// toolCalls emits whole calls. The first one's source is their line, with its
// line feed; the source of any other is its entry, so that the encoder can rejoin them.
func (d *decoder) toolCalls(entries rawjson.Value, source []byte) {
	for i, entry := range entries.Elements() {
		if i > 0 {
			source = entry
		}
		function := entry.Get("function")
		d.noteIndex(function.Get("index").IntOr(d.calls))
		e := core.Event{
			Kind: core.CallPart, Index: d.calls, Data: source,
			Call: core.Header{ID: entry.Get("id").Text(), Name: function.Get("name").Text(), Starts: true, NoID: true, Keep: true},
		}
		if arguments := function.Get("arguments"); !arguments.Is("") { // any other string is judged as arguments encoded twice
			e.Text = arguments
		}
		if function == nil && !entry.Get("type").Is("function") && !entry.Without("id").Blank() { // a kind of call that we cannot read
			e.Text, e.Call.Name, e.Call.BuiltIn, e.Call.FreeForm = entry.Without("id"), cmp.Or(entry.Get("type").Text(), "unknown"), true, true
		}
		d.calls++
		d.Send(e)
	}
}

// noteIndex looks at the number that the server gives the next call.
func (d *decoder) noteIndex(index int) {
	switch {
	case index >= 0 && index < d.calls:
		d.Mended.Add(core.IndexReused)
	case index != d.calls:
		d.Mended.Add(core.IndexOffset)
	}
	if index > d.calls {
		d.Doubts.Add(core.IndexGap)
	} else if index == 0 && d.lastIndex > 0 {
		d.Doubts.Add(core.StartedOver)
	}
	d.lastIndex = index
}
