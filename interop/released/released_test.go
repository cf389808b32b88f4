// Package released checks that what each release stored still opens whole, and that its commands and programs still work.
package released

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/wholecall/wholecall/conversation"
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/interop/rig"
	"github.com/wholecall/wholecall/wholecalltest"
)

// A folder is a copy of what one release wrote, in which today's command runs.
type folder struct {
	binary, path string
	env          []string
}

func copyOf(t *testing.T, release string) string {
	path := t.TempDir()
	if err := os.CopyFS(path, os.DirFS(filepath.Join("testdata", release))); err != nil {
		t.Fatal(err)
	}
	return path
}

func newFolder(t *testing.T, release string) folder {
	return folder{rig.Binary(t), copyOf(t, release), rig.Env(t, "FIRST_KEY=dummy", "TZ=UTC")}
}

func forEachRelease(t *testing.T, test func(*testing.T, folder)) {
	for _, release := range []string{"first", "second"} {
		t.Run(release, func(t *testing.T) { test(t, newFolder(t, release)) })
	}
}

func (f folder) command(line string) *exec.Cmd {
	cmd := exec.Command(f.binary, strings.Fields(line)...)
	cmd.Dir, cmd.Env = f.path, f.env
	return cmd
}

func (f folder) run(t *testing.T, line string) []byte {
	t.Helper()
	var complaint bytes.Buffer
	cmd := f.command(line)
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		t.Errorf("wholecall %s: %v\n%s%s", line, err, out, &complaint)
	}
	return out
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func decode[T any](t *testing.T, data []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(data, &value); err != nil {
		t.Fatalf("%v in %s", err, data)
	}
	return value
}

// lost lists what got lacks of want, or has changed. Objects may have gained keys.
func lost(path string, want, got any) (all []string) {
	switch want := want.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok {
			for key := range want {
				all = append(all, lost(path+"/"+key, want[key], got[key])...)
			}
			return all
		}
	case []any:
		if got, ok := got.([]any); ok && len(got) == len(want) {
			for i := range want {
				all = append(all, lost(fmt.Sprint(path, "/", i), want[i], got[i])...)
			}
			return all
		}
	default:
		if want == got {
			return nil
		}
	}
	return []string{fmt.Sprintf("%s was %v, and is %v", path, want, got)}
}

type printed struct {
	Command, SHA256 string
	JSON            any
}

func (f folder) printsAsReleased(t *testing.T, commands *regexp.Regexp) {
	t.Helper()
	for line := range bytes.Lines(read(t, filepath.Join(f.path, "printed.jsonl"))) {
		want := decode[printed](t, line)
		if !commands.MatchString(want.Command) {
			continue
		}
		out := f.run(t, want.Command)
		if want.JSON != nil {
			for _, difference := range lost("", want.JSON, decode[any](t, out)) {
				t.Errorf("wholecall %s: %s", want.Command, difference)
			}
		} else if fmt.Sprintf("%x", sha256.Sum256(out)) != want.SHA256 {
			t.Errorf("wholecall %s printed other bytes:\n%q", want.Command, out)
		}
	}
}

func TestConfigurationOpensWhole(t *testing.T) {
	forEachRelease(t, func(t *testing.T, f folder) { f.printsAsReleased(t, regexp.MustCompile(`^config `)) })
}

func TestJournalOpensWhole(t *testing.T) {
	forEachRelease(t, func(t *testing.T, f folder) { f.printsAsReleased(t, regexp.MustCompile(`^(turns|stats|audit|show) `)) })
}

func TestJournalTakesNewTurns(t *testing.T) { forEachRelease(t, takeANewTurn) }

func takeANewTurn(t *testing.T, f folder) {
	type counts struct{ Turns, Verified int }
	before, addr := decode[counts](t, f.run(t, "audit --journal journal.db --json")), rig.FreeAddr(t)
	upstream := (&wholecalltest.Upstream{Faults: wholecalltest.Sequence(wholecalltest.Truncated)}).Start()
	defer upstream.Close()
	serve := f.command("serve --journal journal.db --journal-retention 876000h --listen " + addr + " --upstream " + upstream.URL)
	exited := rig.Serve(t, serve, addr)
	tools := []client.Tool{{Name: "read", Schema: []byte(`{"required":["path"],"properties":{"path":{"type":"string"}}}`)}}
	if _, err := (client.Request{Dialect: "chat", Stream: true, Tools: tools}).Do(t.Context(), nil, "http://"+addr); err != nil {
		t.Fatal(err)
	}
	if err := serve.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	<-exited

	if after := decode[counts](t, f.run(t, "audit --journal journal.db --json")); after != (counts{before.Turns + 1, before.Verified + 1}) {
		t.Errorf("the audit counted %+v before the new turn, and %+v after it", before, after)
	}
	f.printsAsReleased(t, regexp.MustCompile(`^show `))
}

func TestFlagsAreStillKnown(t *testing.T) { forEachRelease(t, knowEveryFlag) }

func knowEveryFlag(t *testing.T, f folder) {
	for line := range strings.Lines(string(read(t, filepath.Join(f.path, "flags.txt")))) {
		words := strings.Fields(line)
		help := f.run(t, words[0]+" --help")
		for _, flag := range words[1:] {
			if !regexp.MustCompile(`(?m)^\s+(-\w, )?` + flag + `\b[^-]`).Match(help) {
				t.Errorf("wholecall %s has lost %s", words[0], flag)
			}
		}
	}
}

func TestConversationOpensWhole(t *testing.T) {
	path := copyOf(t, "first")
	c, err := conversation.Load(filepath.Join(path, "conversation.json"), conversation.Tool{Name: "write"})
	if err != nil {
		t.Fatal(err)
	}
	again := filepath.Join(path, "again.json")
	if err := c.Save(again); err != nil || !bytes.Equal(read(t, again), read(t, "testdata/first/conversation.json")) {
		t.Errorf("saved again as %s (%v)", read(t, again), err)
	}

	var results []string
	guard := conversation.Guard{Dir: filepath.Join(path, "calls")}
	for _, call := range c.Pending() {
		output, failure := guard.Do(t.Context(), call, func() (string, error) { return "run a second time", nil })
		results = append(results, fmt.Sprintf("%s: %s, %v", call.ID, output, failure))
		if err := c.Answer(call, output, failure); err != nil {
			t.Fatal(err)
		}
	}
	if got := strings.Join(results, "; "); got != "toolu_b: written before the crash, <nil>; toolu_c: , the disk is full" {
		t.Errorf("the open calls gave %s", got)
	}
	if len(c.Messages()) != 3 || len(c.Failures()) != 1 {
		t.Errorf("messages %s, failures %v", c.Messages(), c.Failures())
	}
}
