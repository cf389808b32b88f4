package heal

import (
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/dialect"
)

// dialects returns those that have messages of their own, in the order in which they are listed.
func dialects() []dialect.Entry {
	rank := func(d dialect.Entry) int { return d.History.Habits().Rank }
	list := slices.DeleteFunc(slices.Clone(dialect.All), func(d dialect.Entry) bool { return rank(d) == 0 })
	slices.SortFunc(list, func(a, b dialect.Entry) int { return rank(a) - rank(b) })
	return list
}

func names(list []dialect.Entry) (out []string) {
	for _, d := range list {
		out = append(out, d.Name())
	}
	return out
}

// A reading is what one dialect makes of a conversation.
type reading struct {
	dialect         dialect.Entry
	messages, parts int
	signs           bool
}

func (c *conversation) readAs(d dialect.Entry) reading {
	r := reading{dialect: d}
	rules, habits := d.History.Rules(), d.History.Habits()
	r.signs = slices.ContainsFunc(habits.RequestKeys, func(key string) bool { return c.request.Get(key) != nil })
	var parts []history.Part
	for _, raw := range c.messages {
		m := history.Message{Raw: raw}
		parts = d.History.Read(&m, parts[:0])
		r.parts += len(parts)
		if len(parts) > 0 || m.Stored || m.Content != nil && isMessage(&m, rules) || m.EmptyCalls {
			r.messages++
		}
		r.signs = r.signs || m.EmptyCalls
		for i := range parts {
			r.signs = r.signs || habits.Owns != nil && habits.Owns(&parts[i])
		}
	}
	return r
}

// isMessage allows for Gemini's messages, whose role is optional, and for the steps of Interactions, which have none.
func isMessage(m *history.Message, rules history.Rules) bool {
	return m.Raw.Get("role").IsString() || m.Role == history.User || rules.ContentKey == "parts"
}

const tooManyEntries = "the conversation has more messages, calls and results than the limit of %d"

// candidates returns the dialects that c may be in, of which there is at least one.
func (f *file) candidates(c *conversation, chosen string) ([]dialect.Entry, error) {
	var all []reading
	for _, d := range dialects() {
		if c.request != nil && d.History.Rules().ListKey != c.key {
			continue
		}
		r := c.readAs(d)
		if len(c.messages)+r.parts > history.MaxEntries {
			return nil, f.errorAt(c.span, tooManyEntries, history.MaxEntries)
		}
		if r.messages > 0 || len(c.messages) == 0 {
			all = append(all, r)
		}
	}
	if len(all) == 0 {
		return nil, f.errorAt(c.span, `no messages found: expected a request with "messages", "input" or "contents", a list of messages, or a message on each line`)
	}
	// Calls and results say the most. A dialect that sees none of them would call anything healthy.
	all = prefer(all, func(r reading) bool { return r.parts > 0 })
	if at := slices.IndexFunc(all, func(r reading) bool { return r.dialect.Name() == chosen }); at >= 0 {
		return []dialect.Entry{all[at].dialect}, nil
	}
	// Signs settle between dialects that read the same parts, and not for a file that mixes kinds of them.
	if !slices.ContainsFunc(all, func(r reading) bool { return r.parts > 0 && r.dialect.History.Habits().Owns == nil }) {
		all = prefer(all, func(r reading) bool { return r.signs })
	}
	var found []dialect.Entry
	for _, r := range all {
		found = append(found, r.dialect)
	}
	if chosen != "" {
		return nil, f.errorAt(c.span, "the conversation is not %s; it looks like %s", chosen, strings.Join(names(found), " or "))
	}
	return found, nil
}

// prefer returns the readings that pass a test, or all of them if none does.
func prefer(all []reading, test func(reading) bool) []reading {
	if !slices.ContainsFunc(all, test) {
		return all
	}
	return slices.DeleteFunc(all, func(r reading) bool { return !test(r) })
}
