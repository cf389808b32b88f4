// Package audit checks recorded turns against their own bytes. It believes no
// stored verdict: it judges each attempt again, reads what was sent as a client
// would, and compares both with the record.
package audit

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/internal/offline/inspect"
)

// A Kind names a way in which a record and its bytes disagree.
type Kind string

// The kinds of finding.
const (
	BrokenCall     Kind = "broken-call"     // a call was sent cut, malformed or in need of mending
	ChangedValue   Kind = "changed-value"   // a call's arguments are not those of its attempt
	ChangedID      Kind = "changed-id"      // nor is its id, although that was usable
	DroppedCall    Kind = "dropped-call"    // a call of the delivered attempt was not sent
	AddedCall      Kind = "added-call"      // a call was sent that the attempt did not make
	WrongTool      Kind = "wrong-tool"      // a call was sent under another name
	MissingFinish  Kind = "missing-finish"  // the response has no proper end
	ForbiddenCall  Kind = "forbidden-call"  // a call was sent from a refused turn or a spoiled attempt
	ChangedBytes   Kind = "changed-bytes"   // what should have passed through did not
	UnrecordedEdit Kind = "unrecorded-edit" // an edit was needed that the record does not list
	WrongVerdict   Kind = "wrong-verdict"   // an attempt's recorded ending or faults are not those of its bytes
	WrongOutcome   Kind = "wrong-outcome"   // nor is the turn's outcome or its list of calls
	DamagedRecord  Kind = "damaged-record"  // the record cannot be read, or lacks a part
)

// A Finding is one disagreement.
type Finding struct {
	Turn   string `json:"turn"`
	Kind   Kind   `json:"kind"`
	Detail string `json:"detail"`
}

// A Gap is a reason why some or all of a turn could not be checked.
type Gap string

// The gaps.
const (
	NotCaptured    Gap = "not-captured"
	UnknownDialect Gap = "unknown-dialect"
	Clipped        Gap = "clipped"
	Redacted       Gap = "redacted"
	ClientGone     Gap = "client-gone"
	CutShort       Gap = "cut-short"
	NotHeld        Gap = "not-held"
	Previewed      Gap = "previewed"
	Resumed        Gap = "resumed"
)

// Explain says what the gap means.
func (g Gap) Explain() string {
	return map[Gap]string{
		NotCaptured:    "no bytes were kept; --capture all keeps those of clean turns too",
		UnknownDialect: "this version does not know the dialect",
		Clipped:        "a body was too large to keep whole",
		Redacted:       "a credential in the bytes was overwritten",
		ClientGone:     "the client hung up, so what it received is not known",
		CutShort:       "wholecall ended an attempt for a reason that its bytes do not show, such as a limit",
		Resumed:        "the reply came in several responses, or the client was left to resume it",
		Previewed:      "hold was ends, so a call had gone out before it could be mended",
		NotHeld:        "hold was none, so faults went to the client as they came",
	}[g]
}

// A Result is the audit of one turn. Without findings or gaps, the bytes bear out the whole record.
type Result struct {
	Findings []Finding
	Gaps     []Gap
}

// An auditor checks one turn.
type auditor struct {
	*wholecall.Report
	result   Result
	verdicts []*inspect.Result // for each attempt; nil where its bytes are not all of it
}

func (a *auditor) find(kind Kind, format string, args ...any) {
	a.result.Findings = append(a.result.Findings, Finding{a.ID, kind, fmt.Sprintf(format, args...)})
}

func (a *auditor) gap(g Gap) {
	if !slices.Contains(a.result.Gaps, g) {
		a.result.Gaps = append(a.result.Gaps, g)
	}
}

// Turn audits one turn.
func Turn(r *wholecall.Report) Result {
	a := auditor{Report: r}
	if a.deliversNothing() && len(r.Calls) > 0 {
		a.find(WrongOutcome, "the turn is recorded as %s, and also as delivering %s", r.Outcome, r.Calls[0].Name)
	}
	switch {
	case r.Wire == nil:
		a.gap(NotCaptured)
	case !slices.Contains(inspect.Dialects(), r.Dialect):
		a.gap(UnknownDialect)
	case len(r.Wire.Responses) != len(r.Attempts) || len(r.Attempts) == 0:
		a.find(DamagedRecord, "it has %d attempts and %d responses", len(r.Attempts), len(r.Wire.Responses))
	default:
		a.checkBytes()
	}
	return a.result
}

// deliversNothing reports whether the outcome rules out any call. Under hold none, bytes go out whatever follows them.
func (a *auditor) deliversNothing() bool {
	held := a.Wire == nil && a.Status/100 != 2 || a.Wire != nil && a.Wire.Hold != wholecall.HoldNone
	return a.Outcome == wholecall.Refused || held && a.Outcome == wholecall.Failed
}

// isCurrent reports whether the turn was judged by today's rules, so that its faults and outcome must be today's too.
func (a *auditor) isCurrent() bool { return a.Wire.Edition == judge.Edition }

func (a *auditor) checkBytes() {
	for n := range a.Attempts {
		a.verdicts = append(a.verdicts, a.checkAttempt(n))
	}
	a.checkSent()
	if a.redacted() {
		a.gap(Redacted)
		a.result.Findings = slices.DeleteFunc(a.result.Findings, a.redactionExplains)
	}
}

// redacted reports whether a credential was overwritten in bytes that a verdict depends on.
func (a *auditor) redacted() bool {
	masked := func(data []byte) bool { return bytes.Contains(data, []byte("****")) }
	w := a.Wire
	return w.Redacted && (masked(w.Sent.Bytes) ||
		slices.ContainsFunc(w.Responses, func(b wholecall.Body) bool { return masked(b.Bytes) }) ||
		slices.ContainsFunc(w.Tools, func(t wholecall.Tool) bool { return masked(t.Schema) }))
}

// redactionExplains reports whether overwriting a credential could have caused f.
// It can change a value, and with that a verdict, but cannot make a call or a finish vanish.
func (a *auditor) redactionExplains(f Finding) bool {
	switch f.Kind {
	case DroppedCall, AddedCall, MissingFinish, BrokenCall:
		return false
	case ForbiddenCall:
		return !a.deliversNothing()
	}
	return true
}
