package interactions

import (
	"cmp"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/dialect/blocks"
	"github.com/wholecall/wholecall/internal/dialect/decoding"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// The types of events, which are also their Labels.
const (
	created      = "interaction.created"
	statusUpdate = "interaction.status_update"
	stepStart    = "step.start"
	stepDelta    = "step.delta"
	stepStop     = "step.stop"
	completed    = "interaction.completed"
	done         = "done"
)

// The statuses that are named elsewhere.
const (
	inProgress           = "in_progress"
	requiresAction       = "requires_action"
	requiresContinuation = "requires_continuation"
	incomplete           = "incomplete"
)

// reasons has, for each status that ends a reply, the stop reason that package blocks knows it by.
var reasons = map[string]string{
	"completed": "stop", requiresAction: blocks.ToolUse, requiresContinuation: blocks.PauseTurn,
	incomplete: blocks.MaxTokens, "budget_exceeded": "refusal", "cancelled": "refusal", "failed": "error",
}

type decoder struct {
	blocks.Reader
	status      string
	environment string         // the id of the one that the server acted in
	callAt      map[string]int // the index of each call, by its id

	// readsOn is set after a terminator that is named as Google names it, since Google then adds a blank
	// line and closes the stream. Other servers are not waited for, in case they leave it open.
	readsOn bool
}

func (d *decoder) Decode(raw []byte, emit func(*core.Event)) bool {
	if e := d.Match(raw); e != nil {
		emit(e)
		return false
	}
	d.Emit = emit
	if d.readsOn {
		return d.afterDone(raw)
	}
	f, ok := d.Read(raw)
	switch {
	case !ok:
	case f.Kind == frame.Terminator:
		d.Terminated, d.readsOn = true, f.Name == done
		d.Send(core.Event{Kind: core.Tail, Label: done, Raw: raw})
		return !d.readsOn
	case f.Kind == frame.Object:
		d.dispatch(core.Event{Label: cmp.Or(f.Data.Get("event_type").Text(), f.Name), Data: f.Data, Raw: raw})
	case slices.Contains([]string{stepStart, stepDelta, stepStop, completed}, f.Name): // skipping it could leave a call that parses
		d.Unreadable("an event is not valid JSON")
	default:
		d.Send(core.Event{Kind: core.Idle, Raw: raw})
	}
	return d.Failure != nil
}

// afterDone passes on the blank lines that follow the terminator.
func (d *decoder) afterDone(raw []byte) (done bool) {
	if len(rawjson.TrimSpace(raw)) > 0 {
		return true
	}
	d.Send(core.Event{Kind: core.Tail, Raw: raw})
	return false
}

func (d *decoder) dispatch(e core.Event) {
	data := rawjson.Value(e.Data)
	e.Index = data.Get("index").IntOr(0)
	switch {
	case e.Label == "error" || !decoding.Hollow(data.Get("error")):
		d.Fail(apierr.Read(data))
	case e.Label == created && d.Count > 0:
		d.StartedOver()
	case e.Label == created:
		e.Kind, d.Opened = core.Opening, true
		d.readHead(data.Get("interaction"))
	case e.Label == stepStart:
		d.start(&e, data.Get("step"))
	case e.Label == stepDelta:
		d.delta(&e, data.Get("delta"))
	case e.Label == stepStop:
		d.stop(&e)
	case e.Label == completed:
		e.Kind = core.Tail
		d.restate(data.Get("interaction", "steps"))
		d.finish(data.Get("interaction"))
	case d.Finished() || e.Label == statusUpdate && reasons[data.Get("status").Text()] != "":
		e.Kind = core.Tail
	case e.Label == statusUpdate:
		e.Kind = core.Idle
	default:
		e.Kind = core.Other
	}
	if e.Kind != 0 && d.Failure == nil {
		d.Send(e)
	}
}

func (d *decoder) readHead(interaction rawjson.Value) {
	d.ID = cmp.Or(interaction.Get("id").Text(), d.ID)
	d.environment = cmp.Or(interaction.Get("environment_id").Text(), d.environment)
}

// finish reads an interaction that has ended.
func (d *decoder) finish(interaction rawjson.Value) {
	d.readHead(interaction)
	usage := interaction.Get("usage")
	d.Usage.Input = usage.Get("total_input_tokens").IntOr(0)
	d.Usage.Output = usage.Get("total_output_tokens").IntOr(0) + usage.Get("total_thought_tokens").IntOr(0)
	d.status, d.Terminated = interaction.Get("status").Text(), true
	d.Finish(cmp.Or(reasons[d.status], d.status))
	if failure := interaction.Get("errors").First(); d.status == "failed" && failure != nil {
		d.Fail(apierr.Read(rawjson.Object("error", failure)))
	}
}

func (d *decoder) End(rest []byte, emit func(*core.Event)) core.Ending {
	d.Emit = emit
	raw, torn := d.Last(rest)
	if !d.Streams() {
		d.document(rest)
	} else if raw != nil {
		d.Decode(raw, emit)
	}
	end := d.Ending(torn)
	if d.Failure == nil && d.status != "" {
		end.Reason = d.status
	}
	end.PlainFinish = false // a reply with calls may end as completed
	return end
}

// isReply is false for the receipt of an interaction that runs in the background.
func isReply(doc rawjson.Value) bool {
	status := doc.Get("status").Text()
	isOver := reasons[status] != "" || doc.Get("steps").IsArray() && status != inProgress && status != "queued"
	return isOver && doc.Get("outputs") == nil || doc.Get("error").IsObject()
}

// document reads a reply that is not streamed.
func (d *decoder) document(body []byte) {
	doc := d.ReadDocument(body, isReply)
	switch {
	case doc == nil:
		return
	case !decoding.Hollow(doc.Get("error")):
		d.Fail(apierr.Read(doc))
		return
	case d.Request.Stream:
		head := doc.Without("steps", "usage").With("status", inProgress)
		d.Send(core.Event{Kind: core.Opening, Label: created, Data: named(created, "interaction", head).Data})
	}
	for _, step := range doc.Get("steps").Elements() {
		d.wholeStep(step)
	}
	d.finish(doc)
	if d.Failure != nil && d.Count == 0 {
		d.Failure.Document = slices.Clone(body)
	}
}
