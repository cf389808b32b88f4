package blocks

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A Spelling writes a dialect's whole blocks.
type Spelling struct {
	Say    func(kind core.Kind, text []byte) rawjson.Value
	Call   func(*core.Call) rawjson.Value
	Result func(call *core.Call, failure string) rawjson.Value

	// Tell returns what a user says.
	Tell func(text string) rawjson.Value

	// Thought returns the text and the signature of a block of reasoning, and reports whether it is one.
	Thought func(block rawjson.Value) (text, signature rawjson.Value, ok bool)

	// Alternates is set if a role may not speak twice in a row.
	Alternates bool
}

// noReply stands in for a message of the model that would be empty.
const noReply = "(no reply)"

const goOn = core.Mark + "Your last reply was cut off. Go on from where it stopped, and do not repeat what you have said. " +
	"If you were about to call a tool, make the call now."

// Rewrite returns a request's body with the messages that c calls for.
func (s *Spelling) Rewrite(body rawjson.Value, c core.Change) rawjson.Value {
	var said, answer []rawjson.Value
	ends := 0 // how many of said may end a message: one that ends in thinking is refused
	for _, b := range c.Continue {
		if b.Raw != nil {
			said = append(said, b.Raw)
		} else if b.Kind == core.Text && len(bytes.TrimSpace(b.Text)) > 0 {
			said = append(said, s.Say(core.Text, b.Text))
			ends = len(said)
		}
	}
	if c.Feedback != nil {
		failed, results := s.feedback(c.Feedback)
		said, answer = append(said, failed...), results
		if len(failed) > 0 {
			ends = len(said)
		}
	} else if ends > 0 {
		answer = append(answer, s.Tell(goOn))
	}
	if answer == nil {
		return body
	}
	return body.With("messages", s.exchange(body.Get("messages"), said[:ends], answer))
}

func (s *Spelling) text(text string) rawjson.Value { return s.Say(core.Text, []byte(text)) }

// feedback returns a failed turn and the answer to it. A foreign call has no known kind of result, and is left out.
func (s *Spelling) feedback(f *core.Feedback) (said, answer []rawjson.Value) {
	if strings.TrimSpace(f.Text) != "" {
		said = append(said, s.text(f.Text))
	}
	for i := range f.Calls {
		if call := &f.Calls[i]; !call.FreeForm {
			said, answer = append(said, s.Call(call)), append(answer, s.Result(call, f.Results[i]))
		}
	}
	if answer == nil {
		answer = append(answer, s.Tell(Describe(f)))
	}
	return said, answer
}

// Describe returns feedback in words alone, for a request that has no place for the failed calls themselves.
func Describe(f *core.Feedback) string {
	var lines []string
	for i, c := range f.Calls {
		lines = append(lines, fmt.Sprintf("%sYou have already tried to answer by calling %s with %s\n%s", core.Mark, c.Name, c.Args, f.Results[i]))
	}
	return cmp.Or(f.Note, strings.Join(lines, "\n"), goOn)
}

// exchange appends the model's blocks and the user's to a list of messages.
func (s *Spelling) exchange(messages rawjson.Value, said, answer []rawjson.Value) rawjson.Value {
	user := Message("user", answer)
	switch last := Last(messages); {
	case s.Alternates && last.Get("role").Is("assistant"): // the reply went on from a prefill
		content := last.Get("content").Append(said...)
		return rawjson.Replace(messages, last, last.With("content", content)).Append(user)
	case len(said) > 0:
		return messages.Append(Message("assistant", said), user)
	case s.Alternates:
		return messages.Append(Message("assistant", []rawjson.Value{s.text(noReply)}), user)
	}
	return messages.Append(user)
}

// Message returns a message of blocks.
func Message(role string, content []rawjson.Value) rawjson.Value {
	return rawjson.Object("role", role, "content", rawjson.Array(content...))
}

// Last returns the last value of an array, or nil.
func Last(array rawjson.Value) (last rawjson.Value) {
	for _, v := range array.Elements() {
		last = v
	}
	return last
}

// ReadThinking reads Claude's thinking setting. A client may ask for the rejection of thinking that no longer fits.
func ReadThinking(r *core.Request, thinking rawjson.Value) {
	if thinking.Get("block_binding", "prefix_mismatch_behavior").Is("error") {
		r.NoCures.Add(history.RefusedReasoning)
	}
}

// ReadToolChoice reads Claude's tool_choice, which Converse passes on among its additional fields.
func ReadToolChoice(r *core.Request, choice rawjson.Value) {
	r.Serial = choice.Get("disable_parallel_tool_use").True()
	switch choice.Get("type").Text() {
	case "none":
		r.NoCalls = true
	case "any":
		r.MustCall = true
	case "tool":
		r.MustCall, r.Allowed = true, []string{choice.Get("name").Text()}
	}
}
