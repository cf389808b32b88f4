// Package launch runs a command behind a proxy of its own.
package launch

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/app/config"
)

// A provider is a family of SDKs, and the variable from which they take their base URL.
type provider struct {
	variable string
	sibling  string // another variable, which stands in when this one is not set
	prefix   string // of its routes, and of those in the file that apply to it
	base     string // where its SDKs go by themselves
	version  string // the part of a base URL that its SDKs do not add
	parse    func(string) (*url.URL, error)
}

var providers = []provider{
	{"OPENAI_BASE_URL", "OPENAI_API_BASE", "/openai", "https://api.openai.com/v1", "/v1", config.ParseURL},
	{"OPENAI_API_BASE", "OPENAI_BASE_URL", "/openai-api", "https://api.openai.com/v1", "/v1", config.ParseURL},
	{"ANTHROPIC_BASE_URL", "", "/anthropic", anthropicBase, "", config.ParseURL},
	{"GOOGLE_GEMINI_BASE_URL", "", "/gemini", "https://generativelanguage.googleapis.com", "", config.ParseURL},
	{"OLLAMA_HOST", "", "/ollama", "http://127.0.0.1:11434", "", parseOllamaHost},
}

const anthropicBase = "https://api.anthropic.com"

// A Plan says where a command's requests go.
type Plan struct {
	// Settings are those to start the proxy with.
	Settings *config.Settings

	// Unguarded names what the command is known to send around the proxy.
	Unguarded []string

	given *config.Settings
	paths map[string]string // by variable: the part of its new value after the proxy's address
	agent *pointing         // nil unless the command is an agent that can be moved
}

// NewPlan gives each provider a route prefix. Its upstream is that of the
// settings, or else what its variable says, or else its SDKs' default.
func NewPlan(given *config.Settings, getenv func(string) string) (*Plan, error) {
	// These describe a shared proxy, and may come from the same file. This one is the command's alone.
	settings := *given
	settings.Listen, settings.Token, settings.TLSCert, settings.TLSKey = "127.0.0.1:0", "", "", ""
	settings.Routes = nil

	plan := &Plan{Settings: &settings, given: given, paths: map[string]string{}}
	for _, p := range providers {
		if plan.paths[p.sibling] != "" && (len(given.Upstreams) > 0 || !p.differs(getenv)) {
			plan.paths[p.variable] = plan.paths[p.sibling]
			continue
		}
		if err := plan.addProvider(p, getenv); err != nil {
			return nil, err
		}
	}
	for _, r := range given.Routes {
		if len(r.Upstreams)+len(given.Upstreams) > 0 {
			settings.Routes = append(settings.Routes, r)
		}
	}
	return plan, nil
}

// differs reports whether the variable and its sibling are both set, and not alike.
func (p provider) differs(getenv func(string) string) bool {
	own, other := getenv(p.variable), getenv(p.sibling)
	return own != "" && other != "" && own != other
}

func (p provider) baseURL(getenv func(string) string) (*url.URL, error) {
	for _, name := range []string{p.variable, p.sibling} {
		if text := strings.TrimSpace(getenv(name)); text != "" {
			base, err := p.parse(text)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			return base, nil
		}
	}
	return url.Parse(p.base)
}

func (plan *Plan) addProvider(p provider, getenv func(string) string) error {
	base, err := p.baseURL(getenv)
	if err != nil && len(plan.given.Upstreams) == 0 {
		return err
	}
	path, routes := plan.routes(p.prefix, p.prefix, base, p.version)
	plan.paths[p.variable] = path
	plan.Settings.Routes = append(plan.Settings.Routes, routes...)
	return nil
}

// routes returns the path to give a client in place of base, and the routes under prefix that serve it:
// those of the file that have no prefix or that of its family, then one for the rest.
// With an upstream in the settings, the client's path is version, and base is not read.
func (plan *Plan) routes(prefix, family string, base *url.URL, version string) (string, []config.Route) {
	given := plan.given
	upstreams, path := given.Upstreams, version
	if len(upstreams) == 0 {
		// The path stays with the client, so that it asks the upstream for just what it would have without us.
		path = strings.TrimSuffix(base.EscapedPath(), "/")
		origin := url.URL{Scheme: base.Scheme, User: base.User, Host: base.Host, RawQuery: base.RawQuery}
		upstreams = []config.Upstream{{URL: origin.String()}}
	}

	var routes []config.Route
	for _, r := range append(slices.Clone(given.Routes), given.CatchAll()) {
		if r.Prefix != "" && r.Prefix != family {
			continue
		}
		if len(r.Upstreams) > 0 { // the variable's path means nothing to another upstream
			r.Prefix = prefix + strings.TrimSuffix(path, "/v1")
			routes = append(routes, r)
			continue
		}
		r.Prefix, r.Upstreams = prefix, upstreams
		if upstreams[0].URL == anthropicBase && path == "" {
			routes = append(routes, withOrWithoutVersion(r)...)
			continue
		}
		routes = append(routes, r)
	}
	return prefix + path, routes
}

// withOrWithoutVersion serves both readers of ANTHROPIC_BASE_URL: Anthropic's
// SDKs add /v1/messages to it, and Vercel's only /messages.
func withOrWithoutVersion(r config.Route) []config.Route {
	other := r
	other.Prefix, other.Upstreams = r.Prefix+"/api", []config.Upstream{{URL: anthropicBase + "/api"}}
	r.Upstreams = []config.Upstream{{URL: anthropicBase + "/v1"}}
	return []config.Route{other, r}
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

// Variables returns what to add to the command's environment, given the proxy's URL.
func (plan *Plan) Variables(proxyURL string, getenv func(string) string) (pairs []string) {
	for _, p := range providers {
		if path, ok := plan.paths[p.variable]; ok {
			pairs = append(pairs, p.variable+"="+proxyURL+path)
		}
	}
	// Where no proxy is named, NO_PROXY alone would make Python ignore the system's.
	if !slices.ContainsFunc([]string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}, func(name string) bool {
		return getenv(name)+getenv(strings.ToLower(name)) != ""
	}) {
		return pairs
	}
	for name, other := range map[string]string{"NO_PROXY": "no_proxy", "no_proxy": "NO_PROXY"} {
		list := cmp.Or(getenv(name), getenv(other))
		if list != "*" {
			list = strings.TrimPrefix(list+",127.0.0.1", ",")
		}
		pairs = append(pairs, name+"="+list)
	}
	return pairs
}
