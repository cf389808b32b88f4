package ollama

import (
	"bytes"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/dialect/stencil"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// Labels of events. One without a label is a line to be forwarded.
const (
	labelLast     = "last" // a line of text that is also the final one
	labelFinish   = "finish"
	labelDocument = "document"
)

type decoder struct {
	streams  bool
	searched int  // how far the current line has been searched for its end
	started  bool // a line that is not blank has been cut
	indented bool // the reply is one document on many lines, and is read at its end
	emit     func(*core.Event)
	stencil  stencil.Stencil

	calls  int
	end    *core.Ending // set by the final line, or by a failure
	mended core.FaultKinds

	event core.Event // these two are reused for each line
	text  []byte
}

func (d *decoder) Streams() bool { return d.streams }

func (d *decoder) Split(data []byte) int {
	if !d.streams || d.indented {
		return 0
	}
	i := bytes.IndexByte(data[d.searched:], '\n')
	if i < 0 {
		d.searched = len(data)
		return 0
	}
	n := d.searched + i + 1
	if d.searched = 0; !d.started {
		first := rawjson.TrimSpace(data[:n])
		if d.started, d.indented = len(first) > 0, string(first) == "{"; d.indented {
			return 0
		}
	}
	return n
}

func (d *decoder) Decode(frame []byte, emit func(*core.Event)) bool {
	if d.stencil.Replay(frame, emit) {
		return false
	}
	d.emit = emit
	if data, ok := rawjson.ParseObject(frame); ok {
		d.line(frame, data)
	} else if len(rawjson.TrimSpace(frame)) > 0 { // a blank line is dropped: the Go SDK would fail on it
		d.end = &core.Ending{Fault: core.UnreadableEvent, Reason: "a line is no JSON object"}
	}
	return d.end != nil
}

func (d *decoder) End(rest []byte, emit func(*core.Event)) core.Ending {
	if d.emit = emit; d.end == nil {
		d.readRest(rest)
	}
	end := core.Ending{Class: core.Silent}
	if d.end != nil {
		end = *d.end
	}
	end.Mended = d.mended
	return end
}

// readRest reads a document, a last line without its line feed, or the stream of a server that was asked for none.
func (d *decoder) readRest(rest []byte) {
	if data, ok := rawjson.ParseObject(rest); ok {
		if d.line(nil, data); !d.streams {
			d.send(core.Event{Kind: core.Tail, Label: labelDocument, Raw: rest, Data: data})
		}
		return
	}
	for frame := range bytes.Lines(rest) {
		if data, ok := rawjson.ParseObject(frame); ok {
			d.line(nil, data)
		} else if len(rawjson.TrimSpace(frame)) > 0 {
			d.end = &core.Ending{Reason: "the reply ends inside a JSON object"}
		}
		if d.end != nil {
			return
		}
	}
}

func (d *decoder) send(e core.Event) {
	d.event = e
	d.emit(&d.event)
}

func (d *decoder) line(raw []byte, data rawjson.Value) {
	l := readLine(raw, data)
	switch {
	case !l.failure.Blank():
		d.end = readFailure(data.Without("message"))
		return
	case l.calls != nil && !l.calls.IsArray():
		d.end = &core.Ending{Fault: core.UnreadableEvent, Reason: "tool_calls is no list"}
		return
	case l.done.True():
		d.end = &core.Ending{Class: classOf(l.reason.Text()), Reason: l.reason.Text(), Usage: l.usage}
	}
	said := d.output(&l)
	switch {
	case d.end != nil && said:
		d.send(core.Event{Kind: core.Tail, Label: labelFinish, Data: l.silent()})
	case d.end != nil:
		d.send(core.Event{Kind: core.Tail, Label: labelFinish, Raw: raw, Data: data})
	case !said && l.unknown:
		d.send(core.Event{Kind: core.Other, Raw: raw, Data: data})
	case !said:
		d.send(core.Event{Kind: core.Idle, Raw: raw, Data: data})
	}
}

// readFailure reads an error line, which may give the HTTP status that it would have had.
func readFailure(data rawjson.Value) *core.Ending {
	end := apierr.Read(data)
	if status := data.Get("status").IntOr(0); status >= 400 && status < 600 {
		end = apierr.ReadHTTP(status, data)
	}
	return &end
}

// classOf classifies a done_reason. The server gives none when its runner has gone away, and old ones never did.
func classOf(reason string) core.Class {
	switch reason {
	case "stop":
		return core.Clean
	case "length":
		return core.Capped
	case "", "none":
		return core.Bare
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
		if e.Text = d.text; e.Raw != nil && d.end == nil { // the line says nothing else
			d.stencil.Learn(l.raw, l.data, &e, v, l.created)
		}
		d.send(e)
	}
	return count > 0
}

// mayKeepFinish reports whether a line's finish, if any, may stay with its output, because the
// verdict cannot change it: beside calls that are released, or beside text that ends a turn without calls.
func (d *decoder) mayKeepFinish(kind core.Kind) bool {
	return d.end == nil || kind == core.CallPart && d.end.Class == core.Clean || kind == core.Text && d.calls == 0 && d.end.Class != core.Bare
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
		switch index := function.Get("index").IntOr(d.calls); {
		case index >= 0 && index < d.calls:
			d.mended.Add(core.IndexReused)
		case index != d.calls:
			d.mended.Add(core.IndexOffset)
		}
		e := core.Event{
			Kind: core.CallPart, Index: d.calls, Data: source,
			Call: core.Header{ID: entry.Get("id").Text(), Name: function.Get("name").Text(), Starts: true, NoID: true, Keep: true},
		}
		if arguments := function.Get("arguments"); !arguments.Is("") { // any other string is judged as arguments encoded twice
			e.Text = arguments
		}
		d.calls++
		d.send(e)
	}
}
