package agent

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/app/keyfile"
)

// A Survey is what a command's variables and settings say about its network.
type Survey struct {
	// Endpoints are all the addresses of models that they name, whether in force or not.
	Endpoints []Endpoint

	// Env has the variables that the command is sure to take from its settings, over its environment.
	Env map[string]string

	// MaySet gives, for a variable in upper case, a file that sets it and that the command may or may not read.
	MaySet map[string]string

	host *Host
}

// TakeSurvey reads the environment, the .env files in reach and the settings of the agent, which may be nil.
// A file that cannot be read is left out, since the command may not need it.
func TakeSurvey(a *Agent, h *Host, environ []string) *Survey {
	s := &Survey{Env: map[string]string{}, MaySet: map[string]string{}, host: h}
	a = cmp.Or(a, new(Agent))
	files := a.Files
	if a != claude && a != codex { // these two read no .env file of a project
		files = append([]string{".env"}, files...)
	}
	for _, pattern := range files {
		dirs := upward(h.Dir)
		if rest, inHome := strings.CutPrefix(pattern, "~/"); inHome {
			pattern, dirs = rest, []string{h.Home}
		}
		for _, dir := range dirs {
			found, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are well formed
			for _, name := range found {
				s.read(filepath.Join(dir, name))
			}
		}
	}
	if a.survey != nil {
		a.survey(s)
	}
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		s.note(name, value, "")
	}
	for name, value := range s.Env {
		s.note(name, value, "")
	}
	return s
}

func (s *Survey) read(files ...string) {
	for _, file := range files {
		if isFile(file) { // a pipe can be read only once, and that is the command's turn
			text, _ := keyfile.Text(file)
			s.parse(file, string(text))
		}
	}
}

func (s *Survey) parse(file, text string) {
	tree, _ := keyfile.Parse(file, []byte(text))
	s.scan(tree, "")
	variables := tree.Table("env")
	if filepath.Ext(file) == ".env" {
		variables = tree
	}
	for name := range variables {
		if variables.Text(name) != "" {
			s.MaySet[strings.ToUpper(name)] = file
		}
	}
}

// scan notes the addresses in a table, which belongs to the provider if that is not "".
func (s *Survey) scan(table keyfile.Tree, provider string) {
	for _, key := range slices.Sorted(maps.Keys(table)) {
		switch value := table[key].(type) {
		case string:
			s.note(key, value, provider)
		case []any:
			for _, element := range value {
				s.scan(keyfile.Tree{key: element}, provider)
			}
		case map[string]any:
			if provider != "" || !providersKey.MatchString(key) {
				s.scan(value, provider)
				continue
			}
			for _, id := range slices.Sorted(maps.Keys(value)) {
				s.scan(keyfile.Tree{id: value[id]}, id)
			}
		}
	}
}

var (
	providersKey = regexp.MustCompile(`(?i)^(model_?)?providers?$`)
	baseKey      = regexp.MustCompile(`(?i)^(base_?url|api)$`)

	// addressName fits the variables and keys that hold the address of a model, and not of any other service.
	addressName = regexp.MustCompile(`(?i)_API_BASE$|^AWS_ENDPOINT_URL_BEDROCK|` +
		`(^|_)(\w*LLM|AI|OPENAI|CHATGPT|ANTHROPIC|CLAUDE|GEMINI|VERTEX|BEDROCK|OLLAMA|OPENROUTER|CODE_ASSIST|COPILOT_PROVIDER|MODEL|INFERENCE)_(\w+_)?(URL|ENDPOINT|HOST)$`)
)

// providerOf names the provider whose address a variable or key holds.
var providerOf = map[string]string{
	"OPENAI_BASE_URL": "openai", "OPENAI_API_BASE": "openai", claudeVariable: "anthropic", "OLLAMA_HOST": "ollama",
	geminiVariable: "gemini", geminiVariables["cloudcode"]: "cloudcode",
}

func (s *Survey) note(key, value, provider string) {
	switch {
	case provider != "" && baseKey.MatchString(key):
		s.add(provider, s.host.expand(value))
	case addressName.MatchString(key):
		s.add(providerOf[strings.ToUpper(key)], value)
	}
}

func (s *Survey) add(provider, base string) {
	if e := (Endpoint{provider, strings.TrimSpace(base)}); !slices.Contains(s.Endpoints, e) {
		s.Endpoints = append(s.Endpoints, e)
	}
}
