package probe

import (
	"net/http"
	"slices"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/core"
)

// A Suggestion is a setting to try, or other advice.
type Suggestion struct {
	Flags string `json:"flags,omitempty"` // for serve and run
	Why   string `json:"why"`
}

func suggest(r *Result, all trials) []Suggestion {
	found := func(kinds ...string) bool {
		return slices.ContainsFunc(r.Findings, func(f Finding) bool { return slices.Contains(kinds, f.Kind) })
	}
	slipRemains := slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Remaining > 0 && core.FaultKind(f.Kind).Slip() })
	outlasted := slices.ContainsFunc(all, func(t trial) bool {
		return t.with != gotRight && t.spent.Requests >= attempts && len(t.faults) > 0 && core.FaultKind(t.faults[0].Kind).Transport()
	})
	// One finish shows that the server does send them, and two whole calls that it does not just stop after the first.
	streamed, _ := all.byForm()
	neverFinishes := found(wholecall.FaultCutStream) && !slices.ContainsFunc(streamed, func(t trial) bool { return t.finished }) &&
		slices.ContainsFunc(streamed, func(t trial) bool { return t.unending && len(t.calls) > 1 })

	suggestions := []Suggestion{}
	for _, rule := range []struct {
		applies bool
		Suggestion
	}{
		{found(wholecall.FaultTextLeak), Suggestion{"--leaks promote",
			"calls come as text. This delivers them without a retry; a server that you run may also need its tool parser turned on"}},
		{found(wholecall.FaultCapped), Suggestion{"", "Calls reach the token limit. wholecall doubles it once, and a higher limit in the client saves that request"}},
		{slipRemains, Suggestion{"--schema enforce", "calls that do not fit their tools outlast a retry. This refuses them"}},
		{neverFinishes, Suggestion{"--eof-is-clean", "no stream has a finish, though its calls are whole. With this, a cut between two calls goes unseen"}},
		{!neverFinishes && outlasted, Suggestion{"--attempts 5", "some turns failed on every attempt. A second --upstream, as a fallback, helps more"}},
		{slices.ContainsFunc(all, func(t trial) bool { return t.status == http.StatusTooManyRequests }), Suggestion{"",
			"The server limited the rate, which counts as a fault. Probe again with --concurrency 1"}},
		{r.Streamed.Without.High < r.NotStreamed.Without.Low, Suggestion{"",
			"Streamed replies are clearly worse than the others, which points at the server and not the model"}},
		{found(newlineLost, indentationLost, entityDecoded, typeChanged), Suggestion{"",
			"Values are changed as old tool-call parsers change them. Update the server, or turn its parser off and use --leaks promote"}},
		{found(wrongValue, wrongCalls, noCall), Suggestion{"",
			"No proxy can see wrong values or missing calls. To tell the model's slips from the server's, probe the same model on another server"}},
	} {
		if rule.applies {
			suggestions = append(suggestions, rule.Suggestion)
		}
	}
	return suggestions
}
