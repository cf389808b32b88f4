package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wholecall/wholecall"
)

func isPlaced(err error) bool { return errors.As(err, new(placedError)) }

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// fold makes on_spent, On-Spent and onSpent one name.
func fold(name string) string { return separators.Replace(strings.ToLower(name)) }

// synonyms maps what other tools call a setting to our name for it.
var synonyms = map[string]string{
	"port": "listen", "host": "listen", "addr": "listen", "address": "listen", "bind": "listen",
	"retries": "attempts", "maxretries": "attempts", "timeout": "max_silence",
	"target": "upstream", "url": "upstream", "baseurl": "upstream", "fallback": "upstream",
	"apikey": "key_env", "key": "key_env", "path": "prefix", "name": "match", "verbose": "log_level",
}

// closest returns the name that word most likely stands for, or "".
func closest(word string, names []string) string {
	word = fold(word)
	if len(word) > 64 {
		return ""
	}
	best, least := "", min(len(word)/2, 2+len(word)/10, 3)+1
	for _, name := range names {
		if fold(synonyms[word]) == fold(name) {
			return name
		}
		d := distance(word, fold(name))
		if len(word) >= 4 && (strings.Contains(fold(name), word) || strings.Contains(word, fold(name))) {
			d = min(d, 2)
		}
		if d < least {
			best, least = name, d
		}
	}
	return best
}

// distance counts the insertions, deletions and replacements between a and b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

// didYouMean returns a clause to end a message with, or "".
func didYouMean(word string, names []string) string {
	if name := closest(word, names); name != "" {
		return fmt.Sprintf("; did you mean %s?", name)
	}
	return ""
}

// keyHint says what to write in place of a key that is not one of keys.
func keyHint(key string, keys []string) string {
	for _, level := range []struct {
		place  string
		fields []field
	}{
		{"at the top level", new(Settings).fields()},
		{"in an entry of routes", new(Route).fields()},
		{"in an entry of upstream", new(Upstream).fields()},
		{"in an entry of tools", toolFields(new(wholecall.ToolRule))},
	} {
		here := slices.ContainsFunc(level.fields, func(f field) bool { return fold(f.key) == fold(key) })
		if here && !slices.Contains(keys, synonyms[fold(key)]) {
			return "it belongs " + level.place
		}
	}
	if name := closest(key, keys); name != "" {
		return fmt.Sprintf("did you mean %s?", name)
	}
	return "the keys here are " + strings.Join(keys, ", ")
}
