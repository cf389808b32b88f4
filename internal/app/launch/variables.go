package launch

import (
	"net"
	"net/url"
	"strings"

	"github.com/wholecall/wholecall/internal/app/config"
)

// A baseVariable is one from which a family of SDKs takes its base URL.
type baseVariable struct {
	name    string
	family  string // the routes of the file that have this prefix apply to it
	base    string // where its SDKs go by themselves
	version string // the part of a base URL that its SDKs do not add
	parse   func(string) (*url.URL, error)
}

const olderOpenAIVariable = "OPENAI_API_BASE"

var baseVariables = []baseVariable{
	{"OPENAI_BASE_URL", "/openai", "https://api.openai.com/v1", "/v1", config.ParseURL},
	{olderOpenAIVariable, "/openai", "https://api.openai.com/v1", "/v1", config.ParseURL},
	{"ANTHROPIC_BASE_URL", "/anthropic", "https://api.anthropic.com", "", config.ParseURL},
	{"GOOGLE_GEMINI_BASE_URL", "/gemini", "https://generativelanguage.googleapis.com", "", config.ParseURL},
	{"OLLAMA_HOST", "/ollama", "http://127.0.0.1:11434", "", parseOllamaHost},
}

// addVariable decides whether a variable is to lead to the proxy. That outranks the command's own files,
// so it is done only where the variable is set already, or where the user has chosen another upstream.
func (plan *Plan) addVariable(v baseVariable) {
	value, prefix := strings.TrimSpace(plan.getenv(v.name)), v.family
	if newer := plan.getenv("OPENAI_BASE_URL"); v.name == olderOpenAIVariable {
		prefix += "-api"
		if value != "" && newer != "" && value != newer {
			v.family = prefix
		}
	}
	base, err := v.parse(value)
	isSet := value != "" && err == nil
	if !isSet {
		base, _ = url.Parse(v.base) // it is well formed
	}
	moved := plan.moves(v.family)
	path, routes := plan.routes(prefix, v.family, base, v.version)
	plan.variableRoutes = append(plan.variableRoutes, routes...)
	if v.name != plan.agent.Owns && (moved || isSet && !plan.agent.FollowsProxy) {
		plan.paths[v.name] = prefix + path
	}
	if !moved && strings.HasPrefix(v.base, "https:") { // so that the family's routes apply to the provider's own host
		plan.addEndpoint(strings.TrimPrefix(v.family, "/"), v.base)
	}
}

// parseOllamaHost reads the forms that Ollama does, where the scheme, host and port are each optional.
func parseOllamaHost(text string) (*url.URL, error) {
	text = strings.Trim(text, `"'`)
	if text == "ollama.com" {
		text = "https://" + text
	}
	scheme, rest, hasScheme := strings.Cut(text, "://")
	if !hasScheme {
		scheme, rest = "http", text
	}
	address, path, _ := strings.Cut(rest, "/")
	at := strings.LastIndex(address, "@") + 1
	host, port, err := net.SplitHostPort(address[at:])
	if err != nil {
		host = strings.Trim(address[at:], "[]")
	}
	if port == "" && !hasScheme {
		port = "11434"
	}
	// The same variable tells Ollama's server where to listen, so it is often "everywhere".
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	address = address[:at] + strings.TrimSuffix(net.JoinHostPort(host, port), ":")
	return config.ParseURL(scheme + "://" + address + "/" + path)
}
