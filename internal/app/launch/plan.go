// Package launch runs a command behind a proxy of its own.
//
// Two processes take part. The one that the user started has the terminal, runs the command
// and exits with it. A second one, the keeper, is the proxy. It stays for as long as any
// process that the command started may need it.
package launch

import (
	"cmp"
	_ "embed"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/app/agent"
	"github.com/wholecall/wholecall/internal/app/config"
	"github.com/wholecall/wholecall/internal/app/forward"
)

//go:embed hosts.txt
var knownHosts string

// originPrefix, with a number, starts the path under which the guard serves one scheme, host and port.
const originPrefix = "/origin-"

// A Plan says which of a command's requests are guarded, and where they go.
type Plan struct {
	given  *config.Settings
	agent  *agent.Agent
	survey *agent.Survey
	getenv func(string) string

	hosts     forward.Hosts // whose requests are read
	moved     forward.Hosts // those of them whose requests may go to an upstream that the user chose
	plainHTTP bool          // some of them may be asked without TLS
	endpoints []endpoint

	paths          map[string]string // by variable: its new value after the proxy's base URL
	variableRoutes []config.Route
	origins        []*url.URL // in the order in which they were first asked
}

// An endpoint is a base URL of a provider to which the file's routes can refer by prefix.
type endpoint struct {
	family, version string
	base            *url.URL
}

// newPlan plans a command, which need not be an agent. guard lists the hosts that the user adds.
func newPlan(given *config.Settings, guard []string, a *agent.Agent, h *agent.Host, environ []string) (*Plan, error) {
	plan := &Plan{given: given, agent: cmp.Or(a, new(agent.Agent)), survey: agent.TakeSurvey(a, h, environ), paths: map[string]string{}}
	plan.getenv = func(name string) string { return cmp.Or(plan.survey.Env[name], h.Getenv(name)) }
	for line := range strings.Lines(knownHosts) {
		if name := strings.TrimSpace(line); name != "" && name[0] != '#' {
			plan.hosts = append(plan.hosts, forward.Host{Name: name, Port: "443"})
		}
	}
	for _, text := range guard {
		if u, err := config.ParseURL(text); err == nil {
			text = forward.Address(u)
		}
		host, err := forward.ParseHost(text)
		if err != nil {
			return nil, fmt.Errorf("--guard: %w", err)
		}
		plan.hosts, plan.plainHTTP = append(plan.hosts, host), plan.plainHTTP || host.Port != "443"
	}
	var replaced []string
	for _, v := range baseVariables {
		plan.addVariable(v)
		if plan.paths[v.name] != "" && plan.survey.Env[v.name] == "" {
			replaced = append(replaced, strings.TrimSpace(h.Getenv(v.name)))
		}
	}
	for _, e := range plan.survey.Endpoints {
		// To guard a local server, all local requests must pass through us. A variable does it with less.
		if plan.agent.FollowsProxy || !strings.HasPrefix(e.Base, "http:") || !slices.Contains(replaced, e.Base) {
			plan.addEndpoint(e.Name, e.Base)
		}
	}
	slices.SortStableFunc(plan.endpoints, func(a, b endpoint) int { return len(b.base.Path) - len(a.base.Path) })
	return plan, nil
}

// addEndpoint guards the host of a base URL, unless the text is no such URL.
func (plan *Plan) addEndpoint(provider, text string) {
	base, err := config.ParseURL(text)
	if err != nil {
		return
	}
	host, err := forward.ParseHost(forward.Address(base))
	if err != nil || strings.Contains(host.Name, "*") {
		return
	}
	plan.hosts, plan.plainHTTP = append(plan.hosts, host), plan.plainHTTP || base.Scheme == "http"
	if provider == "" {
		return
	}
	plan.endpoints = append(plan.endpoints, endpoint{"/" + provider, agent.Endpoint{Base: text}.Version(), base})
	if plan.moves("/" + provider) {
		plan.moved = append(plan.moved, host)
	}
}

// moves reports whether the user has chosen an upstream for all of a family's requests.
func (plan *Plan) moves(family string) bool {
	return len(plan.given.Upstreams) > 0 || slices.ContainsFunc(plan.given.Routes, func(r config.Route) bool {
		return (r.Prefix == "" || r.Prefix == family) && r.Model == "" && len(r.Upstreams) > 0
	})
}

// routes returns the path that a client adds to prefix in place of base, and the routes that serve it:
// those of the file that have no prefix or that of its family, then one for the rest.
// With an upstream in the settings, that path is only the version.
func (plan *Plan) routes(prefix, family string, base *url.URL, version string) (path string, routes []config.Route) {
	upstreams, path := plan.given.Upstreams, version
	if len(upstreams) == 0 {
		// The path stays with the client, so that it asks the upstream for just what it would have without us.
		path = strings.TrimSuffix(base.EscapedPath(), "/")
		origin := url.URL{Scheme: base.Scheme, User: base.User, Host: base.Host, RawQuery: base.RawQuery}
		upstreams = []config.Upstream{{URL: origin.String()}}
	}
	for _, r := range append(slices.Clone(plan.given.Routes), plan.given.CatchAll()) {
		switch {
		case r.Prefix != "" && r.Prefix != family:
			continue
		case len(r.Upstreams) > 0: // the client's path means nothing to another upstream
			r.Prefix = prefix + strings.TrimSuffix(path, "/v1")
		default:
			r.Prefix, r.Upstreams = prefix, upstreams
		}
		routes = append(routes, r)
	}
	return path, routes
}

// originRoutes returns the routes for the requests that the command addressed to an origin.
// They go there, unless they are below an endpoint for which the user has chosen another upstream.
func (plan *Plan) originRoutes(prefix string, origin *url.URL) (routes []config.Route) {
	for _, e := range plan.endpoints {
		if e.base.Scheme != origin.Scheme || !strings.EqualFold(forward.Address(e.base), forward.Address(origin)) {
			continue
		}
		base, below := &url.URL{Scheme: origin.Scheme, Host: origin.Host, Path: e.base.Path}, prefix
		if len(plan.given.Upstreams) > 0 {
			below += strings.TrimSuffix(strings.TrimSuffix(e.base.EscapedPath(), "/"), e.version)
		}
		_, own := plan.routes(below, e.family, base, e.version)
		if len(plan.given.Upstreams) == 0 {
			own = own[:len(own)-1] // the last would also take the requests of the host's other endpoints
		}
		routes = append(routes, own...)
	}
	for _, r := range append(slices.Clone(plan.given.Routes), plan.given.CatchAll()) {
		if r.Prefix == "" && len(r.Upstreams) == 0 {
			r.Prefix, r.Upstreams = prefix, []config.Upstream{{URL: origin.String()}}
			routes = append(routes, r)
		}
	}
	return routes
}

// prefixOf returns the path under which an origin is served. If that is new, so are the plan's settings.
func (plan *Plan) prefixOf(origin *url.URL) (prefix string, isNew bool) {
	i := slices.IndexFunc(plan.origins, func(u *url.URL) bool { return *u == *origin })
	if i >= 0 {
		return fmt.Sprint(originPrefix, i), false
	}
	plan.origins = append(plan.origins, origin)
	return fmt.Sprint(originPrefix, len(plan.origins)-1), true
}

// settings returns those that the guard needs at this moment.
func (plan *Plan) settings() *config.Settings {
	// These describe a shared proxy, and may come from the same file. This one is the command's alone.
	s := *plan.given
	s.Listen, s.Token, s.TLSCert, s.TLSKey, s.Routes = "127.0.0.1:0", "", "", "", nil
	for i, origin := range plan.origins {
		s.Routes = append(s.Routes, plan.originRoutes(fmt.Sprint(originPrefix, i), origin)...)
	}
	s.Routes = append(s.Routes, plan.variableRoutes...)
	for _, r := range plan.given.Routes {
		if len(r.Upstreams)+len(s.Upstreams) > 0 {
			s.Routes = append(s.Routes, r)
		}
	}
	return &s
}
