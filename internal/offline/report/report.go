// Package report makes a file about one turn that is safe to hand to a bug tracker, and reads it back.
// What it does not know to be protocol, it masks; it then judges the masked bytes to see that the fault is still there.
package report

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/dialect"
	"github.com/wholecall/wholecall/internal/offline/inspect"
)

// A Report is a turn with its private parts masked.
type Report struct {
	Recording Recording

	// Faithful is set if the masked responses get the verdicts that the real ones got.
	Faithful bool

	turn       *wholecall.Report // with masked bytes
	dialect    *dialect.Entry
	keepValues bool
}

// A style says how much a mask gives away.
type style struct {
	distinct bool // words that differ still differ
	bounds   bool // a parameter that had a fault keeps its bounds, and its pattern masked
}

// styles are tried in order, until one keeps the verdicts.
var styles = []style{{}, {distinct: true}, {bounds: true}, {distinct: true, bounds: true}}

// New masks a turn. With keepValues, the arguments of its calls stay as they were.
func New(turn *wholecall.Report, keepValues bool) (*Report, error) {
	d := dialect.Named(turn.Dialect)
	switch {
	case len(turn.Attempts) == 0:
		return nil, errors.New("this turn never reached an upstream, so there is no response to report")
	case turn.Wire == nil:
		return nil, errors.New("the bytes of this turn were not kept; 'wholecall serve --capture all' keeps those of every turn")
	case d == nil || len(turn.Wire.Responses) < len(turn.Attempts):
		return nil, fmt.Errorf("the record of turn %s cannot be read", turn.ID)
	}
	r := &Report{dialect: d, keepValues: keepValues}
	want := r.verdicts(turn)
	for _, s := range styles {
		masked := r.mask(turn, s)
		r.Faithful = slices.Equal(r.verdicts(masked), want)
		if r.Faithful || r.turn == nil {
			r.turn = masked
		}
		if r.Faithful {
			break
		}
	}
	r.Faithful = r.Faithful && !slices.ContainsFunc(turn.Wire.Responses, func(b wholecall.Body) bool { return b.Clipped })
	r.Recording = newRecording(r.turn)
	return r, nil
}

// verdicts judges each response of a turn, and gives what must survive masking.
func (r *Report) verdicts(turn *wholecall.Report) (facts []any) {
	for n, a := range turn.Attempts {
		if a.Status/100 != 2 {
			e := r.dialect.ReadError(a.Status, turn.Wire.Responses[n].Bytes)
			facts = append(facts, e.Class, e.Fault)
			for _, cure := range e.Cures {
				facts = append(facts, cure.Kind)
			}
			continue
		}
		result := judged(turn, n)
		facts = append(facts, result.Ending, len(result.Calls))
		for _, f := range result.Faults {
			facts = append(facts, f.Kind, f.Call, f.Mended)
		}
	}
	return facts
}

func judged(turn *wholecall.Report, n int) inspect.Result {
	result, _ := inspect.Attempt(turn, n) // New has ruled out its errors
	return result
}

// mask copies what a report needs of a turn. Free text, such as the details of faults, stays behind.
func (r *Report) mask(turn *wholecall.Report, s style) *wholecall.Report {
	wire := *turn.Wire
	wire.Request, wire.Sent, wire.Responses = nil, wholecall.Body{}, nil
	masked := &wholecall.Report{ID: turn.ID, Start: turn.Start, Dialect: turn.Dialect, Model: turn.Model, Stream: turn.Stream, Outcome: turn.Outcome, Wire: &wire}
	for _, f := range turn.Faults {
		masked.Faults = append(masked.Faults, wholecall.Fault{Kind: f.Kind, Origin: f.Origin, Attempt: f.Attempt, Mended: f.Mended})
	}

	words := newMasker(s.distinct)
	words.keep(strings.Join(wire.Namespaces, " "))
	for _, f := range wire.LeakFormats {
		words.keep(f.Open + " " + f.Close)
	}
	called, faulty := calledTools(turn), map[string]bool{}
	for _, f := range turn.Faults {
		for name := range strings.SplitSeq(f.Path, "/") {
			faulty[name] = s.bounds && f.Kind == wholecall.FaultSchema || faulty[name]
		}
	}
	wire.Tools = schemaMask{words: words, faulty: faulty, keepValues: r.keepValues}.tools(wire.Tools, called)
	names := strings.Join(slices.Concat(called, wire.Tools.Names(), wire.Namespaces), " ")
	for n, a := range turn.Attempts {
		m := bodyMask{words: words, toolNames: names, keepArguments: r.keepValues, keepText: r.keepValues && hasFault(turn, n, wholecall.FaultTextLeak)}
		body := turn.Wire.Responses[n]
		body.ContentType, _, _ = strings.Cut(body.ContentType, ";")
		body.Bytes = m.body(r.frames(turn, body), a.Status/100 != 2)
		wire.Responses = append(wire.Responses, body)
		masked.Attempts = append(masked.Attempts, wholecall.Attempt{Status: a.Status, Cap: a.Cap, Change: a.Change, Ending: a.Ending})
	}
	return masked
}

// calledTools returns the names of a turn's calls, as they came and as they were mended.
func calledTools(turn *wholecall.Report) (names []string) {
	for n := range turn.Attempts {
		for _, c := range judged(turn, n).Calls {
			names = append(names, c.Name, c.RawName)
		}
	}
	for _, f := range turn.Faults {
		names = append(names, f.Tool)
	}
	for _, c := range turn.Calls {
		names = append(names, c.Name)
	}
	return names
}

func hasFault(turn *wholecall.Report, n int, kind string) bool {
	return slices.ContainsFunc(turn.Faults, func(f wholecall.Fault) bool { return f.Attempt == n+1 && f.Kind == kind })
}
