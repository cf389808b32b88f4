package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/observe/journal"
	"github.com/wholecall/wholecall/internal/text/termtext"
)

// excerpt is how many bytes of a text or of a call's arguments are shown.
const excerpt = 200

// Text tells the story for a terminal: what broke, whose fault it was, what it cost and what the client got.
func (s Story) Text() string {
	var p printer
	p.line("Turn %s: %s (%s)", s.ID, s.Outcome, Meaning(&s.Report))
	form := "not streamed"
	if s.Stream {
		form = "streamed"
	}
	p.line("%s, %s, model %s, %s, %s", moment(s.Start), duration(s.Duration), cell(s.Model), s.Dialect, form)

	if s.hasFaults(0) {
		p.line("")
		p.line("The request:")
		p.faults(s, 0, Reading{})
	}
	for n := range s.Attempts {
		p.line("")
		p.attempt(s, n)
	}
	p.line("")
	p.sent(s)
	p.line("")
	p.conclusion(s)
	return p.String()
}

func (s Story) hasFaults(attempt int) bool {
	return slices.ContainsFunc(s.Faults, func(f wholecall.Fault) bool { return f.Attempt == attempt })
}

func (p *printer) attempt(s Story, n int) {
	a := s.Attempts[n]
	facts := []string{"no response", duration(a.Duration), "ending " + a.Ending}
	if a.Status != 0 {
		facts[0] = fmt.Sprint("HTTP ", a.Status)
	}
	if a.InputTokens+a.OutputTokens > 0 {
		facts = append(facts, fmt.Sprintf("%s%s tokens in and %s out", about(a.Estimated), number(a.InputTokens), number(a.OutputTokens)))
	}
	if a.Model != "" {
		facts = append(facts, "model "+cell(a.Model))
	}
	if a.Discarded {
		facts = append(facts, "discarded")
	}
	p.line("Attempt %d, to %s: %s", n+1, a.Upstream, strings.Join(facts, ", "))
	if change := Change(a); change != "" {
		p.line("  %s", change)
	}

	var reading Reading
	if n < len(s.Received) {
		reading = s.Received[n]
	}
	if a.Status/100 != 2 && !s.hasFaults(n+1) {
		p.line("  error: %s", termtext.Clip(a.Reason, 2*excerpt))
	}
	p.reading(reading)
	p.faults(s, n+1, reading)
}

func about(estimated bool) string {
	if estimated {
		return "about "
	}
	return ""
}

func (p *printer) reading(r Reading) {
	if r.Text != "" {
		p.line("  text: %s", termtext.Clip(r.Text, excerpt))
	}
	for i, c := range r.Calls {
		p.line("  call %d: %s %s", i+1, cmp.Or(termtext.Clip(c.Name, excerpt), "(no name)"), termtext.Clip(c.Arguments, excerpt))
	}
	if r.Clipped {
		p.line("  only the first %s were kept", count(r.Bytes, "byte"))
	}
}

func (p *printer) faults(s Story, attempt int, r Reading) {
	for i, f := range s.Faults {
		if f.Attempt != attempt {
			continue
		}
		head := "fault: " + f.Kind
		switch {
		case f.Lossy:
			head = "repaired: " + f.Kind
		case f.Mended:
			head = "mended: " + f.Kind
		}
		if f.Call > 0 {
			head += fmt.Sprintf(" in call %d", f.Call)
		}
		if f.Tool != "" {
			head += " to " + termtext.Clip(f.Tool, excerpt)
		}
		if f.Path != "" {
			head += " at " + f.Path
		}
		head += " (" + string(journal.Origin(&s.Report, f)) + ")"
		if f.Detail != "" {
			head += ": " + termtext.Clip(f.Detail, 2*excerpt)
		}
		p.line("  %s", head)
		p.point(s.marks[i], f, r)
	}
}

// point shows a mark in the response that it is in.
func (p *printer) point(m Mark, f wholecall.Fault, r Reading) {
	const indent = "    "
	switch kind := core.FaultKind(f.Kind); {
	case m.Area == InArguments:
		p.WriteString(termtext.Point([]byte(r.Calls[m.Call-1].Arguments), m.From, indent))
	case m.Area == InText:
		p.WriteString(termtext.Point([]byte(r.Text), m.From, indent))
	case m.Area == AtEnd && len(r.body) > 0 && (kind == core.CutStream || kind == core.Stall):
		p.WriteString(termtext.Point(r.body, len(r.body), indent))
	}
}

func (p *printer) sent(s Story) {
	if s.Status == wholecall.StatusClientGone {
		p.line("The client hung up before the turn ended")
	} else {
		p.line("The client got HTTP %d with %s", s.Status, count(len(s.Calls), "call"))
	}
	if s.Sent != nil {
		p.reading(*s.Sent)
	} else {
		for i, c := range s.Calls {
			p.line("  call %d: %s, %s", i+1, c.Name, count(c.Bytes, "byte"))
		}
	}
	if s.Message != "" {
		p.line("  message: %s", termtext.Clip(s.Message, 5*excerpt))
	}
}

var culprits = map[wholecall.Origin]string{
	wholecall.FromProvider: "the provider, a gateway or the network",
	wholecall.FromModel:    "the model",
	wholecall.FromClient:   "the client",
	wholecall.FromGuard:    "wholecall or one of its limits",
}

func (p *printer) conclusion(s Story) {
	var whose []string
	for _, f := range s.Faults {
		origin := journal.Origin(&s.Report, f)
		if culprit := cmp.Or(culprits[origin], string(origin)); !slices.Contains(whose, culprit) {
			whose = append(whose, culprit)
		}
	}
	if len(whose) > 0 {
		p.line("Whose fault: %s", strings.Join(whose, "; "))
	}
	discarded, estimated := 0, false
	for _, a := range s.Attempts {
		if a.Discarded {
			discarded, estimated = discarded+1, estimated || a.Estimated
		}
	}
	if discarded == 0 {
		p.line("Cost: no attempt was discarded")
	} else {
		p.line("Cost: %s%s and %s in %s", about(estimated), count(s.WastedTokens, "token"), duration(s.WastedTime), count(discarded, "discarded attempt"))
	}
	if s.SavedTokens > 0 {
		p.line("Resuming saved %s, which did not have to be written again", count(s.SavedTokens, "token"))
	}
	for _, warning := range s.Warnings {
		p.line("Warning: %s", termtext.Clip(warning, 2*excerpt))
	}
	if s.Redacted {
		p.line("A credential in these bytes was overwritten with asterisks.")
	}
	if !s.Captured && len(s.Attempts) > 0 {
		p.line("The bytes of this turn were not kept; 'wholecall serve --capture all' keeps those of every turn.")
	}
}
