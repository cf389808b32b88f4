package wholecall

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/engine/plan"
	"github.com/wholecall/wholecall/internal/engine/relay"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A Route sends some of a Proxy's requests to a list of upstreams.
type Route struct {
	// Prefix selects requests by whole path segments, and is removed from the
	// path before it is forwarded. Empty selects all.
	Prefix string

	// Model is a glob that selects turns by model. Empty selects all, and also
	// the requests that are not turns.
	Model string

	// Upstreams speak one dialect. The first is asked first; the others are fallbacks.
	Upstreams []Upstream

	Policy Policy
}

// An Upstream is a provider, gateway or local server.
type Upstream struct {
	// URL is the base to which request paths are appended. If it has a version
	// segment such as /v1, a request's own leading /v1 is dropped.
	URL *url.URL

	// Name stands for it in reports. The default is the URL's host. Further upstreams
	// on that host, with another URL or Key, are numbered in order: host#2, host#3.
	Name string

	// Key replaces the client's credentials. Without one, a route's first upstream
	// gets the client's, and a fallback gets none.
	Key string

	// Model, if set, replaces the model that the client asked for.
	Model string

	// Header is added to every request.
	Header http.Header

	// EOFIsClean marks a server that ends healthy streams without any finish.
	// A cut between two whole calls then goes unseen.
	EOFIsClean bool

	// Unstreamed asks for every turn with tools as one document, for a server whose streaming
	// parser damages calls. A client that asked for a stream still gets one, but its text is not live.
	Unstreamed bool

	// Transport makes the requests. The default honours HTTPS_PROXY.
	Transport http.RoundTripper
}

// newUpstream returns nil if u has no usable URL.
func newUpstream(u Upstream, isFallback bool) *relay.Upstream {
	if u.URL == nil || u.URL.Host == "" || u.URL.Scheme != "http" && u.URL.Scheme != "https" {
		return nil
	}
	if u.Transport == nil {
		u.Transport = relay.DefaultTransport()
	}
	return &relay.Upstream{
		Name: cmp.Or(u.Name, u.URL.Host), URL: new(*u.URL), Key: u.Key, Model: u.Model, Header: u.Header.Clone(),
		Upstream: plan.Upstream{EOFIsClean: u.EOFIsClean, Unstreamed: u.Unstreamed}, Fallback: isFallback, Transport: u.Transport,
	}
}

// upstreamNames holds, for each host, the upstreams that are named after it.
type upstreamNames map[string][]string

// of numbers the upstreams of one host. Their paths would say more, but a path may hold a secret.
func (n upstreamNames) of(u Upstream) string {
	host, identity := u.URL.Host, u.URL.String()+" "+u.Key
	if !slices.Contains(n[host], identity) {
		n[host] = append(n[host], identity)
	}
	if i := slices.Index(n[host], identity); i > 0 {
		return fmt.Sprintf("%s#%d", host, i+1)
	}
	return host
}

// A route is a Route that has been checked and made ready.
type route struct {
	*Policy
	prefix, model string
	upstreams     []*relay.Upstream
	plain         httputil.ReverseProxy
}

func newRoute(r Route, names upstreamNames) (*route, error) {
	s, err := checked(r.Policy)
	if err != nil {
		return nil, err
	}
	if len(r.Upstreams) == 0 {
		return nil, errors.New("wholecall: a route needs an upstream")
	}
	rt := &route{Policy: s, prefix: strings.TrimSuffix("/"+strings.Trim(r.Prefix, "/"), "/"), model: r.Model}
	for i, u := range r.Upstreams {
		upstream := newUpstream(u, i > 0)
		if upstream == nil {
			return nil, fmt.Errorf("wholecall: upstream %d of a route needs an http:// or https:// URL", i+1)
		}
		if u.Name == "" {
			upstream.Name = names.of(u)
		}
		rt.upstreams = append(rt.upstreams, upstream)
	}

	first := rt.upstreams[0]
	rt.plain = httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.RawQuery = r.In.URL.RawQuery // ReverseProxy drops what it cannot parse
			first.Address(r.Out, rt.strip(r.In.URL.EscapedPath()), nil)
		},
		Transport: first.Transport,
		ErrorLog:  log.New(io.Discard, "", 0), // a broken copy aborts the client's connection, which says enough
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			writePlainError(w, http.StatusBadGateway, fmt.Sprintf("the upstream could not be reached: %s: %v", first.Name, err))
		},
	}
	return rt, nil
}

func (rt *route) selects(r *http.Request) bool {
	rest, ok := strings.CutPrefix(r.URL.EscapedPath(), rt.prefix)
	return ok && (rest == "" || rest[0] == '/')
}

func (rt *route) strip(path string) string { return strings.TrimPrefix(path, rt.prefix) }

// pass forwards a request that is no turn to the first upstream.
func (rt *route) pass(w http.ResponseWriter, r *http.Request) {
	// Otherwise an early answer would close an upload that is still being forwarded.
	_ = http.NewResponseController(w).EnableFullDuplex()
	rt.plain.ServeHTTP(w, r)
}

// writePlainError answers a request that has no dialect, in the form that most SDKs read.
func writePlainError(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(rawjson.Object("error", rawjson.Object("message", "wholecall: "+message, "type", "wholecall_error")))
}
