package agent

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/wholecall/wholecall/internal/app/keyfile"
)

// Claude Code takes its base URL from a variable, with an API key and with a login alike.
// The env table of its settings overrides the environment.
var claude = &Agent{
	Name: "claude", Package: "@anthropic-ai/claude-code", FollowsProxy: true, Find: findClaude, survey: surveyClaude,
	Files: []string{".claude/settings.json", ".claude/settings.local.json"},
}

const (
	claudeVariable = "ANTHROPIC_BASE_URL"
	anthropicBase  = "https://api.anthropic.com"
)

// claudeFiles returns the files that apply in every folder, weakest first.
func claudeFiles(h *Host) (state, user string, managed []string) {
	dir := perSystem("/etc/claude-code", "/Library/Application Support/ClaudeCode", `C:\Program Files\ClaudeCode`)
	more, _ := filepath.Glob(filepath.Join(dir, "managed-settings.d", "*.json")) // the pattern is well formed
	return filepath.Join(h.place("CLAUDE_CONFIG_DIR"), ".claude.json"), filepath.Join(h.place("CLAUDE_CONFIG_DIR", ".claude"), "settings.json"),
		append([]string{filepath.Join(dir, "managed-settings.json")}, more...)
}

// claudeEnv returns the variables that settings files give.
func claudeEnv(files ...string) (map[string]string, error) {
	settings, err := keyfile.Read(files...)
	env := map[string]string{}
	for name, value := range settings.Table("env") {
		env[name] = fmt.Sprint(value)
	}
	return env, err
}

func surveyClaude(s *Survey) {
	state, user, managed := claudeFiles(s.host)
	for _, file := range slices.Concat([]string{state, user}, managed) {
		env, _ := claudeEnv(file) // what cannot be read is empty
		maps.Copy(s.Env, env)
	}
	for _, given := range s.host.values("--settings") { // JSON, or the name of a file
		s.parse("--settings", given)
		s.read(given)
	}
}

func findClaude(h *Host) (*Wiring, error) {
	state, user, managed := claudeFiles(h)
	fixed, _ := claudeEnv(managed...) // the next line reads them too
	env, err := claudeEnv(slices.Concat([]string{state, user}, managed)...)
	if err != nil {
		return nil, err
	}
	getenv := func(name string) string { return cmp.Or(env[name], h.Getenv(name)) }
	for _, cloud := range []string{"BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD"} {
		if name := "CLAUDE_CODE_USE_" + cloud; isOn(getenv(name)) {
			return &Wiring{Unguarded: []string{"Claude Code's turns, since " + name + " sends them to a cloud provider; wholecall run can guard them"}}, nil
		}
	}
	if fixed[claudeVariable] != "" {
		return &Wiring{Unguarded: []string{"Claude Code's turns, since managed settings fix their address; wholecall run can guard them"}}, nil
	}
	base := cmp.Or(getenv(claudeVariable), anthropicBase)
	return &Wiring{
		Endpoints: []Endpoint{{Name: "anthropic", Base: base}},
		Settings: func(urls URLs) []Setting {
			changes := []Setting{{user, []string{"env", claudeVariable}, urls["anthropic"]}}
			// Behind any base URL, it would otherwise load every MCP tool at once.
			if search := "ENABLE_TOOL_SEARCH"; base == anthropicBase && getenv(search) == "" {
				changes = append(changes, Setting{user, []string{"env", search}, "true"})
			}
			return changes
		},
	}, nil
}
