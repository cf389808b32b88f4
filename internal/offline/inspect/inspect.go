// Package inspect judges captured responses offline, with the same machine that judges live ones.
package inspect

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/args"
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect"
	"github.com/wholecall/wholecall/internal/engine/assemble"
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/internal/engine/schema"
)

// ErrUnknownDialect is returned for bytes that are no response of any dialect.
var ErrUnknownDialect = errors.New("not a response in any known dialect")

// Options give what a response does not say about its request.
type Options struct {
	Dialect    string // "" to detect it
	Tools      []wholecall.Tool
	Cap        int // the request's output token limit
	EOFIsClean bool
	Rules      []wholecall.ToolRule
}

// A Result is the verdict on one response.
type Result struct {
	Dialect string
	Ending  string // "clean", "cut", "capped" or "final"
	Reason  string // the provider's finish reason or error message
	Text    string

	// Whole is set if the ending is clean and every fault has been mended.
	Whole bool
	// WroteEmpty is set if a call is {} for a tool that requires more.
	WroteEmpty bool
	// Doubts are the oddities that may be a fault or a server's habit. Doubted is set if nothing else is wrong.
	Doubts  core.FaultKinds
	Doubted bool

	Calls    []Call
	Faults   []wholecall.Fault
	Warnings []string

	// Repaired holds the calls as the repair rules would deliver them, if those apply.
	Repaired []Call
}

// A Call is one tool call of a response. Fault.Call counts these from 1.
type Call struct {
	ID, Name string // ID is as it came, and may be empty or repeated
	RawName  string // before it was mended
	Choice   int
	Raw      []byte   // the arguments, joined as they arrived
	Args     []byte   // after lossless edits; nil if they have no sure reading
	Copies   [][]byte // the arguments, wherever the response states them differently
	FreeForm bool
	Repeated bool // a second copy of an earlier call, which is not delivered
}

var schemas schema.Cache

// Response judges a captured 2xx response body.
func Response(body []byte, o Options) (Result, error) {
	d := dialect.Detect(body)
	if o.Dialect != "" {
		d = dialect.Named(o.Dialect)
	}
	if d == nil && o.Dialect != "" {
		return Result{}, fmt.Errorf("no dialect is named %q; there are %q", o.Dialect, Dialects())
	} else if d == nil {
		return Result{}, ErrUnknownDialect
	}
	wire := &wholecall.Wire{Terms: wholecall.Terms{Tools: o.Tools}, Rules: o.Rules}
	rules := Rules(wire)
	rules.Cap = o.Cap
	return read(d, rules, wholecall.Body{Bytes: body, EOFIsClean: o.EOFIsClean}, 1), nil
}

// Dialects lists the dialects' names.
func Dialects() (names []string) {
	for _, d := range dialect.All {
		names = append(names, d.Name())
	}
	return names
}

// firstWithHabits is the first judge.Edition that learned from earlier turns.
const firstWithHabits = 2

// Attempt judges r.Wire.Responses[n] again from its bytes. An attempt without a 2xx response has no calls.
func Attempt(r *wholecall.Report, n int) (Result, error) {
	d, err := dialectOf(r)
	if err != nil {
		return Result{}, err
	}
	if n < 0 || n >= len(r.Wire.Responses) || n >= len(r.Attempts) {
		return Result{}, fmt.Errorf("turn %s has no attempt %d", r.ID, n+1)
	}
	a, body := r.Attempts[n], r.Wire.Responses[n]
	if a.Status/100 != 2 {
		return Result{Dialect: d.Name(), Ending: a.Ending, Reason: d.ReadError(a.Status, body.Bytes).Reason}, nil
	}
	rules := Rules(r.Wire)
	rules.Cap, rules.Request.Stream, rules.Request.Body = a.Cap, r.Stream, core.NewBody([]byte("{}"))
	body.EOFIsClean = body.EOFIsClean || a.Ending == judge.EndClean && r.Wire.Edition >= firstWithHabits // it may have been a habit
	result := read(d, rules, body, n+1)

	// What earlier turns had taught is not in the bytes. A doubt that the record does not raise was known as a habit.
	for _, doubt := range result.Doubts {
		raised := func(f wholecall.Fault) bool { return f.Attempt == n+1 && f.Kind == string(doubt) && !f.Mended }
		if !slices.ContainsFunc(r.Faults, raised) && (r.Wire.Edition >= firstWithHabits || doubt != core.StartedOver) {
			rules.Habits.Add(doubt)
		}
	}
	if rules.Habits != nil {
		result = read(d, rules, body, n+1)
	}
	for earlier := 0; earlier < n && result.WroteEmpty; earlier++ {
		if read(d, rules, r.Wire.Responses[earlier], 0).WroteEmpty {
			rules.TrustsEmpty = true
			result = read(d, rules, body, n+1)
		}
	}
	return result, nil
}

// Sent reads r.Wire.Sent as a client would, without regard to schemas or policy. In a
// response that wholecall wrote, every call's Args equal its Raw, and there are no faults
// but an error or the provider's own reason for stopping.
func Sent(r *wholecall.Report) (Result, error) {
	d, err := dialectOf(r)
	if err != nil {
		return Result{}, err
	}
	if r.Status/100 != 2 && r.Status != wholecall.StatusClientGone {
		return Result{Dialect: d.Name(), Ending: judge.EndFinal, Reason: d.ReadError(r.Status, r.Wire.Sent.Bytes).Reason}, nil
	}
	w := r.Wire
	plain := &wholecall.Wire{
		Terms: wholecall.Terms{Namespaces: w.Namespaces, MoreTools: true, Choices: w.Choices}, Schema: wholecall.SchemaOff, Leaks: wholecall.LeaksOff,
		MaxCalls: w.MaxCalls, MaxNesting: w.MaxNesting, MaxWhitespace: w.MaxWhitespace,
	}
	for _, tool := range w.Tools { // their names tell apart the tools of different namespaces
		plain.Tools = append(plain.Tools, wholecall.Tool{Name: tool.Name, FreeForm: tool.FreeForm})
	}
	rules := Rules(plain)
	result := read(d, rules, w.Sent, 0)
	if result.Doubted { // a server's habit is passed on
		rules.Habits = result.Doubts
		result = read(d, rules, w.Sent, 0)
	}
	return result, nil
}

func dialectOf(r *wholecall.Report) (*dialect.Entry, error) {
	if r.Wire == nil {
		return nil, fmt.Errorf("the bytes of turn %s were not captured", r.ID)
	}
	if d := dialect.Named(r.Dialect); d != nil {
		return d, nil
	}
	return nil, fmt.Errorf("turn %s is in the unknown dialect %q", r.ID, r.Dialect)
}

// read judges one response body. attempt is what its faults are numbered with.
func read(d *dialect.Entry, rules judge.Rules, body wholecall.Body, attempt int) Result {
	reader := assemble.NewReader(d.Dialect, rules.Request, rules.Policy.Limits, body.ContentType)
	reader.Feed(body.Bytes)
	stop := io.EOF
	if body.Broken {
		stop = io.ErrUnexpectedEOF
	}
	rules.EOFIsClean = body.EOFIsClean
	v := judge.Reply(reader.End(stop), rules)

	result := Result{
		Dialect: d.Name(), Ending: v.Ending, Reason: v.Reply.Ending.Reason, Text: string(v.Reply.Said(core.Text)),
		Whole: v.Blocking() == nil, Calls: calls(v), Warnings: v.Warnings, WroteEmpty: v.WroteEmpty(),
		Doubts: v.Doubts, Doubted: v.Cause == judge.Doubted,
	}
	if v.Repaired != nil {
		result.Repaired = calls(v.Repaired)
	}
	for _, f := range v.Faults {
		result.Faults = append(result.Faults, wholecall.Fault{
			Kind: string(f.Kind), Origin: wholecall.Origin(f.Kind.Origin()), Attempt: attempt, Call: f.Call, Tool: f.Tool, Detail: f.Detail,
			Offset: f.Offset, Path: f.Path, Mended: f.Mended, Lossy: f.Lossy,
		})
	}
	return result
}

// Rules returns what a turn was judged by. It leaves out the limits on size, since the bytes are in memory already.
func Rules(w *wholecall.Wire) judge.Rules {
	limits := wholecall.Limits{Event: math.MaxInt, Held: math.MaxInt, Calls: w.MaxCalls, Nesting: w.MaxNesting, Whitespace: w.MaxWhitespace}
	p := wholecall.Policy{Schema: w.Schema, Leaks: w.Leaks, LeakFormats: w.LeakFormats, Tools: w.Rules, Limits: limits}.WithDefaults()
	return judge.Rules{Request: &core.Request{Terms: w.Terms}, Policy: &p, Schemas: &schemas, NewID: core.NewCallID}
}

const maxCopies = 3

func calls(v *judge.Verdict) (list []Call) {
	for _, c := range v.Calls {
		var copies [][]byte
		for _, view := range append([][]byte{c.Draft.Text}, c.Draft.Statements...) {
			isKnown := func(known []byte) bool { return bytes.Equal(known, view) || args.Equal(known, view) }
			if len(view) > 0 && !core.IsEmptyObject(view) && !isKnown(c.Raw) && !slices.ContainsFunc(copies, isKnown) && len(copies) < maxCopies {
				copies = append(copies, view)
			}
		}
		list = append(list, Call{Copies: copies, ID: c.Draft.ID, Name: c.Name, RawName: c.Draft.Name, Choice: c.Choice, Raw: c.Raw, Args: c.Args, FreeForm: c.FreeForm, Repeated: c.Repeated})
	}
	return list
}
