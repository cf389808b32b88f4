package heal

import (
	"bytes"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/dialect"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// maxRecords is the most lines of a session log, in which most lines are no message.
const maxRecords = 1 << 21

// A record is one line of a session log.
type record struct {
	raw  rawjson.Value
	end  []byte // the white space after it; nil for a new record
	line int    // in the file as it came; a new record has that of the one before it

	removed bool
	after   []*record // new records that follow it
}

// An agent is a program whose session logs can be read.
type agent struct {
	name, dialect string
	writes        func(record rawjson.Value) bool
	read          func(records []*record) session

	// cures are for what its provider always refuses.
	cures []core.Cure
}

// A session is the conversation that an agent would send if it resumed from a log.
type session interface {
	// messages also returns the records of each message, in order. Each has at least one.
	messages() ([]rawjson.Value, [][]*record)

	// cure returns the cure that the last turn's error names, if the log ends in a refusal.
	cure() (core.Cure, bool)

	// store changes the records to say these messages. origins is as in a history.Treatment.
	store(messages []rawjson.Value, origins []int)
}

var agents = []agent{claudeCode, codex}

// agentOf returns the agent whose log has these lines, or nil.
func agentOf(values []rawjson.Value) *agent {
	for i := range agents {
		if slices.ContainsFunc(values, agents[i].writes) {
			return &agents[i]
		}
	}
	return nil
}

// A sessionLog is a log under treatment.
type sessionLog struct {
	*file
	shape   history.Shape
	records []*record
}

func (f *file) healLog(o Options) (*Result, error) {
	if o.Dialect != "" && o.Dialect != f.agent.dialect {
		return nil, f.errorAt(f.values[0], "the file is a session log of %s, which is not %s but %s", f.agent.name, o.Dialect, f.agent.dialect)
	}
	l := sessionLog{file: f, shape: dialect.Named(f.agent.dialect).History}
	for _, v := range f.values {
		if err := f.validateRecord(v); err != nil {
			return nil, err
		}
		rest := f.data[rawjson.Offset(f.data, v)+len(v):]
		l.records = append(l.records, &record{raw: v, end: rest[:len(rest)-len(bytes.TrimLeft(rest, jsonSpace))], line: f.line(v)})
	}
	s := f.agent.read(l.records)
	messages, _ := s.messages()
	if history.Entries(l.shape, messages) > history.MaxEntries {
		return nil, f.errorAt(f.values[0], tooManyEntries, history.MaxEntries)
	}
	r := &Result{Report: Report{Agent: f.agent.name, Dialects: []string{f.agent.dialect}, Messages: len(messages), Changes: []Change{}}}
	cures := slices.Concat(o.Cures, f.agent.cures)
	if named, ok := s.cure(); ok {
		cures = append(cures, named)
	}
	if o.Rollback {
		l.rollBack(r, s, cures)
	} else {
		l.mend(r, s, o, cures)
	}
	r.Document = l.render(f.data[:rawjson.Offset(f.data, f.values[0])], l.records)
	f.setTornAside(r)
	return r, nil
}

func (l *sessionLog) body(messages []rawjson.Value) []byte {
	return rawjson.Object(l.shape.Rules().ListKey, rawjson.Array(messages...))
}

// maxRounds bounds mend. One round can leave work for the next, since a changed record may join other neighbours than before.
const maxRounds = 4

// mend stores each step before the next, so that there is never a doubt which block became which.
func (l *sessionLog) mend(r *Result, s session, o Options, cures []core.Cure) {
	for range maxRounds {
		found := len(r.Changes)
		for _, step := range o.steps(*dialect.Named(l.agent.dialect), cures) {
			s = l.take(step, s, r)
		}
		if len(r.Changes) == found {
			break
		}
		o.Refusal = nil // its next candidate is for a refusal that comes again
	}
	slices.SortStableFunc(r.Changes, func(a, b Change) int { return a.Line - b.Line })
}

// take carries out one step, and returns the session as it then is.
func (l *sessionLog) take(step func(*history.Treatment), s session, r *Result) session {
	messages, homes := s.messages()
	t := history.Treatment{Shape: l.shape, Body: l.body(messages)}
	step(&t)
	if t.Changes == nil {
		return s
	}
	before := map[*record]rawjson.Value{}
	for _, rec := range l.records {
		before[rec] = rec.raw
	}
	s.store(rawjson.Value(t.Body).Get(l.shape.Rules().ListKey).List(), t.Origins)
	for _, c := range t.Changes {
		r.Changes = append(r.Changes, placed(c, lineOf(c, homes[c.Message], before)))
	}
	l.records = settled(l.records)
	return l.agent.read(l.records)
}

// settled returns the records without those that are removed, and with those that are new.
func settled(records []*record) (out []*record) {
	for _, r := range records {
		if !r.removed {
			out = append(out, r)
		}
		out, r.after = append(out, r.after...), nil
	}
	return out
}

// rollBack cuts the log after the last record that the checkpoint needs.
func (l *sessionLog) rollBack(r *Result, s session, cures []core.Cure) {
	messages, homes := s.messages()
	keep, faults := history.Checkpoint(l.shape, l.body(messages), cures...)
	if faults == nil {
		return
	}
	for _, fault := range faults {
		fault.Detail = "" // it tells of a mending that does not happen
		r.Changes = append(r.Changes, placed(fault, lineOf(fault, homes[fault.Message], nil)))
	}
	cut := slices.Index(l.records, homes[keep][0])
	if keep > 0 {
		kept := homes[keep-1]
		cut = min(cut, slices.Index(l.records, kept[len(kept)-1])+1)
	}
	r.Removed, r.RemovedMessages = l.render(nil, l.records[cut:]), len(messages)-keep
	l.records = l.records[:cut]
}

// lineOf places a change among its message's records: on the one that names its call, or else on the first that changed.
func lineOf(c history.Change, home []*record, before map[*record]rawjson.Value) int {
	const mostSearched = 256 // which keeps the cost linear
	if len(home) == 1 {
		return home[0].line
	}
	id := rawjson.String(c.CallID)
	at := slices.IndexFunc(home[:min(len(home), mostSearched)], func(r *record) bool {
		old := before[r].Or(r.raw)
		if c.CallID != "" {
			return bytes.Contains(old, id)
		}
		return r.removed || !bytes.Equal(old.Get("message"), r.raw.Get("message"))
	})
	return home[max(at, 0)].line
}

func (l *sessionLog) render(start []byte, records []*record) []byte {
	out := slices.Clone(start)
	for i, r := range records {
		out = append(append(out, r.raw...), r.end...)
		if r.end == nil || len(r.end) == 0 && i < len(records)-1 && records[i+1].end == nil {
			out = append(out, l.newline...)
		}
	}
	return out
}

// insertAfter adds a new record behind r and behind those added to it before.
func (r *record) insertAfter(raw rawjson.Value) {
	r.after = append(r.after, &record{raw: raw, line: r.line})
}
