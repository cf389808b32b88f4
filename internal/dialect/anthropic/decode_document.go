package anthropic

import (
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/dialect/blocks"
	"github.com/wholecall/wholecall/internal/dialect/decoding"
	"github.com/wholecall/wholecall/internal/dialect/gather"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

func isReply(doc rawjson.Value) bool {
	return doc.Get("content").IsArray() || doc.Get("stop_reason").IsString() || isError(doc)
}

func isError(doc rawjson.Value) bool {
	return !decoding.Hollow(doc.Get("error")) || doc.Get("type").Is("error")
}

// document reads a reply that is not streamed.
func (d *decoder) document(body []byte) {
	doc, ok := rawjson.Parse(body)
	switch {
	case !ok:
		d.Fail(core.NotWhole())
		return
	case !isReply(doc):
		d.PassOn(body)
		return
	case isError(doc):
		d.Fail(apierr.Read(doc))
		return
	}
	d.readHead(doc)
	if d.Request.Stream {
		opening := doc.With("content", rawjson.Array()).With("stop_reason", nil).Without("incomplete_content", "stop_details")
		d.Send(core.Event{Kind: core.Opening, Label: messageStart, Data: named(messageStart, "message", opening).Data})
	}
	stopString := !doc.Get("stop_sequence").Blank()
	for _, block := range doc.Get("content").Elements() {
		d.wholeBlock(block, stopString)
	}
	cut := doc.Get("incomplete_content").First()
	d.cutCall(cut)
	reason := doc.Get("stop_reason").Text()
	if d.Request.Resumes {
		doc = d.unpaused(doc, cut)
		body = doc
	}
	d.Finish(reason)
	d.Terminated = true
	d.Send(core.Event{Kind: core.Tail, Label: gather.LabelDocument, Raw: body, Data: doc})
}

// wholeBlock sends one event for a block of a document. Unless it is a call, that has the block as its Data.
func (d *decoder) wholeBlock(block rawjson.Value, stopString bool) {
	if d.completesCall(block) {
		return
	}
	e := core.Event{Index: d.Count, Data: startEvent(d.Count, block)}
	b := d.begin(&e, block)
	d.Stop(&core.Event{Index: e.Index})
	d.Complete(b, whole)
	if b.Kind == core.CallPart {
		e.Call.Unfinished = stopString && d.lostItsInput(block)
		d.Send(e)
		return
	}
	e.Kind, e.Label, e.Data = core.Content, blocks.LabelWhole, block
	if text := block.Get("text").Or(block.Get("thinking")); b.Kind != core.Content && !text.Blank() {
		e.Kind, e.Text = b.Kind, text.Bytes()
	} else if b.Kind == core.Text {
		e.Kind = core.Other
	}
	if b.Binding == core.BindPrefix {
		e.Finished = block
	}
	d.Send(e)
}

// lostItsInput reports whether a call is empty although its tool has parameters.
// That is all that llama-server leaves of arguments in which it met a stop string.
func (d *decoder) lostItsInput(block rawjson.Value) bool {
	tool := d.Request.Tools.Find(block.Get("name").Text())
	return block.Get("input").Blank() && tool != nil && !rawjson.Value(tool.Schema).Get("properties").Blank()
}
