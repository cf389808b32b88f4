package run

import (
	"bufio"
	"bytes"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/wholecall/wholecall/interop/rig"
	"github.com/wholecall/wholecall/wholecalltest"
)

// A desk is a user's folders, and two HTTPS servers whose root the user has added.
type desk struct {
	t            *testing.T
	binary, dir  string
	model, other *httptest.Server
	env          []string
}

// turn sends a turn with curl, and prints "guarded" or "unguarded". Its arguments go to curl.
const turn = `turn() { curl -sS -i "$@" -d '{"model":"m","messages":[{"role":"user","content":"Hi"}]}' $MODEL/v1/chat/completions > reply &&
	if grep -qi '^wholecall-turn' reply; then echo guarded; else echo unguarded; fi; }
`

func newDesk(t *testing.T, other http.HandlerFunc) *desk {
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux")
	}
	rig.Program(t, "curl")
	d := &desk{t: t, binary: rig.Binary(t), dir: t.TempDir()}
	d.model, d.other = httptest.NewUnstartedServer(new(wholecalltest.Upstream)), httptest.NewUnstartedServer(other)
	for _, server := range []*httptest.Server{d.model, d.other} {
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		server.StartTLS()
		t.Cleanup(server.Close)
	}
	root := filepath.Join(d.dir, "root.pem")
	if err := os.WriteFile(root, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: d.model.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	d.env = rig.Env(t, "HOME="+d.dir, "TMPDIR="+d.dir, "SSL_CERT_FILE="+root, "GIT_SSL_CAINFO="+root, "MODEL="+d.model.URL, "OTHER="+d.other.URL)
	return d
}

func (d *desk) command(script string) *exec.Cmd {
	cmd := exec.CommandContext(d.t.Context(), d.binary, "run", "--guard", d.model.Listener.Addr().String(), "--", "sh", "-c", turn+script)
	cmd.Dir, cmd.Env = d.dir, d.env
	return cmd
}

func (d *desk) expect(script, pattern string) {
	d.t.Helper()
	if screen, err := d.command(script).CombinedOutput(); err != nil || !regexp.MustCompile(pattern).Match(screen) {
		d.t.Errorf("%s\nended with %v, and showed:\n%s", script, err, screen)
	}
}

func (d *desk) await(what string, done func() bool) {
	d.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			d.t.Fatal("waited in vain for", what)
		}
	}
}

func hello(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "hello") }

// With only the user's root, curl accepts no certificate but the host's own.
func TestOtherHostsKeepTheirCertificates(t *testing.T) {
	d := newDesk(t, hello)
	d.expect(`curl -sS --cacert root.pem $OTHER`, `^hello\nwholecall: no turn came through.* --guard `+d.other.Listener.Addr().String()+`\n$`)
}

func TestGitReachesAGuardedHost(t *testing.T) {
	rig.Program(t, "git")
	d := newDesk(t, hello)
	d.expect(`GIT_SSL_CAINFO=root.pem git ls-remote $MODEL/repository 2>&1; turn`, `repository.* not found\nguarded\n`)
}

func TestDistrustUnguardsOnlyThatCommand(t *testing.T) {
	newDesk(t, hello).expect(`turn --cacert root.pem 2>/dev/null || echo refused; turn; turn --cacert root.pem; turn`,
		`^refused\nguarded\nunguarded\nguarded\nwholecall: not guarded: .* did not trust`)
}

func TestNoKeyIsOnDisk(t *testing.T) {
	d := newDesk(t, hello)
	cmd := d.command(`turn; read done`)
	keyboard, inErr := cmd.StdinPipe()
	screen, outErr := cmd.StdoutPipe()
	if inErr != nil || outErr != nil || cmd.Start() != nil {
		t.Fatal("run did not start")
	}
	if line, _ := bufio.NewReader(screen).ReadString('\n'); line != "guarded\n" {
		t.Errorf("the command said %q", line)
	}
	bundles := 0
	err := filepath.WalkDir(d.dir, func(name string, entry fs.DirEntry, err error) error {
		text, _ := os.ReadFile(name) // a folder has none
		// In DER, each form of a P-256 private key has the version 1 and then 32 bytes.
		if bytes.Contains(text, []byte("PRIVATE KEY")) || bytes.Contains(text, []byte{2, 1, 1, 4, 32}) {
			t.Error("there is a key in", name)
		}
		if strings.Contains(name, "wholecall-run-") && !entry.IsDir() {
			bundles++
		}
		return err
	})
	fmt.Fprintln(keyboard)
	if err := errors.Join(err, cmd.Wait()); err != nil || bundles == 0 || d.scratchIsLeft() {
		t.Errorf("%v; %d bundles were seen", err, bundles)
	}
}

func (d *desk) scratchIsLeft() bool {
	left, _ := filepath.Glob(filepath.Join(d.dir, "wholecall-run-*")) // the pattern is well formed
	return len(left) > 0
}

// One download is under way when run returns, and one request starts after that.
func TestAProcessThatOutlivesRunKeepsItsNetwork(t *testing.T) {
	returned := make(chan struct{})
	d := newDesk(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "first half, ")
		_ = http.NewResponseController(w).Flush()
		select {
		case <-returned:
		case <-t.Context().Done():
		}
		fmt.Fprintln(w, "second half")
	})
	d.expect(`(curl -sSN $OTHER; turn; echo ended) > later 2>&1 & until [ -s later ]; do sleep 0.05; done`, `still running`)
	close(returned)

	var later []byte
	d.await("the process to end", func() bool {
		later, _ = os.ReadFile(filepath.Join(d.dir, "later"))
		return bytes.HasSuffix(later, []byte("ended\n"))
	})
	if string(later) != "first half, second half\nunguarded\nended\n" {
		t.Errorf("it wrote %q", later)
	}
	d.await("the proxy to end", func() bool { return !d.scratchIsLeft() })
}

// To other processes, this one looks as if it had hidden its environment.
func TestTheProxyStaysForAProcessWithoutItsVariables(t *testing.T) {
	d := newDesk(t, hello)
	d.expect(`env -i PATH="$PATH" sh -c 'until [ -e done ]; do sleep 0.05; done' > /dev/null 2>&1 &`, `still running`)
	if err := os.WriteFile(filepath.Join(d.dir, "done"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	d.await("the proxy to end", func() bool { return !d.scratchIsLeft() })
}
