package agent

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/app/keyfile"
)

// opencode can use any provider at any moment, so each one that the user has a key for counts.
// Their addresses come from its configuration, or from the catalogue that it keeps.
// It expects a /v1 in ANTHROPIC_BASE_URL, which other readers do not.
var opencode = &Agent{
	Name: "opencode", Package: "opencode-ai", Owns: claudeVariable, FollowsProxy: true, Find: findOpencode, survey: surveyOpencode,
	Files: []string{"opencode.json*", ".opencode/opencode.json*", "~/.opencode/opencode.json*"},
}

const opencodeVariable = "OPENCODE_CONFIG_CONTENT"

// opencodeKnown has the addresses that the catalogue leaves to an SDK, and those wanted before it is first fetched.
var opencodeKnown = map[string]struct{ base, variable, keys string }{
	"anthropic":  {"https://api.anthropic.com/v1", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"},
	"openai":     {openAIBase, "OPENAI_BASE_URL", "OPENAI_API_KEY"},
	"google":     {"https://generativelanguage.googleapis.com/v1beta", "", "GOOGLE_API_KEY GOOGLE_GENERATIVE_AI_API_KEY GEMINI_API_KEY"},
	"cerebras":   {"https://api.cerebras.ai/v1", "", "CEREBRAS_API_KEY"},
	"deepseek":   {"https://api.deepseek.com", "", "DEEPSEEK_API_KEY"},
	"groq":       {"https://api.groq.com/openai/v1", "", "GROQ_API_KEY"},
	"mistral":    {"https://api.mistral.ai/v1", "", "MISTRAL_API_KEY"},
	"openrouter": {"https://openrouter.ai/api/v1", "", "OPENROUTER_API_KEY"},
	"togetherai": {"https://api.together.xyz/v1", "", "TOGETHER_API_KEY"},
	"xai":        {"https://api.x.ai/v1", "", "XAI_API_KEY"},
}

// An opencodeFinder collects endpoints, and the key of the configuration that moves each.
type opencodeFinder struct {
	*Host
	Wiring
	config, logins, catalogue keyfile.Tree
	keys                      map[string][]string
}

func surveyOpencode(s *Survey) {
	managed := perSystem("/etc/opencode", "/Library/Application Support/opencode", `C:\ProgramData\opencode`)
	s.read(opencodeUserFiles(s.host)...)
	s.read(s.host.Getenv("OPENCODE_CONFIG"))
	for _, dir := range slices.Concat(s.host.values("--dir"), s.host.Args[:min(1, len(s.host.Args))], []string{managed, s.host.Getenv("OPENCODE_CONFIG_DIR")}) {
		s.read(filepath.Join(dir, "opencode.json"), filepath.Join(dir, "opencode.jsonc"))
	}
	s.parse(opencodeVariable, s.host.Getenv(opencodeVariable))

	f, _ := readOpencode(s.host) // what cannot be read is empty
	for _, id := range f.providers() {
		s.scan(f.catalogue.Table(id), id)
	}
	for id, known := range opencodeKnown {
		s.add(id, known.base)
	}
	s.add("openai", chatGPTBase)
	s.add("github-copilot", "https://api.githubcopilot.com")
	if domain := f.logins.Text("github-copilot", "enterpriseUrl"); domain != "" {
		s.add("github-copilot", "https://copilot-api."+strings.TrimPrefix(domain, "https://"))
	}
}

// opencodeUserFiles returns the user's configuration files, weakest first.
func opencodeUserFiles(h *Host) []string {
	dir := filepath.Join(h.place("XDG_CONFIG_HOME", ".config"), "opencode")
	return []string{filepath.Join(dir, "config.json"), filepath.Join(dir, "opencode.json"), filepath.Join(dir, "opencode.jsonc")}
}

func readOpencode(h *Host) (*opencodeFinder, error) {
	config, configErr := keyfile.Read(opencodeUserFiles(h)...)
	logins, loginsErr := keyfile.Read(filepath.Join(h.place("XDG_DATA_HOME", ".local", "share"), "opencode", "auth.json"))
	if given := h.Getenv("OPENCODE_AUTH_CONTENT"); given != "" {
		logins, loginsErr = keyfile.Parse("OPENCODE_AUTH_CONTENT", []byte(given))
	}
	// opencode fetches a damaged catalogue again.
	catalogue, _ := keyfile.Read(cmp.Or(h.Getenv("OPENCODE_MODELS_PATH"), filepath.Join(h.place("XDG_CACHE_HOME", ".cache"), "opencode", "models.json")))
	return &opencodeFinder{Host: h, config: config, logins: logins, catalogue: catalogue, keys: map[string][]string{}}, cmp.Or(configErr, loginsErr)
}

func findOpencode(h *Host) (*Wiring, error) {
	f, err := readOpencode(h)
	if err != nil {
		return nil, err
	}
	for id := range f.logins {
		if f.logins.Text(id, "type") == "wellknown" {
			return nil, errors.New("opencode gets its addresses from an organisation's server, so they are not known here; use 'wholecall run -- opencode'")
		}
	}
	for _, id := range f.providers() {
		f.addProvider(id)
	}
	files := opencodeUserFiles(h)
	userFile := files[1]
	if isFile(files[2]) {
		userFile = files[2]
	}
	f.Settings = func(urls URLs) (changes []Setting) {
		for name, url := range urls {
			changes = append(changes, Setting{userFile, f.keys[name], url})
		}
		return changes
	}
	return &f.Wiring, nil
}

// providers returns the ids of those in use.
func (f *opencodeFinder) providers() []string {
	ids := slices.Collect(maps.Keys(opencodeKnown))
	for _, providers := range []keyfile.Tree{f.config.Table("provider"), f.logins, f.catalogue} {
		ids = slices.AppendSeq(ids, maps.Keys(providers))
	}
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return !f.inUse(id) })
}

// inUse reports whether opencode offers a provider. To name any other in the configuration would switch it on.
func (f *opencodeFinder) inUse(id string) bool {
	enabled, limited := f.config.Get("enabled_providers").([]any)
	disabled, _ := f.config.Get("disabled_providers").([]any)
	if limited && !slices.Contains(enabled, any(id)) || slices.Contains(disabled, any(id)) {
		return false
	}
	keys := strings.Fields(opencodeKnown[id].keys)
	listed, _ := f.catalogue.Get(id, "env").([]any)
	for _, key := range listed {
		name, _ := key.(string)
		keys = append(keys, name)
	}
	return f.config.Table("provider", id) != nil || f.logins.Table(id) != nil ||
		slices.ContainsFunc(keys, func(name string) bool { return f.Getenv(name) != "" })
}

func (f *opencodeFinder) addProvider(id string) {
	key, known := []string{"provider", id, "options", "baseURL"}, opencodeKnown[id]
	own, login := f.config.Text(key...), f.logins.Table(id)
	base := cmp.Or(f.config.Text("provider", id, "api"), f.catalogue.Text(id, "api"), f.Getenv(known.variable), known.base)
	switch {
	case id == "openai" && login.Text("type") == "oauth" && (own == "" || strings.HasSuffix(own, "/v1")):
		// With a ChatGPT login it sends whatever ends in /v1/responses there, and other paths as they are.
		f.add(Endpoint{Name: id, Base: chatGPTBase}, key)
	case id == "amazon-bedrock" && f.Getenv("AWS_BEARER_TOKEN_BEDROCK") == "":
		f.Unguarded = append(f.Unguarded, "opencode's provider "+id+", since its signature covers the address; wholecall run can guard it")
	case own != "":
		f.add(Endpoint{Name: id, Base: own}, key)
	case id == "github-copilot" || f.modelsDiffer(id, base):
		f.Unguarded = append(f.Unguarded, "opencode's provider "+id+", which has several addresses; wholecall run can guard it")
	default:
		f.add(Endpoint{Name: id, Base: base}, key)
	}
}

// modelsDiffer reports whether one of a provider's models has an address other than base.
func (f *opencodeFinder) modelsDiffer(id, base string) bool {
	for _, models := range []keyfile.Tree{f.catalogue.Table(id, "models"), f.config.Table("provider", id, "models")} {
		for model := range models {
			if cmp.Or(models.Text(model, "provider", "api"), base) != base {
				return true
			}
		}
	}
	return false
}

var opencodePlaceholder = regexp.MustCompile(`\{env:([^}]+)\}`)

// expand fills in the variables that a value names as {env:NAME}.
func (h *Host) expand(value string) string {
	return opencodePlaceholder.ReplaceAllStringFunc(value, func(text string) string { return h.Getenv(text[len("{env:") : len(text)-1]) })
}

func (f *opencodeFinder) add(e Endpoint, key []string) {
	e.Base = f.expand(e.Base)
	if e.Base == "" || strings.Contains(e.Base, "{") {
		f.Unguarded = append(f.Unguarded, "opencode's provider "+e.Name+", whose address is not known; give it options.baseURL")
		return
	}
	f.Endpoints, f.keys[e.Name] = append(f.Endpoints, e), key
}
