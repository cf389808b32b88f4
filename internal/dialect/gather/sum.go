package gather

import (
	"cmp"
	"iter"
	"slices"

	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// A Rule says how the values that a stream gives under one key add up.
type Rule uint8

const (
	// Latest keeps the last value that says something.
	Latest Rule = iota

	// Joined joins strings, appends lists, and adds objects up key by key.
	Joined

	// Indexed adds up those objects of the lists that have the same "index".
	Indexed
)

// maxDepth is how far Sum looks into a chunk. Anything deeper goes by Latest.
const maxDepth = 8

// Sum adds up a stream whose chunks have the shape of their document. Keys that rules does not list go by Latest.
func Sum(frames iter.Seq[frame.Frame], rules map[string]Rule) rawjson.Value {
	var total sum
	for f := range frames {
		if f.Kind == frame.Object {
			total.add(f.Data, Joined, rules, 0)
		}
	}
	return total.value()
}

type sum struct {
	latest rawjson.Value
	text   []byte

	keys    []string // in the order in which they came
	members map[string]*sum

	entries []*sum
	indexed map[int]*sum
	index   int
}

func (s *sum) add(v rawjson.Value, rule Rule, rules map[string]Rule, depth int) {
	switch {
	case v.Blank():
		s.latest = s.latest.Or(v)
	case rule == Latest || depth > maxDepth:
		s.latest = v
	case v.IsString():
		s.text = v.AppendText(s.text)
	case v.IsObject():
		for key, member := range v.Members() {
			s.member(string(key)).add(member, rules[string(key)], rules, depth+1)
		}
	case v.IsArray() && rule == Indexed:
		for _, entry := range v.Elements() {
			s.entry(entry.Get("index").IntOr(0)).add(entry, Joined, rules, depth+1)
		}
	case v.IsArray():
		for _, entry := range v.Elements() {
			s.entries = append(s.entries, &sum{latest: entry})
		}
	default:
		s.latest = v
	}
}

func (s *sum) member(key string) *sum {
	if s.members == nil {
		s.members = map[string]*sum{}
	}
	if s.members[key] == nil {
		s.keys, s.members[key] = append(s.keys, key), new(sum)
	}
	return s.members[key]
}

func (s *sum) entry(index int) *sum {
	if s.indexed == nil {
		s.indexed = map[int]*sum{}
	}
	if s.indexed[index] == nil {
		s.indexed[index] = &sum{index: index}
		s.entries = append(s.entries, s.indexed[index])
	}
	return s.indexed[index]
}

func (s *sum) value() rawjson.Value {
	switch {
	case s.entries != nil:
		return s.list()
	case s.text != nil:
		return rawjson.String(s.text)
	case s.keys != nil:
		pairs := make([]any, 0, 2*len(s.keys))
		for _, key := range s.keys {
			pairs = append(pairs, key, s.members[key].value())
		}
		return rawjson.Object(pairs...)
	}
	return s.latest
}

// list puts text that came under the same key last, as a part: Mistral streams its thinking as lists and its answer as strings.
func (s *sum) list() rawjson.Value {
	slices.SortStableFunc(s.entries, func(a, b *sum) int { return cmp.Compare(a.index, b.index) })
	var values []rawjson.Value
	for _, entry := range s.entries {
		values = append(values, entry.value())
	}
	if s.text != nil {
		values = append(values, rawjson.Object("type", "text", "text", s.text))
	}
	return rawjson.Array(values...)
}
