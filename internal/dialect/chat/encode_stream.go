package chat

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

type streamEncoder struct {
	request *core.Request

	envelope     rawjson.Value // what chunks of our own are made from: the first one with an id, less its choices
	resumed      int           // how often
	reasoningKey string
	refusedIn    int // the last attempt that showed a refusal, counted from 1
	choices      []sentChoice

	thought     rawjson.Value // the latest delta of signed reasoning
	interrupted bool          // such reasoning was left without its signature
}

// A sentChoice is what the client has been told of one choice.
type sentChoice struct {
	role     bool
	calls    int
	forCalls string // the finish reason that those need, if we know their kind
}

func (*streamEncoder) Streams() bool       { return true }
func (*streamEncoder) ContentType() string { return frame.SSEType }

func (s *streamEncoder) NextAttempt() {
	s.resumed++
}

func (s *streamEncoder) choice(index int) *sentChoice {
	for len(s.choices) <= index {
		s.choices = append(s.choices, sentChoice{})
	}
	return &s.choices[index]
}

func (s *streamEncoder) Pass(dst []byte, e *core.Event) []byte {
	raw, data := e.Raw, rawjson.Value(e.Data)
	if data == nil {
		return append(dst, raw...)
	}
	if e.Label == labelBeside && s.choice(e.Choice).calls == 0 {
		return dst
	}
	if e.Kind == core.Reasoning && s.reasoningKey == "" {
		s.reasoningKey = cmp.Or(readChoice(data.Get("choices").First()).reasoningKey, "reasoning")
	}
	switch {
	case e.Binding != core.BindPrefix:
	case !s.interrupted:
		s.thought = append(s.thought[:0], sourceDelta(data)...)
	case e.Kind == core.Reasoning: // clients would join its details, and its signature, to those that were cut off
		return s.Say(dst, e.Kind, e.Text)
	default:
		return dst
	}
	if e.Kind == core.Text && raw == nil && s.envelope == nil && e.Label != labelRole { // the role may have been left out with the reasoning
		data = withChoice(data, "delta", s.withRole(e.Choice, sourceDelta(data)))
	}
	if e.Label == labelRole {
		c := s.choice(e.Choice)
		if c.role && s.resumed > 0 { // openai-python would join the two
			if e.Kind == core.Opening {
				return dst
			}
			raw, data = nil, withChoice(data, "delta", sourceDelta(data).Without("role"))
		}
		c.role = true
	}
	if e.Kind == core.Content && !sourceDelta(data).Get("refusal").Blank() {
		dst = s.partRefusals(dst, e.Choice)
	}
	return s.forward(dst, raw, data)
}

// partRefusals puts a blank line between two attempts' refusals, which a client would run together.
func (s *streamEncoder) partRefusals(dst []byte, choice int) []byte {
	earlier := s.refusedIn
	s.refusedIn = s.resumed + 1
	if earlier == 0 || earlier == s.refusedIn {
		return dst
	}
	return frame.AppendSSE(dst, "", s.own(choice, rawjson.Object("refusal", "\n\n"), nil))
}

// forward writes a chunk under the response's one id.
func (s *streamEncoder) forward(dst, raw []byte, data rawjson.Value) []byte {
	switch {
	case s.envelope == nil:
		if !data.Get("id").Blank() {
			s.envelope = slices.Clone(lean(data.Without("choices", "usage", "error", "obfuscation", "prompt_filter_results")))
		}
	case s.resumed > 0:
		if id := s.envelope.Get("id"); !data.Get("id").Blank() && !bytes.Equal(id, data.Get("id")) {
			raw, data = nil, data.With("id", id)
		}
	}
	if raw != nil {
		return append(dst, raw...)
	}
	return frame.AppendSSE(dst, "", data)
}

// own returns a chunk of our making.
func (s *streamEncoder) own(choice int, delta rawjson.Value, finish any) rawjson.Value {
	if s.envelope == nil {
		s.envelope = newEnvelope(s.request, "chat.completion.chunk")
	}
	return s.envelope.With("choices", rawjson.Array(rawjson.Object("index", choice, "delta", delta, "finish_reason", finish)))
}

func newEnvelope(r *core.Request, object string) rawjson.Value {
	return rawjson.Object("id", "chatcmpl-"+rand.Text(), "object", object, "created", 0, "model", r.Model)
}

// withRole adds the role to a choice's first delta.
func (s *streamEncoder) withRole(choice int, delta rawjson.Value) rawjson.Value {
	if c := s.choice(choice); !c.role {
		c.role = true
		return merge(rawjson.Object("role", "assistant"), delta)
	}
	return delta
}

func (s *streamEncoder) Say(dst []byte, kind core.Kind, text []byte) []byte {
	return s.SayIn(dst, 0, kind, text)
}

// SayIn implements [core.ChoiceSayer].
func (s *streamEncoder) SayIn(dst []byte, choice int, kind core.Kind, text []byte) []byte {
	key := "content"
	if kind == core.Reasoning {
		key = cmp.Or(s.reasoningKey, "reasoning_content")
	}
	return frame.AppendSSE(dst, "", s.own(choice, s.withRole(choice, rawjson.Object(key, text)), nil))
}

// Call writes the header alone and then the arguments, as OpenAI does.
func (s *streamEncoder) Call(dst []byte, c *core.Call) []byte {
	if c.BuiltIn {
		return s.unknownCall(dst, c)
	}
	sent := s.choice(c.Choice)
	index, legacy := sent.calls, isLegacy(s.request, c)
	sent.calls, sent.forCalls = index+1, "tool_calls"
	header := rawjson.Object("tool_calls", rawjson.Array(callEntry(c, nil).With("index", index)))
	if legacy {
		sent.forCalls, header = "function_call", rawjson.Object("function_call", rawjson.Object("name", c.Name, "arguments", ""))
	}
	header = s.withRole(c.Choice, header)
	if len(c.Sources) > 0 {
		dst = s.forward(dst, nil, withChoice(c.Sources[0], "delta", header))
	} else {
		dst = frame.AppendSSE(dst, "", s.own(c.Choice, header, nil))
	}

	outer, inner := argumentKeys(c)
	function := rawjson.Object(inner, "")
	delta := rawjson.Object("tool_calls", rawjson.Array(rawjson.Object("index", index, outer, function)))
	if legacy {
		delta = rawjson.Object("function_call", function)
	}
	empty := frame.AppendSSE(nil, "", s.own(c.Choice, delta, nil))
	gap := bytes.LastIndex(empty, []byte(`""`)) // each piece is written once, straight into its place
	for piece := range rawjson.Pieces(c.Args, core.MaxPiece) {
		dst = append(rawjson.AppendString(append(dst, empty[:gap]...), piece), empty[gap+2:]...)
	}
	return dst
}

// unknownCall writes a call of a kind that we cannot read in the pieces that it came in.
func (s *streamEncoder) unknownCall(dst []byte, c *core.Call) []byte {
	sent := s.choice(c.Choice)
	for _, source := range c.Sources {
		entry := unknownEntry(source, c.ID).With("index", sent.calls)
		dst = s.forward(dst, nil, withChoice(source, "delta", s.withRole(c.Choice, rawjson.Object("tool_calls", rawjson.Array(entry)))))
	}
	sent.calls++
	return dst
}

// KeepAlive prefers an empty delta, since SDKs hide comments from the watchdogs above them.
func (s *streamEncoder) KeepAlive(dst []byte) []byte {
	if s.envelope == nil {
		return append(dst, frame.Comment...)
	}
	return frame.AppendSSE(dst, "", s.own(0, rawjson.Object(), nil))
}

// Fail gives a numeric code, which is what makes the AI SDK and opencode retry.
func (*streamEncoder) Fail(dst []byte, f core.Failure) []byte {
	return frame.AppendSSE(dst, "", errorObject(f, rawjson.Int(f.Status)))
}
