package agents

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/interop/rig"
	"github.com/wholecall/wholecall/wholecalltest"
)

// A client is a real program, and how the model asks it to write a file.
type client struct {
	name    string
	command func(*testing.T, *run) *exec.Cmd
	call    func(path, content string) wholecalltest.Call
}

var (
	aiResponses     = client{"ai-responses", script("AI SDK", "ai", "responses(provider)"), writeCall}
	anthropicRunner = client{"anthropic", script("@anthropic-ai/sdk", "anthropic", "messages(client)"), writeCall}
	codex           = client{"codex", codexCommand, shellCall}

	clients = []client{
		{"openai-chat", script("openai", "openai", "chat(client)"), writeCall},
		{"openai-responses", script("openai", "openai", "responses(client)"), writeCall},
		anthropicRunner,
		{"ai-chat", script("AI SDK", "ai", "chat(provider)"), writeCall},
		aiResponses,
		{"opencode", opencodeCommand, writeCall},
		codex,
	}
)

func encode(v any) string {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func writeCall(path, content string) wholecalltest.Call {
	return wholecalltest.Call{Name: "write", Args: fmt.Sprintf(`{"filePath":%s,"content":%s}`, encode(path), encode(content))}
}

// shellCall appends, so that a call that runs twice shows in the file.
func shellCall(path, content string) wholecalltest.Call {
	return wholecalltest.Call{Name: "exec_command", Args: encode(map[string]string{"cmd": "printf %s '" + content + "' >> '" + path + "'"})}
}

// snippet returns the first code block under a heading of docs/clients.md, aimed at the run's proxy.
func snippet(t *testing.T, r *run, heading string) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(rig.Root(), "docs", "clients.md"))
	if err != nil {
		t.Fatal(err)
	}
	const address = "http://127.0.0.1:8787"
	found := regexp.MustCompile(`(?s)\n## ` + regexp.QuoteMeta(heading) + "\r?\n.*?```\\w+\r?\n(.*?)```").FindSubmatch(page)
	if found == nil || !strings.Contains(string(found[1]), address) {
		t.Fatalf("the page has no snippet for %s that names %s", heading, address)
	}
	return strings.ReplaceAll(string(found[1]), address, r.proxy)
}

// installed returns the path of a file in node_modules, or skips the test.
func installed(t *testing.T, pattern string) string {
	t.Helper()
	found, _ := filepath.Glob(filepath.Join(rig.Root(), "interop", "agents", "node_modules", pattern)) // the patterns are well formed
	if len(found) == 0 {
		t.Skipf("needs node_modules/%s: run npm ci in interop/agents", pattern)
	}
	return found[0]
}

func save(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// script runs a snippet, and hands what it has set up to a function of a driver.
func script(heading, driver, call string) func(*testing.T, *run) *exec.Cmd {
	return func(t *testing.T, r *run) *exec.Cmd {
		cmd := exec.CommandContext(r.ctx, rig.Program(t, "node"), "--input-type=module")
		cmd.Dir = filepath.Dir(filepath.Dir(installed(t, "undici")))
		cmd.Env = []string{fmt.Sprint("IDLE_MS=", r.idle.Milliseconds())}
		cmd.Stdin = strings.NewReader(snippet(t, r, heading) + fmt.Sprintf(`
			import * as driver from "./drivers/%s.mjs";
			import { report } from "./drivers/task.mjs";
			await report(() => driver.%s);`, driver, call))
		return cmd
	}
}

func opencodeCommand(t *testing.T, r *run) *exec.Cmd {
	cmd := exec.CommandContext(r.ctx, installed(t, "opencode-*-*/bin/opencode"), "run", "--pure", "--title", "test", "Write the file.")
	save(t, filepath.Join(r.dir, "opencode.json"), snippet(t, r, "opencode"))
	more := fmt.Sprintf(`{"autoupdate":false,"share":"disabled","snapshot":false,"enabled_providers":["wholecall"],
		"permission":{"edit":"allow"},"provider":{"wholecall":{"options":{"chunkTimeout":%d}}}}`, r.idle.Milliseconds())
	cmd.Dir, cmd.Env = r.dir, []string{"OPENCODE_CONFIG_CONTENT=" + more, "PWD=" + r.dir}
	for _, feature := range []string{"AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "CLAUDE_CODE"} {
		cmd.Env = append(cmd.Env, "OPENCODE_DISABLE_"+feature+"=1")
	}
	return cmd
}

func codexCommand(t *testing.T, r *run) *exec.Cmd {
	cmd := exec.CommandContext(r.ctx, installed(t, "@openai/codex-*/vendor/*/bin/codex"), "exec", "--skip-git-repo-check")
	for _, setting := range []string{
		`approval_policy="never"`, `sandbox_mode="workspace-write"`, "check_for_update_on_startup=false",
		"analytics.enabled=false", "feedback.enabled=false", "features.plugins=false",
		fmt.Sprint("model_providers.wholecall.stream_idle_timeout_ms=", r.idle.Milliseconds()),
	} {
		cmd.Args = append(cmd.Args, "-c", setting)
	}
	home := t.TempDir()
	save(t, filepath.Join(home, "config.toml"), snippet(t, r, "Codex"))
	cmd.Dir, cmd.Env, cmd.Args = r.dir, []string{"CODEX_HOME=" + home}, append(cmd.Args, "Write the file.")
	return cmd
}
