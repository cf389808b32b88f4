package config

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

var separators = strings.NewReplacer("_", "", "-", "")

// fold makes on_spent, On-Spent and onSpent one name.
func fold(name string) string { return separators.Replace(strings.ToLower(name)) }

// didYouMean returns a clause to end a message with, if word is one of names with up to two typing mistakes.
func didYouMean(word string, names []string) (clause string) {
	least := min(len(word)/2, 2) + 1
	for _, name := range names {
		if d := levenshtein.ComputeDistance(fold(word), fold(name)); d < least {
			clause, least = "; did you mean "+name+"?", d
		}
	}
	return clause
}
