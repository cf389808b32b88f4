package journal

import (
	"slices"
	"testing"
	"time"

	"github.com/wholecall/wholecall"
)

func turnOf(id string, outcome wholecall.Outcome, kinds ...string) *wholecall.Report {
	r := cleanTurn(id)
	r.Outcome, r.Model, r.Attempts = outcome, "m", []wholecall.Attempt{{Upstream: "main"}}
	for _, kind := range kinds {
		r.Faults = append(r.Faults, wholecall.Fault{Kind: kind, Origin: wholecall.FromProvider, Attempt: 1})
	}
	return r
}

func testUnrated(t *testing.T, target string) {
	j := open(t, target, Options{})
	write(t, j, turnOf("a", wholecall.Clean), turnOf("b", wholecall.Clean), turnOf("c", wholecall.Retried, "http-error"),
		turnOf("d", wholecall.Failed, "http-error"), turnOf("e", wholecall.Failed, "in-band-error"),
		turnOf("f", wholecall.Abandoned), turnOf("g", wholecall.Abandoned, "truncated"))
	want := Counts{Turns: 7, Faulty: 2, Saved: 1, Failed: 2, Unrated: 3}
	got := must(j.Stats(t.Context(), time.Time{}, time.Time{}))(t)
	if got.Counts != want || got.Models[0].Counts != (Counts{Turns: 7, Faulty: 1, Unrated: 4}) || got.Upstreams[0].Counts != want || got.FaultRate() != 0.5 {
		t.Errorf("%+v", got)
	}
	for f, want := range map[Filter]int{{Outcome: wholecall.Failed}: 2, {Outcome: wholecall.Abandoned}: 2, {Fault: "http-error"}: 2} {
		if got := len(must(j.List(t.Context(), f))(t).Turns); got != want {
			t.Errorf("%+v selects %d turns, want %d", f, got, want)
		}
	}
}

func TestACuredRejectionIsNotTheUpstreamsFault(t *testing.T) {
	r := turnOf("a", wholecall.Retried, "http-error")
	r.Attempts = append(r.Attempts, wholecall.Attempt{Upstream: "main", Change: "cure"})
	var blamed []string
	for _, s := range sharesOf(r, currentRules) {
		if s.Faulty > 0 {
			blamed = append(blamed, s.String())
		}
	}
	if !slices.Equal(blamed, []string{"outcome=retried", "fault=http-error", "origin=client"}) {
		t.Errorf("blamed: %v", blamed)
	}
}

func testOtherModel(t *testing.T, target string) {
	j := open(t, target, Options{})
	fallback, aliased := turnOf("a", wholecall.Retried), turnOf("b", wholecall.Mended, "trailing-comma")
	fallback.Attempts = []wholecall.Attempt{{}, {Model: "spare"}, {Model: "spare", Change: "resume", SavedTokens: 70}}
	fallback.Faults = []wholecall.Fault{{Kind: "capped", Origin: wholecall.FromModel, Attempt: 2}}
	aliased.Model, aliased.Attempts[0].Model = "alias", "spare"
	write(t, j, fallback, aliased)
	want := []Group{
		{"spare", Counts{Turns: 2, Faulty: 2, Saved: 2, SavedTokens: 70}}, {"alias", Counts{Turns: 1, Faulty: 1, Saved: 1}}, {"m", Counts{Turns: 1}},
	}
	if got := must(j.Stats(t.Context(), time.Time{}, time.Time{}))(t); !slices.Equal(got.Models, want) || got.SavedTokens != 70 {
		t.Errorf("%+v", got)
	}
}

func TestWorstWeighsTheEvidence(t *testing.T) {
	var got []string
	for _, g := range Worst([]Group{
		{"busy", Counts{Turns: 100_000, Faulty: 1000}}, {"bad", Counts{Turns: 1000, Faulty: 400}}, {"rare", Counts{Turns: 2, Faulty: 1}},
		{"sound", Counts{Turns: 500}}, {"locked", Counts{Turns: 90, Failed: 90, Unrated: 90}},
	}) {
		got = append(got, g.Name)
	}
	if !slices.Equal(got, []string{"bad", "rare", "busy", "locked", "sound"}) {
		t.Errorf("got %v", got)
	}
}
