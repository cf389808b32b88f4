package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/args"
	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/schema"
)

func readArguments(text []byte, o Options) (Report, error) {
	name, err := chooseTool(o)
	if err != nil {
		return Report{}, err
	}
	text = trimFinalLines(text)
	r := Report{Dialect: Arguments, Calls: []Call{{Name: name, Raw: string(text)}}}
	call, s := &r.Calls[0], schemaOf(o.Tools, name)

	result, err := args.Mend(text, args.Options{Fits: fits(s)})
	if e, refused := errors.AsType[*args.Error](err); refused {
		r.Faults = []Fault{{Kind: e.State.String(), Call: 1, Offset: &e.Offset, Path: e.Path, Detail: e.Reason}}
		if o.Repair {
			call.Repair = repair(text, fits(s))
		}
		return r, nil
	}
	for _, edit := range edits(result) {
		edit.Call = 1
		r.Faults = append(r.Faults, edit)
	}
	if s != nil {
		result.Text = r.checkSchema(s, result.Text)
	}
	call.Arguments = new(string(result.Text))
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

// checkSchema adds what s finds in object, and returns it as it would be delivered.
func (r *Report) checkSchema(s *schema.Schema, object []byte) []byte {
	object, paths := s.Unwrap(object)
	for _, path := range paths {
		r.Faults = append(r.Faults, Fault{Kind: string(core.StringifiedNested), Call: 1, Path: path, Mended: true})
	}
	if violation, err := s.Check(object); err != nil {
		r.Warnings = append(r.Warnings, "the schema was not checked: "+err.Error())
	} else if violation != nil {
		r.Faults = append(r.Faults, Fault{Kind: string(core.SchemaViolation), Call: 1, Path: violation.Path, Detail: violation.Message})
	}
	return object
}

// schemaOf returns nil if no tool of that name has a schema.
func schemaOf(tools []wholecall.Tool, name string) *schema.Schema {
	i := slices.IndexFunc(tools, func(tool wholecall.Tool) bool { return tool.Name == name })
	if i < 0 || tools[i].Schema == nil {
		return nil
	}
	return new(schema.Cache).Get(tools[i].Schema)
}

func fits(s *schema.Schema) func([]byte) bool {
	if s == nil {
		return nil
	}
	return func(object []byte) bool {
		if args.Equal(object, []byte("{}")) {
			return !s.Requires()
		}
		violation, _ := s.Check(object) // a skipped check objects to nothing
		return violation == nil
	}
}

// repair returns nil for text that needs no closing.
func repair(text []byte, fits func([]byte) bool) *Repair {
	result, err := args.Repair(text, args.Options{Fits: fits})
	if e, refused := errors.AsType[*args.Error](err); refused {
		if e.State == args.Malformed {
			return &Repair{Refused: "the text is malformed, not truncated"}
		}
		return &Repair{Refused: e.Reason}
	}
	if !slices.ContainsFunc(result.Edits, func(e args.Edit) bool { return e.Lossy }) {
		return nil
	}
	return &Repair{Arguments: string(result.Text), Edits: edits(result)}
}

func edits(result args.Result) []Fault {
	var faults []Fault
	for _, e := range result.Edits {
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
