package interactions

import (
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/blocks"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// The types of steps that are named elsewhere.
const (
	modelOutput    = "model_output"
	thought        = "thought"
	functionCall   = "function_call"
	functionResult = "function_result"
)

// kindOf returns what can be said in a step.
func kindOf(step rawjson.Value) core.Kind {
	switch step.Get("type").Text() {
	case modelOutput:
		return core.Text
	case thought:
		return core.Reasoning
	}
	return core.Content
}

// begin opens a step. For a call it makes e, whose Data is a start event, the start of that.
func (d *decoder) begin(e *core.Event, step rawjson.Value) *blocks.Block {
	name, id := step.Get("type").Text(), step.Get("id").Text()
	kind, binding := d.classify(name, step)
	b := d.Begin(e.Index, kind, binding)
	if b.Keeps {
		b.Start = slices.Clone(step)
	}
	b.Bind(e)
	switch arguments := step.Get("arguments"); {
	case name == functionCall:
		b.Call(e, id, step.Get("name").Text(), e.Data)
		d.callAt[id] = e.Index
		if e.Label == stepStart && arguments.Blank() {
			d.Await(e, b, arguments.Or(rawjson.Object()))
		} else {
			e.Text = arguments.Or(rawjson.Object()) // anything but an object is then mended or refused
		}
	case kind == core.CallPart:
		b.ForeignCall(e, id, name, e.Data, step)
	}
	return b
}

// classify says how a type of step is treated, and notes what it means for the whole reply.
func (d *decoder) classify(name string, step rawjson.Value) (core.Kind, core.Binding) {
	tool, isCall := strings.CutSuffix(name, "_call")
	runsOnClient := tool == "tool_search" && d.Request.Tools.Has(tool)
	isLookup := slices.Contains(lookups, tool) && !runsOnClient
	switch {
	case name == modelOutput:
		return core.Text, core.BindNone
	case name == thought:
		return core.Reasoning, core.BindCall
	case isCall && (isLookup || tool == "code_execution" || tool == "mcp_server_tool"):
		d.ServerRan(!isLookup)
	case blocks.MayBeCall(name, step):
		return core.CallPart, core.BindNone
	case !strings.HasSuffix(name, "_result"):
		d.Strange()
	}
	if d.Request.Storage != core.AtClient { // the client will not send it back
		return core.Content, core.BindNone
	}
	return core.Content, core.BindOpaque
}

func (d *decoder) start(e *core.Event, step rawjson.Value) {
	isEmptyCall := step.Get("type").Is(functionCall) && step.Get("arguments").Blank()
	if isEmptyCall && d.Repeats(e.Index, core.CallPart, step.Get("id").Text(), step.Get("name").Text()) {
		return
	}
	switch b, text := d.begin(e, step), textOf(step); {
	case b.Kind == core.CallPart:
	case len(text) > 0:
		e.Kind, e.Text = b.Kind, text
	case b.Kind == core.Content || !step.Get("content").Or(step.Get("signature")).Blank():
		e.Kind = core.Content
	default:
		e.Kind = core.BlockStart
	}
}

// textOf returns all the text of a step that is the model's output or its thought.
func textOf(step rawjson.Value) (text []byte) {
	if kindOf(step) == core.Content {
		return nil
	}
	for _, content := range step.Get("content").Or(step.Get("summary")).Elements() {
		text = content.Get("text").AppendText(text)
	}
	return text
}

// readDelta returns what a delta adds to, and the value that it adds. said is 0 if that is no text.
func readDelta(delta rawjson.Value) (said core.Kind, piece rawjson.Value) {
	switch string(delta.Get("type").Bytes()) {
	case "text":
		return core.Text, delta.Get("text")
	case "arguments_delta":
		return core.CallPart, delta.Get("arguments")
	case "thought_summary":
		if text := delta.Get("content", "text"); text != nil {
			return core.Reasoning, text
		}
	}
	return 0, nil
}

// delta fills in e, and leaves it without a Kind if it says nothing.
func (d *decoder) delta(e *core.Event, delta rawjson.Value) {
	said, piece := readDelta(delta)
	b, data, text := d.At(e.Index), rawjson.Value(e.Data), d.Piece(said, piece)
	switch {
	case b != nil && b.Kind == core.CallPart && (b.Foreign || said == 0):
		keep(b, delta, text)
		d.Carry(e, b, data)
	case b != nil && (b.Kind == core.Content || said == 0):
		keep(b, delta, text)
		b.Bind(e)
		e.Kind = core.Content
	case said == 0:
		e.Kind = core.Other
	case len(text) == 0:
	case b == nil || b.Kind != said: // it has no step of its kind, and so is said anew
		e.Kind, e.Text, e.Raw, e.Data = said, text, nil, nil
		if said == core.CallPart {
			d.Stray(e)
		}
	default:
		e.Kind, e.Text = said, text
		// Where a call's start has arguments too, the Encoder needs a delta to tell it that the client gets both.
		if said == core.CallPart && (b.IsEmpty() && !b.Waiting || hasUnknownFields(data)) {
			d.Carry(e, b, data.WithPath("", "delta", "arguments"))
		}
		b.Add(text)
		b.Bind(e)
		d.Learn(e.Raw, e, b, piece, data.Get("event_id"))
	}
}

// hasUnknownFields reports whether an event of arguments says more than those. Its id cannot outlive their joining.
func hasUnknownFields(event rawjson.Value) bool {
	return !event.Without("event_type", "event_id", "index", "delta").Blank() || !event.Get("delta").Without("type", "arguments").Blank()
}

func (d *decoder) stop(e *core.Event) {
	b, data := d.Stop(e), rawjson.Value(e.Data)
	if b == nil {
		return
	}
	d.Complete(b, whole)
	if b.Kind == core.CallPart && !data.Without("event_type", "index").Blank() {
		d.Carry(e, b, data)
	}
}

// wholeStep sends one event for a step of a document. Unless it is a call, that has the step as its Data.
func (d *decoder) wholeStep(step rawjson.Value) {
	e := core.Event{Index: d.Count, Data: startEvent(d.Count, step).Data}
	b := d.begin(&e, step)
	d.Stop(&core.Event{Index: e.Index})
	d.Complete(b, whole)
	switch {
	case b.Foreign:
	case b.Kind == core.CallPart:
		e.Data = startEvent(e.Index, step.With("arguments", rawjson.Object())).Data
	default:
		e.Kind, e.Label, e.Data, e.Text = core.Content, blocks.LabelWhole, step, textOf(step)
		if len(e.Text) > 0 {
			e.Kind = b.Kind
		}
	}
	d.Send(e)
}

// restate reads the calls among the steps that the last event may repeat. A client could run those too.
func (d *decoder) restate(steps rawjson.Value) {
	streamed := d.Count > 0
	for _, step := range steps.Elements() {
		index, known := d.callAt[step.Get("id").Text()]
		switch isCall := step.Get("type").Is(functionCall); {
		case isCall && known:
			d.Send(core.Event{Kind: core.CallPart, Index: index, Text: step.Get("arguments"), Call: core.Header{Restates: true}})
		case isCall || !streamed:
			d.wholeStep(step)
		}
	}
}
