// Package rig starts outside programs for the interop tests.
package rig

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// Program returns the path of an outside program, or skips the test.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Skipf("needs %s on PATH", name)
	}
	return path
}

// root is found before any test can leave its package's folder, which lies two below it.
var root, _ = filepath.Abs(filepath.Join("..", ".."))

// Root returns the folder of the main module.
func Root() string { return root }

// Binary returns the path of the wholecall command. It builds one unless INTEROP_BINARY names it.
func Binary(t testing.TB) string {
	t.Helper()
	if built := os.Getenv("INTEROP_BINARY"); built != "" {
		return built
	}
	path := filepath.Join(t.TempDir(), "wholecall")
	build := exec.Command("go", "build", "-o", path, "./cmd/wholecall")
	build.Dir = Root()
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	return path
}

// Env returns an environment with a fresh HOME, no keys and telemetry off, followed by more.
func Env(t testing.TB, more ...string) []string {
	t.Helper()
	return append([]string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), "DO_NOT_TRACK=1", "NO_COLOR=1"}, more...)
}

// FreeAddr returns a loopback address on which nothing listens.
func FreeAddr(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// Serve starts cmd, waits until it listens on addr, and kills it when the test
// ends. Its output is shown if the test fails. The channel closes when it has exited.
func Serve(t testing.TB, cmd *exec.Cmd, addr string) <-chan struct{} {
	t.Helper()
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, &output, time.Second
	if cmd.Env == nil {
		cmd.Env = Env(t)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // the test judges it by its behaviour
		close(exited)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // it may have gone already
		<-exited
		if t.Failed() {
			t.Logf("%s:\n%s", filepath.Base(cmd.Path), output.Bytes()[max(0, output.Len()-8000):])
		}
	})
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); {
		if conn, err := net.Dial("tcp", addr); err == nil {
			conn.Close()
			return exited
		}
		select {
		case <-exited:
			t.Fatalf("%s exited before it listened", cmd.Path)
		case <-time.After(20 * time.Millisecond):
		}
	}
	t.Fatalf("%s never listened on %s", cmd.Path, addr)
	return nil
}
