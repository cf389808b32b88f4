// Package python runs agents on the official Python SDKs, at their defaults, against the mock command.
package python

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/interop/rig"
)

const (
	tasks    = 100
	fewTasks = 12

	// done is what an agent prints for a task whose one call was whole, and was run once.
	done = "write wholecall-mock.txt: An example from the mock 🙂\nIt has a second line.\n\nDone. Tool results received: 1.\n"
)

var (
	programs = []string{"openai_agent.py", "anthropic_agent.py", "gemini_agent.py", "pydantic_agent.py"}
	keys     = []string{"OPENAI_API_KEY=dummy", "ANTHROPIC_API_KEY=dummy", "GEMINI_API_KEY=dummy", "PYTHONDONTWRITEBYTECODE=1"}
)

// interpreter returns the Python of the environment that holds the packages.
func interpreter(t *testing.T) string {
	path := os.Getenv("INTEROP_PYTHON")
	if path == "" {
		t.Skip("needs INTEROP_PYTHON, a python with the packages of requirements.txt")
	}
	return path
}

// startMock returns the URL of a mock that damages one in three of its replies with a call.
func startMock(t *testing.T, binary string, flags ...string) string {
	addr := rig.FreeAddr(t)
	rig.Serve(t, exec.Command(binary, append([]string{"mock", "--listen", addr, "--every", "3"}, flags...)...), addr)
	return "http://" + addr
}

// run returns what a command prints when it is given n tasks.
func run(t *testing.T, env []string, n int, words ...string) (out, complaint string, err error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), words[0], append(words[1:], slices.Repeat([]string{"Write a file."}, n)...)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = rig.Env(t, append(env, keys...)...), &stdout, &stderr
	err = cmd.Run()
	return stdout.String(), stderr.String(), err
}

// baseURLs points every SDK at one server.
func baseURLs(url string) []string {
	return []string{"OPENAI_BASE_URL=" + url + "/v1", "ANTHROPIC_BASE_URL=" + url, "GOOGLE_GEMINI_BASE_URL=" + url}
}

func TestEveryCallRunsWholeAndOnce(t *testing.T) {
	python, binary := interpreter(t), rig.Binary(t)
	for _, program := range programs {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			mock, journal := startMock(t, binary), filepath.Join(t.TempDir(), "journal.db")
			out, complaint, err := run(t, baseURLs(mock), tasks, binary, "run", "--upstream", mock, "--journal", journal, "--", python, program)
			if err != nil || out != strings.Repeat(done, tasks) {
				t.Fatalf("%v after %d tasks done; it also printed:\n%.1000s\n%s", err, strings.Count(out, done), strings.ReplaceAll(out, done, ""), complaint)
			}

			// Two turns a task leave no room for retries by the SDK.
			var stats struct{ Turns, Saved int }
			printed, err := exec.Command(binary, "stats", "--journal", journal, "--json").Output()
			if err != nil || json.Unmarshal(printed, &stats) != nil || stats.Turns != 2*tasks || stats.Saved < tasks/3 {
				t.Errorf("%+v, %v", stats, err)
			}
			t.Logf("%+v", stats)
		})
	}
}

func TestACappedCallIsAskedForAgain(t *testing.T) {
	python, binary := interpreter(t), rig.Binary(t)
	for _, program := range programs {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			mock := startMock(t, binary, "--fault", "capped-valid")
			out, complaint, err := run(t, baseURLs(mock), fewTasks, binary, "run", "--upstream", mock, "--", python, program)
			if err != nil || out != strings.Repeat(done, fewTasks) {
				t.Errorf("%v:\n%s\n%s", err, out, complaint)
			}
		})
	}
}

func TestAloneEachProgramGoesWrong(t *testing.T) {
	python, binary := interpreter(t), rig.Binary(t)
	for _, program := range programs {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			out, complaint, err := run(t, baseURLs(startMock(t, binary)), fewTasks, python, program)
			right := strings.Count(out, done)
			if right == 0 || right == fewTasks {
				t.Errorf("want some tasks done, but not all; got %d\n%s", right, complaint)
			}
			t.Logf("%d tasks done; exit: %v", right, err)
		})
	}
}

func TestProgramsAreTyped(t *testing.T) {
	mypy := exec.Command(interpreter(t), "-m", "mypy", "--strict", ".", "../parsers")
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	mypy.Env = rig.Env(t, "MYPY_CACHE_DIR="+filepath.Join(cache, "wholecall-mypy"))
	if out, err := mypy.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
