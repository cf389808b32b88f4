package chat

import (
	"bytes"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/dialect/decoding"
	"github.com/wholecall/wholecall/internal/dialect/stencil"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// Labels of the events that the encoders tell apart.
const (
	labelRole    = "role"
	labelBeside  = "beside" // goes out only if the choice's calls do
	labelFinish  = "finish" // of a choice's several, the last counts
	labelAgain   = "again"  // the same finish once more
	labelUsage   = "usage"
	labelTrailer = "trailer" // a chunk without choices that follows a finish
	labelDone    = "done"
)

const maxChoices = 128

type decoder struct {
	decoding.State
	stencil stencil.Stencil

	ids     completionIDs
	answers []answer // by choice

	usage         core.Usage
	written       int        // how many bytes of output have come
	earlyUsage    core.Event // the latest report that is not in the tail
	done          []byte     // the [DONE] frame
	reasoningKey  string
	served, acted bool // the server ran a tool, and one that does more than read

	sent  int // how many events the current choice has given
	text  []byte
	piece rawjson.Value // the string that text came from
}

// An answer is the state of one choice.
type answer struct {
	opened, refused bool

	calls      bool            // it has any
	endsInName bool            // the latest has no arguments, not even {}
	known      bool            // some are of a kind that we can read
	headers    []header        // of its calls, as far as they can be told apart here
	unknownAt  map[int]bool    // the indexes of those of an unknown kind
	fields     map[string]bool // that have come beside them

	inMessage   bool          // its calls come in a message, for want of a delta
	restatement rawjson.Value // the latest chunk whose message says them again

	reason string // its gravest
	silent bool   // the finish says that the model chose to stop
	spoke  bool   // output came after the last finish
	open   bool   // a call did

	restart
	blocks blocks
}

func (d *decoder) Decode(raw []byte, emit func(*core.Event)) bool {
	if e := d.stencil.Match(raw); e != nil {
		d.written += len(e.Text)
		emit(e)
		return false
	}
	d.Emit = emit
	switch f, ok := d.Read(raw); {
	case !ok:
	case f.Kind == frame.Terminator:
		d.done = slices.Clone(raw)
	case f.Kind == frame.Filler:
		d.send(core.Event{Kind: core.Idle, Raw: raw})
	default:
		d.event(raw, f.Data)
	}
	return d.Failure != nil || d.done != nil
}

func (d *decoder) send(e core.Event) {
	d.sent++
	d.written += len(e.Text) + len(e.Call.Name)
	if e.Kind != core.Tail && e.Choice < len(d.answers) {
		d.answers[e.Choice].blocks.note(&e)
	}
	d.Send(e)
}

// unescape returns a string's text, which is valid until the next call.
func (d *decoder) unescape(piece rawjson.Value) []byte {
	d.piece, d.text = piece, piece.AppendText(d.text[:0])
	return d.text
}

func (d *decoder) event(raw []byte, data rawjson.Value) {
	k := readChunk(data)
	if end := k.failure(); end != nil {
		d.Fail(*end)
		return
	}
	d.noteID(&k)
	if !k.id.Blank() && !bytes.Equal(k.id, d.ids.first) { // openai-go would drop the chunk
		d.Mended.Add(core.IDUnstable)
		k, raw = readChunk(data.With("id", d.ids.first)), nil
	}
	d.chunk(raw, &k)
}

// failure returns the error in a chunk, if there is one. Choices stay beside it only if they have no calls.
func (k *chunk) failure() *core.Ending {
	stopped := k.groq.Get("error")
	if !k.failed && decoding.Hollow(stopped) {
		return nil
	}
	data := k.data
	if bytes.Contains(k.choices, []byte(`"tool_calls"`)) || bytes.Contains(k.choices, []byte(`"function_call"`)) {
		data = data.Without("choices")
	}
	if k.failed {
		return new(apierr.Read(data))
	}
	if stopped.IsString() { // Groq's word that the stream stopped early, which its SDK overlooks
		stopped = rawjson.Object("message", stopped, "type", "server_error")
	}
	return new(apierr.Read(data.With("error", stopped)))
}

// chunk reads one chunk. raw is its frame, or nil if that cannot be forwarded.
func (d *decoder) chunk(raw []byte, k *chunk) {
	d.count(k.usage.Or(k.groq.Get("usage")))
	if k.choices.Blank() {
		d.aside(raw, k)
		return
	}
	first := k.choices.First()
	if len(first)+len("[]") < len(k.choices) && len(k.choices.List()) > 1 {
		d.choices(k)
		return
	}
	c := readChoice(first)
	if c.noRole {
		d.Mended.Add(core.RoleEmpty)
		raw = nil
		k.replaceChoice(&c, first.With("delta", c.delta.Without("role")))
	}
	d.count(k.usage.Or(c.usage))
	d.sent, d.piece = 0, nil
	d.choice(raw, k, &c)

	// Only a frame that is nothing but the next piece can stand for those like it. White space alone is no block yet.
	e := &d.Event
	onePiece := d.sent == 1 && len(bytes.TrimSpace(e.Text)) > 0 && !e.Call.Keep && !e.Annotated && e.Binding == core.BindNone
	if onePiece && raw != nil && c.finish.Blank() && !k.usage.Present() && (k.id.Blank() || d.ids.repeats) {
		d.stencil.Learn(raw, k.data, e, d.piece, k.created, k.padding)
	}
}

// aside reads a chunk without choices.
func (d *decoder) aside(raw []byte, k *chunk) {
	switch {
	case k.usage.IsObject():
		d.keepUsage(raw, k.data)
	case d.hasFinish():
		d.send(core.Event{Kind: core.Tail, Label: labelTrailer, Raw: raw, Data: k.data})
	default:
		d.send(core.Event{Kind: core.Other, Raw: raw, Data: k.data})
	}
}

func (d *decoder) count(usage rawjson.Value) {
	if usage.IsObject() {
		d.usage = core.Usage{Input: usage.Get("prompt_tokens").IntOr(0), Output: usage.Get("completion_tokens").IntOr(0)}
	}
}

// choices reads a chunk of several choices as a chunk for each.
func (d *decoder) choices(k *chunk) {
	envelope := k.data.With("choices", rawjson.Array())
	for _, entry := range k.choices.Elements() {
		d.chunk(nil, new(readChunk(envelope.With("choices", rawjson.Array(entry)))))
		envelope = lean(envelope.Without("usage"))
	}
}

// document reads a reply that is not streamed as if it were a stream of one
// chunk, so that either encoder can deliver it.
func (d *decoder) document(body []byte) {
	doc := d.ReadDocument(body, func(doc rawjson.Value) bool {
		k := readChunk(doc)
		return k.choices != nil || k.failed
	})
	if doc == nil {
		return
	}
	k := readChunk(doc)
	if end := k.failure(); end != nil {
		if end.Class == core.Rejected && k.choices.Blank() {
			end.Document = body
		}
		d.Fail(*end)
		return
	}
	envelope := doc.Without("error").With("choices", rawjson.Array()).With("object", "chat.completion.chunk")
	each := envelope.Without("usage")
	for i, entry := range k.choices.Elements() {
		only := entry.Without("message").With("index", i).With("delta", entry.Get("message").Or(rawjson.Object()))
		d.chunk(nil, new(readChunk(each.With("choices", rawjson.Array(only)))))
		each = lean(each)
	}
	d.count(k.usage)
	// A streaming client that did not ask for usage may not expect a chunk without choices.
	if k.usage.IsObject() && d.Request.Stream && rawjson.Value(d.Request.Body.JSON()).Get("stream_options", "include_usage").True() {
		d.keepUsage(nil, envelope)
	}
}
