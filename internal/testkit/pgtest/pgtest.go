// Package pgtest runs a real PostgreSQL server for a test.
package pgtest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// Password is in every URL that a Server hands out, so that tests can look for it where it must not be.
const Password = "canary-database-password"

// A Server listens on loopback until its test ends.
type Server struct {
	t         testing.TB
	bin, dir  string
	port      int
	process   *exec.Cmd
	databases atomic.Int64
}

// Start makes a new cluster and starts it, or skips the test if PostgreSQL is not installed.
func Start(t testing.TB) *Server {
	t.Helper()
	s := &Server{t: t, bin: findPrograms(t)}
	var err error
	// The test's own temporary folder is closed to the user that the server may run as.
	s.dir, err = os.MkdirTemp("", "wholecall-postgres-")
	s.check(err)
	t.Cleanup(func() {
		s.Stop()
		s.check(os.RemoveAll(s.dir))
	})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	s.port = listener.Addr().(*net.TCPAddr).Port
	s.check(listener.Close())

	if out, err := s.command("initdb", "-D", "data", "-U", "tester", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	s.Resume()
	return s
}

func findPrograms(t testing.TB) string {
	t.Helper()
	if path, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(path)
	}
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // the pattern is valid
	if len(debian) == 0 {
		t.Skip("needs PostgreSQL: initdb on PATH or in /usr/lib/postgresql/*/bin")
	}
	return filepath.Dir(debian[len(debian)-1])
}

func (s *Server) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.bin, program), args...)
	cmd.Dir, cmd.Env = s.dir, []string{"HOME=" + s.dir, "PATH=" + os.Getenv("PATH"), "LC_ALL=C"}
	dropPrivileges(s.t, cmd)
	return cmd
}

// Resume starts the server after Stop, and waits until it answers.
func (s *Server) Resume() {
	s.t.Helper()
	s.process = s.command("postgres", "-D", "data", "-p", fmt.Sprint(s.port), "-h", "127.0.0.1", "-k", "", "-F")
	s.check(s.process.Start())
	var err error
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if err = s.exec("SELECT 1"); err == nil {
			return
		}
	}
	s.t.Fatalf("PostgreSQL did not start: %v", err)
}

// Stop ends the server and all of its connections.
func (s *Server) Stop() {
	if s.process != nil {
		s.check(s.process.Process.Signal(os.Interrupt))
		s.check(s.process.Wait())
		s.process = nil
	}
}

// NewDatabase returns the URL of a new, empty database.
func (s *Server) NewDatabase(t testing.TB) string {
	t.Helper()
	name := fmt.Sprint("journal", s.databases.Add(1))
	if err := s.exec("CREATE DATABASE " + name); err != nil {
		t.Fatal(err)
	}
	return s.url(name)
}

func (s *Server) url(database string) string {
	return fmt.Sprintf("postgres://tester:%s@127.0.0.1:%d/%s?sslmode=disable", Password, s.port, database)
}

func (s *Server) exec(statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, s.url("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}
