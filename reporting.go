package wholecall

import (
	"slices"
	"strings"
	"time"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/internal/engine/relay"
)

// A Report outlives its turn, so it copies what it needs and never points into a request.

func baseReport(t *intake) *Report {
	r := &Report{
		ID: t.id, Start: t.start, Duration: time.Since(t.start), Dialect: t.dialect.Name(),
		TraceParent: clip(t.in.Header.Get("Traceparent")), TraceState: clip(t.in.Header.Get("Tracestate")),
	}
	if t.request != nil {
		r.Model, r.Stream = clip(t.request.Model), t.request.Stream
	}
	return r
}

func refusalReport(t *intake, f core.Failure) *Report {
	r := baseReport(t)
	r.Outcome, r.Status, r.Message = Refused, f.Status, f.Message
	r.Faults = []Fault{{Kind: string(t.refusal.kind), Origin: Origin(t.refusal.kind.Origin()), Detail: t.refusal.detail}}
	return r
}

func newReport(t *intake, p plan, changes []history.Change, result *relay.Result) *Report {
	r := baseReport(t)
	r.Outcome, r.Status, r.Message = Outcome(result.Outcome), result.Status, result.Message
	r.Warnings = slices.Compact(result.Warnings)
	if result.Gone {
		r.Status = StatusClientGone
	}
	changes = slices.Concat(changes, result.Healed)
	const mostChanges = 100 // a long history can have the same fault in every message
	for _, c := range changes[:min(len(changes), mostChanges)] {
		r.Faults = append(r.Faults, Fault{Kind: c.Kind, Origin: FromClient, Tool: clip(c.Tool), Detail: c.Detail, Mended: true})
	}
	for _, c := range result.Calls {
		r.Calls = append(r.Calls, Call{ID: clip(c.ID), Name: clip(c.Name), Bytes: len(c.Args)})
	}
	for i, trip := range result.Trips {
		r.addAttempt(t, trip, result, i)
	}
	if p.capture.All || p.capture.Faults && r.Outcome != Clean {
		r.Wire = newWire(t, p, result)
	}
	if r.Wire != nil || r.Outcome != Clean || r.Status/100 != 2 {
		r.hide(secretsOf(t, p), t)
	}
	return r
}

func (r *Report) addAttempt(t *intake, trip *relay.Trip, result *relay.Result, i int) {
	record := result.Attempts[i]
	a := Attempt{
		Start: trip.Start, Duration: trip.Duration, Upstream: trip.Upstream, Status: trip.Status,
		Change: record.Change, Cap: record.Cap, Ending: record.Ending, Reason: record.Reason, HeldBytes: record.Held,
		InputTokens: record.Usage.Input, OutputTokens: record.Usage.Output, SavedTokens: record.SavedTokens, Discarded: record.Discarded,
	}
	if record.Usage == (core.Usage{}) && record.Output > 0 {
		a.InputTokens, a.OutputTokens, a.Estimated = t.request.Body.Len()/4, (record.Output+3)/4, true
	}
	r.Attempts, r.Upstream = append(r.Attempts, a), a.Upstream
	for _, f := range record.Faults {
		r.Faults = append(r.Faults, Fault{
			Kind: string(f.Kind), Origin: Origin(f.Kind.Origin()), Attempt: i + 1, Call: f.Call, Tool: clip(f.Tool), Detail: f.Detail,
			Offset: f.Offset, Path: clip(f.Path), Mended: f.Mended, Lossy: f.Lossy,
		})
	}
}

func newWire(t *intake, p plan, result *relay.Result) *Wire {
	req := t.request
	w := &Wire{
		MoreTools: req.MoreTools, MustCall: req.MustCall, NoCalls: req.NoCalls, Allowed: req.Allowed, Choices: req.Choices, JSONOutput: req.JSONOutput,
		Serial: req.Serial, ClientResumes: req.ClientResumes, Edition: judge.Edition, LeakFormats: p.LeakFormats,
		Hold: p.Hold, Schema: p.Schema, Leaks: p.Leaks, Rules: p.Tools, Sent: newBody(&result.Sent),
		MaxCalls: p.Limits.Calls, MaxNesting: p.Limits.Nesting, MaxWhitespace: p.Limits.Whitespace,
	}
	for _, tool := range req.Tools {
		w.Tools = append(w.Tools, Tool{Name: tool.Name, Schema: slices.Clone(tool.Schema), FreeForm: tool.FreeForm})
	}
	for _, trip := range result.Trips {
		body := newBody(&trip.Body)
		body.EOFIsClean = trip.Target.EOFIsClean
		w.Responses = append(w.Responses, body)
	}
	if p.capture.Prompts {
		w.Request = slices.Clone(req.Body.JSON())
	}
	return w
}

func newBody(b *relay.Body) Body {
	data, clipped := b.Tape.Bytes()
	return Body{ContentType: b.ContentType, Bytes: data, Broken: b.Broken, Clipped: clipped}
}

// clip bounds a name that a client or a model chose.
func clip(name string) string {
	const most = 512
	if len(name) > most {
		return strings.ToValidUTF8(name[:most], "") + "…"
	}
	return name
}
