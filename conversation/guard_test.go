package conversation_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wholecall/wholecall/conversation"
)

const childDir = "CONVERSATION_TEST_CHILD"

// TestMain doubles as an agent whose call, once begun, lasts until its input is closed.
func TestMain(m *testing.M) {
	dir := os.Getenv(childDir)
	if dir == "" {
		os.Exit(m.Run())
	}
	c, err := conversation.Load(filepath.Join(dir, "talk.json"), tools...)
	check(err)
	_, err = conversation.Guard{Dir: dir}.Do(context.Background(), c.Pending()[0], func() (string, error) {
		fmt.Println("running")
		_, err := io.Copy(io.Discard, os.Stdin)
		return "sent", err
	})
	check(err)
}

func neverRuns(t *testing.T) func() (string, error) {
	return func() (string, error) {
		t.Error("the call ran when it must not")
		return "", nil
	}
}

func TestKilledCallIsUnknownAndNotRunAgain(t *testing.T) {
	c, dir := start(t, conversation.Chat), t.TempDir()
	guard, file := conversation.Guard{Dir: dir}, filepath.Join(dir, "talk.json")
	call := commit(t, c, "tool_calls", sendCall("a", `{"to":"A"}`))[0]
	must(t, c.Save(file))

	self, err := os.Executable()
	must(t, err)
	child := exec.CommandContext(t.Context(), self)
	child.Env = append(os.Environ(), childDir+"="+dir)
	stdin, err := child.StdinPipe()
	must(t, err)
	defer stdin.Close()
	stdout, err := child.StdoutPipe()
	must(t, err)
	must(t, child.Start())
	_, err = bufio.NewReader(stdout).ReadString('\n')
	must(t, err)

	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
	defer cancel()
	if _, err := guard.Do(ctx, call, neverRuns(t)); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("while the other process runs it: %v", err)
	}
	must(t, child.Process.Kill())
	_ = child.Wait()

	c, err = conversation.Load(file, tools...)
	must(t, err)
	output, failure := guard.Do(t.Context(), c.Pending()[0], neverRuns(t))
	must(t, c.Answer(call, output, failure))
	if !errors.Is(failure, conversation.ErrOutcomeUnknown) || !strings.Contains(listed(c.Messages()), "outcome is unknown") {
		t.Errorf("got %v and:\n%s", failure, listed(c.Messages()))
	}

	// The model may decide to repeat it, even under the same id.
	again := commit(t, c, "tool_calls", sendCall("a", `{"to":"A"}`))[0]
	if output, err := guard.Do(t.Context(), again, func() (string, error) { return "sent", nil }); output != "sent" {
		t.Errorf("the next turn's call gave %q, %v", output, err)
	}
}

func TestConcurrentCallersShareOneRun(t *testing.T) {
	guard := conversation.Guard{Dir: filepath.Join(t.TempDir(), "new")}
	var runs atomic.Int32
	var callers sync.WaitGroup
	for range 16 {
		callers.Go(func() {
			output, err := guard.Do(t.Context(), conversation.Call{Key: "../k"}, func() (string, error) {
				runs.Add(1)
				return "half\xff", errors.New("disk full")
			})
			if output != "half\xff" || err == nil || err.Error() != "disk full" {
				t.Errorf("got %q, %v", output, err)
			}
		})
	}
	callers.Wait()
	if runs.Load() != 1 {
		t.Errorf("ran %d times", runs.Load())
	}
}

func TestPanickedCallIsUnknown(t *testing.T) {
	guard, call := conversation.Guard{Dir: t.TempDir()}, conversation.Call{Key: "k"}
	func() {
		defer func() { _ = recover() }()
		_, _ = guard.Do(t.Context(), call, func() (string, error) { panic("bug") })
	}()
	if _, err := guard.Do(t.Context(), call, neverRuns(t)); !errors.Is(err, conversation.ErrOutcomeUnknown) {
		t.Errorf("got %v", err)
	}
}

func TestNothingRunsWithoutARecord(t *testing.T) {
	for _, tc := range []struct{ dir, key string }{{"", "k"}, {t.TempDir(), ""}, {"testdata/v1.json", "k"}} {
		if _, err := (conversation.Guard{Dir: tc.dir}).Do(t.Context(), conversation.Call{Key: tc.key}, neverRuns(t)); err == nil {
			t.Errorf("%+v was accepted", tc)
		}
	}
}
