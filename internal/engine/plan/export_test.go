package plan

import (
	"slices"
	"testing"

	"github.com/wholecall/wholecall/internal/engine/judge"
)

// CountRows returns how often each row decides from now until the test ends.
func CountRows(t *testing.T) map[string]int {
	counts, plain := map[string]int{}, rows
	t.Cleanup(func() { rows = plain })
	rows = slices.Clone(plain)
	for i, r := range plain {
		counts[r.Name] = 0
		rows[i].Do = func(s *State, v *judge.Verdict) Step {
			counts[r.Name]++
			return r.Do(s, v)
		}
	}
	return counts
}
