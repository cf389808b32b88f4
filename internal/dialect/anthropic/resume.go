package anthropic

import (
	"bytes"
	"net/http"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/blocks"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// A request that enables resumption gets a token with a reply that stops at its cap. Sent again with the
// token and the complete blocks, it gets the cut block from its start, and then the rest. Where the
// guard has asked, the decoder joins the responses, and the client sees neither the token nor the seam.

const resumptionBeta = "resumption-2026-10-08"

// AskToResume implements [core.ResumeAsker]. It leaves alone a request that can make no call, and one for which
// other rules would then hold: it has fallback models, or goes on from a thread or from the model's own message.
func (Dialect) AskToResume(r *core.Request, h http.Header) []byte {
	body := rawjson.Value(r.Body.JSON())
	if !r.MayCall() || r.NoCalls || r.Storage != core.AtClient || r.BodySigned || body.Get("resumption").Present() ||
		!body.Get("fallbacks").Blank() || blocks.Last(body.Get("messages")).Get("role").Is("assistant") {
		return nil
	}
	if onBedrock(r.Path) {
		betas := body.Get("anthropic_beta")
		if !bytes.Contains(betas, []byte(resumptionBeta)) {
			body = body.With("anthropic_beta", betas.Append(rawjson.String(resumptionBeta)))
		}
	} else if betas := strings.Join(h.Values("Anthropic-Beta"), ","); !strings.Contains(betas, resumptionBeta) {
		h.Set("Anthropic-Beta", strings.TrimPrefix(betas+","+resumptionBeta, ","))
	}
	return body.With("resumption", rawjson.Object("type", "enabled"))
}

// A pause is what a decoder keeps in order to resume.
type pause struct {
	token   string
	cut     *blocks.Block // the block that was left incomplete, which stays open
	agreed  int           // how much of its text has come again
	written int           // in a document, how long the cut call's arguments were

	body    *core.Body // of the request that was paused first
	awaited bool       // the response to a resumption has not begun a block yet
	shift   int        // from that response's indexes to ours
}

// takeToken returns a message or its delta as it would be without resumption.
func (p *pause) takeToken(holder rawjson.Value) rawjson.Value {
	if holder.Get("stop_reason").Is(blocks.Timeout) {
		holder = holder.With("stop_reason", blocks.MaxTokens)
	}
	details := holder.Get("stop_details")
	if !details.IsObject() {
		return holder
	}
	if details.Get("resumption", "type").Is("available") {
		p.token = details.Get("resumption", "token").Text()
	}
	if holder.Get("stop_reason").Is("refusal") {
		return holder.With("stop_details", details.Without("resumption"))
	}
	return holder.With("stop_details", nil)
}

// offerResumption marks an ending that the guard or the client can go on from. An answer without calls keeps its cap.
func (d *decoder) offerResumption(end *core.Ending) {
	p := &d.pause
	if end.Class == core.Clean && p.cut != nil && end.Reason == blocks.PauseTurn {
		end.Class = core.Capped
	} else if end.Class == core.Clean && p.cut != nil {
		end.Class, end.Reason = core.Cut, "a block was left incomplete"
	}
	if d.Request.Resumes {
		end.Resumable = end.Class == core.Capped && p.token != "" && d.HasCalls() && d.KeptAll() && (p.cut == nil || p.cut.Keeps)
	} else {
		end.Resumable = end.Class == core.Capped && d.Request.ClientResumes
	}
}

// Resume implements [core.Resumer].
func (d *decoder) Resume(r *core.Request) core.Outgoing {
	p := &d.pause
	if p.body == nil {
		p.body = r.Body
	}
	body := d.inContainer(p.body.JSON()).With("resumption", rawjson.Object("type", "enabled", "token", p.token))
	if len(d.Done) > 0 {
		body = body.With("messages", body.Get("messages").Append(blocks.Message("assistant", d.Done)))
	}
	p.token, p.agreed, p.awaited = "", 0, true
	d.Reopen()
	if _, isSSE := d.Framing.(*frame.SSE); isSSE {
		d.Framing = new(frame.SSE) // the old one may be inside a frame
	}
	return core.Outgoing{Method: http.MethodPost, Path: r.Path, Query: r.Query, Body: body}
}

// renumber gives a block's event the index that it has in the joined message. Those of a resumed
// response start anew, and so do those after an incomplete block, which our client is not told to drop.
func (d *decoder) renumber(e event) event {
	p := &d.pause
	if p.body == nil && p.cut == nil && p.shift == 0 || e.Index == core.NoIndex {
		return e
	}
	switch {
	case !e.kind.Is(blockStart):
	case p.awaited && p.cut != nil:
		p.shift = p.cut.Index - e.Index
	default:
		p.shift = d.Count - e.Index
	}
	e.Index += p.shift
	e.Raw, e.Data = nil, rawjson.Value(e.Data).With("index", e.Index)
	return e
}

// pauses takes a block's stop, and reports whether the block is to stay open for a resumption.
func (d *decoder) pauses(e event) bool {
	p, b := &d.pause, d.At(e.Index)
	switch {
	case b == nil:
	case e.incomplete:
		p.cut = b
		if b.Kind == core.CallPart {
			d.Send(core.Event{Kind: core.CallPart, Index: e.Index, Call: core.Header{Unfinished: true}})
		}
		return true
	case b == p.cut && p.agreed < len(b.Text):
		d.departs()
	case b == p.cut:
		p.cut = nil
	}
	return false
}

// goesOn takes the start of a block, and reports whether that is the cut one again, or stands where that should.
func (d *decoder) goesOn(block rawjson.Value) bool {
	p := &d.pause
	awaited := p.awaited
	p.awaited = false
	switch {
	case p.cut == nil:
		return false
	case !awaited: // another model has taken over
		d.Stop(&core.Event{Index: p.cut.Index})
		p.cut = nil
		return false
	case block.Get("type").Text() != p.cut.Start.Get("type").Text() || block.Get("name").Text() != p.cut.Start.Get("name").Text():
		d.departs()
	}
	return true
}

// unseen returns the part of a piece of the cut block that has not come before. The rest must agree with what did.
func (d *decoder) unseen(text []byte) []byte {
	p := &d.pause
	before := p.cut.Text[min(p.agreed, len(p.cut.Text)):]
	n := min(len(before), len(text))
	if !bytes.Equal(before[:n], text[:n]) {
		d.departs()
		return nil
	}
	p.agreed += len(text)
	return text[n:]
}

func (d *decoder) departs() {
	d.Fail(core.Ending{Reason: "the resumed reply does not go on from where it stopped"})
}

// cutCall reads the call that a document left incomplete, if there is one. Its arguments come whole in the next.
func (d *decoder) cutCall(block rawjson.Value) {
	p := &d.pause
	if !block.Get("type").Is("incomplete_tool_use") {
		return
	}
	before := p.written
	p.written = len(block.Get("partial_json"))
	if p.cut != nil {
		if p.written > before { // the resumption was not idle
			d.Send(core.Event{Kind: core.CallPart, Index: p.cut.Index, Call: core.Header{Unfinished: true}})
		}
		return
	}
	e := core.Event{Index: d.Count}
	p.cut = d.Begin(e.Index, core.CallPart, core.BindNone)
	p.cut.Keeps, p.cut.Start = true, rawjson.Object("type", "tool_use", "name", block.Get("name"))
	p.cut.Call(&e, "", block.Get("name").Text(), nil)
	e.Call.Keep, e.Call.Unfinished = false, true
	d.Send(e)
}

// unpaused returns a document as it would be without resumption: with the blocks of
// all its responses, and with its cut text among them unless that is to come again.
func (d *decoder) unpaused(doc, cut rawjson.Value) rawjson.Value {
	p := &d.pause
	doc = p.takeToken(doc).Without("incomplete_content")
	if cut.Get("type").Is("incomplete_text") && !cut.Get("text").Blank() && (p.token == "" || !d.HasCalls()) {
		d.wholeBlock(cut.With("type", "text"), false)
	}
	if !d.KeptAll() {
		return doc
	}
	return doc.With("content", rawjson.Array(d.Done...))
}

// completesCall takes a block of a document, and reports whether it is the cut call, now whole.
func (d *decoder) completesCall(block rawjson.Value) bool {
	p := &d.pause
	if !d.goesOn(block) {
		return false
	}
	b, e := p.cut, core.Event{Index: p.cut.Index, Data: startEvent(p.cut.Index, block)}
	d.Stop(&core.Event{Index: b.Index})
	b.Start, p.cut = bytes.Clone(block), nil
	d.Complete(b, whole)
	d.call(&e, b, block)
	e.Call.Starts = false
	d.Send(e)
	return true
}
