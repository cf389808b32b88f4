package agent

import (
	"cmp"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/wholecall/wholecall/internal/app/keyfile"
)

// Gemini CLI has one variable for an API key and another for a Google login. It takes
// the first to mean a kind of login that it then refuses, unless the kind is stated.
var gemini = &Agent{
	Name: "gemini", Package: "@google/gemini-cli", Owns: geminiVariable, FollowsProxy: true, Find: findGemini, survey: surveyGemini,
	Files: []string{".gemini/.env"},
}

const (
	geminiVariable = "GOOGLE_GEMINI_BASE_URL"
	geminiByKey    = "gemini-api-key"
)

var (
	geminiLoginKey  = []string{"security", "auth", "selectedType"}
	geminiVariables = map[string]string{"gemini": geminiVariable, "cloudcode": "CODE_ASSIST_ENDPOINT"}
	geminiBases     = map[string]string{"gemini": "https://generativelanguage.googleapis.com", "cloudcode": "https://cloudcode-pa.googleapis.com"}
)

func surveyGemini(s *Survey) {
	s.read(geminiEnvFiles(s.host)...)
	for name, base := range geminiBases {
		s.add(name, base)
	}
}

// geminiEnvFiles returns the user's .env files, of which only the first that exists is read.
func geminiEnvFiles(h *Host) []string {
	home := h.place("GEMINI_CLI_HOME")
	return []string{filepath.Join(home, ".gemini", ".env"), filepath.Join(home, ".env")}
}

func findGemini(h *Host) (*Wiring, error) {
	userFile := filepath.Join(h.place("GEMINI_CLI_HOME"), ".gemini", "settings.json")
	systemFile := cmp.Or(h.Getenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH"),
		filepath.Join(perSystem("/etc/gemini-cli", "/Library/Application Support/GeminiCli", `C:\ProgramData\gemini-cli`), "settings.json"))
	defaultsFile := cmp.Or(h.Getenv("GEMINI_CLI_SYSTEM_DEFAULTS_PATH"), filepath.Join(filepath.Dir(systemFile), "system-defaults.json"))
	envFiles := geminiEnvFiles(h)
	envFile := envFiles[max(0, slices.IndexFunc(envFiles, isFile))]
	settings, settingsErr := keyfile.Read(defaultsFile, userFile, systemFile)
	dotenv, envErr := keyfile.Read(envFile)
	if err := cmp.Or(settingsErr, envErr); err != nil {
		return nil, err
	}
	getenv := func(name string) string { return cmp.Or(h.Getenv(name), dotenv.Text(name)) }

	stated := settings.Text(geminiLoginKey...)
	login := cmp.Or(stated, geminiLogin(getenv))
	switch {
	case login == "vertex-ai":
		return &Wiring{Unguarded: []string{"Gemini CLI's turns, since they go to Vertex AI; wholecall run can guard them"}}, nil
	case geminiInContainer(h, settings):
		return &Wiring{Unguarded: []string{"Gemini CLI's turns, since its sandbox cannot reach this proxy"}}, nil
	}

	w := &Wiring{Caveat: "Gemini CLI reads that .env file only in folders that it trusts. A nearer .env file, or the environment, outranks it."}
	for _, name := range geminiEndpoints(login) {
		w.Endpoints = append(w.Endpoints, Endpoint{Name: name, Base: cmp.Or(getenv(geminiVariables[name]), geminiBases[name])})
	}
	w.Settings = func(urls URLs) (changes []Setting) {
		for name, url := range urls {
			changes = append(changes, Setting{envFile, []string{geminiVariables[name]}, url})
		}
		if stated == "" && login == geminiByKey {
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
	return runtime.GOOS != "darwin" && (isOn(h.Getenv("GEMINI_SANDBOX")) ||
		settings.Get("tools", "sandbox") == true || settings.Text("tools", "sandbox") != "")
}
