package agent

import (
	"cmp"
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wholecall/wholecall/internal/app/keyfile"
)

// Codex reads no base URL from the environment; -c sets one for a run. Its default
// depends on the login. A project's own configuration may not choose the provider.
var codex = &Agent{Name: "codex", Package: "@openai/codex", Find: findCodex}

const (
	openAIBase  = "https://api.openai.com/v1"
	chatGPTBase = "https://chatgpt.com/backend-api/codex"
)

// codexLocal gives the ports of the local servers that Codex has built in.
var codexLocal = map[string]string{"ollama": "11434", "lmstudio": "1234"}

func findCodex(h *Host) (*Wiring, error) {
	home := h.place("CODEX_HOME", ".codex")
	config, err := codexConfig(h, home)
	if err != nil {
		return nil, err
	}
	provider := cmp.Or(config.Text("model_provider"), "openai")
	if h.has("--oss") {
		provider = cmp.Or(h.option("--local-provider").value, config.Text("oss_provider"), "local")
	}
	key := []string{"model_providers", provider, "base_url"}
	if provider == "openai" {
		key = []string{"openai_base_url"}
	}

	endpoint := Endpoint{Name: provider, Base: config.Text(key...)}
	switch {
	case codexLocal[provider] != "" && h.Dir != "":
		endpoint.Base = cmp.Or(h.Getenv("CODEX_OSS_BASE_URL"), "http://localhost:"+cmp.Or(h.Getenv("CODEX_OSS_PORT"), codexLocal[provider])+"/v1")
		return &Wiring{Endpoints: []Endpoint{endpoint}, Once: func(urls URLs) (Change, error) {
			return Change{Env: []string{"CODEX_OSS_BASE_URL=" + urls[provider]}, Args: h.Args}, nil
		}}, nil
	case provider != "openai" && endpoint.Base == "", strings.Contains(provider, "."): // -c splits a key at each dot
		return &Wiring{Unguarded: []string{"Codex's turns, since the address of its provider " + strconv.Quote(provider) + " cannot be changed"}}, nil
	case endpoint.Base == "":
		endpoint.Base, endpoint.Doubt = codexDefault(h, home)
	}
	return &Wiring{
		Endpoints: []Endpoint{endpoint},
		Once: func(urls URLs) (Change, error) {
			// Beside the user's last -c, since those of a subcommand replace any before it.
			at := h.option("-c", "--config").end
			return Change{Args: slices.Insert(slices.Clone(h.Args), at, "-c", strings.Join(key, ".")+"="+urls[provider])}, nil
		},
		ForGood: func(urls URLs) []Setting { return []Setting{{filepath.Join(home, "config.toml"), key, urls[provider]}} },
	}, nil
}

func codexConfig(h *Host, home string) (keyfile.Tree, error) {
	files := []string{"/etc/codex/config.toml"}
	if !h.has("--ignore-user-config") {
		files = append(files, filepath.Join(home, "config.toml"))
	}
	if profile := h.option("-p", "--profile").value; profile != "" {
		files = append(files, filepath.Join(home, profile+".config.toml"))
	}
	config, err := keyfile.Read(files...)
	if err != nil {
		return nil, err
	}
	for _, override := range h.options("-c", "--config") {
		key, text, _ := strings.Cut(override.value, "=")
		var value any = strings.Trim(text, ` "'`) // as Codex takes what is not TOML
		if parsed, err := keyfile.Parse(".toml", []byte("value="+text)); err == nil {
			value = parsed["value"]
		}
		config.Merge(keyfile.Nest(strings.Split(strings.TrimSpace(key), "."), value))
	}
	return config, nil
}

// codexDefault returns the address that goes with the login.
func codexDefault(h *Host, home string) (base, doubt string) {
	hasKey := h.Getenv("CODEX_API_KEY") != ""
	if hasKey && h.has("exec", "e", "review") { // the other commands prefer a stored login
		return openAIBase, ""
	}
	login, _ := keyfile.Read(filepath.Join(home, "auth.json")) // Codex is asked about one that cannot be read
	switch mode := strings.ToLower(login.Text("auth_mode")); {
	case mode == "apikey", mode == "" && login.Text("OPENAI_API_KEY") != "":
		return openAIBase, ""
	case login.Table("tokens") != nil:
		return chatGPTBase, ""
	}
	switch status := codexStatus(h); {
	case strings.Contains(status, "using ChatGPT"):
		return chatGPTBase, ""
	case strings.Contains(status, "using an API key"):
		return openAIBase, ""
	}
	return openAIBase, "Codex is not logged in, and its address depends on the login"
}

// codexStatus asks Codex, which may keep its login in the system's keyring.
func codexStatus(h *Host) string {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, h.Program[0], slices.Concat(h.Program[1:], []string{"login", "status"})...)
	cmd.WaitDelay = time.Second
	output, _ := cmd.CombinedOutput() // it fails if there is no login
	return string(output)
}
