package history

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// This file has the cures for a refusal that points into the conversation. What it points at is
// an element: a block where the Layout is Blocks, and otherwise a whole message.

// A target says which elements a cure is for, by what they hold and not by where they stand.
type target struct {
	kind   string   // of the element
	digest string   // of the value that was refused
	path   []string // from the element to that value
}

func (t target) String() string { return t.digest + " " + strings.Join(t.path, ".") + " " + t.kind }

func parseTarget(where string) target {
	digest, rest, _ := strings.Cut(where, " ")
	path, kind, _ := strings.Cut(rest, " ")
	return target{kind, digest, strings.FieldsFunc(path, func(r rune) bool { return r == '.' })}
}

var aboutReasoning = regexp.MustCompile(`(?i)thinking|reasoning|thought`)

// Aim turns a cure that names a position in body into one that names what stands there. That
// can be applied again after other cures, or on a later turn. Other cures come back as they are.
func Aim(shape Shape, body []byte, cure core.Cure) core.Cure {
	if cure.Kind != RefusedPart && cure.Kind != UnknownField || strings.Contains(cure.Where, " ") {
		return cure
	}
	rules, steps := shape.Rules(), strings.Split(cure.Where, ".")
	depth := 1
	if rules.Layout == Blocks {
		depth = 3 // a message, its content and a block
	}
	element := valueAt(List(shape, body), steps[:min(depth, len(steps))])
	if len(steps) < depth || !element.IsObject() {
		return core.Cure{Kind: cure.Kind}
	}
	path, ok := resolve(element, steps[depth:])
	t := target{kindOf(element), derive(string(valueAt(element, path))), path}
	switch {
	case !ok:
		return core.Cure{Kind: cure.Kind}
	case cure.Kind == UnknownField || !aboutReasoning.MatchString(t.kind+strings.Join(path, ".")):
		return core.Cure{Kind: cure.Kind, Where: t.String()}
	case rules.Layout == Items: // reasoning is left out, and never quoted
		return core.Cure{Kind: RefusedReasoning, Where: element.Get("id").Text()}
	}
	return core.Cure{Kind: RefusedReasoning, Where: steps[0]}
}

func valueAt(v rawjson.Value, path []string) rawjson.Value {
	for _, step := range path {
		if i, err := strconv.Atoi(step); err != nil {
			v = v.Get(step)
		} else if list := v.List(); i >= 0 && i < len(list) {
			v = list[i]
		} else {
			return nil
		}
	}
	return v
}

// resolve leaves out the steps by which validators name the variant of a union. It reports false if the path
// does not fit the element, as when a gateway has translated the request. Only its last key may be missing.
func resolve(v rawjson.Value, steps []string) (path []string, ok bool) {
	for i, step := range steps {
		inner, last := valueAt(v, steps[i:i+1]), i == len(steps)-1
		switch _, err := strconv.Atoi(step); {
		case step == kindOf(v) && !inner.IsObject() && (inner == nil || !last):
		case inner != nil, last && err != nil && v.IsObject():
			v, path = inner, append(path, step)
		default:
			return nil, false
		}
	}
	return path, true
}

// kindOf returns an element's type, or else its role, or else its first key.
func kindOf(element rawjson.Value) string {
	for key := range element.Members() {
		return cmp.Or(element.Get("type").Text(), element.Get("role").Text(), string(key))
	}
	return ""
}

// editElements replaces each element of the model's, and each result, for which edit returns something.
// edit is given the element's part if it is a result, and otherwise nil.
func (e *Editor) editElements(kind, detail string, edit func(element rawjson.Value, result *Part) []rawjson.Value) {
	for at, m := range e.Messages {
		results := map[*byte]*Part{}
		for i, p := range e.Parts(at) {
			if p.IsResult {
				results[&p.Raw[0]] = &e.Parts(at)[i]
			}
		}
		try := func(element rawjson.Value) []rawjson.Value {
			if result := results[&element[0]]; kindOf(element) == kind && !m.Stored && (m.Role == Model || result != nil) {
				return edit(element, result)
			}
			return nil
		}
		if e.ledger.rules.Layout == Blocks {
			e.editBlocks(at, detail, try)
		} else if edited := try(m.Raw); edited != nil {
			e.Replace(at, detail, edited...)
		}
	}
}

// editBlocks replaces the blocks of a message for which edit returns a list, which may be empty.
func (e *Editor) editBlocks(at int, detail string, edit func(block rawjson.Value) []rawjson.Value) {
	m, changed := &e.Messages[at], false
	var blocks []entry
	for _, block := range m.Content.Elements() {
		if edited := edit(block); edited != nil {
			blocks, changed = append(blocks, added(edited...)...), true
		} else {
			blocks = append(blocks, entry{block, block})
		}
	}
	if changed {
		e.Replace(at, detail, m.Raw.With(e.ledger.rules.ContentKey, e.filled(at, relist(m.Content, blocks), nil)))
	}
}

// substance has the keys that hold what was said or done. They are never dropped.
var substance = []string{"content", "text", "tool_calls", "function", "function_call", "arguments", "args", "input", "output", "result", "response"}

func dropUnknownField(e *Editor, where string) {
	t := parseTarget(where)
	if len(t.path) == 0 || slices.Contains(substance, t.path[len(t.path)-1]) {
		return
	}
	e.editElements(t.kind, "removed a field that the provider does not know", func(element rawjson.Value, _ *Part) []rawjson.Value {
		if edited := without(element, t.path); !bytes.Equal(edited, element) {
			return []rawjson.Value{edited}
		}
		return nil
	})
}

// without returns v without the key at the end of path. An index on the way stands for every index.
func without(v rawjson.Value, path []string) rawjson.Value {
	switch {
	case v.IsArray() && len(path) > 1:
		return Filter(v, func(inner rawjson.Value) rawjson.Value { return without(inner, path[1:]) })
	case v.Get(path[0]) == nil:
		return v
	case len(path) == 1:
		return v.Without(path[0])
	}
	return v.With(path[0], without(v.Get(path[0]), path[1:]))
}

// quoteRefused is the last resort. It turns every element that has the refused value into text.
func quoteRefused(e *Editor, where string) {
	l, t := e.ledger, parseTarget(where)
	l.pair()
	e.editElements(t.kind, "quoted what the provider refuses as text", func(element rawjson.Value, result *Part) []rawjson.Value {
		switch {
		case derive(string(valueAt(element, t.path))) != t.digest || isOnlyText(element) || bytes.Contains(element, []byte(refusedLabel)):
			return nil
		case result != nil && result.mate != none:
			return l.shape.Result(&l.parts[result.mate], quoted(element).Text(), true)
		case result != nil:
			return nil
		case l.rules.Layout == Blocks:
			return []rawjson.Value{l.shape.Text(quoted(element))}
		}
		return []rawjson.Value{l.shape.Model(quoted(element))}
	})
}

// isOnlyText reports whether quoting an element would change nothing but its words.
func isOnlyText(element rawjson.Value) bool {
	rest := element.Without("type", "role", "cache_control")
	return slices.ContainsFunc([]string{"text", "content"}, func(key string) bool { return rest.Get(key).IsString() && rest.Without(key).Blank() })
}
