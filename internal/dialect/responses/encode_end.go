package responses

import (
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

func (s *encoder) Close(dst []byte, c core.Closing) []byte {
	s.closed = true
	var terminal *outgoing
	var unstreamed []core.Event
	for _, e := range c.Tail {
		switch {
		case e.Label == labelDocument && c.Untouched && !s.streams:
			return append(dst, e.Raw...)
		case e.Label == labelTerminal:
			terminal = &outgoing{raw: e.Raw, data: e.Data}
		case e.Label == labelUnstreamed:
			unstreamed = append(unstreamed, e)
		}
	}
	if dst = s.begin(dst); terminal == nil {
		terminal = own("", "response", s.response.With("status", "completed"))
	}
	response := terminal.data.Get("response")
	stated := response.Get("output").List()
	for _, it := range s.unfinished() {
		dst = s.closeItem(dst, it, nil)
	}

	output := s.output(stated)
	for _, e := range unstreamed {
		output = slices.Insert(output, min(e.Index, len(output)), e.Data)
	}
	if !slices.EqualFunc(output, stated, sameValue) || !response.Get("output").IsArray() {
		response = response.With("output", rawjson.Array(output...)).Without("output_text")
	}
	response = s.withID(withFinish(response, terminal.data.Get("type"), c.Finish))
	if !s.streams {
		return append(dst, response...)
	}
	if terminal.kind = "response.completed"; response.Get("status").Is("incomplete") {
		terminal.kind = "response.incomplete"
	}
	return s.write(dst, terminal.set("type", rawjson.String(terminal.kind)).set("response", response))
}

// output lists the items that the client was sent, in the words of the upstream's final output where that has them.
func (s *encoder) output(stated []rawjson.Value) []rawjson.Value {
	output := make([]rawjson.Value, len(s.items))
	for i, it := range s.items {
		switch {
		case it.source < 0 || it.source >= len(stated) || !stated[it.source].IsObject():
			output[i] = it.value
		case it.done == nil:
			output[i] = it.final(stated[it.source])
		default:
			output[i] = stated[it.source]
			for _, key := range []string{"id", "type", "status", "call_id", "name", "namespace", functionForm.key, customForm.key} {
				if v := it.value.Get(key); v != nil || key == "id" {
					output[i] = amend(output[i], key, v)
				}
			}
		}
	}
	return output
}

// withFinish sets a response's status. kind is the type of the upstream's terminal event.
func withFinish(response, kind rawjson.Value, finish core.Finish) rawjson.Value {
	status, reason := response.Get("status"), response.Get("incomplete_details", "reason").Text()
	switch {
	case finish == core.AtCap && incompleteClass(reason) != core.Capped:
		return response.With("status", "incomplete").With("incomplete_details", rawjson.Object("reason", "max_output_tokens"))
	case finish == core.WithCalls || finish == core.Normal:
		return amend(amend(response, "status", rawjson.String("completed")), "incomplete_details", rawjson.Null)
	case kind.Is("response.incomplete") || reason != "":
		return amend(response, "status", rawjson.String("incomplete"))
	case status.Blank() || kind.Is("response.completed") && status.Is("in_progress"):
		return response.With("status", "completed")
	}
	return response
}

// Fail says it twice. The SDKs raise only on the error event, some reading its flat
// members and some the nested ones, and Codex acts only on response.failed.
func (s *encoder) Fail(dst []byte, f core.Failure) []byte {
	s.takeBackCalls()
	failure := errorObject(f)
	code, message := failure.Get("code").Or(failure.Get("type")).Or(rawjson.String("server_error")), failure.Get("message")
	if !code.IsString() {
		code = rawjson.String(code)
	}
	dst = s.write(s.begin(dst), own("error", "code", code, "message", message, "param", failure.Get("param").Or(rawjson.Null), "error", failure.With("code", code)))
	failed := s.response.With("status", "failed").With("error", rawjson.Object("code", code, "message", message))
	return s.write(dst, own("response.failed", "response", failed))
}

// A mark is the encoder's state before the first call.
type mark struct {
	items, sequence int
	begun           bool
}

func (s *encoder) mark() *mark { return &mark{len(s.items), s.sequence, s.response != nil} }

// takeBackCalls forgets the calls, once the turn has thrown their bytes away.
func (s *encoder) takeBackCalls() {
	if m := s.released; m != nil {
		s.items, s.sequence, s.finished = s.items[:m.items], m.sequence, min(s.finished, m.items)
		if s.released, s.current = nil, nil; !m.begun {
			s.response = nil
		}
	}
}
