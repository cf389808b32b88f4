package cloudcode

import (
	"bytes"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/decoding"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// A chunk passes through Gemini's decoder and encoder inside out: its wrapper, with the trace id
// and the credits, rides in it as a field, which is kept as any unknown one is.
const wrapperKey = "wholecallWrapper"

var (
	wrapperLead = []byte(`{"` + wrapperKey + `":`)
	hole        = rawjson.Value("0") // stands where the response was
)

// unwrap turns the JSON in a frame, or a document, inside out. What is damaged, or is an error, stays as it is.
func unwrap(raw []byte) []byte {
	start, end := bytes.IndexByte(raw, '{'), bytes.LastIndexByte(raw, '}')+1
	if start < 0 || end < start {
		return raw
	}
	outer, ok := rawjson.ParseObject(raw[start:end])
	if !ok && bytes.ContainsAny(raw[start:end], "\r\n") { // an event of several data lines
		f, err := new(frame.SSE).Open(raw)
		if err == nil && f.Kind == frame.Object {
			return unwrap(frame.AppendSSE(nil, "", f.Data))
		}
	}
	response := outer.Get("response")
	switch {
	case !ok:
		return raw
	case !decoding.Hollow(outer.Get("error")):
		return rawjson.Replace(raw, outer, outer.Without("response"))
	case !response.IsObject():
		return rawjson.Replace(raw, outer, slices.Concat(wrapperLead, outer, []byte("}")))
	}
	comma := []byte(",")
	if response.Blank() {
		comma = nil
	}
	return rawjson.Replace(raw, outer, slices.Concat(wrapperLead, rawjson.Replace(outer, response, hole), comma, response[1:]))
}

// wrap undoes unwrap. A chunk of our own making gets a wrapper of nothing else.
func wrap(chunk rawjson.Value) rawjson.Value {
	outer := chunk.Get(wrapperKey)
	if outer == nil {
		return rawjson.Object("response", chunk)
	}
	response := chunk.Without(wrapperKey)
	if rawjson.Offset(chunk, outer) == len(wrapperLead) { // so that even its white space stays
		response = slices.Concat([]byte("{"), bytes.TrimPrefix(chunk[len(wrapperLead)+len(outer):], []byte(",")))
	}
	if response.Blank() && !bytes.Equal(outer.Get("response"), hole) {
		return outer
	}
	return outer.With("response", response)
}

type decoder struct{ core.Decoder }

func (d *decoder) Decode(raw []byte, emit func(*core.Event)) bool {
	return d.Decoder.Decode(unwrap(raw), emit)
}

func (d *decoder) End(rest []byte, emit func(*core.Event)) core.Ending {
	return d.Decoder.End(unwrap(rest), emit)
}

type encoder struct {
	core.Encoder
	plain []byte // what Gemini's encoder has just written
}

func (e *encoder) Pass(dst []byte, event *core.Event) []byte {
	return e.write(dst, e.Encoder.Pass(e.plain[:0], event), wrap)
}

func (e *encoder) Say(dst []byte, kind core.Kind, text []byte) []byte {
	return e.write(dst, e.Encoder.Say(e.plain[:0], kind, text), wrap)
}

func (e *encoder) Call(dst []byte, c *core.Call) []byte {
	return e.write(dst, e.Encoder.Call(e.plain[:0], c), wrap)
}

func (e *encoder) Close(dst []byte, c core.Closing) []byte {
	return e.write(dst, e.Encoder.Close(e.plain[:0], c), wrap)
}

// Fail also puts the error where Gemini CLI looks, since it overlooks any that is outside the response:
// the message as text, and a finish that it retries, or else one that it does not.
func (e *encoder) Fail(dst []byte, f core.Failure) []byte {
	reason := "OTHER"
	if f.Retry {
		reason = "MALFORMED_FUNCTION_CALL"
	}
	content := rawjson.Object("role", "model", "parts", rawjson.Array(rawjson.Object("text", "\n\n"+f.Message)))
	response := rawjson.Object("candidates", rawjson.Array(rawjson.Object("content", content, "finishReason", reason, "index", 0)))
	return e.write(dst, e.Encoder.Fail(e.plain[:0], f), func(failure rawjson.Value) rawjson.Value {
		return failure.Without(wrapperKey).With("response", response)
	})
}

// write appends whole frames of any form, or a document, with each chunk changed.
func (e *encoder) write(dst, plain []byte, change func(rawjson.Value) rawjson.Value) []byte {
	if cap(plain) <= core.MaxPiece {
		e.plain = plain
	}
	for {
		start := bytes.IndexByte(plain, '{')
		if start < 0 {
			return append(dst, plain...)
		}
		end := start + new(frame.Array).Split(plain[start:])
		dst, plain = append(append(dst, plain[:start]...), change(plain[start:end])...), plain[end:]
	}
}
