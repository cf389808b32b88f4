package responses

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/plan"
	"github.com/wholecall/wholecall/internal/engine/schema"
	"github.com/wholecall/wholecall/internal/engine/turn"
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/internal/wire/frame"
	"github.com/wholecall/wholecall/policy"
)

const (
	created = `data: {"type":"response.created","sequence_number":0,"response":{"id":"resp_1","output":[]}}` + "\n\n"
	message = `data: {"type":"response.output_item.added","sequence_number":1,"output_index":0,"item":{"id":"m","type":"message","content":[]}}` + "\n\n" +
		`data: {"type":"response.content_part.added","sequence_number":2,"item_id":"m","output_index":0,"content_index":0,"part":{"type":"output_text","text":""}}` + "\n\n"
	textDelta = `data: {"type":"response.output_text.delta","sequence_number":3,"item_id":"m","output_index":0,"content_index":0,"delta":"a \"sequence_number\":1,\n"}` + "\n\n"
	call      = `data: {"type":"response.output_item.added","sequence_number":4,"output_index":1,"item":{"id":"f","type":"function_call","call_id":"c","name":"store"}}` + "\n\n"
	callDelta = `data: {"type":"response.function_call_arguments.delta","sequence_number":5,"item_id":"f","output_index":1,"delta":"{\"k\":"}` + "\n\n"
	completed = `data: {"type":"response.completed","sequence_number":9,"response":{"id":"resp_1","status":"completed","output":[]}}` + "\n\n"

	unstored = `{"stream":true,"store":false,"tools":[{"type":"function","name":"store"},{"type":"function","name":"write"}]}`
)

func newTurn(request, leaks string) *turn.Turn {
	p := &policy.Policy{
		Attempts: 2, Hold: policy.HoldCalls, Leaks: policy.LeakMode(leaks), Schema: "retry",
		Limits: policy.Limits{Event: 32 << 20, Held: 32 << 20, Calls: 256, Nesting: 512, Whitespace: 4096},
	}
	setup := plan.Setup{Request: parse(request), Policy: p, Upstreams: make([]plan.Upstream, 1)}
	tn, _ := turn.Start(turn.Setup{Setup: setup, ID: "t", Dialect: Dialect{}, Schemas: new(schema.Cache)})
	return tn
}

// frames splits a stream.
func frames(stream []byte) []frame.Frame { return slices.Collect(frame.All(new(frame.SSE), stream)) }

// types checks that a stream's sequence numbers have no gap, and returns the types of the events that have one.
func types(t *testing.T, stream []byte) (list []string) {
	t.Helper()
	next := -1
	for _, f := range frames(stream) {
		data := f.Data
		n, ok := data.Get("sequence_number").Int()
		if next < 0 && !data.Get("type").Is(typeCreated) || !ok {
			continue
		}
		if next >= 0 && n != next {
			t.Fatalf("got sequence number %d, want %d, in:\n%s", n, next, stream)
		}
		next, list = n+1, append(list, strings.TrimPrefix(data.Get("type").Text(), "response."))
	}
	return list
}

func TestKeepAliveOpensAndRenumbers(t *testing.T) {
	tn := newTurn(unstored, "off")
	tn.Begin(frame.SSEType)
	tn.KeepAlive()
	if got := string(tn.Take()); got != frame.Comment {
		t.Fatalf("before response.created, got %q", got)
	}
	tn.Feed([]byte(created))
	tn.KeepAlive()
	tn.End(io.EOF)

	tn.Begin(frame.SSEType)
	tn.Feed([]byte(strings.ReplaceAll(created+message+textDelta, "resp_1", "resp_2")))
	tn.KeepAlive()
	tn.Feed([]byte(textDelta + strings.ReplaceAll(completed, "resp_1", "resp_2")))
	tn.End(nil)

	out := tn.Take()
	want := "created keepalive output_item.added content_part.added output_text.delta keepalive output_text.delta " +
		"completed"
	if got := strings.Join(types(t, out), " "); got != want || bytes.Contains(out, []byte("resp_2")) {
		t.Errorf("got %s, in:\n%s", got, out)
	}
	if renumbered := strings.Replace(textDelta, ":3,", ":6,", 1); !bytes.Contains(out, []byte(renumbered)) {
		t.Errorf("more than the number has changed in:\n%s", out)
	}
}

// The turn throws a release away if it does not read back. Whatever ends the response then must not list the call.
func TestDiscardedCallsAreForgotten(t *testing.T) {
	for name, end := range map[string]func(core.Encoder, []byte) []byte{
		"error": func(e core.Encoder, out []byte) []byte { return e.Fail(out, core.Failure{Message: "no"}) },
		"note": func(e core.Encoder, out []byte) []byte {
			return e.Close(e.Say(out, core.Text, []byte("no")), core.Closing{Finish: core.Normal})
		},
	} {
		e := Dialect{}.NewEncoder(parse(unstored), true)
		out := e.Say(nil, core.Text, []byte("Storing."))
		e.Close(e.Call(nil, &core.Call{ID: "c", Name: "store", Args: []byte("{}")}), core.Closing{Finish: core.WithCalls})
		out = end(e, out)
		if len(types(t, out)) < 5 || bytes.Contains(out, []byte("function_call")) {
			t.Errorf("%s: got\n%s", name, out)
		}
	}
}

func TestLongCallGoesOutInPieces(t *testing.T) {
	args := []byte(`{"k":"` + strings.Repeat("é", core.MaxPiece) + `"}`)
	var pieces [][]byte
	for _, f := range frames(Dialect{}.NewEncoder(parse(unstored), true).Call(nil, &core.Call{ID: "c", Name: "store", Args: args})) {
		if piece := f.Data.Get("delta").Bytes(); len(piece) > core.MaxPiece {
			t.Errorf("a piece has %d bytes", len(piece))
		} else if piece != nil {
			pieces = append(pieces, piece)
		}
	}
	if len(pieces) != 3 || !bytes.Equal(slices.Concat(pieces...), args) {
		t.Errorf("%d pieces do not give the arguments", len(pieces))
	}
}

// The wire says a call four times, but it must count once against the limit on what is held.
func TestCallIsHeldOnce(t *testing.T) {
	args := []byte(`{"k":"` + strings.Repeat("x", 1<<16) + `"}`)
	e := Dialect{}.NewEncoder(parse(unstored), true)
	reply := e.Close(e.Call(nil, &core.Call{ID: "c", Name: "store", Args: args}), core.Closing{Finish: core.WithCalls})

	tn := newTurn(unstored, "off")
	tn.Policy.Limits.Held = len(args) + 4096
	tn.Begin(frame.SSEType)
	tn.Feed(reply)
	tn.End(nil)
	if tn.Record.Outcome != turn.Clean || bytes.Count(tn.Take(), args[6:len(args)-2]) != 3 {
		t.Errorf("got %+v", tn.Record.Attempts)
	}
}

func TestLongCallIsTakenInSharedPieces(t *testing.T) {
	args := `{"k":"` + strings.Repeat(`é\n😀`, longInput/4) + `"}`
	e := &encoder{request: parse(unstored), streams: true}
	written := e.Close(e.Call(nil, &core.Call{ID: "c", Name: "store", Args: []byte(args)}), core.Closing{Finish: core.WithCalls})
	if len(written) > len(args)/10 {
		t.Errorf("%d bytes are written for arguments of %d", len(written), len(args))
	}

	tn := newTurn(unstored, "off")
	tn.Begin(frame.SSEType)
	tn.Feed(slices.Concat(e.Expand(written)...))
	tn.End(nil)
	got := client.Read("responses", true, frame.SSEType, slices.Concat(tn.Take(), slices.Concat(tn.Rest()...)))
	if len(got.Flaws) > 0 || len(got.Blocks) != 1 || got.Blocks[0].Call.Args != args {
		t.Errorf("the call is not whole; flaws %q, attempts %+v", got.Flaws, tn.Record.Attempts)
	}
}

func TestLongViewsThatDifferAreMalformed(t *testing.T) {
	args := `{"k":"` + strings.Repeat("x", 2*core.MaxPiece) + `1"}`
	e := Dialect{}.NewEncoder(parse(unstored), true)
	reply := e.Close(e.Call(nil, &core.Call{ID: "c", Name: "store", Args: []byte(args)}), core.Closing{Finish: core.WithCalls})
	reply[bytes.LastIndex(reply, []byte("x1"))+1] = '2'

	tn := newTurn(unstored, "off")
	tn.Begin(frame.SSEType)
	tn.Feed(reply)
	if step := tn.End(nil); step.Action != plan.Ask || tn.Record.Attempts[0].Faults[0].Kind != core.Malformed {
		t.Errorf("got %+v", tn.Record.Attempts)
	}
}

func TestResumptionAsksAfterTheLastEvent(t *testing.T) {
	r := parse(`{"stream":true,"background":true,"input":"Go."}`)
	r.Path, r.Query = "/openai/responses", "api-version=1"
	d, ignore := Dialect{}.NewDecoder(r, frame.SSEType, nil), func(*core.Event) {}
	later := strings.Replace(textDelta, ":3,", ":4,", 1)
	for _, f := range frames([]byte(created + message + textDelta + later + `data: {"type":"keepalive","sequence_number":9}` + "\n\n")) {
		d.Decode(f.Raw, ignore)
	}
	if !d.End([]byte("data: {"), ignore).Resumable {
		t.Fatal("the stream cannot be resumed")
	}
	got := d.(core.Resumer).Resume(r)
	if want := "GET /openai/responses/resp_1?api-version=1&stream=true&starting_after=4"; got.Method+" "+got.Path+"?"+got.Query != want {
		t.Errorf("got %+v, want %s", got, want)
	}
}

func TestEndlessItemsAreRefused(t *testing.T) {
	d := Dialect{}.NewDecoder(parse(unstored), frame.SSEType, nil)
	ignore := func(*core.Event) {}
	for i := range maxPieces + 1 {
		frame := fmt.Appendf(nil, `data: {"type":%q,"output_index":%d,"item":{"type":"web_search_call"}}`+"\n\n", typeItemDone, i)
		if done := d.Decode(frame, ignore); done != (i == maxPieces) {
			t.Fatalf("after item %d, done is %v", i, done)
		}
	}
	if end := d.End(nil, ignore); end.Class != core.Cut || !strings.Contains(end.Reason, "more than") {
		t.Errorf("got %+v", end)
	}
}

// deltaPump returns a function that takes one delta through the decoder, and through the encoder if it is text.
func deltaPump(delta string) func() {
	r := parse(unstored)
	d, e := Dialect{}.NewDecoder(r, frame.SSEType, nil), Dialect{}.NewEncoder(r, true)
	var out []byte
	emit := func(ev *core.Event) {
		if ev.Kind != core.CallPart {
			out = e.Pass(out[:0], ev)
		}
	}
	for _, f := range frames([]byte(created + message + call)) {
		d.Decode(f.Raw, emit)
	}
	frame := []byte(delta)
	return func() { d.Decode(frame, emit) }
}

func BenchmarkDelta(b *testing.B) {
	for name, delta := range map[string]string{"text": textDelta, "arguments": callDelta} {
		b.Run(name, func(b *testing.B) {
			pump := deltaPump(delta)
			b.ReportAllocs()
			for b.Loop() {
				pump()
			}
		})
	}
}
