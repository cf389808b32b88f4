package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/app/keyfile"
)

// Claude Code takes its base URL from a variable, with an API key and with a login alike.
// The env table of its settings overrides the environment, and --settings overrides that.
var claude = &Agent{Name: "claude", Package: "@anthropic-ai/claude-code", Find: findClaude}

const claudeVariable = "ANTHROPIC_BASE_URL"

var claudeKey = []string{"env", claudeVariable}

func findClaude(h *Host) (*Wiring, error) {
	userFile := filepath.Join(h.place("CLAUDE_CONFIG_DIR", ".claude"), "settings.json")
	state, err := keyfile.Read(filepath.Join(h.place("CLAUDE_CONFIG_DIR"), ".claude.json"))
	if err != nil {
		return nil, err
	}
	managedFile := filepath.Join(perSystem("/etc/claude-code", "/Library/Application Support/ClaudeCode", `C:\Program Files\ClaudeCode`), "managed-settings.json")
	projectFiles := claudeProjectFiles(h)

	user, userErr := keyfile.Read(claudeSource(h, "user", userFile)...)
	project, projectErr := keyfile.Read(projectFiles...)
	given, givenErr := claudeGiven(h)
	managed, managedErr := keyfile.Read(managedFile)
	if err := cmp.Or(userErr, projectErr, givenErr, managedErr); err != nil {
		return nil, err
	}
	inFiles := func(name string) string {
		for _, layer := range []keyfile.Tree{managed, given, project, user, state} {
			if value := layer.Get("env", name); value != nil {
				return fmt.Sprint(value)
			}
		}
		return ""
	}

	for _, cloud := range []string{"BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD"} {
		if name := "CLAUDE_CODE_USE_" + cloud; isOn(cmp.Or(inFiles(name), h.Getenv(name))) {
			return &Wiring{Unguarded: []string{"Claude Code's turns, since " + name + " sends them to a cloud provider"}}, nil
		}
	}
	if managed.Text(claudeKey...) != "" {
		return &Wiring{Unguarded: []string{"Claude Code's turns, since " + managedFile + " fixes their address"}}, nil
	}
	endpoint := Endpoint{Name: "anthropic", Base: cmp.Or(inFiles(claudeVariable), h.Getenv(claudeVariable), "https://api.anthropic.com")}
	if project.Text(claudeKey...) != "" && given.Text(claudeKey...) == "" && !claudeTrusts(h, state) {
		endpoint.Doubt = "this folder's settings name a base URL, and Claude Code has not yet been told to trust it"
	}
	return &Wiring{
		Endpoints: []Endpoint{endpoint},
		Once: func(urls URLs) (Change, error) {
			change := Change{Env: []string{claudeVariable + "=" + urls["anthropic"]}, Args: h.Args}
			if inFiles(claudeVariable) == "" {
				return change, nil
			}
			// In a file, since the user's own --settings may hold keys, and a command line is public.
			given.Merge(keyfile.Nest(claudeKey, urls["anthropic"]))
			text, err := json.Marshal(given)
			file, old := filepath.Join(h.Scratch, "settings.json"), h.option("--settings")
			change.Args = slices.Replace(slices.Clone(h.Args), old.start, old.end, "--settings", file)
			return change, cmp.Or(err, os.WriteFile(file, text, 0o600))
		},
		ForGood: func(urls URLs) []Setting { return []Setting{{userFile, claudeKey, urls["anthropic"]}} },
	}, nil
}

// claudeSource returns a file, unless --setting-sources leaves it out.
func claudeSource(h *Host, source, file string) []string {
	if sources := h.option("--setting-sources"); sources.end > 0 && !strings.Contains(sources.value, source) {
		return nil
	}
	return []string{file}
}

func claudeProjectFiles(h *Host) []string {
	if h.Dir == "" || h.Dir == h.Home {
		return nil
	}
	return slices.Concat(
		claudeSource(h, "project", filepath.Join(h.Dir, ".claude", "settings.json")),
		claudeSource(h, "local", filepath.Join(h.Dir, ".claude", "settings.local.json")))
}

// claudeGiven reads --settings, which is JSON or the name of a file.
func claudeGiven(h *Host) (keyfile.Tree, error) {
	value := h.option("--settings").value
	if value == "" || strings.HasPrefix(strings.TrimSpace(value), "{") {
		return keyfile.Parse("--settings", []byte(value))
	}
	if _, err := os.Stat(value); err != nil {
		return nil, err
	}
	return keyfile.Read(value)
}

// claudeTrusts reports whether Claude Code will apply the folder's settings without asking.
func claudeTrusts(h *Host, state keyfile.Tree) bool {
	return h.has("-p", "--print") || slices.ContainsFunc(inRepository(h.Dir), func(dir string) bool {
		return state.Get("projects", filepath.ToSlash(dir), "hasTrustDialogAccepted") == true
	})
}
