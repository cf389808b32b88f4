package args_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/args"
)

func anything([]byte) bool { return true }

func TestValidTextIsUntouchedUnderAnySplit(t *testing.T) {
	forSeeds(t, func(g generator) {
		text := g.object()
		o := args.Options{Boundaries: g.boundaries(text), Fits: func([]byte) bool {
			t.Errorf("%s: Fits was called", text)
			return false
		}}
		for _, mend := range []func([]byte, args.Options) (args.Result, error){args.Mend, args.Repair} {
			got, err := mend(text, o)
			if err != nil || len(got.Edits) > 0 || len(got.Text) != len(text) || &got.Text[0] != &text[0] {
				t.Errorf("%s: got %+v, %v", text, got, err)
			}
		}
	})
}

func TestEveryPrefixIsTruncated(t *testing.T) {
	forSeeds(t, func(g generator) {
		text := g.object()
		for end := 1; end < len(text); end++ {
			prefix := text[:end]
			got, err := args.Mend(prefix, args.Options{Fits: anything, Boundaries: g.boundaries(prefix)})
			if stateOf(err) != args.Truncated || args.Classify(prefix).State != args.Truncated {
				t.Errorf("%s: got %s, %v", prefix, got.Text, err)
			}
		}
	})
}

func decode(t *testing.T, text []byte) (value any) {
	t.Helper()
	d := json.NewDecoder(bytes.NewReader(text))
	d.UseNumber()
	if err := d.Decode(&value); err != nil || !json.Valid(text) {
		t.Fatalf("%q is not JSON: %v", text, err)
	}
	return value
}

// partOf reports whether part says nothing that full does not.
func partOf(part, full any) bool {
	switch part := part.(type) {
	case map[string]any:
		members, ok := full.(map[string]any)
		for key, value := range part {
			own, present := members[key]
			ok = ok && present && partOf(value, own)
		}
		return ok
	case []any:
		items, ok := full.([]any)
		return ok && len(part) <= len(items) && slices.EqualFunc(part, items[:len(part)], partOf)
	case string:
		text, ok := full.(string)
		return ok && strings.HasPrefix(text, part)
	case json.Number:
		number, ok := full.(json.Number)
		return ok && strings.HasPrefix(string(number), string(part))
	}
	return part == full
}

func TestRepairOfEveryPrefixInventsNothing(t *testing.T) {
	forSeeds(t, func(g generator) {
		text := g.object()
		full := decode(t, text)
		for end := 1; end < len(text); end++ {
			prefix := text[:end]
			got, err := args.Repair(prefix, args.Options{Fits: anything})
			if err != nil {
				t.Fatalf("%s: %v", prefix, err)
			}
			if !partOf(decode(t, got.Text), full) {
				t.Errorf("%s closed to %s, which is no part of %s", prefix, got.Text, text)
			}
			if !got.Edits[0].Lossy || apply(prefix, got.Edits) != string(got.Text) {
				t.Errorf("%s closed to %s by %+v", prefix, got.Text, got.Edits)
			}
		}
	})
}

// restarts calls check with the outcome of each way of cutting first and
// following it with second.
func restarts(first, second []byte, check func(end int, got args.Result, err error)) {
	for end := 1; end < len(first); end++ {
		got, err := args.Mend(slices.Concat(first[:end], second), args.Options{Boundaries: []int{end}})
		check(end, got, err)
	}
}

func TestRestartIsReadAtEveryCutThatShowsIt(t *testing.T) {
	forSeeds(t, func(g generator) {
		members := g.members(3)
		first, second := objectOf(members), objectOf(g.shuffled(members))
		restarts(first, second, func(end int, got args.Result, err error) {
			if args.Classify(slices.Concat(first[:end], second)).State == args.Truncated {
				if stateOf(err) != args.Truncated {
					t.Errorf("%s ¦ %s may be a cut: got %s, %v", first[:end], second, got.Text, err)
				}
			} else if !bytes.Equal(got.Text, second) {
				t.Errorf("%s ¦ %s: got %s, %v", first[:end], second, got.Text, err)
			}
		})
	})
}

func TestRestartThatLostAKeyIsNeverRead(t *testing.T) {
	forSeeds(t, func(g generator) {
		members := g.members(3)
		lost := g.IntN(len(members) + 1)
		first := objectOf(slices.Insert(slices.Clone(members), lost, `"path":1`))
		begun := bytes.Index(first, []byte(`"path"`)) + len(`"p`)
		second := objectOf(g.shuffled(members))
		restarts(first, second, func(end int, got args.Result, err error) {
			if end >= begun && err == nil {
				t.Errorf("%s ¦ %s: got %s", first[:end], second, got.Text)
			}
		})
	})
}

func TestSnapshotsGiveTheLastOnlyIfItIsWhole(t *testing.T) {
	forSeeds(t, func(g generator) {
		object := g.object()
		var text []byte
		var o args.Options
		for _, end := range append(g.boundaries(object), len(object)) {
			o.Boundaries = append(o.Boundaries, len(text))
			text = append(text, object[:end]...)
			got, err := args.Mend(text, o)
			switch {
			case end < len(object) && err == nil && len(got.Edits) > 0:
				t.Errorf("%s %v: got %s", text, o.Boundaries, got.Text)
			case end == len(object) && !bytes.Equal(got.Text, object) && args.Classify(text).State == args.Malformed:
				t.Errorf("%s %v: got %s, %v", text, o.Boundaries, got.Text, err)
			}
		}
	})
}

func TestSecondObjectIsReadOnlyIfWholeAndEqual(t *testing.T) {
	forSeeds(t, func(g generator) {
		members := g.members(3)
		first, replay := objectOf(members), objectOf(g.shuffled(members))
		mend := func(second []byte) []byte {
			text := slices.Concat(first, second)
			got, _ := args.Mend(text, args.Options{Fits: anything, Boundaries: g.boundaries(text)})
			return got.Text
		}
		if got := mend(replay); !bytes.Equal(got, first) {
			t.Errorf("%s%s: got %s", first, replay, got)
		}
		for _, second := range [][]byte{replay[:1+g.IntN(len(replay)-1)], objectOf(append(members, `"z":0`)), objectOf(members[1:])} {
			if got := mend(second); got != nil {
				t.Errorf("%s%s: got %s", first, second, got)
			}
		}
	})
}
