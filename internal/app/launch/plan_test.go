package launch

import (
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/app/config"
)

// A recorder takes the network's place, so that no provider is contacted.
type recorder struct{ url string }

func (r *recorder) RoundTrip(request *http.Request) (*http.Response, error) {
	r.url = request.URL.String()
	return &http.Response{StatusCode: http.StatusTeapot, Header: http.Header{}, Body: io.NopCloser(strings.NewReader("{}"))}, nil
}

func planFor(t *testing.T, file string, env map[string]string) (*Plan, map[string]string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "w.yaml")
	writeErr := os.WriteFile(path, []byte(file), 0o600)
	settings, err := config.Load(nil, []string{"WHOLECALL_CONFIG=" + path})
	if err := errors.Join(writeErr, err); err != nil {
		t.Fatal(err)
	}
	getenv := func(name string) string { return env[name] }
	plan, err := NewPlan(settings, getenv)
	if err != nil {
		t.Fatal(err)
	}
	child := map[string]string{}
	for _, pair := range plan.Variables("http://127.0.0.1:1", getenv) {
		name, value, _ := strings.Cut(pair, "=")
		child[name] = value
	}
	return plan, child
}

// destination returns where a plan's proxy sends a request.
func destination(t *testing.T, plan *Plan, url string) string {
	routes, err := plan.Settings.ProxyRoutes()
	if err != nil {
		t.Fatal(err)
	}
	var network recorder
	for _, route := range routes {
		for i := range route.Upstreams {
			route.Upstreams[i].Transport = &network
		}
	}
	proxy, err := wholecall.NewProxy(routes...)
	if err != nil {
		t.Fatal(err)
	}
	body := strings.NewReader(`{"model":"m","messages":[{"role":"user","content":"Hi"}]}`)
	proxy.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, url, body))
	return network.url
}

func TestWhereRequestsGo(t *testing.T) {
	const openai, old, anthropic, chat = "OPENAI_BASE_URL", "OPENAI_API_BASE", "ANTHROPIC_BASE_URL", "/chat/completions"
	type env = map[string]string
	for _, c := range []struct {
		file                 string
		env                  env
		variable, adds, want string
	}{
		{"", nil, openai, chat, "https://api.openai.com/v1/chat/completions"},
		{"", nil, old, "/models", "https://api.openai.com/v1/models"},
		{"", nil, anthropic, "/v1/messages", "https://api.anthropic.com/v1/messages"},
		{"", nil, anthropic, "/messages", "https://api.anthropic.com/v1/messages"},
		{"", nil, anthropic, "/api/hello", "https://api.anthropic.com/api/hello"},
		{"", nil, "GOOGLE_GEMINI_BASE_URL", "/v1beta/models", "https://generativelanguage.googleapis.com/v1beta/models"},
		{"", nil, "OLLAMA_HOST", "/api/chat", "http://127.0.0.1:11434/api/chat"},
		{"", env{openai: "http://a/api/"}, old, chat, "http://a/api/chat/completions"},
		{"", env{old: "http://a/v1?v=1"}, openai, chat, "http://a/v1/chat/completions?v=1"},
		{"", env{openai: "http://a", old: "http://b"}, openai, chat, "http://a/chat/completions"},
		{"", env{openai: "http://a", old: "http://b"}, old, chat, "http://b/chat/completions"},
		{"", env{anthropic: "http://a/v1/gateway"}, anthropic, "/v1/messages", "http://a/v1/gateway/v1/messages"},
		{"upstream: http://u", env{openai: "not a URL"}, openai, chat, "http://u/v1/chat/completions"},
		{"upstream: http://u/api/v3", nil, old, chat, "http://u/api/v3/chat/completions"},
		{"upstream: http://u", nil, anthropic, "/v1/messages", "http://u/v1/messages"},
		{"routes: [{model: m, upstream: 'http://u/v1'}]", env{openai: "http://a/api/v1"}, openai, chat, "http://u/v1/chat/completions"},
		{"routes: [{model: x, upstream: 'http://u/v1'}]", env{openai: "http://a/api/v1"}, openai, chat, "http://a/api/v1/chat/completions"},
		{"routes: [{prefix: /anthropic, upstream: 'http://u'}]", nil, anthropic, "/v1/messages", "http://u/v1/messages"},
		{"routes: [{prefix: /anthropic, upstream: 'http://u'}]", env{openai: "http://a"}, openai, chat, "http://a/chat/completions"},
		{"routes: [{prefix: /openai, hold: turn}]", env{openai: "http://a"}, openai, chat, "http://a/chat/completions"},
	} {
		plan, child := planFor(t, c.file, c.env)
		if got := destination(t, plan, child[c.variable]+c.adds); got != c.want {
			t.Errorf("%v: it went to %q", c, got)
		}
	}
}

func TestOllamaHost(t *testing.T) {
	for text, want := range map[string]string{
		"gpu": "http://gpu:11434/", "gpu:80/base": "http://gpu:80/base", ":9": "http://127.0.0.1:9/", "0.0.0.0": "http://127.0.0.1:11434/",
		"::1": "http://[::1]:11434/", "[::]:9": "http://127.0.0.1:9/", "https://gpu": "https://gpu/", "http://[::1]": "http://[::1]/",
		`"gpu:9"`: "http://gpu:9/", "https://u:p@gpu": "https://u:p@gpu/", "ollama.com": "https://ollama.com/",
	} {
		if got, err := parseOllamaHost(text); err != nil || got.String() != want {
			t.Errorf("%s: got %v, %v; want %s", text, got, err, want)
		}
	}
}

func FuzzOllamaHost(f *testing.F) {
	f.Add("https://u:p@[::1]:9/base")
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := parseOllamaHost(text); err == nil && (got.Hostname() == "" || !strings.HasPrefix(got.Scheme, "http")) {
			t.Errorf("%q gives %q", text, got)
		}
	})
}

func TestLoopbackBypassesAnHTTPProxy(t *testing.T) {
	for want, env := range map[string]map[string]string{
		"":            {"NO_PROXY": "a"},
		"127.0.0.1":   {"http_proxy": "http://p"},
		"a,127.0.0.1": {"ALL_PROXY": "http://p", "no_proxy": "a"},
		"*":           {"HTTPS_PROXY": "http://p", "NO_PROXY": "*"},
	} {
		if _, child := planFor(t, "", env); child["NO_PROXY"] != want || child["no_proxy"] != want {
			t.Errorf("%v: got %q", env, slices.Collect(maps.Values(child)))
		}
	}
}

func TestSummary(t *testing.T) {
	var tally Tally
	if got := tally.Summary(1, "run.log"); got != "1 request came through, but no model turn" {
		t.Error(got)
	}
	tally.Observe(&wholecall.Report{Outcome: wholecall.Retried, Status: 200, Calls: make([]wholecall.Call, 2)})
	tally.Observe(&wholecall.Report{Outcome: wholecall.Clean, Status: 200})
	tally.Observe(&wholecall.Report{Outcome: wholecall.Failed, Status: 401})
	if got := tally.Summary(3, "run.log"); got != "3 turns (1 clean, 1 retried, 1 failed), 2 calls delivered; log: run.log" {
		t.Error(got)
	}
}
