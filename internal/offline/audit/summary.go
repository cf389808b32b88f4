package audit

import (
	"errors"
	"iter"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/observe/journal"
	"github.com/wholecall/wholecall/internal/text/termtext"
)

const (
	maxListed       = 1000
	maxDetailLength = 1024
)

// A Summary is the audit of many turns. Each is counted as verified, failed or unverified.
type Summary struct {
	Turns      int `json:"turns"`
	Verified   int `json:"verified"`
	Failed     int `json:"failed"`     // with a finding
	Unverified int `json:"unverified"` // with a gap, and no finding in the rest

	Findings []Finding `json:"findings"` // the first thousand
	Unlisted int       `json:"unlisted_findings,omitempty"`

	Gaps map[Gap]GapCount `json:"gaps"`
}

// A GapCount says how many turns have a gap, and names one.
type GapCount struct {
	Turns   int    `json:"turns"`
	Example string `json:"example"`
}

// All audits turns one at a time, and after each tells progress how many it has done.
// A damaged record is a finding; any other error ends the audit.
func All(turns iter.Seq2[*wholecall.Report, error], progress func(done int)) (Summary, error) {
	s := Summary{Findings: []Finding{}, Gaps: map[Gap]GapCount{}}
	for r, err := range turns {
		if damage, ok := errors.AsType[*journal.DamageError](err); ok {
			s.add(damage.ID, Result{Findings: []Finding{{damage.ID, DamagedRecord, damage.Cause.Error()}}})
		} else if err != nil {
			return s, err
		} else {
			s.add(r.ID, Turn(r))
		}
		progress(s.Turns)
	}
	return s, nil
}

func (s *Summary) add(id string, r Result) {
	s.Turns++
	switch {
	case len(r.Findings) > 0:
		s.Failed++
	case len(r.Gaps) > 0:
		s.Unverified++
	default:
		s.Verified++
	}
	for _, f := range r.Findings {
		if len(s.Findings) == maxListed {
			s.Unlisted++
			continue
		}
		f.Detail = termtext.Clip(f.Detail, maxDetailLength)
		s.Findings = append(s.Findings, f)
	}
	for _, g := range r.Gaps {
		s.Gaps[g] = GapCount{s.Gaps[g].Turns + 1, id}
	}
}
