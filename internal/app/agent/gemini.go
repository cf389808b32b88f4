package agent

import (
	"cmp"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/app/keyfile"
)

// Gemini CLI has one variable for an API key and another for a Google login. It takes
// the first to mean a kind of login that it then refuses, unless the kind is stated.
var gemini = &Agent{Name: "gemini", Package: "@google/gemini-cli", Owns: geminiVariable, Find: findGemini}

const (
	geminiVariable = "GOOGLE_GEMINI_BASE_URL"
	geminiByKey    = "gemini-api-key"
)

var (
	geminiLoginKey  = []string{"security", "auth", "selectedType"}
	geminiVariables = map[string]string{"gemini": geminiVariable, "cloudcode": "CODE_ASSIST_ENDPOINT"}
	geminiBases     = map[string]string{"gemini": "https://generativelanguage.googleapis.com", "cloudcode": "https://cloudcode-pa.googleapis.com"}
)

func findGemini(h *Host) (*Wiring, error) {
	home := h.place("GEMINI_CLI_HOME")
	userFile := filepath.Join(home, ".gemini", "settings.json")
	settings, trusted, err := geminiSettings(h, userFile)
	if err != nil {
		return nil, err
	}
	envFile := geminiEnvFile(h, home, h.has("--ignore-env") || settings.Get("advanced", "ignoreLocalEnv") == true)
	dotenv, err := keyfile.Read(envFile)
	if err != nil {
		return nil, err
	}
	getenv := func(name string) string { return cmp.Or(h.Getenv(name), dotenv.Text(name)) }

	stated := settings.Text(geminiLoginKey...)
	login := cmp.Or(stated, geminiLogin(getenv))
	switch {
	case login == "vertex-ai":
		return &Wiring{Unguarded: []string{"Gemini CLI's turns, since they go to Vertex AI"}}, nil
	case geminiInContainer(h, settings):
		return &Wiring{Unguarded: []string{"Gemini CLI's turns, since its sandbox cannot reach this proxy"}}, nil
	}

	w := &Wiring{Caveat: "Gemini CLI reads that .env file only in folders that it trusts. A nearer .env file, or the environment, outranks it."}
	for _, name := range geminiEndpoints(login) {
		variable := geminiVariables[name]
		endpoint := Endpoint{Name: name, Base: cmp.Or(getenv(variable), geminiBases[name])}
		if !trusted && h.Getenv(variable) == "" && dotenv.Text(variable) != "" {
			endpoint.Doubt = envFile + " names a base URL, and Gemini CLI has not yet been told to trust this folder"
		}
		w.Endpoints = append(w.Endpoints, endpoint)
	}
	mustState := stated == "" && login == geminiByKey
	w.Once = func(urls URLs) (Change, error) {
		change := Change{Args: h.Args}
		for name, url := range urls {
			change.Env = append(change.Env, geminiVariables[name]+"="+url)
		}
		if mustState {
			change.Env = append(change.Env, "GEMINI_CLI_AUTH_OVERRIDE="+geminiByKey)
		}
		return change, nil
	}
	w.ForGood = func(urls URLs) (changes []Setting) {
		for name, url := range urls {
			changes = append(changes, Setting{envFile, []string{geminiVariables[name]}, url})
		}
		if mustState {
			changes = append(changes, Setting{userFile, geminiLoginKey, geminiByKey})
		}
		return changes
	}
	return w, nil
}

// geminiLogin returns the kind of login that the environment implies, or "".
func geminiLogin(getenv func(string) string) string {
	switch {
	case getenv("GOOGLE_GENAI_USE_GCA") == "true":
		return "oauth-personal"
	case getenv("GOOGLE_GENAI_USE_VERTEXAI") == "true":
		return "vertex-ai"
	case getenv("GEMINI_API_KEY") != "":
		return geminiByKey
	case getenv("CLOUD_SHELL") == "true", getenv("GEMINI_CLI_USE_COMPUTE_ADC") == "true":
		return "compute-default-credentials"
	}
	return ""
}

func geminiEndpoints(login string) []string {
	switch login {
	case "": // the user will be asked
		return []string{"gemini", "cloudcode"}
	case geminiByKey, "gateway":
		return []string{"gemini"}
	}
	return []string{"cloudcode"}
}

// geminiInContainer reports whether a sandbox is on. That of macOS shares the network.
func geminiInContainer(h *Host, settings keyfile.Tree) bool {
	return runtime.GOOS != "darwin" && (h.has("-s", "--sandbox") || isOn(h.Getenv("GEMINI_SANDBOX")) ||
		settings.Get("tools", "sandbox") == true || settings.Text("tools", "sandbox") != "")
}

// geminiSettings includes the folder's own, if it is trusted.
func geminiSettings(h *Host, userFile string) (settings keyfile.Tree, trusted bool, err error) {
	systemFile := cmp.Or(h.Getenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH"),
		filepath.Join(perSystem("/etc/gemini-cli", "/Library/Application Support/GeminiCli", `C:\ProgramData\gemini-cli`), "settings.json"))
	defaultsFile := cmp.Or(h.Getenv("GEMINI_CLI_SYSTEM_DEFAULTS_PATH"), filepath.Join(filepath.Dir(systemFile), "system-defaults.json"))
	settings, err = keyfile.Read(defaultsFile, userFile, systemFile)
	if err != nil || h.Dir == "" {
		return settings, true, err
	}
	folders, err := keyfile.Read(cmp.Or(h.Getenv("GEMINI_CLI_TRUSTED_FOLDERS_PATH"), filepath.Join(filepath.Dir(userFile), "trustedFolders.json")))
	if err != nil || !geminiTrusts(h, settings, folders) {
		return settings, false, err
	}
	settings, err = keyfile.Read(defaultsFile, userFile, filepath.Join(h.Dir, ".gemini", "settings.json"), systemFile)
	return settings, true, err
}

func geminiTrusts(h *Host, settings, folders keyfile.Tree) bool {
	switch said := h.Getenv("GEMINI_CLI_TRUST_WORKSPACE"); {
	case said == "false", h.Getenv("GEMINI_RESTRICTED_MODE") == "true":
		return false
	case said == "true", h.has("--skip-trust"), settings.Get("security", "folderTrust", "enabled") == false:
		return true
	}
	for _, dir := range upward(h.Dir) {
		if rule := folders.Text(dir); rule != "" {
			return strings.HasPrefix(rule, "TRUST_")
		}
		for folder, rule := range folders {
			if rule == "TRUST_PARENT" && filepath.Dir(folder) == dir {
				return true
			}
		}
	}
	return false
}

// geminiEnvFile returns the one .env file that is read: the nearest, or else the user's.
func geminiEnvFile(h *Host, home string, ignoreLocal bool) string {
	var files []string
	for _, dir := range append(upward(h.Dir), home) {
		files = append(files, filepath.Join(dir, ".gemini", ".env"))
		if !ignoreLocal || dir == home {
			files = append(files, filepath.Join(dir, ".env"))
		}
	}
	if i := slices.IndexFunc(files, isFile); i >= 0 {
		return files[i]
	}
	return filepath.Join(home, ".gemini", ".env")
}
