package agents

import (
	"encoding/base64"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/wholecall/wholecall/interop/rig"
	"github.com/wholecall/wholecall/wholecalltest"
)

// A program is a coding agent with one kind of login, as a person would start it.
type program struct {
	name, path  string
	first, next []string // the arguments before the prompt, for a new session and to go on with it
	env         []string
	files       map[string]string // in HOME, which holds the working folder too
	rewrites    bool              // it writes those files again by itself
	socket      bool              // its provider offers WebSocket

	// runFlags are those of "wholecall run".
	runFlags []string

	// turns is where its turns must arrive.
	turns string

	// hasty shortens its own retries.
	hasty []string
}

var (
	claudeCode = program{
		name: "claude", path: "@anthropic-ai/claude-code-linux-*/claude", turns: "api.anthropic.com/v1/messages",
		first: []string{"-p", "--permission-mode", "acceptEdits"}, next: []string{"-p", "--continue"},
		env:   []string{"ANTHROPIC_API_KEY=dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1"},
		hasty: []string{"CLAUDE_CODE_MAX_RETRIES=2"},
	}
	codexOverHTTP = program{
		name: "codex-http", path: "@openai/codex/bin/codex.js", turns: "api.openai.com/v1/responses",
		first: []string{"exec", "--skip-git-repo-check", "--sandbox", "workspace-write"}, next: []string{"exec", "--skip-git-repo-check", "resume", "--last"},
		env: []string{"CODEX_API_KEY=dummy"},
		files: map[string]string{
			".codex/config.toml": "check_for_update_on_startup = false\nanalytics.enabled = false\nfeedback.enabled = false\nfeatures.plugins = false\n",
		},
	}
	codexOverSocket = codexOverHTTP.with("codex-websocket", func(p *program) { p.socket = true })
	geminiCLI       = program{
		name: "gemini", path: "@google/gemini-cli/bundle/gemini.js", turns: "generativelanguage.googleapis.com/v1beta/models/",
		first: []string{"--skip-trust", "--approval-mode", "auto_edit", "-p"}, next: []string{"--skip-trust", "--approval-mode", "auto_edit", "--resume", "latest", "-p"},
		env:   []string{"GEMINI_API_KEY=dummy"},
		files: map[string]string{".gemini/settings.json": `{"privacy": {"usageStatisticsEnabled": false}}`},
	}
	opencodeWithClaude = program{
		name: "opencode", path: "opencode-linux-*/bin/opencode", turns: "api.anthropic.com/v1/messages",
		first: []string{"run", "--pure", "--title", "test", "--variant", "high"}, next: []string{"run", "--pure", "--variant", "high", "--continue"},
		env: []string{"ANTHROPIC_API_KEY=dummy", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1"},
		files: map[string]string{
			opencodeFile: `{"$schema": "https://opencode.ai/config.json", "model": "anthropic/claude-sonnet-4-5", "share": "disabled", "snapshot": false}`,
		},
	}
)

// Each of these has its address in its own files, where nothing but the program is sure to find it.
var (
	ownClaude = claudeCode.with("claude", func(p *program) {
		p.files[".claude/settings.json"], p.turns = `{"env": {"ANTHROPIC_BASE_URL": "`+ownBase+`"}}`, ownHost+"/gateway/v1/messages"
	})
	ownCodex = codexOverHTTP.with("codex", func(p *program) {
		p.files[".codex/config.toml"] += "model = 'other'\nmodel_provider = 'own'\n[model_providers.own]\nname = 'Own'\nbase_url = '" + ownBase + "'\n"
		p.turns = ownHost + "/gateway/responses"
	})
	ownGemini = geminiCLI.with("gemini", func(p *program) {
		p.files[".gemini/settings.json"] = `{"privacy": {"usageStatisticsEnabled": false}, "security": {"auth": {"selectedType": "gemini-api-key"}}}`
		p.files[".gemini/.env"], p.turns = "GOOGLE_GEMINI_BASE_URL="+ownBase+"\n", ownHost+"/gateway/v1beta/models/"
	})
	ownOpencode = opencodeWithClaude.with("opencode", func(p *program) {
		p.files[".cache/opencode/models.json"] = `{"own": {"id": "own", "name": "Own", "env": ["OWN_KEY"], "npm": "@ai-sdk/openai-compatible",
			"api": "` + ownBase + `/v1", "models": {"m": {"id": "m", "name": "m", "release_date": "2026-01-01", "tool_call": true,
			"limit": {"context": 100000, "output": 8000}, "provider": {"npm": "@ai-sdk/anthropic", "api": "` + ownBase + `/other/v1"}}}}}`
		p.env[0], p.first, p.turns = "OWN_KEY=dummy", append(p.first, "--model", "own/m"), ownHost+"/gateway/other/v1/messages"
	})
	kilo = program{
		name: "kilo", path: "@kilocode/cli-linux-*/bin/kilo", turns: ownChat, first: []string{"run", "--pure", "--auto", "--title", "test"},
		env: []string{
			"KILO_TELEMETRY_LEVEL=off", "KILO_DISABLE_AUTOUPDATE=1", "KILO_DISABLE_MODELS_FETCH=1", "KILO_DISABLE_LSP_DOWNLOAD=1",
			"KILO_DISABLE_DEFAULT_PLUGINS=1", "KILO_DISABLE_SESSION_INGEST=1",
		},
		files: map[string]string{workFolder + "/kilo.json": `{"$schema": "https://app.kilo.ai/config.json", "model": "own/m", "provider": {"own": {
			"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "` + ownBase + `/v1", "apiKey": "dummy"}, "models": {"m": {}}}}}`},
	}
	cline = program{
		name: "cline", path: "@cline/cli-linux-*/bin/cline", turns: ownChat, env: []string{"CLINE_NO_AUTO_UPDATE=1", "CLINE_TELEMETRY_DISABLED=1"},
		files: map[string]string{".cline/data/settings/providers.json": `{"version": 1, "lastUsedProvider": "openai-compatible", "providers": {"openai-compatible": {
			"settings": {"provider": "openai-compatible", "apiKey": "dummy", "model": "m", "baseUrl": "` + ownBase + `/v1"},
			"updatedAt": "2026-01-01T00:00:00.000Z", "tokenSource": "manual"}}}`},
		rewrites: true,
	}
	dotenvAgent = program{
		name: "dotenv", path: python, turns: ownChat, first: []string{filepath.Join(rig.Root(), "interop", "agents", "drivers", "dotenv_agent.py")},
		files: map[string]string{workFolder + "/.env": "OPENAI_API_KEY=dummy\nOPENAI_BASE_URL=" + ownBase + "/v1\n"},
	}
)

const (
	ownChat = ownHost + "/gateway/v1/chat/completions"

	// python stands for the program that INTEROP_PYTHON names.
	python = "python"
)

const opencodeFile = ".config/opencode/opencode.json"

func (p program) with(name string, change func(*program)) program {
	files := map[string]string{}
	maps.Copy(files, p.files)
	p.name, p.files, p.env, p.first = name, files, slices.Clone(p.env), slices.Clone(p.first)
	change(&p)
	return p
}

// logins are the subscriptions, with tokens that only the mock takes.
var logins = []program{
	claudeCode.with("claude-login", func(p *program) { p.env[0] = "CLAUDE_CODE_OAUTH_TOKEN=dummy" }),
	codexOverHTTP.with("codex-chatgpt-http", withChatGPT),
	codexOverSocket.with("codex-chatgpt-websocket", withChatGPT),
	geminiWithGoogle,
	opencodeWithClaude.with("opencode-chatgpt", func(p *program) {
		withOpencodeLogin(p, "openai", "gpt-5.5", "chatgpt.com/backend-api/codex/responses")
	}),
	opencodeWithClaude.with("opencode-copilot-messages", func(p *program) {
		withOpencodeLogin(p, "github-copilot", "claude-sonnet-4.6", "api.githubcopilot.com/v1/messages")
	}),
	opencodeWithClaude.with("opencode-copilot-chat", func(p *program) {
		withOpencodeLogin(p, "github-copilot", "gpt-4.1", "api.githubcopilot.com/chat/completions")
	}),
}

var geminiWithGoogle = geminiCLI.with("gemini-google", func(p *program) {
	p.env, p.turns = []string{"GOOGLE_GENAI_USE_GCA=true", "GOOGLE_CLOUD_ACCESS_TOKEN=dummy"}, "cloudcode-pa.googleapis.com/v1internal:"
})

func withChatGPT(p *program) {
	claims := fmt.Sprintf(`{"exp":%d,"https://api.openai.com/auth":{"chatgpt_plan_type":"pro","chatgpt_account_id":"test"}}`, time.Now().Add(24*time.Hour).Unix())
	token := "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".dummy"
	p.env, p.turns = nil, "chatgpt.com/backend-api/codex/responses"
	p.files[".codex/auth.json"] = fmt.Sprintf(
		`{"auth_mode":"chatgpt","tokens":{"id_token":%q,"access_token":%[1]q,"refresh_token":"dummy","account_id":"test"},"last_refresh":%q}`,
		token, time.Now().UTC().Format(time.RFC3339))
}

func withOpencodeLogin(p *program, provider, model, turns string) {
	p.env, p.turns, p.first = p.env[1:], turns, append(p.first, "--model", provider+"/"+model)
	p.files[".local/share/opencode/auth.json"] = fmt.Sprintf(
		`{%q:{"type":"oauth","access":"dummy","refresh":"dummy","expires":%d}}`, provider, time.Now().Add(24*time.Hour).UnixMilli())
}

// fileCall asks for a file to be written, with whichever of the agents' tools a request declares.
func fileCall(r *wholecalltest.Request, path string) (call wholecalltest.Call, ok bool) {
	patch := "*** Begin Patch\n*** Add File: " + path + "\n+" + strings.ReplaceAll(strings.TrimSuffix(content, "\n"), "\n", "\n+") + "\n*** End Patch"
	byPath := encode(map[string]string{"file_path": path, "content": content})
	for _, call := range []wholecalltest.Call{
		{Name: "Write", Args: byPath},
		{Name: "write_file", Args: byPath},
		writeCall(path, content),
		{Name: "editor", Args: encode(map[string]string{"path": path, "new_text": content})},
		{Name: "exec", Args: "text(await tools.apply_patch(" + encode(patch) + "));"},
		shellCall(path, content),
		{Name: "apply_patch", Args: encode(map[string]string{"patchText": patch})},
	} {
		if declares(r, call.Name) {
			return call, true
		}
	}
	return call, false
}

func declares(r *wholecalltest.Request, name string) bool {
	return slices.ContainsFunc(r.Tools, func(tool wholecalltest.Tool) bool { return tool.Name == name })
}
