package journal

import (
	"hash/crc64"
	"slices"
	"strings"
	"time"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/text/termtext"
)

// A dimension is something by which turns are filtered and summed.
type dimension string

const (
	byOutcome  dimension = "outcome"
	byFault    dimension = "fault"
	byOrigin   dimension = "origin"
	byUpstream dimension = "upstream"
	byModel    dimension = "model"
	byTool     dimension = "tool"
)

// A label is one thing that is true of a turn, such as that it involved a certain tool.
type label struct {
	dimension dimension
	name      string
}

const maxNameLength = 200

// labelName makes a client's or a model's text fit for an index: short, printable
// and on one line. It leaves its own results alone, so a name can be pasted from
// the output into a filter.
func labelName(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r > '~' }) {
		// Invalid bytes become U+FFFD, as they do in the stored report.
		name = termtext.Line(string([]rune(name[:min(len(name), 2*maxNameLength)])))
	}
	if len(name) > maxNameLength {
		name = strings.ToValidUTF8(name[:maxNameLength], "")
	}
	return name
}

func (l label) String() string { return string(l.dimension) + "=" + l.name }

var maskTable = crc64.MakeTable(crc64.ECMA)

// mask returns the three bits that stand for l in a turn's Bloom filter. With that
// filter in the time index, a search passes over most turns without reading them.
func (l label) mask() int64 {
	h := crc64.Checksum([]byte(l.String()), maskTable)
	return 1<<(h%63) | 1<<(h>>20%63) | 1<<(h>>40%63)
}

// A share is what one turn adds to the sums of one of its labels.
type share struct {
	label
	Counts
}

// labelText returns the labels, each between two line feeds.
func labelText(shares []share) string {
	text := append(make([]byte, 0, 128), '\n')
	for _, s := range shares {
		text = append(append(text, s.String()...), '\n')
	}
	return string(text)
}

// blame is the part of a turn's trouble that goes with one label.
type blame struct {
	faulty   bool
	attempts []int // counted from 1
}

// sharesOf must give the same answer for a report and for its stored summary,
// since that answer is subtracted again when the turn expires.
func sharesOf(r *wholecall.Report) []share {
	var order []label
	blames := make(map[label]blame)
	note := func(d dimension, name string, faulty bool, attempt int) {
		if name == "" && d != byOutcome && d != byModel {
			return
		}
		l := label{d, labelName(name)}
		b, seen := blames[l]
		if !seen {
			order = append(order, l)
		}
		b.faulty = b.faulty || faulty
		if 1 <= attempt && attempt <= len(r.Attempts) && r.Attempts[attempt-1].Discarded && !slices.Contains(b.attempts, attempt) {
			b.attempts = append(b.attempts, attempt)
		}
		blames[l] = b
	}

	note(byOutcome, string(r.Outcome), r.Outcome != wholecall.Clean || len(r.Faults) > 0, 0)
	note(byModel, r.Model, false, 0)
	note(byUpstream, r.Upstream, false, 0)
	for i, a := range r.Attempts {
		note(byOutcome, string(r.Outcome), false, i+1)
		note(byModel, r.Model, false, i+1)
		note(byUpstream, a.Upstream, false, i+1)
	}
	for _, c := range r.Calls {
		note(byTool, c.Name, false, 0)
	}
	for _, f := range r.Faults {
		note(byFault, f.Kind, true, f.Attempt)
		note(byOrigin, string(f.Origin), true, f.Attempt)
		note(byTool, f.Tool, true, f.Attempt)
		if 1 <= f.Attempt && f.Attempt <= len(r.Attempts) { // a fault in the request is neither's
			note(byModel, r.Model, true, 0)
			note(byUpstream, r.Attempts[f.Attempt-1].Upstream, true, 0)
		}
	}

	shares := make([]share, len(order))
	for i, l := range order {
		shares[i] = share{l, blames[l].counts(r)}
	}
	return shares
}

// Larger figures are an upstream's nonsense, and could overflow a sum.
const (
	maxTokens      = 1 << 30
	maxAttemptTime = 24 * time.Hour
)

func (b blame) counts(r *wholecall.Report) Counts {
	c := Counts{Turns: 1}
	if b.faulty {
		c.Faulty = 1
		switch r.Outcome {
		case wholecall.Mended, wholecall.Retried:
			c.Saved = 1
		case wholecall.Refused:
			c.Refused = 1
		}
	}
	for _, n := range b.attempts {
		a := r.Attempts[n-1]
		c.WastedTokens += int64(min(max(a.InputTokens, 0), maxTokens)) + int64(min(max(a.OutputTokens, 0), maxTokens))
		c.WastedTime += min(max(a.Duration, 0), maxAttemptTime)
	}
	return c
}
