package launch

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/internal/app/keyfile"
)

type pairs = map[string]string

// start plans a command in a project folder inside a fresh home, and returns all that the agent would be given.
func start(t *testing.T, file, command string, env, files pairs) (*Plan, []string) {
	home := t.TempDir()
	project := filepath.Join(home, "project")
	if err := os.MkdirAll(filepath.Join(project, ".git"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Setenv("PATH", "")
	t.Chdir(project)
	for name, text := range files {
		name, text = filepath.Join(home, name), strings.ReplaceAll(text, "PROJECT", filepath.ToSlash(project))
		if os.MkdirAll(filepath.Dir(name), 0o700) != nil || os.WriteFile(name, []byte(text), 0o600) != nil {
			t.Fatal("cannot write ", name)
		}
	}
	plan, _ := planFor(t, file, env)
	getenv := func(name string) string { return env[name] }
	if err := plan.AddAgent(strings.Fields(command), getenv); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(plan.Close)
	args, variables := plan.Command(strings.Fields(command), "http://127.0.0.1:1", getenv)
	return plan, append(args, variables...)
}

// given returns the last value of a variable or of -c, or of a key in opencode's configuration.
func given(t *testing.T, words []string, name string) string {
	if key, ok := strings.CutPrefix(name, "opencode:"); ok {
		var config keyfile.Tree
		if err := json.Unmarshal([]byte(given(t, words, "OPENCODE_CONFIG_CONTENT")), &config); err != nil {
			t.Fatal(err)
		}
		return config.Table("provider").Text(strings.Split(key, ".")...)
	}
	for _, word := range slices.Backward(words) {
		if value, ok := strings.CutPrefix(word, name+"="); ok {
			return value
		}
	}
	return ""
}

const (
	claudeURL, codexURL, geminiURL = "ANTHROPIC_BASE_URL", "openai_base_url", "GOOGLE_GEMINI_BASE_URL"

	claudeOwn    = `{"env": {"ANTHROPIC_BASE_URL": "http://own/a"}}`
	chatGPTLogin = `{"OPENAI_API_KEY": null, "tokens": {"access_token": "t"}}`
	ownProvider  = "model_provider = 'own'\n[model_providers.own]\nbase_url = 'http://own/v2'\n"
	geminiOwn    = "GOOGLE_GEMINI_BASE_URL=\"http://own\" # mine\r\n"
)

func TestAgentsKeepTheirUpstream(t *testing.T) {
	for _, c := range []struct {
		file, command       string
		env, files          pairs
		setting, adds, want string
	}{
		{"", "claude", nil, nil, claudeURL, "/v1/messages", "https://api.anthropic.com/v1/messages"},
		{"", "npx -y @anthropic-ai/claude-code@latest", pairs{claudeURL: "http://env"}, pairs{".claude/settings.json": "\ufeff" + claudeOwn}, claudeURL, "/v1/messages", "http://own/a/v1/messages"},
		{"", "claude -p", nil, pairs{"project/.claude/settings.local.json": claudeOwn}, claudeURL, "/v1/messages", "http://own/a/v1/messages"},
		{"", "claude", nil, pairs{"project/.claude/settings.json": claudeOwn, ".claude.json": `{"projects": {"PROJECT": {"hasTrustDialogAccepted": true}}}`}, claudeURL, "/v1/messages", "http://own/a/v1/messages"},
		{"", "claude --setting-sources project", nil, pairs{".claude/settings.json": claudeOwn}, claudeURL, "/v1/messages", "https://api.anthropic.com/v1/messages"},
		{"upstream: http://u", "claude", nil, pairs{".claude/settings.json": claudeOwn}, claudeURL, "/v1/messages", "http://u/v1/messages"},
		{"routes: [{prefix: /anthropic, upstream: 'http://u'}]", "claude", nil, nil, claudeURL, "/v1/messages", "http://u/v1/messages"},

		{"", "codex exec", pairs{"CODEX_API_KEY": "k", "OPENAI_BASE_URL": "http://ignored"}, pairs{".codex/auth.json": chatGPTLogin}, codexURL, "/responses", "https://api.openai.com/v1/responses"},
		{"", "/bin/Codex.exe", nil, pairs{".codex/auth.json": chatGPTLogin}, codexURL, "/responses", "https://chatgpt.com/backend-api/codex/responses"},
		{"", "codex", nil, pairs{".codex/config.toml": ownProvider}, "model_providers.own.base_url", "/responses", "http://own/v2/responses"},
		{"", "codex -p work", nil, pairs{".codex/work.config.toml": ownProvider}, "model_providers.own.base_url", "/responses", "http://own/v2/responses"},
		{"", "codex exec -c openai_base_url=http://flag/v1 Go", nil, nil, codexURL, "/responses", "http://flag/v1/responses"},
		{"", "codex --oss --local-provider=ollama", nil, nil, "CODEX_OSS_BASE_URL", "/responses", "http://localhost:11434/v1/responses"},
		{"upstream: http://u", "codex", nil, nil, codexURL, "/responses", "http://u/v1/responses"},

		{"", "gemini", pairs{"GEMINI_API_KEY": "k"}, nil, geminiURL, "/v1beta/models", "https://generativelanguage.googleapis.com/v1beta/models"},
		{"", "gemini", nil, pairs{"project/.env": geminiOwn, ".gemini/trustedFolders.json": `{"PROJECT/docs": "TRUST_PARENT"}`}, geminiURL, "/v1beta/models", "http://own/v1beta/models"},
		{"", "gemini", nil, pairs{".gemini/settings.json": `{"security": {"auth": {"selectedType": "oauth-personal"}}} // mine`}, "CODE_ASSIST_ENDPOINT", "/v1internal:loadCodeAssist", "https://cloudcode-pa.googleapis.com/v1internal:loadCodeAssist"},

		{"", "opencode", pairs{"ANTHROPIC_API_KEY": "k"}, nil, "opencode:anthropic.options.baseURL", "/messages", "https://api.anthropic.com/v1/messages"},
		{"", "opencode", pairs{"OPENAI_API_KEY": "k", "OPENAI_BASE_URL": "http://env/v1"}, nil, "opencode:openai.options.baseURL", "/responses", "http://env/v1/responses"},
		{"", "opencode", pairs{"URL": "http://own"}, pairs{"project/opencode.jsonc": `{"provider": {"own": {"options": {"baseURL": "{env:URL}/v1"},}}}`}, "opencode:own.options.baseURL", "/models", "http://own/v1/models"},
		{"", "opencode", pairs{"OWN": "k"}, pairs{".cache/opencode/models.json": `{"own": {"env": ["OWN"], "api": "http://own/v4"}}`}, "opencode:own.options.baseURL", "/models", "http://own/v4/models"},
		{"", "opencode", nil, pairs{".local/share/opencode/auth.json": `{"github-copilot": {"type": "oauth"}}`}, "opencode:github-copilot.options.baseURL", "/messages", "https://api.githubcopilot.com/v1/messages"},
		{"", "opencode", nil, pairs{".local/share/opencode/auth.json": `{"github-copilot": {"enterpriseUrl": "own.example"}}`}, "opencode:github-copilot.options.baseURL", "/responses", "https://copilot-api.own.example/responses"},
	} {
		t.Run(c.command, func(t *testing.T) {
			plan, words := start(t, c.file, c.command, c.env, c.files)
			if got := destination(t, plan, given(t, words, c.setting)+c.adds); got != c.want || len(plan.Unguarded) > 0 {
				t.Errorf("%q went to %q, want %q; unguarded: %q", words, got, c.want, plan.Unguarded)
			}
		})
	}
}

// A key must not be sent to an address that a stranger's folder names, or to one that is only a guess.
func TestAgentsInDoubtAreLeftAlone(t *testing.T) {
	for _, c := range []struct {
		command    string
		env, files pairs
		why        string
	}{
		{"claude", nil, pairs{"project/.claude/settings.json": claudeOwn}, "trust"},
		{"claude", pairs{"CLAUDE_CODE_USE_BEDROCK": "1"}, nil, "CLAUDE_CODE_USE_BEDROCK"},
		{"codex", nil, nil, "not logged in"},
		{"codex", nil, pairs{".codex/config.toml": "\nmodel ="}, "config.toml: line 2"},
		{"gemini", pairs{"GEMINI_API_KEY": "k"}, pairs{"project/.env": geminiOwn}, "trust"},
		{"gemini", pairs{"GOOGLE_GENAI_USE_VERTEXAI": "true"}, nil, "Vertex"},
		{"opencode", nil, pairs{"project/opencode.json": `{"provider": {"own": {"options": {"baseURL": "{file:url}"}}}}`}, "provider own"},
	} {
		t.Run(c.command, func(t *testing.T) {
			plan, words := start(t, "", c.command, c.env, c.files)
			all := strings.Join(words, " ")
			if strings.Contains(all, agentPrefix) || c.command == "gemini" && strings.Contains(all, geminiURL) {
				t.Errorf("it was given %q", words)
			}
			if len(plan.Unguarded) != 1 || !strings.Contains(plan.Unguarded[0], c.why) {
				t.Errorf("unguarded: %q", plan.Unguarded)
			}
		})
	}
}

func TestClaudeKeepsTheUsersOwnSettingsFlag(t *testing.T) {
	plan, words := start(t, "", `claude -p --settings={"model":"m"} Go`, nil, pairs{".claude/settings.json": claudeOwn})
	settings, err := keyfile.Read(words[3])
	if err != nil || words[4] != "Go" || settings.Text("model") != "m" || settings.Text("env", claudeURL) != given(t, words, claudeURL) {
		t.Errorf("%q, with the settings %v (%v)", words, settings, err)
	}
	plan.Close()
	if _, err := os.Stat(words[3]); err == nil {
		t.Error("the file outlasts the run")
	}
}

func TestOtherCommandsAreNoAgents(t *testing.T) {
	if _, words := start(t, "", "python codex", nil, nil); !slices.Equal(words[:2], []string{"python", "codex"}) || given(t, words, geminiURL) == "" {
		t.Errorf("it was given %q", words)
	}
}

func TestWhatWentByUnguarded(t *testing.T) {
	var tally Tally
	tally.Unguarded(httptest.NewRequest(http.MethodGet, "/v1/models", nil), "")
	for range 2 {
		tally.Unguarded(httptest.NewRequest(http.MethodPost, "/agent/gemini/v1beta/interactions?key=secret", nil), "")
	}
	socket := httptest.NewRequest(http.MethodGet, "/v1/responses", nil)
	socket.Header.Set("Upgrade", "websocket")
	tally.Unguarded(socket, "steering")
	if got := tally.Passed(); !slices.Equal(got, []string{"2 requests (no turn of a known API): POST /v1beta/interactions", "1 request (steering): WebSocket /v1/responses"}) {
		t.Errorf("got %q", got)
	}
}
