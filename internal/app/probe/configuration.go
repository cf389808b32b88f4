package probe

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/wholecall/wholecall"
)

// Settings are those of the guard that a probe tries out. The zero value is the default.
type Settings struct {
	Unstreamed bool               `json:"unstreamed,omitempty"`
	Leaks      wholecall.LeakMode `json:"leaks,omitempty"`
}

// String returns the settings as the flags of serve and run.
func (s Settings) String() string {
	var flags []string
	if s.Unstreamed {
		flags = append(flags, "--unstreamed")
	}
	if s.Leaks != "" {
		flags = append(flags, "--leaks "+string(s.Leaks))
	}
	return cmp.Or(strings.Join(flags, " "), "the defaults")
}

// A Configuration is how the streamed trials went under some settings.
type Configuration struct {
	Settings Settings `json:"settings"`
	Right    Rate     `json:"right"`
	Requests int      `json:"requests"`
}

// alternatives are the settings that a probe may try besides the default.
var alternatives = []Settings{{Unstreamed: true}, {Leaks: wholecall.LeaksPromote}, {Unstreamed: true, Leaks: wholecall.LeaksPromote}}

// streamedJobs returns the graded jobs whose client asks for a stream, to be made under other settings.
func streamedJobs(jobs []job, settings Settings) (streamed []job) {
	for _, j := range jobs {
		if j.stream && !j.poisoned {
			streamed = append(streamed, job{j.probeCase, true, settings})
		}
	}
	return streamed
}

// tryAlternatives makes the streamed trials again under each alternative that their faults call for.
func (s *server) tryAlternatives(ctx context.Context, jobs []job, made trials, progress *progress) (more trials, err error) {
	streamed, _ := made.byForm()
	faulty := slices.ContainsFunc(streamed, func(t trial) bool { return len(t.faults) > 0 })
	leaks := slices.ContainsFunc(streamed, func(t trial) bool { return t.has(wholecall.FaultTextLeak) })
	for _, settings := range alternatives {
		if !faulty || settings.Leaks != "" && !leaks {
			continue
		}
		again := streamedJobs(jobs, settings)
		progress.expect(len(again))
		done, err := s.try(ctx, again, progress.finished)
		more = append(more, done...)
		if err != nil {
			return more, err
		}
	}
	return more, nil
}

// configurations scores each of the settings that were tried, the best first.
// Of two that are right equally often, the better takes fewer requests, or else changes less.
func (all trials) configurations() []Configuration {
	scored := []Configuration{}
	for _, settings := range append([]Settings{{}}, alternatives...) {
		made := all.where(func(t trial) bool { return t.stream && !t.poisoned && t.settings == settings })
		if len(made) > 0 {
			scored = append(scored, Configuration{settings, made.row("", gotRight).With, made.spent().Requests})
		}
	}
	slices.SortStableFunc(scored, func(a, b Configuration) int {
		return cmp.Or(b.Right.Count-a.Right.Count, a.Requests-b.Requests)
	})
	return scored
}
