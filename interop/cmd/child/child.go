// Package child runs the servers that the load and bench commands measure, each
// in a process of its own, and reads what they use from /proc.
package child

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"syscall"
	"time"
)

const (
	startTime = time.Minute
	stopTime  = 20 * time.Second
)

// A Workspace is a temporary folder with a wholecall binary to run.
type Workspace struct {
	dir    string
	binary string
}

// NewWorkspace makes a Workspace around a binary, which it builds if none is named.
func NewWorkspace(ctx context.Context, binary string) (*Workspace, error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New("needs Linux, to read /proc")
	}
	dir, err := os.MkdirTemp("", "wholecall-measure-")
	if err != nil {
		return nil, err
	}
	w := &Workspace{dir, binary}
	if binary == "" {
		w.binary = filepath.Join(dir, "wholecall")
		build := exec.CommandContext(ctx, "go", "build", "-o", w.binary, "github.com/wholecall/wholecall/cmd/wholecall")
		if out, err := build.CombinedOutput(); err != nil {
			w.Close()
			return nil, fmt.Errorf("building wholecall (run this inside the repository, or give -binary): %w\n%s", err, out)
		}
	}
	return w, nil
}

// Close removes the folder.
func (w *Workspace) Close() { os.RemoveAll(w.dir) }

// Home returns a new, empty folder.
func (w *Workspace) Home() (string, error) { return os.MkdirTemp(w.dir, "home-") }

// Serve runs "wholecall serve" with default settings, but for the WHOLECALL_* and other variables in env.
func (w *Workspace) Serve(ctx context.Context, upstream string, env ...string) (*Process, error) {
	cmd := exec.Command(w.binary, "serve", "--listen", "127.0.0.1:0", "--upstream", upstream)
	cmd.Env = env
	return w.Start(ctx, cmd, "")
}

// A Process is a running server.
type Process struct {
	URL string

	cmd    *exec.Cmd
	log    string        // the file that has its standard error
	exited chan struct{} // closed once err is set
	err    error
}

// Start runs a server with a fresh HOME and no variables but cmd.Env. If url
// is empty, the server must print its own in its first line.
func (w *Workspace) Start(ctx context.Context, cmd *exec.Cmd, url string) (*Process, error) {
	home, err := w.Home()
	if err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(home, "stderr"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	stdout, childOut, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = append(cmd.Env, "HOME="+home), childOut, log, dieWithParent()
	err = cmd.Start()
	childOut.Close()
	if err != nil {
		return nil, err
	}
	p := &Process{URL: url, cmd: cmd, log: log.Name(), exited: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		close(p.exited)
	}()
	if url == "" {
		p.URL = announcedURL(ctx, stdout)
		if p.URL == "" {
			return nil, errors.Join(fmt.Errorf("%s did not say where it listens", cmd.Path), p.Stop())
		}
	}
	return p, nil
}

var loopbackURL = regexp.MustCompile(`http://127\.0\.0\.1:\d+`)

func announcedURL(ctx context.Context, stdout *os.File) string {
	ctx, cancel := context.WithTimeout(ctx, startTime)
	defer cancel()
	defer context.AfterFunc(ctx, func() { stdout.Close() })()
	line, _ := bufio.NewReader(stdout).ReadString('\n') // after an error there is no URL in it
	return loopbackURL.FindString(line)
}

// Stop ends the server, and reports how it died unless that was in good order.
func (p *Process) Stop() error {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // fails only if it has gone already
	select {
	case <-p.exited:
	case <-time.After(stopTime):
		_ = p.cmd.Process.Kill()
		<-p.exited
	}
	if p.err == nil {
		return nil
	}
	log, _ := os.ReadFile(p.log) // the exit status is news enough without it
	return fmt.Errorf("%s: %w; its log ends:\n%s", filepath.Base(p.cmd.Path), p.err, log[max(0, len(log)-2000):])
}
