// Package explain puts what the journal knows into words, for a terminal and for the page.
// Every line for a terminal goes through termtext, since any part of one may be a client's or a model's text.
package explain

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/dustin/go-humanize"

	"github.com/wholecall/wholecall/internal/text/termtext"
)

type printer struct{ strings.Builder }

func (p *printer) line(format string, values ...any) {
	p.WriteString(strings.TrimRight(termtext.Line(fmt.Sprintf(format, values...)), " ") + "\n")
}

// table aligns rows. In layout, each column has an l for text or an r for figures.
func (p *printer) table(layout string, rows [][]string) {
	widths := make([]int, len(layout))
	for _, row := range rows {
		for i, cell := range row {
			row[i] = termtext.Line(cell)
			widths[i] = max(widths[i], termtext.Width(row[i]))
		}
	}
	for _, row := range rows {
		for i, cell := range row {
			padding := strings.Repeat(" ", widths[i]-termtext.Width(cell))
			row[i] = cell + padding
			if layout[i] == 'r' {
				row[i] = padding + cell
			}
		}
		p.line("%s", strings.Join(row, "  "))
	}
}

func number[T int | int64](n T) string { return humanize.Comma(int64(n)) }

func count[T int | int64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

func duration(d time.Duration) string {
	switch {
	case d >= time.Minute:
		return d.Round(time.Second).String()
	case d >= time.Second:
		return d.Round(100 * time.Millisecond).String()
	case d > 0 && d < time.Millisecond:
		return "<1ms"
	}
	return d.Round(time.Millisecond).String()
}

func moment(t time.Time) string { return t.Local().Format(time.DateTime) }

// JSON writes v with an escape for every character that could act on a terminal.
// The standard encoder lets some through, such as C1 controls and direction overrides.
func JSON(w io.Writer, v any) error {
	var plain, safe bytes.Buffer
	encoder := json.NewEncoder(&plain)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	for _, r := range plain.String() {
		if r == '\n' || unicode.IsGraphic(r) {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	_, err := safe.WriteTo(w)
	return err
}
