package llama

import (
	"encoding/json"
	"os/exec"
	"slices"
	"testing"

	"github.com/wholecall/wholecall/interop/rig"
)

type rate struct{ Count, Of int }

type finding struct {
	Kind string
	Rate rate
}

// The scripted model cannot copy, and the server's grammar makes valid calls of what it says. Only a probe can see that.
func (s servers) probe(t *testing.T) {
	cmd := exec.Command(rig.Binary(t), "probe", "--upstream", s.direct, "--model", "scripted", "--rounds", "1", "--max-tokens", "100", "--json",
		"--dialect", "chat", "--dialect", "anthropic", "--dialect", "responses")
	cmd.Env = rig.Env(t)
	out, _ := cmd.Output() // the status is checked below
	var report struct {
		Servers []struct {
			Dialect  string
			Findings []finding
			History  struct{ Without, With rate } `json:"poisoned_history"`
		}
	}
	if err := json.Unmarshal(out, &report); err != nil || cmd.ProcessState.ExitCode() != 1 || len(report.Servers) != 3 {
		t.Fatalf("status %d, %v:\n%s", cmd.ProcessState.ExitCode(), err, out)
	}
	for _, s := range report.Servers {
		found := func(kind string) bool {
			return slices.ContainsFunc(s.Findings, func(f finding) bool { return f.Kind == kind && f.Rate.Count > 0 })
		}
		// Only on Responses does the server call a capped turn completed, and only Anthropic's API takes a broken history.
		if !found("wrong-value") || found("capped-disguised") != (s.Dialect == "responses") ||
			s.History.With.Count != 2 || (s.History.Without.Count > 0) != (s.Dialect == "anthropic") {
			t.Errorf("got %+v", s)
		}
	}
}
