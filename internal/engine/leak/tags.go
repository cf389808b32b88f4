package leak

import (
	"bytes"
	"slices"
	"strings"
)

// A tag is a closing marker of some format, with the markers that open it.
// All of them start with "<".
type tag struct {
	close string
	opens []string
}

// newTag returns the tag for a closing marker. If that is XML, such as
// </function>, then any <function opens it.
func newTag(closing string) tag {
	name, isXML := strings.CutPrefix(closing, "</")
	if !isXML {
		return tag{close: closing}
	}
	return tag{closing, []string{"<" + strings.TrimSuffix(name, ">")}}
}

// openTags counts the tags that a text has opened and not closed.
type openTags struct {
	tags    []tag
	depth   map[string]int // by closing marker
	partial []byte         // the end of the text so far, if that may be the start of a marker
}

func (o *openTags) has(closing string) bool { return o.depth[closing] > 0 }

// read takes the next piece of the text.
func (o *openTags) read(text []byte) {
	if len(o.partial) > 0 {
		text, o.partial = append(o.partial, text...), o.partial[:0]
	}
	for {
		at := bytes.IndexByte(text, '<')
		if at < 0 {
			return
		}
		text = text[at:]
		if len(text) < maxTagLength && o.undecided(text) {
			o.partial = append(o.partial, text...)
			return
		}
		o.count(text)
		text = text[1:]
	}
}

func (o *openTags) undecided(text []byte) bool {
	mayMatch := func(token string) bool { _, v := match(text, token); return v == maybe }
	return slices.ContainsFunc(o.tags, func(t tag) bool { return mayMatch(t.close) || slices.ContainsFunc(t.opens, mayMatch) })
}

// count notes the marker that text starts with, if any.
func (o *openTags) count(text []byte) {
	matches := func(token string) bool { _, v := match(text, token); return v == yes }
	for _, t := range o.tags {
		switch {
		case slices.ContainsFunc(t.opens, matches):
			if o.depth == nil {
				o.depth = map[string]int{}
			}
			o.depth[t.close]++
		case o.has(t.close) && matches(t.close):
			o.depth[t.close]--
		}
	}
}
