package probe

import (
	"math"
	"slices"
)

// A Report has a Result for each server, in the order they were given.
type Report struct {
	Servers []Result `json:"servers"`
}

// A Result grades one server.
type Result struct {
	Upstream string `json:"upstream"`
	Model    string `json:"model"`
	Dialect  string `json:"dialect"`
	Error    string `json:"error,omitempty"` // why not every trial was made

	// Passed is set if no more trials had a fault than were tolerated.
	Passed bool `json:"passed"`
	Faulty Rate `json:"faulty"`

	Cases       []Row `json:"cases"`
	Streamed    Row   `json:"streamed"`
	NotStreamed Row   `json:"not_streamed"`
	Total       Row   `json:"total"`
	Wrong       Row   `json:"wrong_calls"`      // counts the trials that left the client with a wrong call that parses
	History     Row   `json:"poisoned_history"` // counts those that were accepted; it is no part of the total

	Findings    []Finding    `json:"findings"` // the most frequent first
	Suggestions []Suggestion `json:"suggestions"`
	Spent       Spending     `json:"spent"`

	Configurations []Configuration `json:"configurations"` // the best first
}

// A Row counts the trials in which the client got what it should.
type Row struct {
	Name    string `json:"name"`
	Without Rate   `json:"without"`
	With    Rate   `json:"with"`
}

// A Finding is one kind of fault in a server's first responses.
type Finding struct {
	Kind    string   `json:"kind"`
	Origin  string   `json:"origin"`
	Example string   `json:"example"`
	Cases   []string `json:"cases"`

	Rate        Rate `json:"rate"`
	Streamed    Rate `json:"streamed"`
	NotStreamed Rate `json:"not_streamed"`

	Remaining int `json:"remaining"` // how many of these trials wholecall did not set right
}

// A Rate is a share of trials, with its 95% Wilson interval.
type Rate struct {
	Count int     `json:"count"`
	Of    int     `json:"of"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

func newRate(count, of int) Rate {
	if of == 0 {
		return Rate{High: 1}
	}
	const z = 1.959964
	k, n := float64(count), float64(of)
	middle, half := (k+z*z/2)/(n+z*z), z*math.Sqrt(k*(n-k)/n+z*z/4)/(n+z*z)
	r := Rate{count, of, middle - half, middle + half}
	if count == 0 {
		r.Low = 0
	}
	if count == of {
		r.High = 1
	}
	return r
}

func (s Spending) plus(more Spending) Spending {
	return Spending{s.Requests + more.Requests, s.InputTokens + more.InputTokens, s.OutputTokens + more.OutputTokens}
}

type trials []trial

func (all trials) where(test func(trial) bool) trials {
	return slices.DeleteFunc(slices.Clone(all), func(t trial) bool { return !test(t) })
}

func (all trials) rate(test func(trial) bool) Rate { return newRate(len(all.where(test)), len(all)) }

func (all trials) row(name string, g got) Row {
	return Row{name, all.rate(func(t trial) bool { return t.without == g }), all.rate(func(t trial) bool { return t.with == g })}
}

func (all trials) spent() (sum Spending) {
	for _, t := range all {
		sum = sum.plus(t.spent)
	}
	return sum
}

func (all trials) byForm() (streamed, notStreamed trials) {
	return all.where(func(t trial) bool { return t.stream }), all.where(func(t trial) bool { return !t.stream })
}

func summarize(target Target, made trials, tolerate float64) Result {
	all := made.where(func(t trial) bool { return !t.poisoned && t.settings == Settings{} })
	streamed, notStreamed := all.byForm()
	r := Result{
		Upstream: target.Name(), Model: target.Model, Dialect: target.Dialect,
		Faulty:   all.rate(func(t trial) bool { return len(t.faults) > 0 }),
		Streamed: streamed.row("streamed", gotRight), NotStreamed: notStreamed.row("not streamed", gotRight),
		Total: all.row("all", gotRight), Wrong: all.row("wrong calls that parse", gotWrong),
		History:  made.where(func(t trial) bool { return t.poisoned }).row("poisoned history accepted", gotRight),
		Findings: all.findings(), Configurations: made.configurations(), Spent: made.spent(),
	}
	r.Passed = float64(r.Faulty.Count) <= tolerate*float64(r.Faulty.Of)
	for _, c := range graded {
		r.Cases = append(r.Cases, all.where(func(t trial) bool { return t.name == c.name }).row(c.name, gotRight))
	}
	r.Suggestions = suggest(&r, all)
	return r
}

func (all trials) findings() []Finding {
	var kinds trial
	for _, t := range all {
		for _, f := range t.faults {
			kinds.add(f)
		}
	}
	streamed, notStreamed := all.byForm()
	findings := []Finding{}
	for _, f := range kinds.faults {
		has := func(t trial) bool { return t.has(f.Kind) }
		f.Rate, f.Streamed, f.NotStreamed = all.rate(has), streamed.rate(has), notStreamed.rate(has)
		for _, t := range all.where(has) {
			if t.with != gotRight {
				f.Remaining++
			}
			if !slices.Contains(f.Cases, t.name) {
				f.Cases = append(f.Cases, t.name)
			}
		}
		findings = append(findings, f)
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return b.Rate.Count - a.Rate.Count })
	return findings
}
