package agent

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/app/keyfile"
)

// opencode can use any provider at any moment, so each one that the user has a key for is moved.
// Their addresses come from its configuration, or from the catalogue that it keeps.
var opencode = &Agent{Name: "opencode", Package: "opencode-ai", Find: findOpencode}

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

// An opencodeFinder collects endpoints, and the keys of the configuration that move each.
type opencodeFinder struct {
	*Host
	Wiring
	config, logins, catalogue keyfile.Tree
	keys                      map[string][][]string
}

func findOpencode(h *Host) (*Wiring, error) {
	files, userFile := opencodeFiles(h)
	config, configErr := keyfile.Read(files...)
	given, givenErr := keyfile.Parse(opencodeVariable, []byte(h.Getenv(opencodeVariable)))
	logins, loginsErr := keyfile.Read(filepath.Join(h.place("XDG_DATA_HOME", ".local", "share"), "opencode", "auth.json"))
	if err := cmp.Or(configErr, givenErr, loginsErr); err != nil {
		return nil, err
	}
	config.Merge(given)
	// opencode fetches a damaged catalogue again.
	catalogue, _ := keyfile.Read(cmp.Or(h.Getenv("OPENCODE_MODELS_PATH"), filepath.Join(h.place("XDG_CACHE_HOME", ".cache"), "opencode", "models.json")))

	f := &opencodeFinder{Host: h, config: config, logins: logins, catalogue: catalogue, keys: map[string][][]string{}}
	ids := slices.Collect(maps.Keys(opencodeKnown))
	for _, providers := range []keyfile.Tree{config.Table("provider"), logins, catalogue} {
		ids = slices.AppendSeq(ids, maps.Keys(providers))
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		if f.inUse(id) {
			f.addProvider(id)
		}
	}

	f.ForGood = func(urls URLs) (changes []Setting) {
		for name, url := range urls {
			for _, key := range f.keys[name] {
				changes = append(changes, Setting{userFile, key, url})
			}
		}
		return changes
	}
	f.Once = func(urls URLs) (Change, error) {
		for _, setting := range f.ForGood(urls) {
			given.Merge(keyfile.Nest(setting.Key, setting.Value))
		}
		text, err := json.Marshal(given)
		return Change{Env: []string{opencodeVariable + "=" + string(text)}, Args: h.Args}, err
	}
	return &f.Wiring, nil
}

// opencodeFiles returns the configuration files, weakest first, and the user's own.
func opencodeFiles(h *Host) (files []string, userFile string) {
	add := func(dirs ...string) {
		for _, dir := range dirs {
			files = append(files, filepath.Join(dir, "opencode.json"), filepath.Join(dir, "opencode.jsonc"))
		}
	}
	userDir := filepath.Join(h.place("XDG_CONFIG_HOME", ".config"), "opencode")
	files = []string{filepath.Join(userDir, "config.json")}
	add(userDir)
	userFile = files[1]
	if exists(files[2]) {
		userFile = files[2]
	}
	if h.Dir == "" {
		return files, userFile
	}

	files = append(files, h.Getenv("OPENCODE_CONFIG"))
	if !isOn(h.Getenv("OPENCODE_DISABLE_PROJECT_CONFIG")) {
		dirs := inRepository(opencodeDir(h))
		for _, dir := range slices.Backward(dirs) {
			add(dir)
		}
		for _, dir := range dirs {
			add(filepath.Join(dir, ".opencode"))
		}
	}
	add(filepath.Join(h.Home, ".opencode"))
	if dir := h.Getenv("OPENCODE_CONFIG_DIR"); dir != "" {
		add(dir)
	}
	return files, userFile
}

// opencodeDir returns the project's folder, which may be given as --dir or as the first argument.
func opencodeDir(h *Host) string {
	dir := h.option("--dir").value
	if dir == "" && len(h.Args) > 0 && h.Args[0] != "run" {
		dir = h.Args[0]
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(h.Dir, dir)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return h.Dir
	}
	return dir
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
	return f.config.Table("provider", id) != nil || f.logins.Table(id) != nil || id == "opencode" && f.Dir != "" ||
		slices.ContainsFunc(keys, func(name string) bool { return f.Getenv(name) != "" })
}

func (f *opencodeFinder) addProvider(id string) {
	key, known := []string{"provider", id, "options", "baseURL"}, opencodeKnown[id]
	own, login := f.config.Text(key...), f.logins.Table(id)
	base := cmp.Or(f.config.Text("provider", id, "api"), f.catalogue.Text(id, "api"), f.Getenv(known.variable), known.base)
	models := f.modelBases(id, base)
	switch {
	case id == "openai" && login.Text("type") == "oauth" && (own == "" || strings.HasSuffix(own, "/v1")):
		// With a ChatGPT login it sends whatever ends in /v1/responses there, and other paths as they are.
		f.add(Endpoint{Name: id, Base: chatGPTBase}, key)
	case id == "amazon-bedrock" && f.Getenv("AWS_BEARER_TOKEN_BEDROCK") == "":
		f.Unguarded = append(f.Unguarded, "opencode's provider "+id+", since its signature covers the address")
	case own != "":
		f.add(Endpoint{Name: id, Base: own}, key)
	case f.Dir == "" && (id == "github-copilot" || models != nil):
		f.Unguarded = append(f.Unguarded, "opencode's provider "+id+", which has several addresses; wholecall run can guard it")
	case id == "github-copilot":
		base = "https://api.githubcopilot.com"
		if domain := login.Text("enterpriseUrl"); domain != "" {
			base = "https://copilot-api." + strings.TrimSuffix(strings.TrimPrefix(domain, "https://"), "/")
		}
		f.add(Endpoint{Name: id, Base: base, Paths: map[string]string{"/messages": "/v1/messages"}}, key)
	case models != nil: // baseURL would give them all one address
		for _, model := range slices.Sorted(maps.Keys(models)) {
			name := id + "-" + strings.Trim(notInName.ReplaceAllString(strings.TrimPrefix(models[model], "https://"), "-"), "-")
			f.add(Endpoint{Name: name, Base: models[model]}, []string{"provider", id, "models", model, "provider", "api"})
		}
	default:
		f.add(Endpoint{Name: id, Base: base}, key)
	}
}

// modelBases returns the address of each of a provider's models, or nil if they all have its own.
func (f *opencodeFinder) modelBases(id, base string) map[string]string {
	bases, differ := map[string]string{}, false
	for _, models := range []keyfile.Tree{f.catalogue.Table(id, "models"), f.config.Table("provider", id, "models")} {
		for model := range models {
			bases[model] = cmp.Or(models.Text(model, "provider", "api"), bases[model], base)
			differ = differ || bases[model] != base
		}
	}
	if !differ {
		return nil
	}
	return bases
}

var (
	notInName           = regexp.MustCompile(`[^\w.]+`)
	opencodePlaceholder = regexp.MustCompile(`\{env:([^}]+)\}`)
)

func (f *opencodeFinder) add(e Endpoint, key []string) {
	e.Base = opencodePlaceholder.ReplaceAllStringFunc(e.Base, func(text string) string { return f.Getenv(text[len("{env:") : len(text)-1]) })
	if e.Base == "" || strings.Contains(e.Base, "{") {
		if note := "opencode's provider " + key[1] + ", whose address is not known; give it options.baseURL"; !slices.Contains(f.Unguarded, note) {
			f.Unguarded = append(f.Unguarded, note)
		}
		return
	}
	if f.keys[e.Name] == nil {
		f.Endpoints = append(f.Endpoints, e)
	}
	f.keys[e.Name] = append(f.keys[e.Name], key)
}
