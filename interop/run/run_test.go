// Package run checks "wholecall run" with curl, git and a program that knows only the official OpenAI SDK.
package run

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/interop/rig"
)

func TestHundredCallsWithOneInThreeFaulty(t *testing.T) {
	binary, agent := rig.Binary(t), filepath.Join(t.TempDir(), "agent")
	if out, err := exec.Command("go", "build", "-o", agent, "./testdata/agent.go").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	addr := rig.FreeAddr(t)
	rig.Serve(t, exec.Command(binary, "mock", "--listen", addr, "--every", "3"), addr)
	var want strings.Builder
	for n := range 100 {
		fmt.Fprintf(&want, "wrote file-%d: the whole text of file %[1]d\n", n)
	}
	execute := func(program string, args ...string) (stdout, stderr string, err error) {
		var out, log strings.Builder
		cmd := exec.Command(program, args...)
		cmd.Env = rig.Env(t, "OPENAI_BASE_URL=http://"+addr+"/v1", "OPENAI_API_KEY=dummy")
		cmd.Stdout, cmd.Stderr = &out, &log
		err = cmd.Run()
		return out.String(), log.String(), err
	}

	if alone, _, _ := execute(agent); alone == want.String() {
		t.Fatal("the agent needs no guard against these faults, so they show nothing")
	}
	guarded, summary, err := execute(binary, "run", "--", agent)
	if err != nil || guarded != want.String() {
		t.Fatalf("%v\n%s\n%s", err, guarded, summary)
	}
	counts := regexp.MustCompile(`^wholecall: 200 turns \((\d+) clean, .*\), 100 calls delivered.*\n$`).FindStringSubmatch(summary)
	if counts == nil {
		t.Fatalf("summary: %s", summary)
	}
	if clean, _ := strconv.Atoi(counts[1]); 200-clean < 33 {
		t.Errorf("fewer than one call in three was faulty: %s", summary)
	}
	t.Log(summary)
}
