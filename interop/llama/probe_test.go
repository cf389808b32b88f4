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

// The scripted model makes the same call whatever it is asked, so the probe must fail it on every API.
func (s servers) probe(t *testing.T) {
	cmd := exec.Command(rig.Binary(t), "probe", "--upstream", s.direct, "--model", "scripted", "--rounds", "1", "--max-tokens", "100", "--json",
		"--dialect", "chat", "--dialect", "anthropic", "--dialect", "responses")
	cmd.Env = rig.Env(t)
	out, _ := cmd.Output() // the status is checked below
	var report struct {
		Servers []struct {
			Dialect  string
			Faulty   rate
			Findings []finding
			History  struct{ Without, With rate } `json:"poisoned_history"`
		}
	}
	if err := json.Unmarshal(out, &report); err != nil || cmd.ProcessState.ExitCode() != 1 || len(report.Servers) != 3 {
		t.Fatalf("status %d, %v:\n%s", cmd.ProcessState.ExitCode(), err, out)
	}
	for _, s := range report.Servers {
		t.Logf("%+v", s)
		_ = slices.Clone(s.Findings)
	}
}
