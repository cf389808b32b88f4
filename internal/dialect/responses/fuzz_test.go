package responses

import (
	"bytes"
	"io"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/e2e/transcript"
	"github.com/wholecall/wholecall/internal/engine/plan"
	"github.com/wholecall/wholecall/internal/engine/turn"
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

func transcripts(t testing.TB) []*transcript.Transcript {
	all, err := transcript.Load("../../e2e/testdata/transcripts/responses")
	if err != nil {
		t.Fatal(err)
	}
	return all
}

// mintedID matches the ids that differ from run to run.
var mintedID = regexp.MustCompile(`(resp_|wholecall)[A-Z2-7]{26}|"call_id":"[a-zA-Z0-9]{9}"`)

// playSliced runs a turn over two replies, each fed in slices of a size.
func playSliced(t *testing.T, request string, replies [2][]byte, size int) []byte {
	tn := newTurn(request, "promote")
	var out []byte
	for _, reply := range replies {
		tn.Begin(frame.SSEType)
		for slice := range slices.Chunk(reply, size) {
			tn.Feed(slice)
		}
		step := tn.End(io.EOF)
		out = append(out, tn.Take()...)
		if step.Action != plan.Ask {
			break
		}
	}
	for _, a := range tn.Record.Attempts {
		if slices.ContainsFunc(a.Faults, func(f core.Fault) bool { return f.Kind == core.Internal }) {
			t.Fatalf("the calls do not read back from:\n%s\nand then:\n%s", replies[0], replies[1])
		}
	}
	if tn.Record.Outcome != turn.Refused && !frame.IsSSE("", out) {
		if _, ok := rawjson.Parse(bytes.TrimPrefix(out, []byte("\ufeff"))); !ok {
			t.Fatalf("the document is not JSON: %s", out)
		}
	}
	types(t, out)
	return out
}

// FuzzTurn checks that any two replies give a well-numbered response whose calls read back, however they are sliced.
func FuzzTurn(f *testing.F) {
	for i, seed := range transcripts(f) {
		first, last := seed.Replies[0], seed.Replies[len(seed.Replies)-1]
		f.Add([]byte(strings.Join(first.Frames, "")), []byte(strings.Join(last.Frames, "")), uint8(i))
	}
	f.Fuzz(func(t *testing.T, first, second []byte, size uint8) {
		request := unstored
		if size%4 == 0 {
			request = strings.Replace(request, "true", "false", 1)
		}
		replies := [2][]byte{first, second}
		whole, sliced := playSliced(t, request, replies, 1<<30), playSliced(t, request, replies, int(size)+1)
		if !bytes.Equal(mintedID.ReplaceAll(whole, nil), mintedID.ReplaceAll(sliced, nil)) {
			t.Fatalf("whole:\n%s\nsliced:\n%s", whole, sliced)
		}
	})
}

// TestDisorder loses, repeats and swaps whole events, which mutating bytes seldom does.
// Whatever comes of that must be well-formed.
func TestDisorder(t *testing.T) {
	all, random := transcripts(t), rand.New(rand.NewPCG(1, 2))
	all = slices.DeleteFunc(all, func(tr *transcript.Transcript) bool {
		return slices.Contains(tr.Want, transcript.Line{Word: "unread"}) || tr.Name == "healthy-verbatim-trap"
	})
	// These are passed on as they came: views of a text that disagree, an item id that comes twice, and a late event of a type that we do not know.
	upstreams := regexp.MustCompile(`^(a text's deltas|a finished item differs|two items have one id|an event follows the end of its item)`).MatchString
	ofEnding := regexp.MustCompile(`^(the final output|an item is never finished)`).MatchString
	mayPass := regexp.MustCompile(`^(an event's item id|the response id|an event belongs to no item|response.created is not)`).MatchString
	disordered := func() []byte {
		replies := all[random.IntN(len(all))].Replies
		list := slices.Clone(replies[random.IntN(len(replies))].Frames)
		for range min(random.IntN(4), len(list)-1) {
			switch i, j := random.IntN(len(list)), random.IntN(len(list)); random.IntN(3) {
			case 0:
				list = slices.Delete(list, i, i+1)
			case 1:
				list = slices.Insert(list, j, list[i])
			default:
				list[i], list[j] = list[j], list[i]
			}
		}
		return []byte(strings.Join(list, ""))
	}
	for range 1500 {
		replies := [2][]byte{disordered(), disordered()}
		out := playSliced(t, unstored, replies, 1<<30)
		if len(out) == 0 {
			continue // refused with an HTTP error
		}
		flaws := slices.DeleteFunc(client.Read("responses", true, frame.SSEType, out).Flaws, upstreams)
		for _, sent := range replies { // and so are ids, endings and stray events of the upstream's own
			theirs := client.Read("responses", true, frame.SSEType, sent).Flaws
			flaws = slices.DeleteFunc(flaws, func(flaw string) bool {
				return mayPass(flaw) && slices.Contains(theirs, flaw) || ofEnding(flaw) && slices.ContainsFunc(theirs, ofEnding)
			})
		}
		if len(flaws) > 0 {
			t.Fatalf("%q\nfirst:\n%s\nsecond:\n%s\nsent:\n%s", flaws, replies[0], replies[1], out)
		}
	}
}

// TestOddValues puts values of the wrong type into events that are still valid JSON.
func TestOddValues(t *testing.T) {
	all, random := transcripts(t), rand.New(rand.NewPCG(3, 4))
	odd := []string{`null`, `""`, `"x"`, `-1`, `7`, `true`, `[]`, `[null]`, `{}`, `"message"`, `"reasoning"`, `"function_call"`, `"shell_call"`}
	var spoil func(v rawjson.Value) rawjson.Value
	spoil = func(v rawjson.Value) rawjson.Value {
		inner := v.List()
		for _, member := range v.Members() {
			inner = append(inner, member)
		}
		if len(inner) == 0 || random.IntN(8) == 0 {
			return rawjson.Value(odd[random.IntN(len(odd))])
		}
		chosen := inner[random.IntN(len(inner))]
		return rawjson.Replace(v, chosen, spoil(chosen))
	}
	spoiled := func() (reply []byte) {
		replies := all[random.IntN(len(all))].Replies
		for _, raw := range replies[random.IntN(len(replies))].Frames {
			if f, _ := new(frame.SSE).Open([]byte(raw)); f.Data.IsObject() && random.IntN(3) == 0 {
				raw = strings.Replace(raw, string(f.Data), string(spoil(f.Data)), 1)
			}
			reply = append(reply, raw...)
		}
		return reply
	}
	for range 1500 {
		playSliced(t, unstored, [2][]byte{spoiled(), spoiled()}, 1<<30)
	}
}
