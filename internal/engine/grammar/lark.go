package grammar

import (
	"maps"
	"regexp"
	"strconv"
	"strings"
)

const (
	startRule   = "start"
	ignoredRule = "0ignored" // no rule in Lark has such a name
	groupPrefix = "lark_rule_"

	larkName   = `[A-Za-z_]\w*(?:-\w+)*`
	larkString = `"(?:\\.|[^"\\\n])*"`
)

// larkToken has one group for each kind of token, in the order of the constants below.
var larkToken = regexp.MustCompile(strings.Join([]string{
	`(//.*|#.*|->\s*` + larkName + `|%llguidance\s*\{[^{}]*\})`,
	`(?m:^)[ \t]*[?!]*(` + larkName + `)(?:\.-?\d+)?[ \t]*:`,
	`%import[ \t]+common\b([^\n/#]*)`,
	`(%ignore\b)`,
	`(` + larkString + `\s*\.\.\s*` + larkString + `)`,
	`(` + larkString + `(?:i\b)?)`,
	`(/(?:\\.|[^/\\])+/[imsu]*)`,
	`(` + larkName + `)`,
	`(~\s*\d+(?:\s*\.\.\s*\d+)?|\{[\d\s,]+\})`,
	`(\S)`,
}, "|"))

const (
	tokenWithoutEffect = iota + 1 // a comment, an alias or options
	tokenHead
	tokenImport
	tokenIgnore
	tokenRange
	tokenString
	tokenRegexp
	tokenName
	tokenCount
	tokenSign
)

var signs = map[string]string{"(": "(?:", ")": ")", "[": "(?:", "]": ")?", "|": "|", "*": "*", "+": "+", "?": "?"}

const (
	exponent = `[eE][+-]?[0-9]+`
	decimal  = `(?:[0-9]+\.[0-9]*|\.[0-9]+)`
	float    = `(?:[0-9]+` + exponent + `|` + decimal + `(?:` + exponent + `)?)`
)

// common has the terminals that a grammar can import.
var common = map[string]string{
	"DIGIT": `[0-9]`, "HEXDIGIT": `[0-9a-fA-F]`, "INT": `[0-9]+`, "SIGNED_INT": `[+-]?[0-9]+`,
	"DECIMAL": decimal, "FLOAT": float, "SIGNED_FLOAT": `[+-]?` + float,
	"NUMBER": `[0-9]+|` + float, "SIGNED_NUMBER": `[+-]?(?:[0-9]+|` + float + `)`,
	"LCASE_LETTER": `[a-z]`, "UCASE_LETTER": `[A-Z]`, "LETTER": `[a-zA-Z]`, "WORD": `[a-zA-Z]+`, "CNAME": `[a-zA-Z_]\w*`,
	"WS_INLINE": `[ \t]+`, "WS": `\s+`, "CR": `\r`, "LF": `\n`, "NEWLINE": `(?:\r?\n)+`, "ESCAPED_STRING": larkString,
	"SH_COMMENT": `#.*`, "CPP_COMMENT": `//.*`, "SQL_COMMENT": `--.*`, "C_COMMENT": `/\*(?:[^*]|\*+[^*/])*\*+/`,
}

// fromLark returns each rule of a grammar as a regular expression, or nil if it cannot read them all.
func fromLark(definition string) map[string]string {
	definition = strings.TrimPrefix(definition, "\ufeff")
	ignores := strings.Contains(definition, "%ignore")
	sources, pieces := maps.Clone(common), map[string][]string{}
	current, skip := "", "" // the rule being read, and what may stand between its terminals
	for _, token := range larkToken.FindAllStringSubmatchIndex(definition, -1) {
		kind := 1
		for token[2*kind] < 0 {
			kind++
		}
		switch text := definition[token[2*kind]:token[2*kind+1]]; kind {
		case tokenWithoutEffect:
		case tokenImport: // all of common is there already, so only a new name needs work
			if from, to, ok := strings.Cut(text, "->"); ok {
				sources[ruleName(strings.TrimSpace(to))] = reference(strings.Trim(from, ". \t"))
			}
		case tokenHead:
			current, skip = ruleName(text), ""
			if text != strings.ToUpper(text) && ignores { // a terminal has its name in capitals
				skip = reference(ignoredRule) + "*"
			}
			pieces[current] = []string{}
		case tokenIgnore:
			current, skip = ignoredRule, ""
			pieces[current] = append(pieces[current], "|")
		default:
			piece, ok := translate(kind, text)
			if !ok || current == "" {
				return nil
			}
			if kind != tokenSign && kind != tokenCount {
				piece = "(?:" + skip + piece + ")"
			}
			pieces[current] = append(pieces[current], piece)
		}
	}
	sources[ignoredRule] = "" // in case the word stands only in a comment or a string
	for name, list := range pieces {
		sources[name] = strings.Join(list, "")
	}
	if start, ok := sources[startRule]; ok && ignores {
		sources[startRule] = "(?:" + start + ")" + reference(ignoredRule) + "*"
	}
	return sources
}

// ruleName returns a name in the form that a group can have.
func ruleName(name string) string { return strings.ReplaceAll(name, "-", "_") }

func reference(name string) string { return "(?P<" + groupPrefix + ruleName(name) + ">)" }

var countSpelling = strings.NewReplacer("..", ",", "~", "", "{,", "0,", "{", "", "}", "")

// translate returns a token of a rule's body as part of a regular expression.
func translate(kind int, text string) (piece string, ok bool) {
	switch kind {
	case tokenName:
		return reference(text), true
	case tokenCount:
		return "{" + countSpelling.Replace(strings.Join(strings.Fields(text), "")) + "}", true
	case tokenRegexp:
		end := strings.LastIndexByte(text, '/')
		return "(?" + strings.ReplaceAll(text[end+1:], "u", "") + ":" + fromRust(text[1:end]) + ")", true
	case tokenString:
		end := strings.LastIndexByte(text, '"') + 1
		literal, ok := unquote(text[:end])
		return "(?" + text[end:] + ":" + literal + ")", ok
	case tokenRange:
		first, _ := strconv.QuotedPrefix(text)
		low, lowOK := unquote(first)
		high, highOK := unquote(strings.TrimLeft(text[len(first):], ". \t\r\n"))
		return "[" + low + "-" + high + "]", lowOK && highOK
	}
	piece, ok = signs[text]
	return piece, ok
}

// unquote returns a regular expression for the text of a quoted string.
func unquote(quoted string) (string, bool) {
	text, err := strconv.Unquote(quoted)
	return regexp.QuoteMeta(text), err == nil
}
