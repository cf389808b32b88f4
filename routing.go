package wholecall

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"strings"

	"github.com/wholecall/wholecall/internal/engine/relay"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// A route is a Route that has been checked and made ready.
type route struct {
	*settings
	prefix, model string
	targets       []*relay.Target
	plain         httputil.ReverseProxy
}

func newRoute(r Route) (*route, error) {
	s, err := newSettings(r.Policy)
	if err != nil {
		return nil, err
	}
	if len(r.Upstreams) == 0 {
		return nil, errors.New("wholecall: a route needs an upstream")
	}
	rt := &route{settings: s, prefix: strings.TrimSuffix("/"+strings.Trim(r.Prefix, "/"), "/"), model: r.Model}
	for i, u := range r.Upstreams {
		if u.URL == nil || u.URL.Host == "" || u.URL.Scheme != "http" && u.URL.Scheme != "https" {
			return nil, fmt.Errorf("wholecall: upstream %d of a route needs an http:// or https:// URL", i+1)
		}
		target := &relay.Target{
			Name: cmp.Or(u.Name, u.URL.Host), URL: new(*u.URL), Key: u.Key, Model: u.Model, Header: u.Header.Clone(),
			EOFIsClean: u.EOFIsClean, Fallback: i > 0, Transport: u.Transport,
		}
		if target.Transport == nil {
			target.Transport = relay.DefaultTransport()
		}
		rt.targets = append(rt.targets, target)
	}

	first := rt.targets[0]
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
