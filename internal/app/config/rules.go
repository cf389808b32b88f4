package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/text/glob"
)

// listValue makes a value of several items. A source that gives it replaces the whole list.
func listValue[T any](p *[]T, arg string, split func(string) []string, parse func(*node) (T, error), show func(T) any) value {
	return value{arg: arg, many: true,
		set: func(n *node) error {
			*p = nil
			for _, n := range n.list(split) {
				item, err := parse(n)
				if err != nil && !isPlaced(err) {
					return n.errorf("%w", err)
				} else if err != nil {
					return err
				}
				*p = append(*p, item)
			}
			return nil
		},
		get: func() any {
			items := []any{}
			for _, item := range *p {
				items = append(items, show(item))
			}
			return items
		},
	}
}

func splitCommas(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == '\n' })
}

func splitLines(text string) []string { return strings.Split(text, "\n") }

func parseGlob(n *node) (string, error) {
	if n.kind != kindScalar || n.text == "" || strings.ContainsAny(n.text, " \t;|{}\"'") {
		return "", errors.New("expected a name or a glob such as 'write_*'; separate several with commas")
	}
	return n.text, nil
}

func globsValue(p *[]string) value {
	return listValue(p, "GLOB", splitCommas, parseGlob, func(text string) any { return text })
}

func patternsValue(p *[]*regexp.Regexp) value {
	return listValue(p, "REGEXP", splitLines, func(n *node) (*regexp.Regexp, error) {
		if n.kind != kindScalar {
			return nil, errors.New("expected a regular expression; put quotes around one that has \": \" or brackets in it")
		}
		return regexp.Compile(n.text)
	}, func(pattern *regexp.Regexp) any { return pattern.String() })
}

// repairValue reads GLOB=MODE, a bare MODE for all tools, or a mapping from globs to modes.
func repairValue(p *[]wholecall.ToolRule) value {
	v := listValue(p, "GLOB=MODE", splitCommas, parseRepair, func(rule wholecall.ToolRule) any {
		return rule.Match + "=" + string(rule.Repair)
	})
	set := v.set
	v.set = func(n *node) error {
		flat := &node{kind: kindList}
		for _, item := range n.list(nil) {
			if item.kind != kindMap {
				flat.items = append(flat.items, item)
			}
			for _, e := range item.entries {
				flat.items = append(flat.items, e.key.withText(e.key.text+"="+e.value.text))
			}
		}
		if err := set(flat); err != nil {
			return err
		}
		seen := map[string]bool{}
		for _, rule := range *p {
			if seen[rule.Match] {
				return fmt.Errorf("%q is given twice; keep one", rule.Match)
			}
			seen[rule.Match] = true
		}
		return nil
	}
	return v
}

func parseRepair(n *node) (rule wholecall.ToolRule, err error) {
	match, mode, found := strings.Cut(n.text, "=")
	if !found {
		match, mode = "*", n.text
	}
	if rule.Repair, err = parseChoice(mode, repairModes); err != nil {
		return rule, fmt.Errorf("expected GLOB=MODE, such as 'write_*=last-resort': %w", err)
	}
	rule.Match, err = parseGlob(n.withText(match))
	return rule, err
}

func toolsValue(p *[]wholecall.ToolRule) value {
	v := listValue(p, "", nil, func(n *node) (rule wholecall.ToolRule, err error) {
		given, err := n.decode(toolFields(&rule))
		switch {
		case err != nil:
			return rule, err
		case rule.Match == "":
			return rule, errors.New("a tool rule needs a match, such as match: 'write_*'")
		case strings.ContainsAny(rule.Match, ", ;|{}"):
			return rule, errors.New("match takes one glob; write a rule for each")
		case given["deny"] != nil && !rule.Deny:
			n.from.allowed = append(n.from.allowed, given["deny"].withText(rule.Match))
		}
		return rule, nil
	}, func(rule wholecall.ToolRule) any { return nonZero(toolFields(&rule)) })
	v.fileOnly = true
	return v
}

// leakFormatsValue reads each format from a mapping, or from one line of KEY=VALUE words.
func leakFormatsValue(p *[]wholecall.LeakFormat) value {
	return listValue(p, "FORMAT", splitLines, func(n *node) (format wholecall.LeakFormat, err error) {
		if n.kind == kindScalar {
			words := &node{kind: kindMap, where: n.where, from: n.from}
			for word := range strings.FieldsSeq(n.text) {
				key, text, _ := strings.Cut(word, "=")
				words.entries = append(words.entries, entry{n.withText(key), n.withText(text)})
			}
			n = words
		}
		if _, err = n.decode(leakFormatFields(&format)); err != nil {
			return format, err
		}
		return format, errors.Unwrap(wholecall.Policy{LeakFormats: []wholecall.LeakFormat{format}}.Validate())
	}, func(format wholecall.LeakFormat) any { return nonZero(leakFormatFields(&format)) })
}

// checkAllowed refuses a "deny: false" that its writer must take for an exception, which it is not.
func checkAllowed(allowed []*node, rules []wholecall.ToolRule) error {
	for _, tool := range allowed {
		for _, rule := range rules {
			if rule.Deny && glob.Match(rule.Match, tool.text) {
				return tool.errorf("deny: false makes no exception to the denial of %q; narrow that glob instead", rule.Match)
			}
		}
	}
	return nil
}

// forbids reports whether p denies a tool or enforces a schema.
func forbids(p wholecall.Policy) bool {
	return p.Schema == wholecall.SchemaEnforce ||
		slices.ContainsFunc(p.Tools, func(r wholecall.ToolRule) bool { return r.Deny || r.Schema == wholecall.SchemaEnforce })
}

// rules returns the tool rules in the order in which they count.
func (p *Policy) rules() []wholecall.ToolRule {
	var denied []wholecall.ToolRule
	for _, match := range p.Deny {
		denied = append(denied, wholecall.ToolRule{Match: match, Deny: true})
	}
	return slices.Concat(denied, p.Repair, p.Tools)
}

// nonZero returns those of fields that have a value, for printing.
func nonZero(fields []field) (given yaml.MapSlice) {
	for _, f := range fields {
		if value := f.get(); !isZero(value) {
			given = append(given, yaml.MapItem{Key: f.key, Value: value})
		}
	}
	return given
}
