package keyfile

import (
	"regexp"
	"strings"
)

// envFormat is a .env file as Node's dotenv reads it. A line that it does not understand is skipped.
type envFormat struct{}

// envLine captures a name and its value.
var envLine = regexp.MustCompile(`(?m)^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*(?:=|: )[ \t]*("(?:\\"|[^"])*"|'[^']*'|` + "`[^`]*`" + `|[^#\r\n]*[^#\s]|)`)

// withLineFeeds lets a lone CR end a line too. Offsets stay as they are.
func withLineFeeds(text []byte) string { return strings.ReplaceAll(string(text), "\r", "\n") }

func (envFormat) parse(text []byte) (Tree, error) {
	tree := Tree{}
	for _, line := range envLine.FindAllStringSubmatch(withLineFeeds(text), -1) {
		value := line[2]
		if last := len(value) - 1; last > 0 && value[0] == value[last] && strings.ContainsAny(value[:1], "\"'`") {
			value = value[1:last]
		}
		tree[line[1]] = value
	}
	return tree, nil
}

// findVariable returns the offsets of the value that counts, which is the last.
func findVariable(text []byte, name string) (start, end int, found bool) {
	for _, at := range envLine.FindAllStringSubmatchIndex(withLineFeeds(text), -1) {
		if string(text[at[2]:at[3]]) == name {
			start, end, found = at[4], at[5], true
		}
	}
	return start, end, found
}

func (envFormat) set(text []byte, key []string, value string) ([]byte, error) {
	if strings.ContainsAny(value, "# ") {
		value = "'" + value + "'"
	}
	if start, end, found := findVariable(text, key[0]); found {
		return splice(text, start, end, value), nil
	}
	return insertLine(text, len(text), key[0]+"="+value), nil
}

func (envFormat) remove(text []byte, key []string) ([]byte, error) {
	if start, end, found := findVariable(text, key[0]); found {
		return removeLine(text, start, end), nil
	}
	return text, nil
}
