package tape

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func FuzzWhatGoesInComesOut(f *testing.F) {
	f.Add([]byte("event: a\ndata: 0123456789-1\n\nevent: a\ndata: 0123456789-22\r\n\r\naa\naaa\na"), uint8(200), uint16(999))
	f.Add([]byte("x\n"+strings.Repeat("long", 400)+"\nx\n"), uint8(255), uint16(1000))
	f.Fuzz(func(t *testing.T, data []byte, step uint8, limit uint16) {
		tape := Tape{Limit: int(limit)}
		for piece := range slices.Chunk(data, 8*int(step)+1) {
			tape.Write(piece)
		}
		if got, clipped := tape.Bytes(); !bytes.Equal(got, data[:min(len(data), int(limit))]) || clipped != (len(data) > int(limit)) {
			t.Fatalf("got %q, clipped: %t", got, clipped)
		}
	})
}

func TestAStreamTakesAFractionOfItsSize(t *testing.T) {
	const (
		oneChange  = "event: delta\ndata: {\"type\":\"content_block_delta\",\"index\":0,\"delta\":{\"text\":\"word %d\"}}\n\n"
		twoChanges = "event: delta\ndata: {\"sequence_number\":%[1]d,\"type\":\"response.output_text.delta\",\"item_id\":\"msg_0a1b2c3d4e5f\"," +
			"\"output_index\":0,\"content_index\":0,\"logprobs\":[],\"delta\":\"word %[1]d\"}\n\n"
	)
	for name, c := range map[string]struct {
		frame          string
		frames, factor int
	}{
		"long":                    {oneChange, 1000, 5},
		"short":                   {oneChange, 200, 4},
		"short, both ends differ": {twoChanges, 200, 4},
	} {
		tape, written := Tape{Limit: 1 << 20}, []byte(nil)
		for i := range c.frames {
			written = fmt.Appendf(written, c.frame, i)
			tape.Write(written[tape.Len():])
		}
		if got, _ := tape.Bytes(); !bytes.Equal(got, written) || tape.Size() > len(written)/c.factor {
			t.Errorf("%s: %d bytes take %d, and %d come back", name, len(written), tape.Size(), len(got))
		}
	}
}

func TestALongTapeIsCompressedAndThenClipped(t *testing.T) {
	random, written := rand.New(rand.NewPCG(1, 2)), []byte(nil)
	tape := Tape{Limit: 1 << 30}
	for i := range 600_000 {
		line := fmt.Appendf(nil, "line %d of a file with one long line, whose sum is %x; ", i, random.Uint64())
		written = append(written, line...)
	}
	for piece := range slices.Chunk(written, 100_000) {
		tape.Write(piece)
	}
	got, clipped := tape.Bytes()
	if !clipped || !bytes.HasPrefix(written, got) || len(got) < 3*maxStored/2 || len(got) != tape.Len() || tape.Size() > maxStored+2*maxBlock {
		t.Errorf("%d of %d bytes take %d, clipped: %t", len(got), len(written), tape.Size(), clipped)
	}
}
