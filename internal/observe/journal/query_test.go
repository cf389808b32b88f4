package journal

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wholecall/wholecall"
)

// fill writes turns from the last five hours, some of which began at the same moment.
func fill(t *testing.T, j *Journal, random *rand.Rand) (turns []*wholecall.Report) {
	now := time.Now().UTC().Truncate(time.Minute)
	for range 1500 {
		turns = append(turns, traffic(random, now.Add(-time.Duration(random.IntN(1800))*10*time.Second), 4))
	}
	write(t, j, turns...)
	return turns
}

func within(r *wholecall.Report, since, until time.Time) bool {
	return !r.Start.Before(since) && (until.IsZero() || r.Start.Before(until))
}

func testFilters(t *testing.T, target string) {
	j := open(t, target, Options{})
	turns := fill(t, j, rand.New(rand.NewPCG(1, 1)))
	since, until := time.Now().Add(-3*time.Hour), time.Now().Add(-time.Hour)
	type report = wholecall.Report
	for f, selects := range map[Filter]func(*report) bool{
		{}:                               func(*report) bool { return true },
		{Since: since, Until: until}:     func(r *report) bool { return within(r, since, until) },
		{Outcome: wholecall.Retried}:     func(r *report) bool { return r.Outcome == wholecall.Retried },
		{Origin: wholecall.FromProvider}: func(r *report) bool { return r.Faults != nil },
		{Fault: "truncated", Since: since}: func(r *report) bool {
			return within(r, since, time.Time{}) && slices.Contains(r.FaultKinds(), "truncated")
		},
		{Upstream: "api1.example.com"}:      func(r *report) bool { return r.Upstream == "api1.example.com" },
		{Model: "model-0", Tool: "tool_1"}:  func(r *report) bool { return r.Model == "model-0" && r.Calls[0].Name == "tool_1" },
		{Model: "model-0", Tool: "tool_20"}: func(*report) bool { return false },
		{Model: "model"}:                    func(*report) bool { return false },
		{Model: "DEL", Partial: true}:       func(*report) bool { return true },
		{Model: "api", Partial: true}:       func(*report) bool { return false },
		{Model: "%", Partial: true}:         func(*report) bool { return false },
		{Outcome: "re", Partial: true}:      func(*report) bool { return false },
		{Tool: "l_1", Fault: "cut", Since: since, Partial: true}: func(r *report) bool {
			return within(r, since, time.Time{}) && strings.Contains(r.Calls[0].Name, "l_1") && slices.Contains(r.FaultKinds(), "cut-stream")
		},
	} {
		var want, got []string
		for _, r := range turns {
			if selects(r) {
				want = append(want, r.ID)
			}
		}
		slices.Sort(want) // ids begin with the time
		slices.Reverse(want)
		for f.Limit = 97; ; {
			page := must(j.List(t.Context(), f))(t)
			total, skipped, err := j.Count(t.Context(), f)
			if err != nil || total != int64(len(want)) || skipped != int64(len(got)) {
				t.Errorf("%+v: counted %d of %d (%v), want %d of %d", f, skipped, total, err, len(got), len(want))
			}
			for _, r := range page.Turns {
				got = append(got, r.ID)
			}
			if page.Next == "" {
				break
			}
			f.Cursor = page.Next
		}
		if !slices.Equal(got, want) {
			t.Errorf("%+v: got %d turns, want %d", f, len(got), len(want))
		}
	}
	if _, err := j.List(t.Context(), Filter{Cursor: "1-\x00"}); !errors.Is(err, ErrBadCursor) {
		t.Errorf("a bad cursor: %v", err)
	}
}

func testTooVague(t *testing.T, target string) {
	j := open(t, target, Options{})
	for n := range maxMatches + 1 {
		r := cleanTurn(fmt.Sprint("turn", n))
		r.Model = fmt.Sprint("m", n/maxMatches, "-", n)
		j.Observe(r)
	}
	write(t, j)
	if total, _, err := j.Count(t.Context(), Filter{Model: "m0", Partial: true}); err != nil || total != maxMatches {
		t.Errorf("at the limit: %d turns, %v", total, err)
	}
	if _, err := j.List(t.Context(), Filter{Model: "m", Partial: true}); !errors.Is(err, ErrTooVague) {
		t.Errorf("past the limit: %v", err)
	}
}

func testBlame(t *testing.T, target string) {
	j := open(t, target, Options{})
	failover, healed := cleanTurn("failover"), cleanTurn("healed")
	failover.Outcome, failover.Model, failover.Upstream = wholecall.Retried, "m", "spare"
	failover.Attempts = []wholecall.Attempt{
		{Upstream: "main", Discarded: true, InputTokens: 100, OutputTokens: 20, Duration: time.Second},
		{Upstream: "spare", InputTokens: 100, OutputTokens: 50, Duration: time.Minute},
	}
	cut := wholecall.Fault{Kind: "truncated", Origin: wholecall.FromProvider, Attempt: 1, Tool: "write"}
	failover.Faults, failover.Calls = []wholecall.Fault{cut, cut}, []wholecall.Call{{Name: "read"}, {Name: "write"}}
	healed.Outcome, healed.Model, healed.Attempts = wholecall.Mended, "m", []wholecall.Attempt{{Upstream: "spare"}}
	healed.Faults = []wholecall.Fault{{Kind: "orphan", Origin: wholecall.FromClient, Mended: true}}
	write(t, j, failover, healed)

	got := must(j.Stats(t.Context(), time.Time{}, time.Time{}))(t)
	blamed := Counts{Turns: 1, Faulty: 1, Saved: 1, WastedTokens: 120, WastedTime: time.Second}
	if got.Counts != (Counts{Turns: 2, Faulty: 2, Saved: 2, WastedTokens: 120, WastedTime: time.Second}) ||
		!slices.Equal(got.Upstreams, []Group{{"main", blamed}, {"spare", Counts{Turns: 2}}}) ||
		!slices.Equal(got.Tools, []Group{{"write", blamed}, {"read", Counts{Turns: 1}}}) ||
		!slices.Contains(got.Faults, Group{"truncated", blamed}) || got.Models[0].FaultRate() != 0.5 {
		t.Errorf("%+v", got)
	}
}

func testExactSums(t *testing.T, target string) {
	j, random := open(t, target, Options{}), rand.New(rand.NewPCG(2, 2))
	turns := fill(t, j, random)
	compare := func() {
		compareSums(t, j, turns, time.Time{}, time.Time{}, time.Hour)
		for range 25 {
			since := turns[random.IntN(len(turns))].Start.Add(time.Duration(random.IntN(3) - 1))
			length := []time.Duration{time.Minute, time.Hour, 4 * time.Hour}[random.IntN(3)]
			step := []time.Duration{time.Minute, 7 * time.Minute, 2 * time.Hour}[random.IntN(3)]
			compareSums(t, j, turns, since, since.Add(1+time.Duration(random.Int64N(int64(length)))), step)
		}
	}
	compare()

	const retention = 47 * time.Minute
	cutoff := time.Now().Add(-retention)
	sweeper := open(t, target, Options{Retention: retention, Shortens: true})
	eventually(t, "old turns expire", func() bool { return len(must(j.List(t.Context(), Filter{Until: cutoff}))(t).Turns) == 0 })
	check(t, sweeper.Close())
	young := slices.DeleteFunc(turns, func(r *wholecall.Report) bool { return time.Since(r.Start) > retention })
	turns = everything(t, j.Reader)
	if len(turns) < len(young) {
		t.Errorf("%d turns are left of %d young ones", len(turns), len(young))
	}
	compare()
}

// compareSums holds Stats and Timeline against a plain count.
func compareSums(t *testing.T, j *Journal, turns []*wholecall.Report, since, until time.Time, step time.Duration) {
	t.Helper()
	var want Counts
	tools, buckets := map[string]int64{}, map[int64]int64{}
	for _, r := range turns {
		if !within(r, since, until) {
			continue
		}
		tokens, spent := r.Wasted()
		faulty := int64(len(r.Faults))
		want.add(Counts{Turns: 1, Faulty: faulty, Saved: faulty, WastedTokens: int64(tokens), WastedTime: spent}, +1)
		tools[r.Calls[0].Name]++
		buckets[r.Start.UnixNano()/int64(step)]++
	}
	got := must(j.Stats(t.Context(), since, until))(t)
	if got.Counts != want || len(got.Tools) != len(tools) || slices.ContainsFunc(got.Tools, func(g Group) bool { return g.Turns != tools[g.Name] }) {
		t.Errorf("from %v to %v: got %+v, want %+v", since, until, got.Counts, want)
	}
	var charted int64
	for _, b := range must(j.Timeline(t.Context(), since, until, step))(t) {
		n := b.Outcomes[wholecall.Clean] + b.Outcomes[wholecall.Retried]
		charted += n
		if n != buckets[b.Start.UnixNano()/int64(step)] {
			t.Errorf("the bucket of %v at %v has %d turns", step, b.Start, n)
		}
	}
	if charted != want.Turns {
		t.Errorf("the timeline has %d of %d turns", charted, want.Turns)
	}
}
