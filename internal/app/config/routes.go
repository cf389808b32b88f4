package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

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
		return mappingOf(r.fields(), func(f field) bool { return r.given[f.key] != nil && f.get() != "" })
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
	var err error
	if r.given, err = n.decode(r.fields()); err != nil {
		return r, err
	}
	for i, earlier := range s.Routes {
		if under(r.Prefix, earlier.Prefix) && (earlier.Model == "" || r.Model != "" && glob.Match(earlier.Model, r.Model)) {
			n.from.warn(n, "this route is never used, since route %d takes its requests; put the narrower one first", i+1)
			break
		}
	}
	return r, nil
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
			upstream, err := u.build(r.Policy)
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
	p := r.Policy.Policy
	p.Tools = slices.Concat(r.Policy.rules(), s.Policy.rules())
	p.DropErrors = slices.Concat(p.DropErrors, s.Policy.DropErrors)
	p.LeakFormats = slices.Concat(p.LeakFormats, s.Policy.LeakFormats)
	return p
}
