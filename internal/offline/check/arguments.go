package check

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/args"
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/judge"
	"github.com/wholecall/wholecall/internal/offline/inspect"
)

func readArguments(text []byte, o Options) (Report, error) {
	name, err := chooseTool(o)
	if err != nil {
		return Report{}, err
	}
	text = trimFinalLines(text)
	r := Report{Dialect: Arguments, Calls: []Call{{Name: name, Raw: string(text)}}}
	call, rules := &r.Calls[0], inspect.Rules(&wholecall.Wire{Terms: wholecall.Terms{Tools: o.Tools}})
	v := judge.Call(cmp.Or(name, "unnamed"), text, rules)
	judged := v.Calls[0]
	if f := judged.Broken; f != nil {
		r.Faults = []Fault{{Kind: string(f.Kind), Call: 1, Offset: &f.Offset, Path: f.Path, Detail: f.Detail}}
		if o.Repair {
			call.Repair = repair(text, rules.ArgsOptions(name))
		}
		return r, nil
	}

	for _, edit := range edits(judged.Edits) { // these say more than their faults do
		edit.Call = 1
		r.Faults = append(r.Faults, edit)
	}
	for _, f := range v.Faults {
		if !slices.ContainsFunc(judged.Edits, func(e args.Edit) bool { return e.Rule == string(f.Kind) }) {
			r.Faults = append(r.Faults, Fault{Kind: string(f.Kind), Call: 1, Path: f.Path, Detail: f.Detail, Mended: f.Mended})
		}
	}
	call.Arguments, r.Warnings = new(string(judged.Args)), v.Warnings
	return r, nil
}

// chooseTool names the tool that bare arguments are for, if tools were given.
func chooseTool(o Options) (string, error) {
	var names []string
	for _, tool := range o.Tools {
		if tool.Name != o.Tool && (o.Tool != "" || len(o.Tools) > 1) {
			names = append(names, tool.Name)
			continue
		}
		if tool.FreeForm {
			return "", fmt.Errorf("%s takes free-form text, which can be judged only in its response", tool.Name)
		}
		return tool.Name, nil
	}
	switch {
	case len(names) == 0 && o.Tool == "":
		return "", nil
	case len(names) == 0:
		return "", errors.New("--tool needs --tools")
	case o.Tool == "":
		return "", fmt.Errorf("say with --tool which tool the arguments are for: %s", strings.Join(names, ", "))
	}
	return "", fmt.Errorf("no tool is named %q; there are: %s", o.Tool, strings.Join(names, ", "))
}

// repair returns nil for text that needs no closing.
func repair(text []byte, options args.Options) *Repair {
	result, err := args.Repair(text, options)
	if e, refused := errors.AsType[*args.Error](err); refused {
		if e.State == args.Malformed {
			return &Repair{Refused: "the text is malformed, not truncated"}
		}
		return &Repair{Refused: e.Reason}
	}
	if !slices.ContainsFunc(result.Edits, func(e args.Edit) bool { return e.Lossy }) {
		return nil
	}
	return &Repair{Arguments: string(result.Text), Edits: edits(result.Edits)}
}

func edits(list []args.Edit) []Fault {
	var faults []Fault
	for _, e := range list {
		faults = append(faults, Fault{
			Kind: e.Rule, Offset: &e.Offset, Path: e.Path, Before: e.Before, After: e.After, Mended: true, Lossy: e.Lossy,
		})
	}
	return faults
}

// isDamage reports whether faults of this kind have an offset even when it is 0.
func isDamage(kind string) bool {
	return kind == string(core.Truncated) || kind == string(core.Malformed)
}
