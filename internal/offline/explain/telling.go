package explain

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/observe/journal"
	"github.com/wholecall/wholecall/internal/text/termtext"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// A Telling is a Story in words. The terminal and the page only lay it out, so they cannot differ.
type Telling struct {
	ID      string            `json:"id"`
	Outcome wholecall.Outcome `json:"outcome"`
	Start   time.Time         `json:"start"`
	Meaning string            `json:"meaning"` // of the outcome, as a clause
	Facts   []string          `json:"facts"`

	Request  []Finding `json:"request,omitempty"`
	Attempts []Scene   `json:"attempts,omitempty"`
	Client   Scene     `json:"client"`

	Summary []string `json:"summary"`         // whose fault it was, and what it cost
	Notes   []string `json:"notes,omitempty"` // advice and warnings
}

// A Scene is one response: an attempt's, or the one that the client got.
type Scene struct {
	Upstream  string    `json:"upstream,omitempty"`
	Facts     []string  `json:"facts"`
	Discarded bool      `json:"discarded,omitempty"`
	Lines     []string  `json:"lines,omitempty"` // how it was asked for, and how it ended
	Findings  []Finding `json:"findings,omitempty"`

	Text    []Piece     `json:"text,omitempty"`
	Calls   []SceneCall `json:"calls,omitempty"`
	End     []Piece     `json:"end,omitempty"`     // the last bytes that came, if a fault lies there
	Message string      `json:"message,omitempty"` // that the client was given

	Body  string `json:"body,omitempty"` // names its bytes, if they were kept: an attempt's number, or "sent"
	Bytes int    `json:"bytes,omitempty"`
}

// A SceneCall is a call with its marks.
type SceneCall struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"` // as it came, if it has a mark
	Bytes     int       `json:"bytes"`
	Arguments []Piece   `json:"arguments,omitempty"`
	Copies    [][]Piece `json:"copies,omitempty"` // the arguments, wherever the reply gives them differently

	// The labels of marks on the whole call, on its id and on its name.
	Fault     string `json:"fault,omitempty"`
	IDFault   string `json:"id_fault,omitempty"`
	NameFault string `json:"name_fault,omitempty"`
}

// A Finding is one fault.
type Finding struct {
	Kind   string           `json:"kind"`
	Origin wholecall.Origin `json:"origin"`
	Remedy string           `json:"remedy,omitempty"` // "mended" or "repaired"
	Place  string           `json:"place,omitempty"`
	Detail string           `json:"detail,omitempty"`

	// A terminal points at the offset in this text, where the page shows a mark.
	text   []byte
	offset int
}

// longest is the most bytes of a name, a reason or a detail that are told.
const longest = 500

// Tell puts the story into words.
func (s Story) Tell() Telling {
	form := "not streamed"
	if s.Stream {
		form = "streamed"
	}
	t := Telling{
		ID: s.ID, Outcome: s.Outcome, Start: s.Start, Meaning: s.meaning(),
		Facts:   []string{duration(s.Duration), "model " + cmp.Or(s.Model, "-"), s.Dialect, form},
		Request: s.scene(0, Reading{}).Findings, Client: s.clientScene(), Summary: s.summary(), Notes: s.notes(),
	}
	for n := range s.Attempts {
		t.Attempts = append(t.Attempts, s.attemptScene(n+1))
	}
	return t
}

// attemptScene tells attempt n, counted from 1.
func (s Story) attemptScene(n int) Scene {
	var reading Reading
	if n <= len(s.Received) {
		reading = s.Received[n-1]
	}
	a, scene := s.Attempts[n-1], s.scene(n, reading)
	scene.Upstream, scene.Discarded, scene.Body = a.Upstream, a.Discarded, strconv.Itoa(n)
	scene.Facts = []string{"no response", duration(a.Duration)}
	if a.Status != 0 {
		scene.Facts[0] = fmt.Sprint("HTTP ", a.Status)
	}
	if a.InputTokens+a.OutputTokens > 0 {
		scene.Facts = append(scene.Facts, fmt.Sprintf("%s%s tokens in and %s out", about(a.Estimated), number(a.InputTokens), number(a.OutputTokens)))
	}
	if a.Model != "" {
		scene.Facts = append(scene.Facts, "model "+a.Model)
	}
	scene.Lines = slices.Concat(change(a), []string{ending(a, scene.Findings)}, scene.Lines)
	return scene
}

func (s Story) clientScene() (scene Scene) {
	if s.Sent != nil {
		scene = s.scene(-1, *s.Sent)
	} else {
		for _, c := range s.Calls {
			scene.Calls = append(scene.Calls, SceneCall{ID: c.ID, Name: c.Name, Bytes: c.Bytes})
		}
	}
	scene.Body, scene.Facts = "sent", []string{fmt.Sprintf("HTTP %d with %s", s.Status, count(len(s.Calls), "call"))}
	if s.Status == wholecall.StatusClientGone {
		scene.Facts = []string{"no end of the turn, since it had hung up"}
	}
	scene.Message = termtext.Clip(s.Message, 2*longest)
	return scene
}

// A spot is an area of a response. call counts from 1, and is 0 outside the calls.
type spot struct {
	area Area
	call int
}

// scene shows a response with the faults of one attempt.
func (s Story) scene(attempt int, r Reading) Scene {
	scene, marks, last := Scene{Bytes: r.Bytes}, map[spot][]highlight{}, lastBytes(r.body)
	for i, f := range s.Faults {
		if f.Attempt != attempt {
			continue
		}
		m, finding := s.marks[i], s.finding(f)
		switch m.Area {
		case InArguments:
			finding.text = r.result.Calls[m.Call-1].Raw
		case InText:
			finding.text = []byte(r.Text)
		case AtEnd:
			if !core.FaultKind(f.Kind).Transport() { // nothing is missing from these bytes
				m.Area = Nowhere
				break
			}
			finding.text, m.From, m.To, m.Cut = last, len(last), len(last), true
		}
		finding.offset = m.From
		scene.Findings = append(scene.Findings, finding)
		marks[spot{m.Area, m.Call}] = append(marks[spot{m.Area, m.Call}], newHighlight(f.Kind, m))
	}

	label := func(area Area, call int) (label string) {
		for _, m := range marks[spot{area, call}] {
			label = addFault(label, m.fault)
		}
		return label
	}
	scene.Text = excerpt([]byte(r.Text), marks[spot{area: InText}])
	for i, c := range r.result.Calls {
		call := SceneCall{
			ID: c.ID, Name: c.Name, Bytes: len(c.Raw), Arguments: excerpt(c.Raw, marks[spot{InArguments, i + 1}]),
			Fault: label(InCall, i+1), IDFault: label(InID, i+1), NameFault: label(InName, i+1),
		}
		if call.NameFault != "" {
			call.Name = c.RawName
		}
		for _, other := range c.Copies {
			from := commonStart(c.Raw, other)
			call.Copies = append(call.Copies, excerpt(other, []highlight{{damagePiece, "differs from here", max(from-1, 0), from + 1}}))
		}
		scene.Calls = append(scene.Calls, call)
	}
	if atEnd := marks[spot{area: AtEnd}]; len(atEnd) > 0 && len(last) > 0 {
		scene.End = excerpt(last, atEnd)
	}
	if r.Clipped {
		scene.Lines = []string{"It was too large to keep, so only its first " + count(r.Bytes, "byte") + " are here."}
	}
	return scene
}

func (s Story) finding(f wholecall.Fault) Finding {
	finding := Finding{Kind: f.Kind, Origin: journal.Origin(&s.Report, f), Detail: termtext.Clip(f.Detail, longest)}
	switch {
	case f.Lossy:
		finding.Remedy = "repaired"
	case f.Mended:
		finding.Remedy = "mended"
	}
	if f.Call > 0 {
		finding.Place += fmt.Sprintf(" in call %d", f.Call)
	}
	if f.Tool != "" && f.Call > 0 {
		finding.Place += " to " + f.Tool
	} else if f.Tool != "" {
		finding.Place += " in a call to " + f.Tool
	}
	if f.Path != "" {
		finding.Place += " at " + f.Path
	}
	return finding
}

// lastBytes returns the end of a body, without the line breaks or the binary framing that would hide it.
func lastBytes(body []byte) []byte {
	last := body[runeEnd(body, max(len(body)-edgeBytes, 0)):]
	if frame.IsAWS(body) {
		last = bytes.Join(bytes.FieldsFunc(last, func(r rune) bool { return r == utf8.RuneError || !unicode.IsPrint(r) }), []byte(" "))
	}
	last = bytes.TrimSpace(last)
	if len(body) > edgeBytes {
		return append([]byte("…"), last...)
	}
	return last
}

func commonStart(a, b []byte) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
