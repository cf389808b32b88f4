package stencil_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect"
	"github.com/wholecall/wholecall/internal/dialect/stencil"
	"github.com/wholecall/wholecall/internal/e2e/replay"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

func newDecoder(d core.Dialect, stream []byte) core.Decoder {
	return d.NewDecoder(&core.Request{Stream: true, Body: core.NewBody([]byte("{}"))}, "", stream)
}

// decode returns a line for each event of a stream, and one for its ending.
func decode(d core.Dialect, stream []byte) (lines []string) {
	decoder := newDecoder(d, stream)
	note := func(e *core.Event) {
		rest := *e
		rest.Raw, rest.Data, rest.Text = nil, nil, nil
		lines = append(lines, fmt.Sprintf("%q %q %q %+v", e.Raw, e.Data, e.Text, rest))
	}
	for n := decoder.Split(stream); n > 0; n = decoder.Split(stream) {
		raw := bytes.Clone(stream[:n])
		stream = stream[n:]
		done := decoder.Decode(raw, note)
		if done {
			stream = nil
			break
		}
		clear(raw) // nothing may point into it any more
	}
	end := decoder.End(stream, note)
	return append(lines, fmt.Sprintf("%+v", end))
}

var digit = regexp.MustCompile(`[1-9]`)

// stutter says frames again, some with one digit changed and some out of turn, so that stencils are used and nearly used.
func stutter(d core.Dialect, stream []byte, seed uint64) (out []byte) {
	random, decoder := rand.New(rand.NewPCG(seed, 0)), newDecoder(d, stream)
	var frames [][]byte
	for n := decoder.Split(stream); n > 0; n = decoder.Split(stream) {
		frames, stream = append(frames, stream[:n]), stream[n:]
		raw := frames[len(frames)-1]
		for out = append(out, raw...); random.IntN(4) > 0; out = append(out, raw...) {
			switch random.IntN(8) {
			case 0:
				raw = frames[random.IntN(len(frames))]
			case 1, 2:
				raw = changeDigit(raw, random)
			}
		}
	}
	return append(out, stream...)
}

func changeDigit(raw []byte, random *rand.Rand) []byte {
	if f, err := new(frame.AWS).Unseal(raw); err == nil && f.Kind != frame.Failure {
		return frame.AppendAWS(nil, f.Name, changeDigit(f.Text, random))
	}
	raw = bytes.Clone(raw)
	if found := digit.FindAllIndex(raw, -1); found != nil {
		raw[found[random.IntN(len(found))][0]] = byte('0' + random.IntN(10))
	}
	return raw
}

func FuzzStencilsChangeNoEvent(f *testing.F) {
	replies := replay.Replies(f, "*")
	for i, d := range dialect.All {
		for n, reply := range replies[d.Name()] {
			f.Add(uint8(i), reply, uint64(n))
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, reply []byte, seed uint64) {
		d := dialect.All[int(which)%len(dialect.All)]
		stream := stutter(d, reply, seed)
		var want []string
		stencil.Without(func() { want = decode(d, stream) })
		if got := decode(d, stream); !slices.Equal(got, want) {
			at := 0
			for at < min(len(got), len(want))-1 && got[at] == want[at] {
				at++
			}
			t.Fatalf("%s, event %d\nwith stencils: %s\nwithout:       %s", d.Name(), at, got[at], want[at])
		}
	})
}
