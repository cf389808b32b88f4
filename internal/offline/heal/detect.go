package heal

import (
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/dialect/anthropic"
	"github.com/wholecall/wholecall/internal/dialect/bedrock"
	"github.com/wholecall/wholecall/internal/dialect/chat"
	"github.com/wholecall/wholecall/internal/dialect/gemini"
	"github.com/wholecall/wholecall/internal/dialect/ollama"
	"github.com/wholecall/wholecall/internal/dialect/responses"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A dialect is a shape, and the signs that tell it from others that read the same messages.
type dialect struct {
	name        string
	shape       history.Shape
	requestKeys []string
	owns        func(*history.Part) bool
}

var dialects = []dialect{
	{"chat", chat.History, []string{"max_completion_tokens", "stream_options", "response_format"}, func(p *history.Part) bool {
		return p.Args.IsString() && (p.Optional || p.Raw.Get("type").Present() || !p.ID.Blank()) || p.FreeForm
	}},
	{"responses", responses.History, nil, nil},
	{"anthropic", anthropic.History, []string{"anthropic_version", "stop_sequences"}, nil},
	{"gemini", gemini.History, nil, nil},
	{"ollama", ollama.History, []string{"options", "keep_alive", "think"}, func(p *history.Part) bool {
		return p.Args.IsObject() && !p.Raw.Get("type").Present() || p.IsResult && !p.Name.Blank()
	}},
	{"bedrock", bedrock.History, []string{"inferenceConfig", "toolConfig", "modelId"}, nil},
}

func names(list []dialect) (out []string) {
	for _, d := range list {
		out = append(out, d.name)
	}
	return out
}

// A reading is what one dialect makes of a conversation.
type reading struct {
	dialect
	messages, parts int
	signs           bool
}

func (d dialect) read(c *conversation) reading {
	r := reading{dialect: d}
	rules := d.shape.Rules()
	r.signs = slices.ContainsFunc(d.requestKeys, func(key string) bool { return c.request.Get(key) != nil })
	var parts []history.Part
	for _, raw := range c.messages {
		m := history.Message{Raw: raw}
		parts = d.shape.Read(&m, parts[:0])
		if r.parts += len(parts); len(parts) > 0 || m.Stored || m.Content != nil && isMessage(raw, rules) || m.EmptyCalls {
			r.messages++
		}
		r.signs = r.signs || m.EmptyCalls
		for i := range parts {
			r.signs = r.signs || d.owns != nil && d.owns(&parts[i])
		}
	}
	return r
}

// isMessage allows for Gemini's messages, whose role is optional.
func isMessage(raw rawjson.Value, rules history.Rules) bool {
	return raw.Get("role").IsString() || rules.ContentKey == "parts"
}

// candidates returns the dialects that c may be in, of which there is at least one.
func (f *file) candidates(c *conversation, chosen string) ([]dialect, error) {
	var all []reading
	for _, d := range dialects {
		if c.request != nil && d.shape.Rules().ListKey != c.key {
			continue
		}
		r := d.read(c)
		if len(c.messages)+r.parts > history.MaxEntries {
			return nil, f.errorAt(c.span, "the conversation has more messages, calls and results than the limit of %d", history.MaxEntries)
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
	if at := slices.IndexFunc(all, func(r reading) bool { return r.name == chosen }); at >= 0 {
		return []dialect{all[at].dialect}, nil
	}
	// Signs settle between dialects that read the same parts, and not for a file that mixes kinds of them.
	if !slices.ContainsFunc(all, func(r reading) bool { return r.parts > 0 && r.owns == nil }) {
		all = prefer(all, func(r reading) bool { return r.signs })
	}
	var found []dialect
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
