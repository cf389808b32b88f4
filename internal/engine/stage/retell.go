package stage

import (
	"bytes"
	"slices"

	"github.com/wholecall/wholecall/internal/core"
)

// paragraph stands between the texts of two attempts that differ.
const paragraph = "\n\n"

// A retelling compares a retry's Text or Reasoning with what the client has seen,
// so that it never unsays that and is never silently mixed with it.
type retelling struct {
	kind   core.Kind
	shown  []byte
	last   int      // where in that the latest attempt's text starts
	alike  [][]byte // the earlier attempts' texts that agree with text as far as they go
	text   []byte   // the retry's, until it has become the end of what is shown
	isLive bool     // and so from then on
}

func (s *Stage) retell(kind core.Kind) retelling {
	r := retelling{kind: kind, shown: s.shown.Said(kind)}
	for _, start := range s.starts[kind-core.Text] {
		r.alike = append(r.alike, r.shown[r.last:start-len(paragraph)])
		r.last = start
	}
	r.alike, r.isLive = append(r.alike, r.shown[r.last:]), len(r.shown) == 0
	return r
}

// next takes more of the retry's text, and returns what the client is to be sent: nothing while
// it repeats what was shown, the rest once it extends that, and all of it if it departs.
func (r *retelling) next(s *Stage, more []byte) []byte {
	if r.isLive {
		return more
	}
	from := len(r.text)
	r.text = append(r.text, more...)
	r.alike = slices.DeleteFunc(r.alike, func(earlier []byte) bool {
		return len(earlier) < len(r.text) || !bytes.Equal(earlier[from:len(r.text)], more)
	})
	if len(r.alike) > 0 {
		return nil
	}
	r.isLive = true
	if rest, extends := bytes.CutPrefix(r.text, r.shown[r.last:]); extends {
		return rest
	}
	starts := &s.starts[r.kind-core.Text]
	*starts = append(*starts, len(r.shown)+len(paragraph))
	return append([]byte(paragraph), r.text...)
}
