package server

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/app/config"
	"github.com/wholecall/wholecall/wholecalltest"
)

const (
	turnPath = "/v1/chat/completions"
	turnBody = `{"model":"m","stream":true,"messages":[{"role":"user","content":"Go"}],"tools":[{"type":"function",
		"function":{"name":"read","parameters":{"required":["path"],"properties":{"path":{"enum":["whole.txt"]}}}}}]}`
)

// A rig is a Server that was started from a YAML file, with its log.
type rig struct {
	*Server
	t    *testing.T
	file string
	log  *Log

	mu     sync.Mutex
	logged strings.Builder
}

func (r *rig) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.logged.Write(line)
}

func (r *rig) lines() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.logged.String()
}

func (r *rig) awaitLog(text string) {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); !strings.Contains(r.lines(), text); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("the log lacks %q:\n%s", text, r.lines())
		}
	}
}

func save(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func (r *rig) load() (*config.Settings, error) {
	return config.Load(nil, []string{"WHOLECALL_CONFIG=" + r.file, "MAIN_KEY=sk-main-key", "SPARE_KEY=sk-spare-key"})
}

// tryStart adds a free port and no journal to text, unless it says otherwise.
func tryStart(t *testing.T, text string) (*rig, error) {
	t.Helper()
	r := &rig{t: t, file: save(t, filepath.Join(t.TempDir(), "w.yaml"), withDefaults(text))}
	settings, err := r.load()
	if err == nil {
		r.log, err = OpenLog(settings, r)
	}
	if err == nil {
		r.Server, err = Start(t.Context(), settings, r.log.Logger)
	}
	if err == nil {
		t.Cleanup(func() { _ = r.Shutdown(t.Context()) }) // a test may leave a turn open
	}
	return r, err
}

func withDefaults(text string) string { return "<<: {listen: 0, journal: off}\n" + text }

func start(t *testing.T, text string) *rig {
	t.Helper()
	r, err := tryStart(t, text)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func serveAt(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// send returns the status and body. It posts a turn to turnPath, and gets any other path.
func (r *rig) send(path string, header ...string) (int, string) {
	r.t.Helper()
	request, _ := http.NewRequest(http.MethodGet, r.URL()+path, nil)
	if strings.HasPrefix(path, turnPath) {
		request, _ = http.NewRequest(http.MethodPost, r.URL()+path, strings.NewReader(turnBody))
	}
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		r.t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(body)
}

func (r *rig) expect(path string, status int, text string, header ...string) {
	r.t.Helper()
	if got, body := r.send(path, header...); got != status || !strings.Contains(body, text) {
		r.t.Errorf("%s %q: got %d %.300s; want %d with %q", path, header, got, body, status, text)
	}
}

func TestFaultyTurnIsLoggedCountedAndRecorded(t *testing.T) {
	upstream := &wholecalltest.Upstream{Faults: wholecalltest.Sequence(wholecalltest.Healthy, wholecalltest.Truncated)}
	r := start(t, "journal: j.db\nupstream: "+serveAt(t, upstream))
	r.expect(turnPath, 200, "whole.txt")
	r.expect(turnPath, 200, "whole.txt")
	r.awaitLog("outcome=retried faults=truncated tool=read attempts=2 held_bytes=")
	if strings.Count(r.lines(), "\n") != 1 || strings.Contains(r.lines(), "wasted_tokens=0") {
		t.Errorf("log:\n%s", r.lines())
	}
	r.waitIdle(t.Context())
	if err := r.Journal().Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
	r.expect("/_wholecall/metrics", 200, `outcome="retried"`)
	r.expect("/_wholecall/api/turns", 200, "truncated")
	r.expect("/_wholecall", 200, "<html")
}

func TestWarningIsLoggedOnce(t *testing.T) {
	r := start(t, "upstream: "+serveAt(t, http.NotFoundHandler()))
	for range 3 {
		r.records.Observe(&wholecall.Report{Outcome: wholecall.Clean, Warnings: []string{"odd\nschema"}})
	}
	if got := r.lines(); strings.Count(got, "\n") != 1 || !strings.Contains(got, `odd\nschema`) {
		t.Error(got)
	}
}

func TestPathsAreNotCleaned(t *testing.T) {
	r := start(t, "upstream: "+serveAt(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RequestURI) })))
	for _, path := range []string{"/model/arn:aws:bedrock%2Fprofile/x", "//a/../b/", "/_wholecalls?a=%zz"} {
		r.expect(path, 200, path)
	}
}

func TestUpgradePassesThrough(t *testing.T) {
	r := start(t, "upstream: "+serveAt(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		conn, buffered, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
		_, _ = io.Copy(conn, buffered)
	})))
	request, _ := http.NewRequest(http.MethodGet, r.URL()+"/v1/realtime", nil)
	request.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"websocket"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil || response.StatusCode != http.StatusSwitchingProtocols {
		t.Fatal(response, err)
	}
	defer response.Body.Close()
	fmt.Fprintln(response.Body.(io.Writer), "echo")
	if line, err := bufio.NewReader(response.Body).ReadString('\n'); line != "echo\n" {
		t.Fatal(line, err)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if err := r.Shutdown(ended); err == nil || r.open.Load() != 0 {
		t.Errorf("after a shutdown that cuts it: %v, %d open", err, r.open.Load())
	}
}

func TestStartNamesTheCause(t *testing.T) {
	busy := serveAt(t, http.NotFoundHandler())
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	free.Close()
	for text, want := range map[string]string{
		"hold: turn":                                                   "no upstream is set",
		"routes: [{prefix: /a}]":                                       "route 1 has no upstream",
		"upstream: " + busy + "/x\nlisten: :0":                         "needs a token",
		"upstream: " + busy + "\ntls_cert: a\ntls_key: b":              "tls_cert",
		"upstream: " + busy + "\nlisten: " + busy:                      "already in use",
		fmt.Sprintf("upstream: http://%s\nlisten: %[1]s", free.Addr()): "own address",
	} {
		if _, err := tryStart(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestUnreachableUpstreamIsNamed(t *testing.T) {
	gone := httptest.NewServer(nil)
	gone.Close()
	start(t, "upstream: "+gone.URL).expect(turnPath, 502, "refused")
}

func TestOnlyAChosenJournalMustOpen(t *testing.T) {
	state := t.TempDir()
	t.Setenv("XDG_STATE_HOME", state)
	if err := os.Mkdir(filepath.Join(state, "wholecall"), 0o700); err != nil {
		t.Fatal(err)
	}
	other := save(t, filepath.Join(state, "wholecall", "journal.db"), strings.Repeat("not a database\n", 100))
	upstream := "upstream: " + serveAt(t, &wholecalltest.Upstream{})

	r := start(t, upstream+"\njournal: yes")
	r.awaitLog("serving without a journal")
	r.expect(turnPath, 200, "whole.txt")
	if _, err := tryStart(t, upstream+"\njournal: "+other); err == nil {
		t.Error("it started")
	}
}

func TestFailoverKeepsKeysApart(t *testing.T) {
	for name, firstKey := range map[string]string{"sk-client-key": "", "sk-main-key": "key_env: MAIN_KEY"} {
		t.Run(name, func(t *testing.T) {
			first, spare := &wholecalltest.Upstream{Faults: wholecalltest.Repeat(wholecalltest.CutStream)}, &wholecalltest.Upstream{}
			r := start(t, fmt.Sprintf(`
upstream:
  - url: %s
    headers: {X-Gateway: first-only}
    %s
  - {url: '%s', name: spare, key_env: SPARE_KEY, model: other}`, serveAt(t, first), firstKey, serveAt(t, spare)))
			r.expect(turnPath, 200, "whole.txt", "Authorization", "Bearer sk-client-key")
			r.awaitLog("upstream=spare")

			if first.Count() != 2 || spare.Count() != 1 {
				t.Fatalf("%d and %d requests", first.Count(), spare.Count())
			}
			a, b := first.Exchanges()[1].Request, spare.Exchanges()[0].Request
			if a.Header.Get("Authorization") != "Bearer "+name || a.Header.Get("X-Gateway") == "" || strings.Count(fmt.Sprint(a.Header), "sk-") != 1 {
				t.Errorf("the first upstream got %v", a.Header)
			}
			if b.Header.Get("Authorization") != "Bearer sk-spare-key" || b.Header.Get("X-Gateway") != "" || strings.Count(fmt.Sprint(b.Header), "sk-") != 1 {
				t.Errorf("the fallback got %v", b.Header)
			}
			if a.Model != "m" || b.Model != "other" || strings.Contains(r.lines(), "sk-") {
				t.Errorf("models %s and %s, log %s", a.Model, b.Model, r.lines())
			}
		})
	}
}
