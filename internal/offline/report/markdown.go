package report

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/offline/explain"
	"github.com/wholecall/wholecall/internal/offline/inspect"
	"github.com/wholecall/wholecall/internal/text/termtext"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

const (
	shownFaults = 10 // of an attempt
	shownFrames = 6
	shownBytes  = 600 // of a frame
)

// Markdown writes the report. version is that of the program.
func (r *Report) Markdown(version string) ([]byte, error) {
	var b bytes.Buffer
	t, form := r.turn, "not streamed"
	if t.Stream {
		form = "streamed"
	}
	fmt.Fprintf(&b, "# Tool calls of %s: %s\n\n", code(cmp.Or(t.Model, "a model")), cmp.Or(strings.Join(t.FaultKinds(), ", "), "no fault found"))
	fmt.Fprintf(&b, "- API: %s, %s\n- Time: %s\n- Verdict: %s\n- Seen by wholecall %s, as turn %s\n",
		t.Dialect, form, t.Start.UTC().Format(time.RFC3339), r.Recording.Verdict, version, t.ID)

	b.WriteString("\n## What broke\n")
	if kinds := r.kinds(0); kinds != nil {
		fmt.Fprintf(&b, "\nThe client's own request had faults: %s.\n", strings.Join(kinds, ", "))
	}
	for n := range t.Attempts {
		r.attempt(&b, n)
	}

	b.WriteString("\n## Play it again\n\nSave this report as `report.md`, and run:\n\n```sh\nwholecall mock --report report.md\n```\n\n" +
		"That prints the verdict on the recorded responses, and then serves them in order to any client.\n")
	if r.Recording.Cured {
		b.WriteString("The request that was rejected is not recorded, so the playing ends at the rejection.\n")
	}
	if !r.Faithful {
		b.WriteString("**The recording does not get the verdict above:** that depends on a masked value, on the request, or on bytes that were not kept.\n")
	}
	masked := "Arguments, text and reasoning are masked"
	if r.keepValues {
		masked = "Arguments are as the model wrote them, and so is text that spells out a call. Other text is masked"
	}
	fmt.Fprintf(&b, "\nThere is no prompt or credential here. %s: words and numbers are overwritten, and lengths, syntax and markup stay.\n", masked)

	var recording bytes.Buffer
	if err := explain.JSON(&recording, r.Recording); err != nil {
		return nil, err
	}
	fmt.Fprintf(&b, "\n<details><summary>Recording</summary>\n\n%s\n</details>\n", block("json", recording.String()))
	return b.Bytes(), nil
}

// kinds names the faults of an attempt, counted from 1, and whose they are.
func (r *Report) kinds(attempt int) (kinds []string) {
	for _, f := range r.turn.Faults {
		if kind := fmt.Sprintf("**%s** (%s)", f.Kind, f.Origin); f.Attempt == attempt && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

func (r *Report) attempt(b *bytes.Buffer, n int) {
	a, body, kinds := r.turn.Attempts[n], r.turn.Wire.Responses[n], r.kinds(n+1)
	facts := fmt.Sprintf("HTTP %d, ending %s", a.Status, a.Ending)
	if a.Status == 0 {
		facts = "no response"
	}
	if a.Change != "" {
		facts += ", after a change to the request (" + a.Change + ")"
	}
	fmt.Fprintf(b, "\n### Attempt %d: %s\n\n", n+1, facts)
	if kinds == nil && a.Status/100 == 2 && len(r.turn.Faults) > 0 {
		b.WriteString("No fault.\n")
		return
	}
	fmt.Fprintf(b, "Faults, and whose they most likely are: %s.\n", cmp.Or(strings.Join(kinds, ", "), "none"))

	result := judged(r.turn, n) // of the masked bytes, so its details quote nothing private
	for _, f := range result.Faults[:min(len(result.Faults), shownFaults)] {
		b.WriteString(describe(f, result))
	}
	if len(body.Bytes) > 0 {
		frames := r.frames(r.turn, body)
		from, to := r.telling(n, frames, result)
		fmt.Fprintf(b, "\nEvents %d to %d of %d:\n\n%s", from+1, to, len(frames), block("text", show(frames[from:to], frame.IsAWS(body.Bytes))))
	}
	if hasFault(r.turn, n, wholecall.FaultStall) {
		b.WriteString("\nThe server then sent nothing more.\n")
	} else if body.Broken && hasFault(r.turn, n, wholecall.FaultCutStream) {
		b.WriteString("\nThe connection then broke.\n")
	}
}

func describe(f wholecall.Fault, result inspect.Result) string {
	line := "\n" + code(f.Kind)
	if f.Call > 0 {
		line += fmt.Sprintf(" in call %d", f.Call)
	}
	if f.Tool != "" {
		line += " to " + code(f.Tool)
	}
	if f.Detail != "" {
		line += ": " + code(f.Detail)
	}
	if f.Kind == wholecall.FaultTextLeak && result.Text != "" {
		line += "\n\n" + strings.TrimSuffix(block("text", termtext.Block(termtext.Shorten(result.Text, shownBytes))+"\n"), "\n")
	}
	if f.Offset > 0 && f.Call > 0 && f.Call <= len(result.Calls) {
		line += "\n\n" + strings.TrimSuffix(block("text", termtext.Point(result.Calls[f.Call-1].Raw, f.Offset, "")), "\n")
	}
	return line + "\n"
}

// telling picks the frames that show an attempt's first fault: those up to where it can first be seen,
// or, for arguments, up to where they have reached the damage. Other faults show at the end.
func (r *Report) telling(n int, frames [][]byte, whole inspect.Result) (from, to int) {
	to = len(frames)
	if len(whole.Faults) > 0 && whole.Faults[0].Kind != wholecall.FaultCutStream {
		fault, turn, wire := whole.Faults[0], *r.turn, *r.turn.Wire
		turn.Wire, wire.Responses = &wire, slices.Clone(wire.Responses)
		shows := func(count int) bool {
			wire.Responses[n].Bytes = slices.Concat(frames[:count]...)
			part := judged(&turn, n)
			if fault.Offset > 0 && fault.Call > 0 {
				return len(part.Calls) >= fault.Call && len(part.Calls[fault.Call-1].Raw) > fault.Offset
			}
			return slices.ContainsFunc(part.Faults, func(f wholecall.Fault) bool { return f.Kind == fault.Kind })
		}
		to = min(sort.Search(len(frames), shows)+1, len(frames))
	}
	return max(0, to-shownFrames), to
}

func show(frames [][]byte, isAWS bool) string {
	var lines []string
	for _, raw := range frames {
		text := string(raw)
		if f, err := new(frame.AWS).Open(raw); isAWS && err == nil {
			text = f.Name + " " + string(f.Data)
			if inner, ok := unwrap(f); ok {
				text = string(inner)
			}
		}
		lines = append(lines, termtext.Block(termtext.Shorten(strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")), shownBytes)))
	}
	return strings.Join(lines, "\n") + "\n"
}

// ticks returns a run of backticks, at least so long, that text does not hold.
func ticks(text string, least int) string {
	run := 0
	for _, c := range []byte(text) {
		run++
		if c != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

func code(text string) string {
	text = termtext.Line(termtext.Shorten(text, shownBytes))
	mark := ticks(text, 1)
	if len(mark) > 1 {
		text = " " + text + " "
	}
	return mark + text + mark
}

func block(language, lines string) string {
	fence := ticks(lines, 3)
	return fence + language + "\n" + lines + fence + "\n"
}
