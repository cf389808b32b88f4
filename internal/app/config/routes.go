package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/text/glob"
)

func prefixValue(p *string) value {
	return scalarValue(p, "PATH", func(n *node) (string, error) {
		prefix := strings.TrimSuffix("/"+strings.Trim(n.text, "/"), "/")
		switch {
		case strings.ContainsAny(prefix, "*?#% ") || strings.Contains(prefix, "//"):
			return "", fmt.Errorf("%q is not a plain path such as /openai; it covers everything below it without a *", n.text)
		case under(prefix, "/_wholecall"):
			return "", errors.New("/_wholecall is kept for wholecall's own pages")
		}
		return prefix, nil
	})
}

func under(path, prefix string) bool { return strings.HasPrefix(path+"/", prefix+"/") }

func routesValue(s *Settings) value {
	v := listValue(&s.Routes, "", nil, s.parseRoute, func(r Route) any {
		given := yaml.MapSlice{}
		for _, f := range r.fields() {
			if r.given[f.key] && f.get() != "" {
				given = append(given, yaml.MapItem{Key: f.key, Value: f.get()})
			}
		}
		return given
	})
	v.fileOnly = true
	return v
}

// maxRoutes bounds the work of each request, which is tried against the routes in turn.
const maxRoutes = 1000

func (s *Settings) parseRoute(n *node) (Route, error) {
	r := s.CatchAll()
	if len(s.Routes) == maxRoutes {
		return r, fmt.Errorf("there are more than %d routes", maxRoutes)
	}
	outer := len(n.from.allowed)
	values, err := n.decode(r.fields())
	if err != nil {
		return r, err
	}
	r.given = map[string]bool{}
	for key := range values {
		r.given[key] = true
	}
	for i, earlier := range s.Routes {
		if under(r.Prefix, earlier.Prefix) && (earlier.Model == "" || r.Model != "" && glob.Match(earlier.Model, r.Model)) {
			n.from.warn(n, "this route is never used, since route %d takes its requests; put the narrower one first", i+1)
			break
		}
	}
	allowed := n.from.allowed[outer:]
	n.from.allowed = n.from.allowed[:outer]
	return r, checkAllowed(allowed, s.policyOf(r).Tools)
}

// CatchAll returns a route that takes every request, and has nothing of its own.
func (s *Settings) CatchAll() Route {
	r := Route{Policy: s.Policy}
	r.Policy.Repair, r.Policy.Deny, r.Policy.Tools, r.Policy.DropErrors = nil, nil, nil, nil
	r.Policy.LeakFormats = nil
	return r
}

// ProxyRoutes returns the routes for a wholecall.Proxy, or says why these settings cannot be served.
func (s *Settings) ProxyRoutes() ([]wholecall.Route, error) {
	if s.masked != nil {
		return nil, s.masked
	}
	routes := slices.Clone(s.Routes)
	if len(s.Upstreams) > 0 {
		routes = append(routes, s.CatchAll())
	}
	if len(routes) == 0 {
		return nil, errors.New("no upstream is set; give the provider's base URL, such as --upstream https://api.openai.com/v1")
	}
	built := make([]wholecall.Route, len(routes))
	for i, r := range routes {
		built[i] = wholecall.Route{Prefix: r.Prefix, Model: r.Model, Policy: s.policyOf(r)}
		if len(r.Upstreams) == 0 {
			r.Upstreams = s.Upstreams
		}
		if len(r.Upstreams) == 0 {
			return nil, fmt.Errorf("%s: route %d has no upstream; give it one, or set one at the top level", s.File, i+1)
		}
		for _, u := range r.Upstreams {
			upstream, err := u.build(r.Policy.EOFIsClean)
			if err != nil {
				return nil, err
			}
			built[i].Upstreams = append(built[i].Upstreams, upstream)
		}
	}
	return built, nil
}

// policyOf puts a route's own rules before the top-level ones, so that no route lifts a denial.
func (s *Settings) policyOf(r Route) wholecall.Policy {
	p := r.Policy
	return wholecall.Policy{
		Attempts:         p.Attempts,
		Hold:             p.Hold,
		Schema:           p.Schema,
		OnSpent:          p.OnSpent,
		Leaks:            p.Leaks,
		MaxTokensCeiling: p.MaxTokensCeiling,
		KeepAlive:        p.KeepAlive,
		NoContinueSigned: !p.ContinueSigned,
		Resume:           p.Resume,
		HealFirst:        p.HealFirst,
		KeepHistory:      !p.Heal,
		Limits:           p.Limits,
		Tools:            slices.Concat(p.rules(), s.Policy.rules()),
		DropErrors:       slices.Concat(p.DropErrors, s.Policy.DropErrors),
		LeakFormats:      slices.Concat(p.LeakFormats, s.Policy.LeakFormats),
	}
}
