// Package check gives the verdict on a file that holds one call's arguments or
// a captured response.
package check

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/offline/inspect"
)

// Arguments is the Dialect of bare argument text.
const Arguments = "arguments"

// Options say what is known about a file, and what to report.
type Options struct {
	Dialect string // a dialect's name or Arguments; "" detects it
	Tools   []wholecall.Tool
	Tool    string // which of Tools bare arguments are for
	Cap     int    // the request's output token limit
	Repair  bool   // also say what repair would make of truncated calls
}

// The verdicts that are not the kind of a fault.
const (
	Whole  = "whole"
	Mended = "mended"
)

// A Report is what was found in a file.
type Report struct {
	// Verdict is Whole, Mended, or the kind of the first fault that cannot be mended.
	Verdict  string   `json:"verdict"`
	Dialect  string   `json:"dialect"`
	Ending   string   `json:"ending,omitempty"`
	Reason   string   `json:"reason,omitempty"`
	Calls    []Call   `json:"calls"`
	Faults   []Fault  `json:"faults"`
	Warnings []string `json:"warnings,omitempty"`
}

// A Call is one tool call, or the bare arguments.
type Call struct {
	ID        string  `json:"id,omitempty"`
	Name      string  `json:"name,omitempty"`
	Raw       string  `json:"raw"`
	Arguments *string `json:"arguments"` // nil if the call cannot be delivered
	Repair    *Repair `json:"repair,omitempty"`
}

// A Fault is damage, or an edit that sets it right.
type Fault struct {
	Kind   string `json:"kind"`
	Call   int    `json:"call,omitempty"`   // counted from 1; 0 for the whole response
	Offset *int   `json:"offset,omitempty"` // in the call's Raw, if the fault has a place there
	Path   string `json:"path,omitempty"`
	Detail string `json:"detail,omitempty"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	Mended bool   `json:"mended,omitempty"`
	Lossy  bool   `json:"lossy,omitempty"`
}

// A Repair is what closing a truncated call would give, or why it cannot be closed.
type Repair struct {
	Arguments string  `json:"arguments,omitempty"`
	Edits     []Fault `json:"edits,omitempty"`
	Refused   string  `json:"refused,omitempty"`
}

// File judges the contents of a file. An error means that it is not clear what
// the file holds, or that the options do not suit it.
func File(data []byte, o Options) (Report, error) {
	r, err := read(data, o)
	r.Verdict = Whole
	if i := slices.IndexFunc(r.Faults, func(f Fault) bool { return !f.Mended }); i >= 0 {
		r.Verdict = r.Faults[i].Kind
	} else if len(r.Faults) > 0 {
		r.Verdict = Mended
	}
	// JSON readers get empty lists, not null.
	r.Calls, r.Faults = append([]Call{}, r.Calls...), append([]Fault{}, r.Faults...)
	return r, err
}

func read(data []byte, o Options) (Report, error) {
	if o.Dialect == Arguments {
		return readArguments(data, o)
	}
	status, body := cutHTTPHeaders(unfence(data))
	if status >= 300 {
		return httpError(status, body), nil
	}
	result, err := inspect.Response(body, inspect.Options{
		Dialect: o.Dialect, Tools: o.Tools, Cap: o.Cap,
		Rules: []wholecall.ToolRule{{Match: "*", Repair: wholecall.RepairLastResort}}, // fills in Repaired only
	})
	switch {
	case errors.Is(err, inspect.ErrUnknownDialect) && o.Dialect == "":
		if doubt := notArguments(status, body); doubt != "" {
			return Report{}, errors.New(doubt)
		}
		return readArguments(data, o)
	case err != nil:
		return Report{}, err
	case o.Tool != "":
		return Report{}, fmt.Errorf("--tool is for bare arguments, but this is a %s response; drop --tool or add --dialect %s", result.Dialect, Arguments)
	}
	r := fromResponse(result, o)
	if err := syntaxError(body); err != nil && !result.Whole && bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		r.Warnings = append(r.Warnings, "the response itself is "+err.Error())
	}
	return r, nil
}

func fromResponse(result inspect.Result, o Options) Report {
	r := Report{Dialect: result.Dialect, Ending: result.Ending, Reason: result.Reason, Warnings: result.Warnings}
	withheld := slices.ContainsFunc(result.Faults, func(f wholecall.Fault) bool {
		return !f.Mended && !core.FaultKind(f.Kind).Slip()
	})
	for _, c := range result.Calls {
		call := Call{ID: c.ID, Name: c.Name, Raw: string(c.Raw)}
		if !withheld && !c.Repeated && c.Args != nil {
			call.Arguments = new(string(c.Args))
		}
		if o.Repair && c.Args == nil && !c.FreeForm {
			call.Repair = repair(c.Raw, inspect.Rules(&wholecall.Wire{Terms: wholecall.Terms{Tools: o.Tools}}).ArgsOptions(c.Name))
		}
		if call.Repair != nil && call.Repair.Refused == "" && result.Repaired == nil {
			call.Repair = &Repair{Refused: "the text could be closed, but the response's ending, fragments or other calls rule that out"}
		}
		r.Calls = append(r.Calls, call)
	}
	for _, f := range result.Faults {
		fault := Fault{Kind: f.Kind, Call: f.Call, Path: f.Path, Detail: f.Detail, Mended: f.Mended}
		if f.Call > 0 && (f.Offset > 0 || isDamage(f.Kind)) {
			fault.Offset = new(f.Offset)
		}
		r.Faults = append(r.Faults, fault)
	}
	return r
}
