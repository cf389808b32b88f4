// Package history heals conversations that a strict provider would refuse.
//
// The work has three steps, none of which knows a dialect: read the messages
// through a Shape, pair results with calls and note what is wrong, and, only
// if something is, write the list again.
//
// A cure is narrower: it changes only what one kind of refusal complains of. See [Cure].
package history

import (
	"cmp"
	"regexp"
	"slices"
)

// MaxEntries is the most messages, calls and results, taken together, that are
// looked at. No context window holds more, and it bounds the memory that tiny messages can claim.
const MaxEntries = 1 << 16

// Options are the choices that healing leaves to the user.
type Options struct {
	// DropErrors removes model messages that hold nothing but text matching one of these.
	DropErrors []*regexp.Regexp

	// Lockstep wants one result next to each call, even where the provider would wait for it or take several.
	Lockstep bool
}

// NoMessage is the Message of a Change to some other part of the request.
const NoMessage = -1

// A Change is one thing that was healed or cured.
type Change struct {
	Kind         string
	Tool, CallID string
	Message      int    // index in the original list, or NoMessage
	Detail       string // holds no text from the conversation
}

// Heal returns body, a request that is one valid JSON object, with its
// conversation mended, and the changes in the order of the messages. A healthy
// or unrecognisable request comes back as body itself and nil.
func Heal(shape Shape, body []byte, o Options) ([]byte, []Change) {
	t := Treatment{Shape: shape, Body: body}
	t.Heal(o)
	return t.Body, t.Changes
}

// DropErrors is Heal that only removes the model messages which hold nothing but text matching a pattern.
func DropErrors(shape Shape, body []byte, patterns []*regexp.Regexp) ([]byte, []Change) {
	if len(patterns) == 0 {
		return body, nil
	}
	t := Treatment{Shape: shape, Body: body}
	t.run(Options{DropErrors: patterns}, func(l *ledger) {
		l.group()
		l.spareMessages()
		l.rules.Unpaired = true // so that no result is moved or added
	})
	return t.Body, t.Changes
}

// spareMessages keeps rewrite from mending what lies inside single messages.
func (l *ledger) spareMessages() {
	for at := range l.messages {
		l.messages[at].Instead, l.messages[at].EmptyCalls = nil, false
	}
}

// examine finds everything that is wrong, and mends what lies inside single parts.
func (l *ledger) examine() {
	l.examinePairs()
	l.mendParts()
	l.renameSequels()
	slices.SortStableFunc(l.changes, byMessage)
}

// healPairs is examine for nothing but results that are missing or out of place.
func (l *ledger) healPairs() {
	l.spareMessages()
	l.examinePairs()
}

func (l *ledger) examinePairs() {
	l.group()
	if !l.rules.Unpaired {
		l.pair()
		l.place()
	}
}

func byMessage(a, b Change) int { return cmp.Compare(a.Message, b.Message) }

func (l *ledger) note(kind string, p *Part, detail string) {
	name := p.Name
	if p.IsResult && p.mate != none {
		name = l.parts[p.mate].Name
	}
	l.changes = append(l.changes, Change{
		Kind: kind, Tool: name.Text(), CallID: p.ID.Text(), Message: l.messages[p.message].index, Detail: detail,
	})
}
