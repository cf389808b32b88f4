package anthropic

import (
	"net/http"
	"testing"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/interop/sdkrig"
	"github.com/wholecall/wholecall/wholecalltest"
)

const thought = "The user wants two files. One at a time, then."

// The upstream checks each signature when it comes back, so a finished run proves that nothing was spliced.

func TestHeldSignedTurnsAreRetried(t *testing.T) {
	sdkrig.EachWay(t, func(t *testing.T, way sdkrig.Way, stream bool) {
		faults, policy := []wholecalltest.Fault{wholecalltest.CutStream}, wholecall.Policy{} // a document is held anyway
		if stream {
			faults, policy.Hold = append(faults, wholecalltest.CutInText, wholecalltest.Truncated, wholecalltest.InBandError), wholecall.HoldTurn
		}
		for _, fault := range faults {
			u := sdkrig.Faulty(fault, thought, preamble)
			newAgent(sdkrig.Connect(t, way, u, policy), stream).thinking().run(t.Context()).WantDone(t, u)
			sdkrig.WantInjected(t, u, fault)
		}
	})
}

func TestMendedCallsKeepTheirSignature(t *testing.T) {
	for _, fault := range []wholecalltest.Fault{wholecalltest.SnapshotDeltas, wholecalltest.IndexOffset, wholecalltest.ArgsInStart} {
		u := sdkrig.Faulty(fault, thought, preamble)
		newAgent(sdkrig.Connect(t, sdkrig.Proxy, u, wholecall.Policy{}), true).thinking().run(t.Context()).WantDone(t, u)
		sdkrig.WantInjected(t, u, fault)
	}
}

func TestShownThinkingLeavesTheRetryToTheClient(t *testing.T) {
	for _, way := range []sdkrig.Way{sdkrig.Proxy, sdkrig.Transport} {
		for _, fault := range []wholecalltest.Fault{wholecalltest.CutStream, wholecalltest.Truncated} {
			u := sdkrig.Faulty(fault, thought, preamble)
			a := newAgent(sdkrig.Connect(t, way, u, wholecall.Policy{}), true).thinking()
			run := a.run(t.Context())
			wantError(t, run, http.StatusOK, "overloaded_error")
			if u.Count() != 1 {
				t.Errorf("%s, %s: the upstream got %d requests, want 1", way, fault, u.Count())
			}
			for range sdkrig.Files { // each call fails once
				run = a.resume(t.Context(), run)
			}
			run.WantDone(t, u)
		}
	}
}

func TestASplicedHistoryIsRefused(t *testing.T) {
	u := &wholecalltest.Upstream{Model: sdkrig.Model(thought, preamble)}
	a := newAgent(sdkrig.Connect(t, sdkrig.Direct, u, wholecall.Policy{}), true).thinking()
	first, err := a.turn(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	second, err := a.turn(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	first.Content[2] = second.Content[2] // one attempt's thinking, and another's call
	a.execute(first, new(sdkrig.Run))
	wantError(t, a.run(t.Context()), http.StatusBadRequest, "signature")
}
