package launch

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/app/agent"
	"github.com/wholecall/wholecall/internal/app/config"
	"github.com/wholecall/wholecall/internal/app/forward"
)

type pairs = map[string]string

// A scene is a command in a project folder inside a fresh home.
type scene struct {
	config, command, guard string
	env, files             pairs
}

func (s scene) plan(t *testing.T) *Plan {
	t.Helper()
	home := t.TempDir()
	save := func(name, text string) string {
		name = filepath.Join(home, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
		return name
	}
	for name, text := range s.files {
		save(name, text)
	}
	settings, err := config.Load(nil, []string{"WHOLECALL_CONFIG=" + save("wholecall.yaml", s.config)})
	if err != nil {
		t.Fatal(err)
	}
	var environ []string
	for name, value := range s.env {
		environ = append(environ, name+"="+value)
	}
	command := strings.Fields(s.command)
	a, args := agent.Recognize(command)
	host := &agent.Host{Getenv: func(name string) string { return s.env[name] }, Home: home, Dir: filepath.Join(home, "project"), Args: command[args:]}
	plan, err := newPlan(settings, strings.Fields(s.guard), a, host, environ)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// A recorder takes the network's place, so that no provider is contacted.
type recorder struct{ url string }

func (r *recorder) RoundTrip(request *http.Request) (*http.Response, error) {
	r.url = request.URL.String()
	return &http.Response{StatusCode: http.StatusTeapot, Header: http.Header{}, Body: io.NopCloser(strings.NewReader("{}"))}, nil
}

// destination returns where a plan's guard sends a request for a path of its own.
func destination(t *testing.T, plan *Plan, path string) string {
	routes, err := plan.settings().ProxyRoutes()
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
	proxy.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, path, body))
	return network.url
}

const (
	openai, older, anthropic, gemini = "OPENAI_BASE_URL", "OPENAI_API_BASE", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"

	chat = "/chat/completions"
)

// An empty want means that the variable is left as it is.
func TestWhereVariablesLead(t *testing.T) {
	for _, c := range []struct {
		scene
		variable, adds, want string
	}{
		{scene{}, openai, chat, ""},
		{scene{}, "OLLAMA_HOST", "/api/chat", ""},
		{scene{files: pairs{"project/.env": openai + "=https://a/v1"}}, openai, chat, ""},
		{scene{env: pairs{openai: "not a URL"}}, openai, chat, ""},
		{scene{env: pairs{openai: "http://a/api/"}}, older, chat, ""},
		{scene{env: pairs{openai: "http://a/api/"}}, openai, chat, "http://a/api/chat/completions"},
		{scene{env: pairs{older: "http://a/v1?v=1"}}, older, chat, "http://a/v1/chat/completions?v=1"},
		{scene{env: pairs{openai: "http://a", older: "http://b"}}, older, chat, "http://b/chat/completions"},
		{scene{env: pairs{anthropic: "http://a/v1/gateway"}}, anthropic, "/v1/messages", "http://a/v1/gateway/v1/messages"},
		{scene{env: pairs{"OLLAMA_HOST": "0.0.0.0"}}, "OLLAMA_HOST", "/api/chat", "http://127.0.0.1:11434/api/chat"},
		{scene{command: "claude", env: pairs{anthropic: "http://a"}}, anthropic, "/v1/messages", ""},

		{scene{config: "upstream: http://u", env: pairs{openai: "not a URL"}}, openai, chat, "http://u/v1/chat/completions"},
		{scene{config: "upstream: http://u/api/v3"}, older, chat, "http://u/api/v3/chat/completions"},
		{scene{config: "upstream: http://u", command: "claude"}, anthropic, "/v1/messages", "http://u/v1/messages"},
		{scene{config: "upstream: http://u", command: "gemini"}, gemini, "/v1beta/models", ""},
		{scene{config: "routes: [{model: m, upstream: 'http://u/v1'}]"}, openai, chat, ""},
		{scene{config: "routes: [{model: m, upstream: 'http://u/v1'}]", env: pairs{openai: "http://a/api/v1"}}, openai, chat, "http://u/v1/chat/completions"},
		{scene{config: "routes: [{model: x, upstream: 'http://u/v1'}]", env: pairs{openai: "http://a/api/v1"}}, openai, chat, "http://a/api/v1/chat/completions"},
		{scene{config: "routes: [{prefix: /anthropic, upstream: 'http://u'}]"}, anthropic, "/v1/messages", "http://u/v1/messages"},
		{scene{config: "routes: [{prefix: /anthropic, upstream: 'http://u'}]"}, openai, chat, ""},
		{scene{config: "routes: [{prefix: /openai, upstream: 'http://u'}]"}, older, chat, "http://u/v1/chat/completions"},
		{scene{config: "routes: [{prefix: /openai-api, upstream: 'http://u'}]", env: pairs{openai: "http://a", older: "http://b"}}, older, chat, "http://u/chat/completions"},
		{scene{config: "routes: [{prefix: /openai, hold: turn}]", env: pairs{openai: "http://a"}}, openai, chat, "http://a/chat/completions"},
	} {
		plan, got := c.plan(t), ""
		if path := plan.paths[c.variable]; path != "" {
			got = destination(t, plan, path+c.adds)
		}
		if got != c.want {
			t.Errorf("%v: it went to %q", c, got)
		}
	}
}

const (
	unread, samePlace = "unread", "the same place"

	claudeOwn = `{"env": {"ANTHROPIC_BASE_URL": "https://own/a", "JIRA_BASE_URL": "https://jira"}}`
	codexOwn  = "[model_providers.own]\nbase_url = 'http://own/v2'\n[mcp_servers.docs]\nurl = 'https://docs'\n"
)

func TestWhereRequestsGo(t *testing.T) {
	for _, c := range []struct {
		scene
		asked, want string
	}{
		{scene{}, "https://api.openai.com/v1/chat/completions", samePlace},
		{scene{}, "https://api.anthropic.com/api/hello", samePlace},
		{scene{}, "https://bedrock-runtime.eu-west-1.amazonaws.com/model/a%3A0/converse", samePlace},
		{scene{}, "https://us-east5-aiplatform.googleapis.com/v1/projects", samePlace},
		{scene{}, "https://s3.eu-west-1.amazonaws.com/", unread},
		{scene{}, "https://api.openai.com.example/", unread},
		{scene{guard: "OWN.test"}, "http://own.test:8000/v1/v1/chat/completions", samePlace},
		{scene{guard: "localhost:8000"}, "http://127.0.0.1:8000/", samePlace},
		{scene{guard: "localhost:8000"}, "http://127.0.0.1:3000/", unread},
		{scene{env: pairs{"AZURE_OPENAI_ENDPOINT": "https://own"}}, "https://own/", samePlace},
		{scene{env: pairs{"SHOP_BASE_URL": "https://own"}}, "https://own/", unread},
		{scene{files: pairs{".env": "\ufeffexport OPENAI_BASE_URL=\"https://own/v1\"\r\n"}}, "https://own/v1/models", samePlace},

		{scene{command: "npx -y @anthropic-ai/claude-code@latest", files: pairs{".claude/settings.json": "\ufeff" + claudeOwn}}, "https://own/a/v1/messages", samePlace},
		{scene{command: "claude", files: pairs{"project/.claude/settings.local.json": claudeOwn}}, "https://own/a/v1/messages", samePlace},
		{scene{command: "claude", files: pairs{".claude/settings.json": claudeOwn}}, "https://jira/", unread},
		{scene{command: `claude --settings={"env":{"ANTHROPIC_BASE_URL":"https://own"}}`}, "https://own/", samePlace},
		{scene{command: "python claude", files: pairs{".claude/settings.json": claudeOwn}}, "https://own/", unread},
		{scene{command: "/bin/Codex.exe", files: pairs{".codex/config.toml": "model =", ".codex/work.config.toml": codexOwn}}, "http://own/v2/responses", samePlace},
		{scene{command: "codex", files: pairs{".codex/config.toml": codexOwn}}, "https://docs/", unread},
		{scene{command: "codex exec -c openai_base_url=http://flag/v1 Go"}, "http://flag/v1/responses", samePlace},
		{scene{command: "codex --oss"}, "http://localhost:11434/v1/responses", samePlace},
		{scene{command: "gemini", files: pairs{".gemini/.env": gemini + "=http://own # mine"}}, "http://own/v1beta/models", samePlace},
		{scene{command: "opencode", env: pairs{"URL": "http://own"}, files: pairs{"project/opencode.jsonc": `{"provider": {"own": {"options": {"baseURL": "{env:URL}/v1"},}}}`}}, "http://own/v1/models", samePlace},
		{scene{command: "opencode", env: pairs{"OWN": "k"}, files: pairs{".cache/opencode/models.json": `{"own": {"env": ["OWN"], "api": "http://own/v4"}}`}}, "http://own/v4/models", samePlace},
		{scene{command: "opencode", files: pairs{".cache/opencode/models.json": `{"own": {"env": ["OWN"], "api": "http://own/v4"}}`}}, "http://own/v4/models", unread},
		{scene{command: "opencode", files: pairs{".local/share/opencode/auth.json": `{"github-copilot": {"enterpriseUrl": "own.example"}}`}}, "https://copilot-api.own.example/responses", samePlace},
		{scene{command: "cline", files: pairs{".cline/data/settings/providers.json": `{"providers": {"x": {"settings": {"baseUrl": "https://own/v1"}}}}`}}, "https://own/v1/models", samePlace},
		{scene{command: "qwen", files: pairs{".qwen/settings.json": `{"modelProviders": {"openai": [{"baseUrl": "https://own/v1"}]}}`}}, "https://own/v1/models", samePlace},

		{scene{config: "upstream: http://u"}, "https://api.openai.com/v1/models", samePlace},
		{scene{config: "upstream: http://u", guard: "own"}, "https://own/v1/models", samePlace},
		{scene{config: "upstream: http://u", command: "claude", files: pairs{".claude/settings.json": claudeOwn}}, "https://own/a/v1/messages", "http://u/v1/messages"},
		{scene{config: "upstream: http://u", command: "codex"}, "https://api.openai.com/v1/responses", "http://u/v1/responses"},
		{scene{config: "upstream: http://u/v1", command: "codex"}, "https://chatgpt.com/backend-api/codex/responses", "http://u/v1/responses"},
		{scene{config: "upstream: http://u/v1", command: "codex"}, "https://chatgpt.com/backend-api/wham/accounts/check", samePlace},
		{scene{config: "upstream: http://u", command: "gemini"}, "https://generativelanguage.googleapis.com/v1beta/models", "http://u/v1beta/models"},
		{scene{config: "upstream: http://u", command: "opencode"}, "https://api.groq.com/openai/v1/models", "http://u/v1/models"},
		{scene{config: "routes: [{prefix: /own, upstream: 'http://u'}]", command: "codex", files: pairs{".codex/config.toml": codexOwn}}, "http://own/v2/responses", "http://u/responses"},
		{scene{config: "routes: [{prefix: /anthropic, upstream: 'http://u'}]", command: "codex"}, "https://api.openai.com/v1/responses", samePlace},
		{scene{config: "routes: [{model: m, upstream: 'http://u/v1'}]"}, "https://api.openai.com/v1/chat/completions", "http://u/v1/chat/completions"},
		{scene{config: "routes: [{model: x, upstream: 'http://u/v1'}]"}, "https://api.openai.com/v1/chat/completions", samePlace},
	} {
		plan, got := c.plan(t), unread
		asked, err := url.Parse(c.asked)
		if err != nil {
			t.Fatal(err)
		}
		if plan.hosts.Has(forward.Address(asked)) {
			prefix, _ := plan.prefixOf(&url.URL{Scheme: asked.Scheme, Host: asked.Host})
			got = strings.Replace(destination(t, plan, prefix+asked.EscapedPath()), c.asked, samePlace, 1)
		}
		if got != c.want {
			t.Errorf("%v: got %q", c, got)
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
