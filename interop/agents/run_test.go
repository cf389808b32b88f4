package agents

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/interop/rig"
	"github.com/wholecall/wholecall/wholecalltest"
)

const (
	lastWords = "The file is written."
	withheld  = "wholecall: the call to "
)

var content = strings.Repeat("A line with \"quotes\", a back\\slash and an é.\n", 8)

// A scene says what a client is put through.
type scene struct {
	faults wholecalltest.Schedule
	policy wholecall.Policy
	idle   time.Duration // the client's timeout; 0 for a long one
	lines  []string      // what the model writes, one in each turn; by default, content

	// edit changes the model's turn with the call, which by default has some text before it.
	edit func(*wholecalltest.Request, *wholecalltest.Turn)
}

// A run is one client's time with a proxy and an upstream of its own.
type run struct {
	ctx        context.Context
	dir, proxy string
	idle       time.Duration

	upstream *wholecalltest.Upstream
	released atomic.Int64 // calls that the proxy delivered

	cures int // how many requests the upstream is expected to reject

	output string
	err    error
}

func (r *run) path() string { return filepath.Join(r.dir, "out.txt") }

func play(t *testing.T, c client, s scene) *run {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	r := &run{ctx: ctx, dir: t.TempDir(), idle: cmp.Or(s.idle, time.Minute)}
	if s.lines == nil {
		s.lines = []string{content}
	}
	r.upstream = &wholecalltest.Upstream{Faults: s.faults, Model: func(req *wholecalltest.Request) wholecalltest.Turn {
		done := len(slices.DeleteFunc(slices.Clone(req.Results), func(result wholecalltest.Result) bool { return result.Feedback || result.IsError }))
		if done >= len(s.lines) {
			return wholecalltest.Turn{Text: lastWords}
		}
		turn := wholecalltest.Turn{Text: "I will write it now.", Calls: []wholecalltest.Call{c.call(r.path(), s.lines[done])}}
		if s.edit != nil {
			s.edit(req, &turn)
		}
		return turn
	}}
	upstream := r.upstream.Start()
	defer upstream.Close()
	proxy := r.startProxy(t, upstream.URL, s.policy)
	defer proxy.Close() // which waits for the last report

	cmd := c.command(t, r)
	cmd.Env, cmd.WaitDelay = rig.Env(t, append(offline(t), cmd.Env...)...), time.Second
	output, err := cmd.CombinedOutput()
	r.output, r.err = string(output), err
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("after %d upstream requests, %s ended with %v:\n%.4000s", r.upstream.Count(), c.name, r.err, r.output)
		}
	})
	if ctx.Err() != nil {
		t.Fatal("the client did not end")
	}
	return r
}

func (r *run) startProxy(t *testing.T, upstream string, p wholecall.Policy) *httptest.Server {
	target, err := url.Parse(upstream)
	if err != nil {
		t.Fatal(err)
	}
	proxy, err := wholecall.NewProxy(wholecall.Route{Upstreams: []wholecall.Upstream{{URL: target}}, Policy: p})
	if err != nil {
		t.Fatal(err)
	}
	proxy.Observer = wholecall.ObserverFunc(func(report *wholecall.Report) { r.released.Add(int64(len(report.Calls))) })
	server := httptest.NewServer(proxy)
	r.proxy = server.URL
	return server
}

// offline returns variables that give a client dummy keys, and send whatever else it asks for to a server that refuses it.
func offline(t *testing.T) []string {
	wall := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		t.Logf("refused: %s %s", req.Method, req.RequestURI)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(wall.Close)
	env := []string{"OPENAI_API_KEY=dummy", "ANTHROPIC_API_KEY=dummy", "NO_PROXY=127.0.0.1", "no_proxy=127.0.0.1"}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", "npm_config_registry"} {
		env = append(env, name+"="+wall.URL)
	}
	return env
}

func (r *run) checkWrittenOnce(t *testing.T) {
	t.Helper()
	if got, err := os.ReadFile(r.path()); err != nil || string(got) != content {
		t.Errorf("the file holds %q (%v)", got, err)
	}
	if n := r.released.Load(); n != 1 || r.err != nil || !strings.Contains(r.output, lastWords) {
		t.Errorf("%d calls were delivered, or the client did not reach its end", n)
	}
	var rejected []string
	for _, x := range r.upstream.Exchanges() {
		if x.Refusal != "" {
			rejected = append(rejected, x.Refusal)
		}
	}
	if len(rejected) != r.cures {
		t.Errorf("the upstream rejected %q", rejected)
	}
}

// checkRefused fails unless the client showed our error after that many upstream requests, and wrote nothing.
func (r *run) checkRefused(t *testing.T, requests int) {
	t.Helper()
	r.checkNoFile(t)
	r.checkShows(t, withheld)
	if r.err == nil || r.upstream.Count() != requests {
		t.Errorf("want an error after %d requests", requests)
	}
}

func (r *run) checkNoFile(t *testing.T) {
	t.Helper()
	if _, err := os.Stat(r.path()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("looking for the file gives %v", err)
	}
}

func (r *run) checkShows(t *testing.T, text string) {
	t.Helper()
	if !strings.Contains(r.output, text) {
		t.Errorf("the client did not show %q", text)
	}
}
