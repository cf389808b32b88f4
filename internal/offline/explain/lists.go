package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/observe/journal"
	"github.com/wholecall/wholecall/internal/offline/audit"
	"github.com/wholecall/wholecall/internal/text/termtext"
)

const nameWidth = 40

// Turns returns a table with a line for each turn.
func Turns(turns []*wholecall.Report) string {
	rows := [][]string{{"ID", "TIME", "OUTCOME", "STATUS", "TRIES", "TOOK", "UPSTREAM", "MODEL", "TOOLS", "FAULTS"}}
	for _, r := range turns {
		involved := InvolvedIn(r)
		rows = append(rows, []string{
			r.ID, moment(r.Start), cmp.Or(string(r.Outcome), "damaged"), fmt.Sprint(r.Status), number(len(r.Attempts)), duration(r.Duration),
			cells(involved.Upstreams), cells(involved.Models), cells(involved.Tools), cmp.Or(strings.Join(r.FaultKinds(), ","), "-"),
		})
	}
	var p printer
	p.table("lllrrrllll", rows)
	return p.String()
}

func cell(text string) string { return cmp.Or(termtext.Clip(text, nameWidth), "-") }

func cells(names []string) string {
	shown := make([]string, len(names))
	for i, name := range names {
		shown[i] = cell(name)
	}
	return cmp.Or(termtext.Clip(strings.Join(shown, ","), 3*nameWidth), "-")
}

// Involved names all that took part in a turn, and so all that a filter can find it by. Each list is in order of use.
type Involved struct {
	Upstreams []string `json:"upstreams,omitempty"`
	Models    []string `json:"models,omitempty"`
	Tools     []string `json:"tools,omitempty"`
}

// InvolvedIn returns what took part in r.
func InvolvedIn(r *wholecall.Report) (in Involved) {
	in.Models = addName(nil, r.Model)
	for _, a := range r.Attempts {
		in.Upstreams, in.Models = addName(in.Upstreams, a.Upstream), addName(in.Models, a.Model)
	}
	in.Upstreams = addName(in.Upstreams, r.Upstream)
	for _, c := range r.Calls {
		in.Tools = addName(in.Tools, c.Name)
	}
	for _, f := range r.Faults {
		in.Tools = addName(in.Tools, f.Tool)
	}
	return in
}

func addName(names []string, name string) []string {
	if name == "" || slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}

// Stats returns the totals, and then at most top rows of each table.
func Stats(s journal.Stats, top int) string {
	var p printer
	var outcomes []string
	for _, g := range slices.SortedStableFunc(slices.Values(s.Outcomes), func(a, b journal.Group) int { return cmp.Compare(b.Turns, a.Turns) }) {
		outcomes = append(outcomes, number(g.Turns)+" "+g.Name)
	}
	p.line("%s: %s", count(s.Turns, "turn"), strings.Join(outcomes, ", "))
	p.line("%s had a fault (%s): %s saved, %s refused", number(s.Faulty), rate(s.Counts), number(s.Saved), number(s.Refused))
	if s.Unrated > 0 {
		p.line("Rates leave out %s that failed or were abandoned before any reply could be judged", count(s.Unrated, "turn"))
	}
	p.line("Discarded attempts took %s and %s", count(s.WastedTokens, "token"), duration(s.WastedTime))
	if s.SavedTokens > 0 {
		p.line("Resuming saved %s", count(s.SavedTokens, "token"))
	}

	p.groups("FAULT", s.Faults, top, false)
	p.groups("WHOSE FAULT", s.Origins, top, false)
	p.groups("UPSTREAM", journal.Worst(s.Upstreams), top, true)
	p.groups("MODEL", journal.Worst(s.Models), top, true)
	p.groups("TOOL", journal.Worst(s.Tools), top, true)
	return p.String()
}

func (p *printer) groups(title string, groups []journal.Group, top int, rated bool) {
	if len(groups) == 0 {
		return
	}
	rows := [][]string{{title, "TURNS", "FAULTY", "RATE", "SAVED", "REFUSED", "FAILED", "TOKENS LOST", "TIME LOST"}}
	for _, g := range groups[:min(top, len(groups))] {
		rows = append(rows, []string{
			cell(g.Name), number(g.Turns), number(g.Faulty), rate(g.Counts),
			number(g.Saved), number(g.Refused), number(g.Failed), number(g.WastedTokens), duration(g.WastedTime),
		})
	}
	if !rated { // every turn in them had the fault
		for i, row := range rows {
			rows[i] = slices.Delete(row, 2, 4)
		}
	}
	p.line("")
	p.table("l"+strings.Repeat("r", len(rows[0])-1), rows)
	if len(groups) > top {
		p.line("and %s more; see --top", number(len(groups)-top))
	}
}

// rate never rounds a rare fault to none, nor a common one to all.
func rate(c journal.Counts) string {
	switch share := c.FaultRate(); {
	case c.Rated() == 0:
		return "-"
	case share > 0 && share < 0.001:
		return "<0.1%"
	case share > 0.999 && share < 1:
		return ">99.9%"
	default:
		return fmt.Sprintf("%.1f%%", 100*share)
	}
}

// Audit returns the findings, what could not be checked, and the totals.
func Audit(s audit.Summary) string {
	var p printer
	for _, f := range s.Findings {
		p.line("%s %s: %s", f.Turn, f.Kind, f.Detail)
	}
	if s.Unlisted > 0 {
		p.line("and %s more findings", number(s.Unlisted))
	}
	if len(s.Findings) > 0 {
		p.line("")
	}
	p.line("%s: %s verified, %s failed, %s not fully checked", count(s.Turns, "turn"), number(s.Verified), number(s.Failed), number(s.Unverified))
	for _, gap := range slices.Sorted(maps.Keys(s.Gaps)) {
		p.line("  %s %s, such as %s: %s", number(s.Gaps[gap].Turns), gap, s.Gaps[gap].Example, gap.Explain())
	}
	return p.String()
}
