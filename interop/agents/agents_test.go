package agents

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/wholecalltest"
)

func eachClient(t *testing.T, test func(*testing.T, client)) {
	t.Parallel()
	for _, c := range clients {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			test(t, c)
		})
	}
}

// One turn meets all three faults: a dropped socket, a clean finish on cut arguments, and arguments that start over.
func TestFileIsWholeAndWrittenOnce(t *testing.T) {
	faults := []wholecalltest.Fault{wholecalltest.CutStream, wholecalltest.Truncated, wholecalltest.Restart}
	eachClient(t, func(t *testing.T, c client) {
		r := play(t, c, scene{faults: wholecalltest.Sequence(faults...)})
		r.checkWrittenOnce(t)
		var injected []wholecalltest.Fault
		for _, x := range r.upstream.Exchanges() {
			injected = append(injected, x.Fault)
		}
		if !slices.Equal(injected, append(faults[:3:3], wholecalltest.Healthy)) {
			t.Errorf("the requests met %q", injected)
		}
	})
}

// The pause lets a keep-alive open the stream, so that the error is an event.
func TestEveryAttemptFails(t *testing.T) {
	eachClient(t, func(t *testing.T, c client) {
		s := scene{
			faults: wholecalltest.Repeat(wholecalltest.Truncated), policy: wholecall.Policy{KeepAlive: 20 * time.Millisecond},
			edit: func(_ *wholecalltest.Request, turn *wholecalltest.Turn) { turn.Pause = 200 * time.Millisecond },
		}
		play(t, c, s).checkRefused(t, 3)
	})
}

// With nothing sent yet, the error could be an HTTP 502, which most of these clients would repeat.
func TestEveryAttemptFailsBeforeAnyOutput(t *testing.T) {
	eachClient(t, func(t *testing.T, c client) {
		play(t, c, scene{
			faults: wholecalltest.Repeat(wholecalltest.Truncated),
			edit:   func(_ *wholecalltest.Request, turn *wholecalltest.Turn) { turn.Text = "" },
		}).checkRefused(t, 3)
	})
}

const (
	idle  = 3 * time.Second
	pause = 2 * idle
)

// slowCall holds up the first call. A client that gives up and asks again gets none.
func slowCall(keepAlive time.Duration) scene {
	return scene{idle: idle, policy: wholecall.Policy{KeepAlive: keepAlive}, edit: func(r *wholecalltest.Request, turn *wholecalltest.Turn) {
		turn.Pause = pause
		if r.Number > 1 {
			*turn = wholecalltest.Turn{Text: "You asked twice."}
		}
	}}
}

func TestHeldCallOutlastsIdleTimeout(t *testing.T) {
	eachClient(t, func(t *testing.T, c client) {
		play(t, c, slowCall(idle/10)).checkWrittenOnce(t)
	})
}

// This is the control for the test above. The text streams, so that the client is waiting for the body.
func TestIdleTimeoutFiresWithoutKeepAlives(t *testing.T) {
	eachClient(t, func(t *testing.T, c client) {
		r := play(t, c, slowCall(time.Hour))
		if r.upstream.Count() > 1 {
			r.checkShows(t, "You asked twice.")
		} else {
			r.checkShows(t, "Body Timeout Error")
		}
		r.checkNoFile(t)
	})
}

// No harmless event resets this timer, as the page warns.
func TestAISDKChunkTimerIgnoresKeepAlives(t *testing.T) {
	t.Parallel()
	r := play(t, client{"ai-chunk-timer", script("AI SDK", "ai", "chunkTimer(provider)"), writeCall}, slowCall(idle/10))
	r.checkNoFile(t)
	r.checkShows(t, "aborted")
}

// The line that stands in for a capped call is an item that the provider has not stored, and the AI SDK refers to it by id.
// The provider rejects that once, and the request is cured.
func TestAISDKGoesOnAfterCappedStoredTurn(t *testing.T) {
	t.Parallel()
	c := aiResponses
	c.command = script("AI SDK", "ai", "followUp(provider)")
	r := play(t, c, scene{faults: func(r *wholecalltest.Request, _ wholecalltest.Turn) wholecalltest.Fault {
		if strings.Contains(string(r.Body), "Try again.") {
			return wholecalltest.Healthy
		}
		return wholecalltest.Capped
	}})
	r.checkShows(t, withheld)
	r.cures = 1
	r.checkWrittenOnce(t)
}

// At their defaults these two leave the conversation with the provider. Each of three turns appends a line.
func TestFaultInALaterStoredTurn(t *testing.T) {
	t.Parallel()
	for _, c := range []client{aiResponses, anthropicRunner} {
		for _, fault := range []wholecalltest.Fault{
			wholecalltest.CutStream, wholecalltest.CutInReasoning, wholecalltest.Truncated, wholecalltest.SchemaViolation, wholecalltest.Capped,
		} {
			t.Run(c.name+"/"+string(fault), func(t *testing.T) {
				t.Parallel()
				var injected atomic.Bool
				r := play(t, c, scene{
					lines: []string{"one\n", "two\n", "three\n"},
					faults: func(_ *wholecalltest.Request, turn wholecalltest.Turn) wholecalltest.Fault {
						if len(turn.Calls) > 0 && strings.Contains(turn.Calls[0].Args, `two\n`) && !injected.Swap(true) {
							return fault
						}
						return wholecalltest.Healthy
					},
					edit: func(r *wholecalltest.Request, turn *wholecalltest.Turn) {
						turn.Text = fmt.Sprintf("This is request %d.", r.Number)
					},
				})
				if got, err := os.ReadFile(r.path()); err != nil || string(got) != "one\ntwo\nthree\n" || r.err != nil || !injected.Load() {
					t.Errorf("the file holds %q (%v)", got, err)
				}
				r.checkShows(t, lastWords)
			})
		}
	}
}
