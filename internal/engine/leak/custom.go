package leak

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/wholecall/wholecall/policy"
)

const (
	maxExtraFormats = 32
	minMarker       = 3
	maxMarker       = 64
	defaultLike     = "hermes"
)

// Validate returns what is wrong with a user's formats, or nil.
func Validate(extra []policy.LeakFormat) error {
	if len(extra) > maxExtraFormats {
		return fmt.Errorf("there are %d leak formats, and at most %d are allowed", len(extra), maxExtraFormats)
	}
	for i, f := range extra {
		if f.Name == "" {
			return fmt.Errorf("leak format %d has no name", i+1)
		}
		if slices.ContainsFunc(extra[:i], func(other policy.LeakFormat) bool { return strings.EqualFold(other.Name, f.Name) }) {
			return fmt.Errorf("leak format %q is given twice", f.Name)
		}
		if _, err := customFormat(f); err != nil {
			return fmt.Errorf("leak format %q: %w", f.Name, err)
		}
	}
	return nil
}

// customFormat returns the row for a user's format.
func customFormat(f policy.LeakFormat) (format, error) {
	like := strings.ToLower(cmp.Or(strings.TrimSpace(f.Like), defaultLike))
	i := slices.IndexFunc(formats, func(row format) bool { return row.name == like })
	m := markers{strings.TrimSpace(f.Open), strings.TrimSpace(f.Close)}
	switch {
	case i < 0:
		return format{}, fmt.Errorf("like is %q, and must be one of %s", f.Like, strings.Join(formatNames(), ", "))
	case len(m.open) < minMarker:
		return format{}, fmt.Errorf("open must be a marker of at least %d bytes", minMarker)
	case len(m.open) > maxMarker || len(m.close) > maxMarker:
		return format{}, fmt.Errorf("a marker is longer than %d bytes", maxMarker)
	case strings.ContainsFunc(m.open+m.close, unicode.IsControl):
		return format{}, errors.New("a marker holds a line break or another control character")
	}
	return format{name: f.Name, markers: []markers{m}, calls: formats[i].calls}, nil
}

func formatNames() (names []string) {
	for _, f := range formats {
		names = append(names, f.name)
	}
	slices.Sort(names)
	return names
}

// grammarWith returns the grammar of the built-in formats and of the valid ones among extra.
func grammarWith(extra []policy.LeakFormat) *grammar {
	if len(extra) == 0 {
		return known
	}
	rows := slices.Clone(formats)
	for _, f := range extra {
		if row, err := customFormat(f); err == nil {
			rows = append(rows, row)
		}
	}
	return newGrammar(rows)
}
