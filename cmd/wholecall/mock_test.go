package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/wholecall/wholecall/internal/testkit/client"
)

func TestMock(t *testing.T) {
	started := &mockProcesses{}
	runScripts(t, "mock", map[string]func(*testscript.TestScript, bool, []string){
		"start": started.start, "interrupt": started.interrupt, "loop": mockToolLoop,
	})
}

// mockProcesses runs commands that print a URL and then serve until they get a signal.
type mockProcesses struct{ stops sync.Map }

type mockProcessKey struct {
	script *testscript.TestScript
	name   string
}

// start NAME ARGS... runs wholecall with ARGS, and sets $NAME to the first URL that it prints.
func (m *mockProcesses) start(ts *testscript.TestScript, _ bool, args []string) {
	cmd := exec.Command("wholecall", args[1:]...)
	for _, name := range []string{"HOME", "PATH", "TMPDIR", "SYSTEMROOT", "GOCOVERDIR"} {
		cmd.Env = append(cmd.Env, name+"="+ts.Getenv(name))
	}
	pipe, err := cmd.StdoutPipe()
	ts.Check(err)
	cmd.Stderr = cmd.Stdout
	ts.Check(cmd.Start())
	ts.Defer(func() { _ = cmd.Process.Kill() })

	var output strings.Builder
	lines, url := bufio.NewReader(io.TeeReader(pipe, &output)), ""
	for url == "" {
		line, err := lines.ReadString('\n')
		if err != nil {
			ts.Fatalf("no URL in the output:\n%s", &output)
		}
		url = regexp.MustCompile(`http://[^\s"]+`).FindString(line)
	}
	ts.Setenv(args[0], url)
	m.stops.Store(mockProcessKey{ts, args[0]}, func(signal syscall.Signal) {
		if cmd.Process.Signal(signal) != nil {
			ts.Check(cmd.Process.Kill())
		}
		_, _ = io.Copy(io.Discard, lines)
		err := cmd.Wait()
		fmt.Fprint(ts.Stdout(), &output)
		if runtime.GOOS != "windows" { // which can only kill
			ts.Check(err)
		}
	})
}

// interrupt NAME INT|TERM signals the process, requires exit status 0, and makes its output stdout.
func (m *mockProcesses) interrupt(ts *testscript.TestScript, _ bool, args []string) {
	stop, _ := m.stops.Load(mockProcessKey{ts, args[0]})
	stop.(func(syscall.Signal))(map[string]syscall.Signal{"INT": syscall.SIGINT, "TERM": syscall.SIGTERM}[args[1]])
}

// loop URL DIALECT plays an agent: it asks, answers any whole calls, and prints a line for each turn.
func mockToolLoop(ts *testscript.TestScript, _ bool, args []string) {
	request := client.Request{Dialect: args[1], Stream: true, Tools: []client.Tool{{
		Name: "save", Schema: json.RawMessage(`{"required":["n","path"],"properties":{"n":{"type":"integer","minimum":3},"path":{"type":"string"}}}`),
	}}}
	for range 2 {
		reply, err := request.Do(context.Background(), nil, args[0])
		ts.Check(err)
		fmt.Fprintf(ts.Stdout(), "%d finished=%t %s%s", reply.Status, reply.Finished, reply.Text, reply.Error)
		for _, c := range reply.Calls {
			fmt.Fprint(ts.Stdout(), c.Name+c.Args)
		}
		fmt.Fprintln(ts.Stdout())
		if !reply.Finished || len(reply.Calls) == 0 {
			return
		}
		request = request.Next(reply, "ok", "ok")
	}
}
