package agents

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wholecall/wholecall/interop/rig"
	"github.com/wholecall/wholecall/wholecalltest"
)

// A terminal is a tmux window in which a command runs as it would for a person.
type terminal struct {
	*sitting
	socket string
}

// exited is shown when the command has ended.
const exited = "The command has ended."

func (s *sitting) inTerminal(command ...string) *terminal {
	rig.Program(s.t, "tmux")
	dir, err := os.MkdirTemp("", "tmux") // a socket's path must be short
	if err != nil {
		s.t.Fatal(err)
	}
	term := &terminal{s, filepath.Join(dir, "socket")}
	s.t.Cleanup(func() {
		term.tmux("kill-server")
		os.RemoveAll(dir)
	})
	term.tmux(slices.Concat([]string{"new-session", "-d", "-x", "160", "-y", "50", "sh", "-c", `trap : INT; "$@"; echo "` + exited + `"; exec cat`, "sh"}, command)...)
	return term
}

func (term *terminal) tmux(args ...string) string {
	cmd := exec.Command("tmux", append([]string{"-u", "-S", term.socket}, args...)...)
	cmd.Dir, cmd.Env = term.dir, append(slices.Clone(term.env), "LANG=C.UTF-8")
	output, _ := cmd.CombinedOutput() // what went wrong shows in place of the screen
	return string(output)
}

func (term *terminal) screen() string { return term.tmux("capture-pane", "-p", "-J", "-S", "-200") }

func (term *terminal) title() string { return term.tmux("display-message", "-p", "#{pane_title}") }

func (term *terminal) await(look func() string, pattern string) {
	term.t.Helper()
	wanted := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(3 * time.Minute); !wanted.MatchString(look()); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			term.t.Fatalf("%s never came. The title is %sand the screen:\n%s", pattern, term.title(), term.screen())
		}
	}
}

// quit presses Ctrl-C until the command ends, and returns the screen.
func (term *terminal) quit() string {
	term.t.Helper()
	term.await(func() string {
		screen := term.screen()
		if !strings.Contains(screen, exited) {
			term.tmux("send-keys", "C-c")
			time.Sleep(300 * time.Millisecond)
		}
		return screen
	}, exited)
	return term.screen()
}

// claudeInTerminal has been through its first start, and trusts the folder.
func claudeInTerminal(t *testing.T, fault wholecalltest.Fault) *sitting {
	s := sit(t, rig.Binary(t), claudeCode, fault, 1)
	save(t, filepath.Join(s.home, ".claude.json"), `{"hasCompletedOnboarding": true, "customApiKeyResponses": {"approved": ["dummy"]},
		"projects": {`+encode(s.dir)+`: {"hasTrustDialogAccepted": true}}}`)
	return s
}

func TestTitleShowsAHeldCall(t *testing.T) {
	t.Parallel()
	s, resume := claudeInTerminal(t, wholecalltest.Healthy), make(chan struct{})
	s.edit = func(turn *wholecalltest.Turn) { turn.Pause, turn.Resume = time.Millisecond, resume }
	term := s.inTerminal(s.underRun("--permission-mode", "acceptEdits", firstPrompt)...)
	func() {
		defer close(resume)
		term.await(term.title, `^\d+s \d+ B of Write \(wholecall\)`)
	}()
	term.await(term.screen, lastWords)
	term.quit()
	if title := term.title(); strings.Contains(title, "wholecall") {
		t.Error("the title stays", title)
	}
	s.checkWritten(1)
}

// The turn after the cut one carries the unfinished thinking back, which the provider would reject.
func TestClaudeCodeGoesOnAfterACutInsideThinking(t *testing.T) {
	t.Parallel()
	s := claudeInTerminal(t, wholecalltest.CutInReasoning)
	term := s.inTerminal(s.underRun("--permission-mode", "acceptEdits", firstPrompt)...)
	term.await(term.screen, lastWords)
	term.tmux("send-keys", "-l", nextPrompt)
	term.await(term.screen, regexp.QuoteMeta(nextPrompt))
	term.tmux("send-keys", "Enter")
	term.await(term.screen, nextWords)
	if screen := term.quit(); !oneRetried.MatchString(screen) {
		t.Errorf("the turn was not saved by wholecall:\n%s", screen)
	}
	s.checkWritten(2)
}

// Each of these sends its requests from a server that it shares with other sessions, and that outlives it.
func TestBackgroundServers(t *testing.T) {
	binary := rig.Binary(t)
	for _, c := range []struct {
		program
		args, stop []string
	}{
		{ownCodex, []string{"--no-alt-screen", "--sandbox", "workspace-write", firstPrompt}, []string{"app-server", "daemon", "stop"}},
		{cline, []string{"-i", firstPrompt}, []string{"hub", "stop"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := sit(t, binary, c.program, wholecalltest.CutStream, 1)
			save(t, filepath.Join(s.home, ".codex", "config.toml"), c.files[".codex/config.toml"]+"[projects."+encode(s.dir)+"]\ntrust_level = 'trusted'\n")
			_, port, _ := strings.Cut(rig.FreeAddr(t), ":")
			temporary := t.TempDir()
			s.env = append(s.env, "NO_PROXY=127.0.0.1", "TMPDIR="+temporary)
			defer func() { _, _ = s.execute(append([]string{s.path}, c.stop...)...) }() // it fails if there is none
			guarded := func() {
				s.startOver(0)
				term := s.inTerminal(s.underRun(c.args...)...)
				term.await(term.screen, lastWords)
				if screen := term.quit(); !oneRetried.MatchString(screen) {
					t.Errorf("the run was not guarded:\n%s", screen)
				}
				// The proxy removes its folder when no process of the run is left.
				term.await(func() string {
					left, _ := filepath.Glob(filepath.Join(temporary, "wholecall-run-*")) // the pattern is well formed
					return strings.Join(left, " ")
				}, "^$")
				s.checkWritten(2)
			}

			guarded()
			s.startOver(1)
			term := s.inTerminal(slices.Concat([]string{"env", "CLINE_HUB_PORT=" + port, s.path}, c.args)...)
			term.await(term.screen, lastWords)
			term.quit()
			s.checkWritten(2)
			guarded() // now the shared server is running
		})
	}
}

// startOver removes the file, and counts the attempts at the call from the given number.
func (s *sitting) startOver(attempts int) {
	_ = os.Remove(s.file()) // there may be none yet
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attempts = attempts
}
