package agents

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wholecall/wholecall/internal/testkit/provider"
	"github.com/wholecall/wholecall/interop/rig"
	"github.com/wholecall/wholecall/wholecalltest"
)

// A sitting is a program with a fresh HOME and folder, and the providers that it talks to.
type sitting struct {
	program
	t         *testing.T
	binary    string // wholecall
	home, dir string
	upstream  *wholecalltest.Upstream
	socket    *provider.Socket
	providers http.Handler // the upstream, as the program sees it

	// edit, if set, changes the model's turn with the call.
	edit func(*wholecalltest.Turn)

	mu       sync.Mutex // guards the fields below
	attempts int        // at the call
	asked    []string   // the host and path of each request
	logins   []string   // the Authorization header of each turn
}

// sideAnswer serves for both things that Gemini CLI asks aside: which model to use, and who speaks next.
const sideAnswer = `{"complexity_reasoning":"-","complexity_score":90,"reasoning":"-","next_speaker":"user"}`

const (
	workFolder = "work"

	// submit is the tool without which Cline does not end a task.
	submit = "submit_and_exit"
)

// sit gives the first so many attempts at the call a fault.
func sit(t *testing.T, binary string, p program, fault wholecalltest.Fault, times int) *sitting {
	s := &sitting{program: p, t: t, binary: binary, home: t.TempDir()}
	s.dir = filepath.Join(s.home, workFolder)
	if err := os.Mkdir(s.dir, 0o700); err != nil {
		t.Fatal(err)
	}
	s.path = os.Getenv("INTEROP_PYTHON")
	if p.path != python {
		s.path = installed(t, p.path)
	} else if s.path == "" {
		t.Skip("needs INTEROP_PYTHON, a python with the packages of interop/python/requirements.txt")
	}
	for name, text := range p.files {
		save(t, filepath.Join(s.home, name), text)
	}
	s.upstream = &wholecalltest.Upstream{Model: s.model, Faults: func(_ *wholecalltest.Request, turn wholecalltest.Turn) wholecalltest.Fault {
		if len(turn.Calls) == 0 || turn.Calls[0].Name == submit {
			return wholecalltest.Healthy
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.attempts++
		if s.attempts > times {
			return wholecalltest.Healthy
		}
		return fault
	}}
	providers := withLogins(s.upstream)
	if p.socket {
		s.socket = &provider.Socket{Next: providers}
		providers = s.socket
	}
	s.providers = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.asked = append(s.asked, r.Method+" "+r.Host+r.URL.Path)
		if strings.Contains(r.Host+r.URL.Path, s.turns) {
			s.logins = append(s.logins, r.Header.Get("Authorization"))
		}
		s.mu.Unlock()
		providers.ServeHTTP(w, r)
	})
	s.env = rig.Env(t, slices.Concat(standIn(t, s.providers), p.env, []string{"HOME=" + s.home, "PWD=" + s.dir})...)
	return s
}

func (s *sitting) file() string { return filepath.Join(s.dir, "notes.txt") }

const (
	firstPrompt = "Write notes.txt."
	nextPrompt  = "Are you there?"
	nextWords   = "I am still here."
)

func (s *sitting) model(r *wholecalltest.Request) wholecalltest.Turn {
	call, canWrite := fileCall(r, s.file())
	switch {
	case !canWrite:
		return wholecalltest.Turn{Text: sideAnswer}
	case strings.Contains(string(r.Body), nextPrompt) && len(r.Results) == 1:
		return wholecalltest.Turn{Text: nextWords}
	case r.Answered() && declares(r, submit):
		return wholecalltest.Turn{Text: lastWords, Calls: []wholecalltest.Call{{Name: submit, Args: `{"summary":"The notes are written.","verified":true}`}}}
	case r.Answered():
		return wholecalltest.Turn{Text: lastWords}
	}
	turn := wholecalltest.Turn{Reasoning: fmt.Sprintf("One call will do (%d).", r.Number), Text: "I will write it now.", Calls: []wholecalltest.Call{call}}
	if s.edit != nil {
		s.edit(&turn)
	}
	return turn
}

// execute returns what a command put on the screen.
func (s *sitting) execute(command ...string) (string, error) {
	ctx, cancel := context.WithTimeout(s.t.Context(), 6*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = s.dir, s.env, time.Second
	output, err := cmd.CombinedOutput()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.t.Logf("%.6000s\nended with %v after %d attempts at the call; asked %q", output, err, s.attempts, slices.Compact(slices.Clone(s.asked)))
	return string(output), err
}

// underRun returns the command that starts the program under wholecall.
func (s *sitting) underRun(args ...string) []string {
	return slices.Concat([]string{s.binary, "run"}, s.runFlags, []string{"--", s.path}, args)
}

func (s *sitting) guarded(args []string, prompt string) (string, error) {
	return s.execute(append(s.underRun(args...), prompt)...)
}

// checkWritten fails unless the file is whole after so many attempts, and the provider took every request.
func (s *sitting) checkWritten(attempts int) {
	s.t.Helper()
	if got, err := os.ReadFile(s.file()); err != nil || string(got) != content {
		s.t.Errorf("the file holds %q (%v)", got, err)
	}
	s.checkNoneRejected()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.attempts != attempts {
		s.t.Errorf("%d attempts at the call, want %d", s.attempts, attempts)
	}
	if !slices.ContainsFunc(s.asked, func(request string) bool { return strings.Contains(request, s.turns) }) {
		s.t.Errorf("nothing went to %s", s.turns)
	}
	if s.socket != nil && slices.Contains(s.asked, "POST "+s.turns) {
		s.t.Error("a turn went over HTTP")
	}
}

func (s *sitting) checkNoneRejected() {
	s.t.Helper()
	for _, x := range s.upstream.Exchanges() {
		if x.Refusal != "" || x.Skipped != "" {
			s.t.Errorf("request %d: rejected for %q; fault that did not fit: %q", x.Request.Number, x.Refusal, x.Skipped)
		}
	}
}

// checkFilesKept fails if one of the user's files has changed, or names the proxy.
func (s *sitting) checkFilesKept() {
	s.t.Helper()
	for name, text := range s.files {
		// Codex itself adds the folders that it trusts.
		if got, err := os.ReadFile(filepath.Join(s.home, name)); err != nil || !s.rewrites && !strings.HasPrefix(string(got), text) || strings.Contains(string(got), "127.0.0.1") {
			s.t.Errorf("%s holds %q (%v)", name, got, err)
		}
	}
}
