package responses

import (
	"bytes"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// An Event's Label is its type on the wire, except for the last group.
const (
	typeCreated    = "response.created"
	typeQueued     = "response.queued"
	typeInProgress = "response.in_progress"
	typeItemAdded  = "response.output_item.added"
	typeItemDone   = "response.output_item.done"
	typeFailed     = "response.failed"
	typeKeepAlive  = "keepalive"

	contentPartAdded = "response.content_part.added"
	contentPartDone  = "response.content_part.done"
	summaryPartAdded = "response.reasoning_summary_part.added"
	summaryPartDone  = "response.reasoning_summary_part.done"

	labelTerminal   = "terminal"   // the last event, its output in the order of the events' Index
	labelTerminator = "terminator" // the [DONE] that some servers send after it
	labelUnstreamed = "unstreamed" // an item that only the final output has, at position Index
	labelCallDone   = "call done"  // where among the other events a call's output_item.done came
	labelSlot       = "slot"       // the type of a call's first source, which gives its Index

	// impliedPrefix marks an event that the server left out. The turn needs it; the client did without.
	impliedPrefix = "implied "
)

const (
	messageType   = "message"
	reasoningType = "reasoning"
)

// A partList is one of the two lists in which an item keeps its text.
type partList struct {
	number                     int
	key, indexKey, added, done string
}

var (
	contentList = &partList{0, "content", "content_index", contentPartAdded, contentPartDone}
	summaryList = &partList{1, "summary", "summary_index", summaryPartAdded, summaryPartDone}
	partLists   = [...]*partList{contentList, summaryList}
)

// A textForm is one kind of text, and the words that the wire has for it.
type textForm struct {
	kind            core.Kind
	list            *partList
	item, part, key string
	delta, done     string
}

var (
	answerText    = &textForm{core.Text, contentList, messageType, "output_text", "text", "response.output_text.delta", "response.output_text.done"}
	refusalText   = &textForm{core.Content, contentList, messageType, "refusal", "refusal", "response.refusal.delta", "response.refusal.done"}
	summaryText   = &textForm{core.Reasoning, summaryList, reasoningType, "summary_text", "text", "response.reasoning_summary_text.delta", "response.reasoning_summary_text.done"}
	reasoningText = &textForm{core.Reasoning, contentList, reasoningType, "reasoning_text", "text", "response.reasoning_text.delta", "response.reasoning_text.done"}
	textForms     = [...]*textForm{answerText, summaryText, reasoningText, refusalText}
)

// formOfPart returns nil for a part that is not text.
func formOfPart(part rawjson.Value) *textForm {
	kind := part.Get("type")
	for _, form := range textForms {
		if kind.Is(form.part) {
			return form
		}
	}
	return nil
}

func (f *textForm) emptyPart() rawjson.Value {
	if f == answerText {
		return rawjson.Object("type", f.part, "annotations", rawjson.Array(), "logprobs", rawjson.Array(), f.key, "")
	}
	return rawjson.Object("type", f.part, f.key, "")
}

// textEvent returns a delta or done event for the part at an index.
func (f *textForm) textEvent(kind string, index int, key string, text []byte) rawjson.Value {
	var logprobs rawjson.Value
	if f == answerText {
		logprobs = rawjson.Array()
	}
	return rawjson.Object("type", kind, f.list.indexKey, index, key, text, "logprobs", logprobs)
}

// emptyItem returns a message or reasoning item that has just begun.
func emptyItem(kind string, id rawjson.Value) rawjson.Value {
	if kind == reasoningType {
		return rawjson.Object("id", id, "type", kind, "summary", rawjson.Array())
	}
	return rawjson.Object("id", id, "type", kind, "status", "in_progress", "role", "assistant", "content", rawjson.Array())
}

// A callForm is a kind of call whose input is streamed as text.
type callForm struct{ item, key, delta, done, idPrefix string }

var (
	functionForm = &callForm{"function_call", "arguments", "response.function_call_arguments.delta", "response.function_call_arguments.done", "fc_"}
	customForm   = &callForm{"custom_tool_call", "input", "response.custom_tool_call_input.delta", "response.custom_tool_call_input.done", "ctc_"}
	callForms    = [...]*callForm{functionForm, customForm}
)

func formOf(c *core.Call) *callForm {
	if c.FreeForm {
		return customForm
	}
	return functionForm
}

// sameValue reports whether two values are spelled alike, are the same string, or are both missing.
func sameValue(a, b rawjson.Value) bool {
	return bytes.Equal(a, b) || !a.Present() && !b.Present() || a.IsString() && b.IsString() && bytes.Equal(a.Bytes(), b.Bytes())
}

// amend is With, but leaves v's bytes alone if it already says that.
func amend(v rawjson.Value, key string, value rawjson.Value) rawjson.Value {
	if sameValue(v.Get(key), value) {
		return v
	}
	return v.With(key, value)
}

// idOf returns v if it is a usable id, and otherwise nil.
func idOf(v rawjson.Value) rawjson.Value {
	if !v.IsString() || v.Blank() {
		return nil
	}
	return v
}
