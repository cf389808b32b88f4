package check

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/wholecall/wholecall/internal/text/termtext"
)

// Text returns the report for a terminal, with long values shortened.
func (r Report) Text() string {
	var p printer
	p.line("%s: %s", r.Verdict, r.subject())
	p.faults(r, 0, "")
	for i, c := range r.Calls {
		if r.Dialect != Arguments {
			p.line("call %d: %s (%s), %d bytes", i+1, cmp.Or(c.Name, "no name"), cmp.Or(c.ID, "no id"), len(c.Raw))
		}
		p.faults(r, i+1, c.Raw)
		if c.Arguments != nil && *c.Arguments != c.Raw {
			p.line("  reads as: %s", termtext.Shorten(*c.Arguments, 200))
		}
		if c.Repair != nil {
			p.repair(c.Repair)
		}
	}
	for _, warning := range r.Warnings {
		p.line("warning: %s", warning)
	}
	return p.String()
}

func (r Report) subject() string {
	switch {
	case r.Dialect == Arguments && r.Calls[0].Name != "":
		return fmt.Sprintf("bare arguments for %s, %d bytes", r.Calls[0].Name, len(r.Calls[0].Raw))
	case r.Dialect == Arguments:
		return fmt.Sprintf("bare arguments, %d bytes", len(r.Calls[0].Raw))
	case r.Ending == "":
		return r.Dialect + " response"
	}
	calls := fmt.Sprintf("%d calls", len(r.Calls))
	if len(r.Calls) == 1 {
		calls = "1 call"
	}
	return fmt.Sprintf("%s response with %s, ending %s", r.Dialect, calls, r.Ending)
}

type printer struct{ strings.Builder }

// line escapes the whole line, since any part of it may be a model's text.
func (p *printer) line(format string, values ...any) {
	p.WriteString(termtext.Line(fmt.Sprintf(format, values...)) + "\n")
}

// faults lists those of one call, or with call 0 those of the whole response.
func (p *printer) faults(r Report, call int, raw string) {
	const most = 20
	count := 0
	for _, f := range r.Faults {
		if f.Call != call {
			continue
		}
		count++
		if count > most && f.Mended {
			continue
		}
		p.line("  %s", f.describe())
		if !f.Mended && f.Offset != nil && raw != "" {
			p.WriteString(termtext.Point([]byte(raw), *f.Offset, "    "))
		}
	}
	if count > most {
		p.line("  more edits are listed by --json")
	}
}

func (p *printer) repair(r *Repair) {
	if r.Refused != "" {
		p.line("  no repair: %s", r.Refused)
		return
	}
	p.line("  repair would give: %s", termtext.Shorten(r.Arguments, 200))
	for _, edit := range r.Edits {
		if edit.Lossy {
			p.line("    %s", edit.describe())
		}
	}
}

func (f Fault) describe() string {
	text := f.Kind
	switch {
	case f.Lossy:
		text += " (lossy)"
	case f.Mended:
		text += " (mended)"
	}
	if f.Offset != nil {
		text += fmt.Sprintf(" at byte %d", *f.Offset)
	}
	if f.Path != "" {
		text += " in " + termtext.Shorten(f.Path, 100)
	}
	before, after := termtext.Shorten(f.Before, 40), termtext.Shorten(f.After, 40)
	switch {
	case before != "" && after != "":
		return text + ": " + before + " becomes " + after
	case before != "":
		return text + ": drops " + before
	case after != "":
		return text + ": adds " + after
	case f.Detail != "":
		return text + ": " + f.Detail
	}
	return text
}
