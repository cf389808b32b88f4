package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/engine/leak"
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

func repairValue(p *[]wholecall.ToolRule) value {
	return listValue(p, "GLOB=MODE", splitCommas, func(n *node) (rule wholecall.ToolRule, err error) {
		match, mode, _ := strings.Cut(n.text, "=")
		if rule.Repair, err = parseChoice(mode, repairModes); err != nil {
			return rule, fmt.Errorf("expected GLOB=MODE, such as 'write_*=last-resort': %w", err)
		}
		rule.Match, err = parseGlob(n.withText(match))
		return rule, err
	}, func(rule wholecall.ToolRule) any { return rule.Match + "=" + string(rule.Repair) })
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
			n.from.warn(given["deny"], "deny: false changes nothing; it makes no exception to another rule's denial")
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
		return format, leak.Validate([]wholecall.LeakFormat{format})
	}, func(format wholecall.LeakFormat) any { return nonZero(leakFormatFields(&format)) })
}

// rules returns the tool rules in the order in which they count.
func (p *Policy) rules() []wholecall.ToolRule {
	var denied []wholecall.ToolRule
	for _, match := range p.Deny {
		denied = append(denied, wholecall.ToolRule{Match: match, Deny: true})
	}
	return slices.Concat(denied, p.Repair, p.Tools)
}
