package demo

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/wholecall/wholecall/internal/text/termtext"
)

// column is the width of each side. Two, with their margins, fit in 100.
const column = 46

// Print shows the results side by side.
func (r *Report) Print(w io.Writer) {
	fmt.Fprint(w, "Each turn goes from a faulty upstream to a client twice, over loopback. The client gets:\n\n")
	row(w, "WITHOUT wholecall", "WITH wholecall")
	var without, with int
	for i, s := range r.Scenes {
		fmt.Fprintf(w, "\n%2d. %s (%s, %s)\n", i+1, s.Title, s.Dialect, cmp.Or(string(s.Fault), "healthy"))
		left, right := s.Without.lines(), s.With.lines()
		for n := range max(len(left), len(right)) {
			row(w, lineAt(left, n), lineAt(right, n))
		}
		if s.Without.Right {
			without++
		}
		if s.With.Right {
			with++
		}
	}
	fmt.Fprintf(w, "\nRight without wholecall: %d of %d. With it: %d of %[2]d.\n", without, len(r.Scenes), with)
}

func row(w io.Writer, left, right string) {
	padding := strings.Repeat(" ", max(column-termtext.Width(left), 0))
	fmt.Fprintln(w, strings.TrimRight("    "+left+padding+" | "+right, " "))
}

func lineAt(lines []string, n int) string {
	if n < len(lines) {
		return lines[n]
	}
	return ""
}

func (g Got) lines() []string {
	head := "WRONG: " + g.Verdict
	if g.Right {
		head = "ok: " + g.Verdict
	}
	switch {
	case g.Outcome != "" && g.Requests > 1:
		head += fmt.Sprintf(" (%s, %d requests)", g.Outcome, g.Requests)
	case g.Outcome != "":
		head += " (" + g.Outcome + ")"
	}
	lines := append(wrap(head, true), wrap(g.Text, false)...)
	for _, c := range g.Calls {
		lines = append(lines, wrap(c.Name+" "+c.Args, false)...)
	}
	return append(lines, wrap(g.Error, true)...)
}

// wrap breaks text into lines of one column; prose is broken between words.
func wrap(text string, prose bool) (lines []string) {
	for rest := []rune(termtext.Line(text)); len(rest) > 0; {
		end := min(len(rest), column)
		for termtext.Width(string(rest[:end])) > column {
			end--
		}
		line := string(rest[:end])
		if space := strings.LastIndex(line, " "); prose && end < len(rest) && space > 0 {
			line = line[:space+1]
		}
		lines, rest = append(lines, line), rest[len([]rune(line)):]
	}
	return lines
}
