package responses

import (
	"bytes"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/gather"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

func (s *encoder) Close(dst []byte, c core.Closing) []byte {
	s.closed = true
	if body, _ := gather.Verbatim(c); body != nil && !s.streams {
		return append(dst, body...)
	}
	var terminal *outgoing
	var terminator []byte
	var unstreamed []core.Event
	for _, e := range c.Tail {
		switch e.Label {
		case labelTerminal:
			kind := rawjson.Value(e.Data).Get("type").Text()
			terminal = &outgoing{kind: kind, raw: e.Raw, data: e.Data, theirs: kind != ""}
		case labelTerminator:
			terminator = e.Raw
		case labelUnstreamed:
			unstreamed = append(unstreamed, e)
		}
	}
	dst = s.begin(dst)
	if terminal == nil {
		terminal = own("", "response", s.response.With("status", "completed"))
	}
	response := terminal.data.Get("response")
	// ChatGPT's backend leaves the final output empty, but the SDKs read their calls from it.
	hidesCalls := s.released != nil && response.Get("output").Blank()
	asCame := c.Untouched && s.streams && terminal.theirs && !s.changed && !hidesCalls
	for _, it := range s.unfinished() {
		if !asCame || it.done != nil {
			dst = s.closeItem(dst, it, nil)
		}
	}
	if !c.Untouched {
		dst = s.endReasoning(dst)
	}

	response = s.withID(s.withOutput(response, unstreamed, asCame))
	if asCame {
		return append(s.write(dst, terminal.set("response", response)), terminator...)
	}
	response = withFinish(response, terminal.data.Get("type"), c.Finish)
	if !s.streams {
		return s.inputs.fill(dst, response)
	}
	terminal.kind = "response.completed"
	if response.Get("status").Is("incomplete") {
		terminal.kind = "response.incomplete"
	}
	return append(s.write(dst, terminal.set("type", rawjson.String(terminal.kind)).set("response", response)), terminator...)
}

// withOutput returns a response that lists the items which the client was sent, in its own words
// where it has them. One that goes out as it came may leave items out, as ChatGPT's backend does.
func (s *encoder) withOutput(response rawjson.Value, unstreamed []core.Event, asCame bool) rawjson.Value {
	stated := response.Get("output").List()
	var output []rawjson.Value
	for _, it := range s.items {
		switch {
		case it.source >= 0 && it.source < len(stated) && stated[it.source].IsObject():
			output = append(output, it.listed(stated[it.source]))
		case !asCame:
			output = append(output, it.value)
		}
	}
	for _, e := range unstreamed {
		output = slices.Insert(output, min(e.Index, len(output)), e.Data)
	}
	if slices.EqualFunc(output, stated, sameValue) && (asCame || response.Get("output").IsArray()) {
		return response
	}
	response = response.With("output", rawjson.Array(output...))
	if asCame {
		return response
	}
	return response.Without("output_text")
}

// listed returns the final output's view of an item, with what the turn has changed in it.
func (it *sentItem) listed(item rawjson.Value) rawjson.Value {
	item = it.final(item)
	if it.done == nil {
		return item
	}
	if it.kind == customForm.item && item.Get("type").Is(functionForm.item) {
		return it.value
	}
	if id := it.value.Get("id"); bytes.Contains(id, []byte(longMark)) {
		item = item.With("id", id)
	}
	for _, key := range []string{"type", "call_id", "name", functionForm.key, customForm.key} {
		if v := it.value.Get(key); v != nil {
			item = amend(item, key, v)
		}
	}
	if item.Get("status").Present() {
		item = amend(item, "status", it.value.Get("status").Or(item.Get("status")))
	}
	if namespace := it.value.Get("namespace"); !namespace.Blank() || !item.Get("namespace").Blank() {
		item = amend(item, "namespace", namespace)
	}
	return item
}

// withFinish sets a response's status. kind is the type of the upstream's terminal event.
func withFinish(response, kind rawjson.Value, finish core.Finish) rawjson.Value {
	status, reason := response.Get("status"), response.Get("incomplete_details", "reason").Text()
	switch {
	case finish == core.AtCap && incompleteClass(reason) != core.Capped:
		return response.With("status", "incomplete").With("incomplete_details", rawjson.Object("reason", "max_output_tokens"))
	case finish == core.WithCalls && !stoppedByClient(reason) || finish == core.Normal:
		return amend(amend(response, "status", rawjson.String("completed")), "incomplete_details", rawjson.Null)
	case kind.Is("response.incomplete") || reason != "":
		return amend(response, "status", rawjson.String("incomplete"))
	case status.Blank() || kind.Is("response.completed") && status.Is("in_progress"):
		return response.With("status", "completed")
	}
	return response
}

// Fail passes the provider's response.failed on, and says any other error twice. The SDKs raise only on
// the error event, some reading its flat members and some the nested ones, and Codex acts only on response.failed.
func (s *encoder) Fail(dst []byte, f core.Failure) []byte {
	s.takeBackCalls()
	dst = s.endReasoning(s.begin(dst))
	provider := rawjson.Value(f.Provider)
	if provider.Get("type").Is(typeFailed) {
		failed := &outgoing{kind: typeFailed, data: provider, theirs: true}
		return s.write(dst, failed.set("response", s.withID(provider.Get("response"))))
	}
	failure := errorObject(f)
	code := failure.Get("code").Or(failure.Get("type")).Or(rawjson.String("server_error"))
	if !code.IsString() {
		code = rawjson.String(code)
	}
	failure = failure.With("code", code)
	event := own("error")
	if provider.Get("type").Is("error") || provider.Get("error").IsObject() {
		event.data = provider.With("type", "error")
	}
	event.set("code", code).set("message", failure.Get("message")).set("param", failure.Get("param").Or(rawjson.Null)).set("error", failure)
	dst = s.write(dst, event)
	return s.write(dst, own(typeFailed, "response", s.response.With("status", "failed").With("error", failure)))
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
		s.released, s.current = nil, nil
		if !m.begun {
			s.response = nil
		}
	}
}
