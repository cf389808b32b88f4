// Package heal mends or rolls back conversations that were saved to a file.
package heal

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/dialect"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// Options say how a file is to be treated.
type Options struct {
	Dialect    string // "" to detect it
	Rollback   bool
	DropErrors []*regexp.Regexp

	Cures   []core.Cure // are all applied
	Refusal []core.Cure // are a refusal's candidates, of which the first that changes anything is applied
}

// steps returns what is done to a conversation, in order.
func (o Options) steps(d dialect.Entry, cures []core.Cure) []func(*history.Treatment) {
	steps := []func(*history.Treatment){
		func(t *history.Treatment) { restore(d, t) },
		func(t *history.Treatment) {
			for i, before := 0, len(t.Changes); i < len(o.Refusal) && len(t.Changes) == before; i++ {
				t.Cure(o.Refusal[i])
			}
		},
	}
	for _, cure := range cures {
		steps = append(steps, func(t *history.Treatment) { t.Cure(cure) })
	}
	return append(steps, func(t *history.Treatment) { t.Heal(history.Options{DropErrors: o.DropErrors}) })
}

// A Report says what was found in a file.
type Report struct {
	Agent    string   `json:"agent,omitempty"` // whose session log it is
	Dialects []string `json:"dialects"`        // several if they all give the same result
	Messages int      `json:"messages"`
	Changes  []Change `json:"changes"` // after a rollback, the faults that caused it

	RemovedMessages int    `json:"removed_messages"`
	RemovedFile     string `json:"removed_file,omitempty"`
	BackupFile      string `json:"backup_file,omitempty"`
}

// A Change is a [history.Change] with its place in the file.
type Change struct {
	Line    int    `json:"line"`
	Message int    `json:"message"` // counts from 1 in its conversation; 0 is the rest of the request
	Kind    string `json:"kind"`
	Tool    string `json:"tool,omitempty"`
	CallID  string `json:"call_id,omitempty"`
	Detail  string `json:"detail,omitempty"`
}

// cutLine is the kind of Change for a last line that was not written to its end.
const cutLine = "history-cut-line"

// A Result is a file's new contents, and what a rollback took out of it.
type Result struct {
	Report
	Document, Removed []byte
}

// File heals the conversations in data, which is JSON or JSON Lines.
func File(data []byte, o Options) (*Result, error) {
	if o.Dialect != "" && !slices.Contains(names(dialects()), o.Dialect) {
		return nil, fmt.Errorf("no dialect is named %q; there are %s", o.Dialect, strings.Join(names(dialects()), ", "))
	}
	f, err := parse(data, o.Rollback)
	if err != nil {
		return nil, err
	}
	if f.agent != nil {
		return f.healLog(o)
	}
	r := &Result{Report: Report{Dialects: []string{}, Changes: []Change{}}}
	var edits []rawjson.Edit
	for _, c := range f.conversations {
		out, err := f.treat(c, o)
		if err != nil {
			return nil, err
		}
		r.add(f, c, out, o.Rollback)
		if out.changes != nil {
			edits = append(edits, c.edit(out))
		}
	}
	if f.torn != nil {
		edits = append(edits, rawjson.Edit{Old: f.torn})
	}
	f.setTornAside(r)
	r.Document = rawjson.Apply(data, edits)
	return r, nil
}

func (f *file) setTornAside(r *Result) {
	if f.torn != nil {
		r.Changes = append(r.Changes, Change{Line: f.line(f.torn), Message: r.Messages + 1, Kind: cutLine})
		r.Removed, r.RemovedMessages = append(r.Removed, f.torn...), r.RemovedMessages+1
	}
}

func (c *conversation) edit(out outcome) rawjson.Edit {
	if c.request != nil && out.request != nil {
		return rawjson.Edit{Old: c.request, New: out.request}
	}
	return rawjson.Edit{Old: c.span, New: c.restore(out.list)}
}

func placed(c history.Change, line int) Change {
	return Change{Line: line, Message: c.Message + 1, Kind: c.Kind, Tool: c.Tool, CallID: c.CallID, Detail: c.Detail}
}

func (r *Result) add(f *file, c *conversation, out outcome, rollback bool) {
	r.Messages += len(c.messages)
	for _, name := range out.dialects {
		if !slices.Contains(r.Dialects, name) {
			r.Dialects = append(r.Dialects, name)
		}
	}
	for _, change := range out.changes {
		if rollback {
			change.Detail = "" // it tells of a mending that did not happen
		}
		at := c.request
		if change.Message != history.NoMessage {
			at = c.messages[change.Message]
		}
		r.Changes = append(r.Changes, placed(change, f.line(at)))
	}
	if rollback && out.changes != nil {
		r.RemovedMessages += len(c.messages) - out.keep
		r.Removed = append(append(r.Removed, c.restore(slice(c.list, out.keep, len(c.messages)))...), c.newline...)
	}
}

// An outcome is what becomes of one conversation.
type outcome struct {
	dialects []string
	list     rawjson.Value
	request  rawjson.Value // which holds list; nil after a rollback
	changes  []history.Change
	keep     int
}

// treat reads a conversation in every dialect that it may be in. They have to agree.
func (f *file) treat(c *conversation, o Options) (outcome, error) {
	if err := f.validate(c, o.Dialect != ""); err != nil {
		return outcome{}, err
	}
	candidates, err := f.candidates(c, o.Dialect)
	if err != nil {
		return outcome{}, err
	}
	out := c.treatAs(candidates[0], o)
	for _, other := range candidates[1:] {
		if !bytes.Equal(out.list, c.treatAs(other, o).list) {
			return outcome{}, f.errorAt(c.span, "the conversation could be %s, and they are healed differently; choose one with --dialect",
				strings.Join(names(candidates), " or "))
		}
	}
	out.dialects = names(candidates)
	return out, nil
}

func (c *conversation) treatAs(d dialect.Entry, o Options) outcome {
	shape := d.History
	key, body := shape.Rules().ListKey, c.request
	if body == nil {
		body = rawjson.Object(key, c.list)
	}
	if !o.Rollback {
		t := history.Treatment{Shape: shape, Body: body}
		for _, step := range o.steps(d, o.Cures) {
			step(&t)
		}
		slices.SortStableFunc(t.Changes, func(a, b history.Change) int { return a.Message - b.Message })
		return outcome{list: rawjson.Value(t.Body).Get(key), request: t.Body, changes: t.Changes}
	}
	keep, faults := history.Checkpoint(shape, body)
	if faults == nil {
		return outcome{list: c.list}
	}
	return outcome{list: slice(c.list, 0, keep), changes: faults, keep: keep}
}

// slice returns an array of some of the values of list, spaced as they were.
func slice(list rawjson.Value, from, to int) rawjson.Value {
	if from == to {
		return rawjson.Array()
	}
	values := list.List()
	start := func(i int) int { return rawjson.Offset(list, values[i]) }
	end := func(i int) int { return start(i) + len(values[i]) }
	return slices.Concat(list[:start(0)], list[start(from):end(to-1)], list[end(len(values)-1):])
}
