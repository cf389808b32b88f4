package agent

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/wholecall/wholecall/internal/app/keyfile"
)

// Codex reads no base URL from the environment, and its default depends on the login.
// A project's own configuration may not choose the provider.
var codex = &Agent{Name: "codex", Package: "@openai/codex", FollowsProxy: true, Foreground: codexForeground, Find: findCodex, survey: surveyCodex}

const (
	openAIBase  = "https://api.openai.com/v1"
	chatGPTBase = "https://chatgpt.com/backend-api/codex"
)

// codexLocal gives the ports of the local servers that Codex has built in.
var codexLocal = map[string]string{"ollama": "11434", "lmstudio": "1234"}

func surveyCodex(s *Survey) {
	h := s.host
	own, _ := filepath.Glob(filepath.Join(h.place("CODEX_HOME", ".codex"), "*config.toml")) // profiles too
	files := append([]string{"/etc/codex/config.toml", "/etc/codex/managed_config.toml"}, own...)
	s.read(files...)
	s.add("openai", openAIBase)
	s.add("openai", chatGPTBase)

	var chosen []string
	for _, file := range files {
		config, _ := keyfile.Read(file) // what cannot be read is empty
		chosen = append(chosen, config.Text("model_provider"))
	}
	for _, override := range h.values("-c", "--config") {
		key, value, _ := strings.Cut(override, "=")
		value = strings.Trim(value, ` "'`)
		s.parse(".toml", key+"="+value)                // a table
		s.parse(".toml", key+"="+strconv.Quote(value)) // or a string, whose quotes may be left out
		chosen = append(chosen, value)
	}
	for provider, port := range codexLocal {
		if h.has("--oss") || slices.Contains(chosen, provider) {
			s.add(provider, cmp.Or(h.Getenv("CODEX_OSS_BASE_URL"), "http://localhost:"+cmp.Or(h.Getenv("CODEX_OSS_PORT"), port)+"/v1"))
		}
	}
}

// codexForeground adds --no-daemon, except where the command needs no server, or works only with the shared one.
func codexForeground(h *Host) (Change, error) {
	const flag = "--no-daemon"
	if h.has(flag, "exec", "e", "review", "agents", "queue", "remote-control") || h.values("--remote") != nil ||
		!strings.Contains(h.ask("--help"), flag) { // older releases have no such server
		return Change{}, nil
	}
	return Change{Args: []string{flag}}, nil
}

func findCodex(h *Host) (*Wiring, error) {
	home := h.place("CODEX_HOME", ".codex")
	userFile := filepath.Join(home, "config.toml")
	config, err := keyfile.Read("/etc/codex/config.toml", userFile, "/etc/codex/managed_config.toml")
	if err != nil {
		return nil, err
	}
	provider := cmp.Or(config.Text("model_provider"), "openai")
	key := []string{"model_providers", provider, "base_url"}
	if provider == "openai" {
		key = []string{"openai_base_url"}
	}
	base := config.Text(key...)
	if base == "" && provider != "openai" {
		return &Wiring{Unguarded: []string{"Codex's turns, since the address of its provider " + strconv.Quote(provider) + " cannot be changed"}}, nil
	}
	if base == "" {
		base, err = codexDefault(h, home)
	}
	return &Wiring{
		Endpoints: []Endpoint{{Name: provider, Base: base}},
		Settings:  func(urls URLs) []Setting { return []Setting{{userFile, key, urls[provider]}} },
	}, err
}

// codexDefault returns the address that goes with the login.
func codexDefault(h *Host, home string) (string, error) {
	login, _ := keyfile.Read(filepath.Join(home, "auth.json")) // Codex is asked about one that cannot be read
	switch mode := strings.ToLower(login.Text("auth_mode")); {
	case h.Getenv("CODEX_ACCESS_TOKEN") != "": // it outranks the file
		return chatGPTBase, nil
	case mode == "apikey", mode == "" && login.Text("OPENAI_API_KEY") != "":
		return openAIBase, nil
	case login.Table("tokens") != nil:
		return chatGPTBase, nil
	}
	switch status := h.ask("login", "status"); { // the login may be in the system's keyring
	case strings.Contains(status, "using ChatGPT"):
		return chatGPTBase, nil
	case strings.Contains(status, "using an API key"):
		return openAIBase, nil
	}
	return "", errors.New("log in to Codex first, since its address depends on the login")
}
