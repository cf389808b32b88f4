package explain

import (
	"cmp"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/text/termtext"
)

// Text lays the story out for a terminal.
func (s Story) Text() string {
	var p printer
	t := s.Tell()
	p.line("Turn %s: %s (%s)", t.ID, t.Outcome, t.Meaning)
	p.line("%s, %s", moment(t.Start), strings.Join(t.Facts, ", "))
	if t.Request != nil {
		p.line("")
		p.line("The request:")
		p.scene(Scene{Findings: t.Request})
	}
	for n, scene := range t.Attempts {
		if scene.Discarded {
			scene.Facts = append(scene.Facts, "discarded")
		}
		p.line("")
		p.line("Attempt %d, to %s: %s", n+1, scene.Upstream, strings.Join(scene.Facts, ", "))
		p.scene(scene)
	}
	p.line("")
	p.line("The client got %s", strings.Join(t.Client.Facts, ", "))
	p.scene(t.Client)
	p.line("")
	for _, line := range slices.Concat(t.Summary, t.Notes) {
		p.line("%s", line)
	}
	return p.String()
}

func (p *printer) scene(s Scene) {
	for _, line := range s.Lines {
		p.line("  %s", line)
	}
	if s.Text != nil {
		p.line("  text: %s", joined(s.Text))
	}
	for i, c := range s.Calls {
		p.line("  call %d: %s %s", i+1, cmp.Or(termtext.Clip(c.Name, longest), "(no name)"), cmp.Or(joined(c.Arguments), "("+count(c.Bytes, "byte")+")"))
		for _, other := range c.Copies {
			p.line("    also given as: %s", joined(other))
		}
	}
	for _, f := range s.Findings {
		p.line("  %s: %s%s (%s)%s", cmp.Or(f.Remedy, "fault"), f.Kind, f.Place, f.Origin, after(": ", f.Detail))
		if len(f.text) > 0 {
			p.WriteString(termtext.Point(f.text, f.offset, "    "))
		}
	}
	if s.Message != "" {
		p.line("  message: %s", s.Message)
	}
}

// joined returns an excerpt as one text, without its marks.
func joined(pieces []Piece) (text string) {
	for _, piece := range pieces {
		text += piece.Text
		if piece.Kind == gapPiece {
			text += "…"
		}
	}
	return text
}

// after returns text after a separator, or nothing if text is empty.
func after(separator, text string) string {
	if text == "" {
		return ""
	}
	return separator + text
}
