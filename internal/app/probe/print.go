package probe

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/wholecall/wholecall/internal/text/termtext"
)

func (s Spending) String() string {
	return fmt.Sprintf("%d requests, %s tokens in and %s out", s.Requests, humanize.Comma(int64(s.InputTokens)), humanize.Comma(int64(s.OutputTokens)))
}

func (r Rate) count() string { return fmt.Sprintf("%d/%d", r.Count, r.Of) }

func (r Rate) String() string {
	if r.Of == 0 {
		return "-"
	}
	return fmt.Sprintf("%s (%.0f-%.0f%%)", r.count(), 100*r.Low, 100*r.High)
}

func (r *Result) rows() []Row {
	return append(r.Cases[:len(r.Cases):len(r.Cases)], r.Streamed, r.NotStreamed, r.Total, r.Wrong, r.History)
}

// Text writes the servers side by side, and then what was found on each. It is safe for a terminal.
func (r Report) Text() string {
	var out strings.Builder
	var probed []Result
	for _, s := range r.Servers {
		if s.Total.With.Of > 0 {
			probed = append(probed, s)
		}
	}
	if probed != nil {
		out.WriteString("Trials in which the client got it right, without and with wholecall (95% intervals):\n\n" + table(probed))
	}
	for _, s := range probed {
		out.WriteString("\n" + s.findings())
	}
	return out.String()
}

func table(servers []Result) string {
	lines := make([]string, 3+len(servers[0].rows()))
	for i, row := range servers[0].rows() {
		lines[3+i] = row.Name
	}
	for _, s := range servers {
		lines[0] += "\t" + termtext.Line(s.Upstream) + "\t"
		lines[1] += "\t" + termtext.Line(s.Model) + "\t"
		lines[2] += "\twithout\twith"
		for i, row := range s.rows() {
			lines[3+i] += fmt.Sprintf("\t%s\t%s", row.Without, row.With)
		}
	}
	var aligned, out strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, strings.Join(lines, "\n"))
	_ = w.Flush() // a Builder takes every write
	for line := range strings.Lines(aligned.String()) {
		out.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return out.String()
}

func (r *Result) findings() string {
	var out strings.Builder
	line := func(format string, values ...any) {
		out.WriteString(termtext.Line(fmt.Sprintf(format, values...)) + "\n")
	}
	if len(r.Findings) == 0 {
		line("%s, %s: no fault found; the true rate is likely below %.0f%%.", r.Upstream, r.Model, 100*r.Faulty.High)
	} else {
		line("%s, %s: faults in %s of trials.", r.Upstream, r.Model, r.Faulty)
	}
	for _, f := range r.Findings {
		line("  %s (%s): %s; streamed %s, not streamed %s; wholecall set %d right",
			f.Kind, f.Origin, f.Rate, f.Streamed.count(), f.NotStreamed.count(), f.Rate.Count-f.Remaining)
		line("    first in %s", strings.TrimSuffix(f.Cases[0]+": "+f.Example, ": "))
	}
	for _, s := range r.Suggestions {
		if s.Flags == "" {
			line("  %s.", s.Why)
		} else {
			line("  Try %s: %s.", s.Flags, s.Why)
		}
	}
	if len(r.Configurations) > 1 {
		line("  Streamed trials that came right, by configuration:")
		for _, c := range r.Configurations {
			line("    %s in %d requests: %s", c.Right, c.Requests, c.Settings)
		}
		line("  The best configuration: %s", r.Configurations[0].Settings)
	}
	line("  Spent: %s.", r.Spent)
	return out.String()
}
