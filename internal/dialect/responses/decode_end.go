package responses

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/sse"
)

func (d *decoder) End(rest []byte, emit func(*core.Event)) core.Ending {
	d.emit = emit
	if d.ending == nil && !d.streams {
		d.document(rest)
	} else if d.ending == nil {
		if last, torn := sse.Last(rest); last != nil {
			d.Decode(last, emit)
		} else if torn {
			d.end(core.Ending{Reason: "the stream ends inside an event"})
		}
	}
	d.end(core.Ending{Class: core.Silent})

	end := *d.ending
	end.Mended, end.ServerCalls = d.mended, end.ServerCalls || d.serverCalls
	if end.Class == core.Clean && d.refused && slices.ContainsFunc(d.slots, func(s *slot) bool { return s.call != nil }) {
		end.Class, end.Reason = core.Filtered, "refusal"
	}
	return end
}

func (d *decoder) document(body []byte) {
	doc, ok := rawjson.ParseObject(body)
	if !ok {
		d.end(core.NotWhole())
		return
	}
	d.send(core.Event{Kind: core.Tail, Label: labelDocument, Raw: body})
	d.terminal(madeUp("", "response", doc))
}

// terminal reads the response in its final form.
func (d *decoder) terminal(f *frame) {
	end := readEnding(strings.TrimPrefix(string(f.kind), "response."), f.response)
	if end.Class == core.Cut || end.Class == core.Rejected {
		d.end(end)
		return
	}
	if !d.opened && len(d.slots) == 0 {
		d.open(madeUp(typeCreated, "response", unstarted(f.response)))
	}
	output := f.response.Get("output").List()
	if len(output) > maxPieces {
		d.charge(len(output), 0)
		return
	}
	if ordered := d.readOutput(output); !slices.EqualFunc(ordered, output, func(a, b rawjson.Value) bool { return bytes.Equal(a, b) }) {
		f = f.with("response", f.response.With("output", rawjson.Array(ordered...)))
	}
	d.send(core.Event{Kind: core.Tail, Label: labelTerminal, Raw: f.raw, Data: f.data})
	d.end(end)
}

// unstarted returns a response as it was before it had any output.
func unstarted(response rawjson.Value) rawjson.Value {
	response = response.With("output", rawjson.Array()).With("status", "in_progress").Without("output_text")
	for _, key := range []string{"usage", "incomplete_details", "completed_at"} {
		response = amend(response, key, rawjson.Null)
	}
	return response
}

// readEnding classifies a response. Where the event's type and the status differ, the worse counts.
func readEnding(kind string, response rawjson.Value) core.Ending {
	status, failure := response.Get("status").Text(), response.Get("error")
	is := func(name string) bool { return kind == name || status == name }
	end := core.Ending{Reason: cmp.Or(status, kind)}
	switch reason := response.Get("incomplete_details", "reason").Text(); {
	case !failure.Blank() && (!failure.IsObject() || !failure.Get("message").Blank() || !failure.Get("code").Blank()):
		end = apierr.Read(rawjson.Object("error", failure))
	case is("failed"):
		end.Fault, end.Reason = core.InBandError, "the response failed"
	case is("cancelled"):
		end.Fault = core.AbnormalFinish
	case is("incomplete") || reason != "":
		end.Class, end.Reason = incompleteClass(reason), cmp.Or(reason, "incomplete")
	case is("completed") || kind == "done" && status == "":
		end.Class = core.Clean
	case status == "queued" || status == "in_progress" && response.Get("background").True():
		end.Class, end.ServerCalls = core.Clean, true // the client will fetch the rest
	case status == "in_progress":
		end.Reason = "the response is still in progress"
	case status == "":
		end.Class = core.Bare
	default:
		end.Class = core.Unknown
	}
	usage := response.Get("usage")
	end.Usage = core.Usage{Input: usage.Get("input_tokens").IntOr(0), Output: usage.Get("output_tokens").IntOr(0)}
	return end
}

func incompleteClass(reason string) core.Class {
	switch reason {
	case "max_output_tokens", "max_tokens", "length":
		return core.Capped
	case "content_filter", "refusal", "model_context_window_exceeded":
		return core.Filtered
	}
	return core.Unknown
}

// readOutput takes the final output as one more view of the items, and returns it in
// the order of the slots, with null for each item that it leaves out. The calls lose their
// input, which would otherwise count twice against the limit on what is held.
func (d *decoder) readOutput(output []rawjson.Value) []rawjson.Value {
	output = slices.DeleteFunc(slices.Clone(output), func(item rawjson.Value) bool { return !item.IsObject() })
	frames := make([]*frame, len(output))
	for i, item := range output {
		frames[i] = madeUp(typeItemDone, "item", item)
	}
	slots := d.match(frames)
	lastStreamed := -1
	for i, s := range slots {
		if s != nil {
			lastStreamed = i
		}
	}
	for i, f := range frames {
		kind := itemKind(f)
		switch {
		case d.ending != nil:
			return nil
		case slots[i] == nil && kind == reasoningType && i < lastStreamed:
			// Streaming it now would put it behind the item that it must precede.
			d.send(core.Event{Kind: core.Tail, Label: labelUnstreamed, Index: i, Data: f.item})
			d.send(core.Event{Kind: core.BlockStart, Signed: encrypted(f.item)}) // writes nothing, but rules out a splice
			continue
		case slots[i] == nil:
			slots[i] = d.implicitSlot(f, kind)
		}
		d.finish(slots[i], f)
	}
	ordered := slices.Repeat([]rawjson.Value{rawjson.Null}, len(d.slots))
	for i, s := range slots {
		if s == nil || s.number >= len(ordered) {
			continue
		}
		if ordered[s.number] = output[i]; s.call != nil && s.call.form != nil {
			ordered[s.number] = output[i].With(s.call.form.key, "")
		}
	}
	return ordered
}

// match finds the slot of each item of the final output: by its id, else by its
// call_id, else by its order among the items of its kind.
func (d *decoder) match(frames []*frame) []*slot {
	type key struct{ kind, id, callID string }
	matched, taken := make([]*slot, len(frames)), make([]bool, len(d.slots))
	for _, loosen := range []func(key) (key, bool){
		func(k key) (key, bool) { return k, k.id != "" && k.callID != "" },
		func(k key) (key, bool) { return key{kind: k.kind, callID: k.callID}, k.callID != "" },
		func(k key) (key, bool) { return key{kind: k.kind, id: k.id}, k.id != "" },
		func(k key) (key, bool) { return key{kind: k.kind}, true },
	} {
		free := map[key][]*slot{}
		for _, s := range d.slots {
			exact := key{kind: s.kind, id: s.id.Text()}
			if s.call != nil {
				exact.callID = s.call.id.Text()
			}
			if k, ok := loosen(exact); ok && !taken[s.number] {
				free[k] = append(free[k], s)
			}
		}
		for i, f := range frames {
			if matched[i] != nil {
				continue
			}
			k, ok := loosen(key{itemKind(f), f.item.Get("id").Text(), f.item.Get("call_id").Text()})
			if ok && len(free[k]) > 0 {
				matched[i], free[k] = free[k][0], free[k][1:]
				taken[matched[i].number] = true
			}
		}
	}
	return matched
}
