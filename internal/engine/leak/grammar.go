package leak

import (
	"cmp"
	"slices"
	"strings"
)

// A grammar is a list of formats, arranged for reading.
type grammar struct {
	first    []edge // start a leak, or reasoning
	next     []edge // follow an envelope
	closers  []edge // are among next
	tags     []tag
	values   []tag     // the tags that end a parameter's value
	anywhere [256]bool // the first bytes of first
	words    [256]bool // those that count at the start of a sentence only
	notable  [256]bool // the bytes that matter in the middle of one
}

// known is the grammar of the built-in formats.
var known = newGrammar(formats)

func newGrammar(formats []format) *grammar {
	g := &grammar{}
	var starts []edge
	for _, f := range formats {
		starts = append(starts, named(f.bare, f.name, "")...)
		for _, m := range f.markers {
			starts = addMarker(starts, m.open, named(f.calls, f.name, m.close))
		}
		g.addClosers(f)
	}
	longestFirst(starts)

	g.first = append(g.first, starts...)
	for _, r := range reasoning {
		g.first = append(g.first, edge{token: r.open, opens: r.close, act: beginReasoning})
	}
	longestFirst(g.first)
	g.indexFirstBytes()

	g.next = slices.Clone(g.closers)
	for _, e := range fences {
		g.next = append(g.next, edge{token: e.opens, to: afterFence, closes: e.opens, ifOwed: true})
	}
	g.next = append(g.next, edge{token: ")", to: between, closes: ")", ifOwed: true})
	for _, token := range endTokens {
		g.next = append(g.next, edge{token: token, to: between})
	}
	g.next = append(g.next, edge{token: ";", to: inside, inside: jsonCalls}) // Llama's separator
	g.next = append(g.next, starts...)
	return g
}

// named returns a copy of edges that belongs to a format and one pair of its markers.
func named(edges []edge, format, wrapper string) []edge {
	edges = slices.Clone(edges)
	for i := range edges {
		edges[i].format, edges[i].wrapper = format, wrapper
	}
	return edges
}

// addMarker lets calls follow the marker open, which formats may share.
func addMarker(starts []edge, open string, calls []edge) []edge {
	i := slices.IndexFunc(starts, func(e edge) bool { return e.token == open && e.to == inside && e.needs == 0 })
	if i < 0 {
		i, starts = len(starts), append(starts, edge{token: open, to: inside})
	}
	starts[i].inside = append(starts[i].inside, calls...)
	longestFirst(starts[i].inside)
	return starts
}

// longestFirst keeps a token from hiding a longer one that starts with it.
func longestFirst(edges []edge) {
	slices.SortStableFunc(edges, func(a, b edge) int { return cmp.Compare(len(b.token), len(a.token)) })
}

func (g *grammar) addClosers(f format) {
	for _, m := range f.markers {
		g.addCloser(f, m.close, endCall, m.open)
	}
	for _, e := range f.calls {
		if strings.HasPrefix(e.opens, "<") {
			g.addCloser(f, e.opens, endCall, e.token)
		}
		if e.xml == nil {
			continue
		}
		// After a call's end, these say that the call ended inside a value.
		g.addCloser(f, e.xml.valueEnd, markDoubtful, "")
		g.addCloser(f, e.xml.keyTag, markDoubtful, "")
		if !slices.ContainsFunc(g.values, func(t tag) bool { return t.close == e.xml.valueEnd }) {
			g.values = append(g.values, newTag(e.xml.valueEnd))
		}
	}
}

// addCloser lets a closing marker follow an envelope. One that is a tag may also start a leak.
func (g *grammar) addCloser(f format, closing string, act action, opening string) {
	if closing == "" {
		return
	}
	isTag := strings.HasPrefix(closing, "</") || strings.HasPrefix(closing, "<") && strings.HasPrefix(opening, "<")
	if !slices.ContainsFunc(g.closers, func(e edge) bool { return e.token == closing }) {
		g.closers = append(g.closers, edge{token: closing, to: between, closes: closing, act: act, ifOwed: !isTag})
	}
	if !isTag {
		return
	}
	i := slices.IndexFunc(g.tags, func(t tag) bool { return t.close == closing })
	if i < 0 {
		i, g.tags = len(g.tags), append(g.tags, newTag(closing))
		g.first = append(g.first, edge{token: closing, to: between, closes: closing, act: beginClosers, needs: noEnvelope, format: f.name})
	}
	if strings.HasPrefix(opening, "<") && !slices.Contains(g.tags[i].opens, opening) {
		g.tags[i].opens = append(g.tags[i].opens, opening)
	}
}

func (g *grammar) indexFirstBytes() {
	for _, e := range g.first {
		if e.needs == sentenceStart {
			g.words[e.token[0]] = true
		} else {
			g.anywhere[e.token[0]] = true
		}
	}
	g.notable = g.anywhere
	for _, c := range []byte("`~\n" + sentenceEnds) {
		g.notable[c] = true
	}
}
