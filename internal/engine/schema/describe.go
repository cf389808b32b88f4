package schema

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/wholecall/wholecall/internal/text/termtext"
)

const maxProblems = 4 // named in one message

// A problem is one failed keyword.
type problem struct {
	path []string
	kind jsonschema.ErrorKind
}

func describe(failure *jsonschema.ValidationError) *Violation {
	problems := collect(nil, failure)
	slices.SortFunc(problems, func(a, b problem) int { return comparePaths(a.path, b.path) })
	first := pointer(problems[0].path)
	var lines []string
	for len(problems) > 0 && len(lines) < maxProblems {
		// The validator walks maps, so problems at one place come in any order.
		var here []string
		path := problems[0].path
		for ; len(problems) > 0 && slices.Equal(problems[0].path, path); problems = problems[1:] {
			here = append(here, cmp.Or(termtext.Clip(pointer(path), maxPathBytes), "the arguments")+" "+word(problems[0].kind))
		}
		slices.Sort(here)
		lines = append(lines, slices.Compact(here)...)
	}
	message := strings.Join(lines[:min(len(lines), maxProblems)], "; ")
	if more := len(problems) + max(len(lines)-maxProblems, 0); more > 0 {
		message += fmt.Sprintf("; and %d more", more)
	}
	return &Violation{Path: first, Message: message}
}

// comparePaths puts outer places first and array items in their order.
func comparePaths(a, b []string) int {
	return slices.CompareFunc(a, b, func(x, y string) int {
		return cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(x, y))
	})
}

// collect appends the problems under e, at least one.
func collect(dst []problem, e *jsonschema.ValidationError) []problem {
	if len(e.Causes) > 0 {
		switch e.ErrorKind.(type) {
		case *kind.AnyOf, *kind.OneOf:
			return append(dst, nearestBranch(e)...)
		case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
			for _, cause := range e.Causes {
				dst = collect(dst, cause)
			}
			return dst
		}
	}
	if _, ok := e.ErrorKind.(*kind.PropertyNames); ok {
		// The validator goes on writing to this error's location, so only the name is sure.
		return append(dst, problem{nil, e.ErrorKind})
	}
	return append(dst, problem{e.InstanceLocation, e.ErrorKind})
}

// nearestBranch returns the problems of the alternative that the model most
// likely meant: one of the right type, whose tag matches, with the fewest problems.
func nearestBranch(e *jsonschema.ValidationError) []problem {
	var (
		best      []problem
		bestScore int
		types     typeError
		values    []any
	)
	depth := len(e.InstanceLocation)
	for _, cause := range e.Causes {
		problems := collect(nil, cause)
		if len(problems) == 1 && len(problems[0].path) == depth {
			if wrong, ok := gateError[typeError](problems[0]); ok {
				types = typeError{wrong.got, types.want | wrong.want}
				continue
			}
			if c, ok := gateError[*choice](problems[0]); ok {
				values = append(values, c.values[:min(len(c.values), maxListed+1)]...)
				continue
			}
		}
		if score := distance(problems, depth); best == nil || score < bestScore {
			best, bestScore = problems, score
		}
	}
	switch {
	case best != nil:
		return best
	case values != nil || types.want == 0:
		return []problem{{e.InstanceLocation, &kind.Format{Err: &choice{values: values}}}}
	}
	return []problem{{e.InstanceLocation, &kind.Format{Err: types}}}
}

func distance(problems []problem, depth int) int {
	const wrongTag = 1000
	score := len(problems)
	for _, p := range problems {
		if c, ok := gateError[*choice](p); ok && len(c.values) == 1 && len(p.path) == depth+1 {
			score += wrongTag
		}
	}
	return score
}

func gateError[E error](p problem) (e E, ok bool) {
	if format, ok := p.kind.(*kind.Format); ok {
		return errors.AsType[E](format.Err)
	}
	return e, false
}
