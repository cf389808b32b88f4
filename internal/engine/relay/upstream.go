package relay

import (
	"net/http"
	"net/textproto"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/engine/plan"
	"github.com/wholecall/wholecall/internal/wire/credential"
)

// An Upstream is a server that attempts go to.
type Upstream struct {
	plan.Upstream
	Name       string
	URL        *url.URL // nil to send a request where it says
	Key, Model string
	Header     http.Header
	Fallback   bool // the client's credentials are not meant for it
	Transport  http.RoundTripper

	freshOnce sync.Once
	fresh     http.RoundTripper

	health Recent[uint64, *health] // by model
	habits Recent[caller, rememberedHabits]
}

// freshTransport returns a transport that reuses no connection, where one can be made.
// A retry on a pooled connection may meet the same broken server, or a dead socket.
func (u *Upstream) freshTransport() http.RoundTripper {
	u.freshOnce.Do(func() {
		u.fresh = u.Transport
		if pooled, ok := u.Transport.(*http.Transport); ok {
			fresh := pooled.Clone()
			fresh.DisableKeepAlives = true
			if _, h2 := fresh.TLSNextProto["h2"]; h2 { // that hook would share the original's connections
				fresh.TLSNextProto, fresh.ForceAttemptHTTP2 = nil, true
			}
			u.fresh = fresh
		}
	})
	return u.fresh
}

var versionSegment = regexp.MustCompile(`/v\d+[a-z0-9]*(/|$)`)

// fromVersion returns a path without what precedes its version segment, which is some other server's base.
func fromVersion(path string) string {
	if at := versionSegment.FindStringIndex(path); at != nil {
		return path[at[0]:]
	}
	return path
}

// Address points out, a copy of a client's request, at the upstream. path is escaped,
// and d is nil for a request that is no turn.
func (u *Upstream) Address(out *http.Request, path string, d core.Dialect) {
	switch {
	case u.Fallback:
		credential.DropAll(out.Header, out.URL)
	case u.Key != "":
		credential.DropKeys(out.Header, out.URL)
	}

	base := strings.TrimSuffix(u.URL.EscapedPath(), "/")
	if rest, ok := strings.CutPrefix(path, "/v1/"); ok && versionSegment.MatchString(base) {
		path = "/" + rest
	}
	address := url.URL{Scheme: u.URL.Scheme, Host: u.URL.Host, RawPath: base + path, RawQuery: joinQueries(u.URL.RawQuery, out.URL.RawQuery)}
	address.Path, _ = url.PathUnescape(address.RawPath) // both parts came from parsed URLs
	out.URL, out.Host = &address, ""

	switch password, _ := u.URL.User.Password(); {
	case u.Key != "" && d != nil:
		d.Authorize(out.Header, address.RawPath, u.Key)
	case u.Key != "":
		authorizeOther(out.Header, address.RawPath, u.Key)
	case u.URL.User != nil:
		out.SetBasicAuth(u.URL.User.Username(), password)
	}
	for name, values := range u.Header {
		out.Header[textproto.CanonicalMIMEHeaderKey(name)] = values
	}
	if host := out.Header.Get("Host"); host != "" {
		out.Host = host
	}
}

// joinQueries puts an upstream's own parameters before a request's, and in place of those of the same name.
func joinQueries(own, request string) string {
	if own == "" || request == "" {
		return own + request
	}
	for pair := range strings.SplitSeq(request, "&") {
		if name, _, _ := strings.Cut(pair, "="); !strings.Contains("&"+own, "&"+name+"=") {
			own += "&" + pair
		}
	}
	return own
}

// authorizeOther places a key on a request that is no turn, such as a list of models.
func authorizeOther(h http.Header, path, key string) {
	switch {
	case h.Get("Anthropic-Version") != "":
		h.Set("X-Api-Key", key)
	case strings.Contains(path, "/v1beta/") && !strings.Contains(path, "/openai/"):
		h.Set("X-Goog-Api-Key", key)
	case strings.Contains(path, "/openai/deployments/"):
		h.Set("Api-Key", key)
	default:
		h.Set("Authorization", "Bearer "+key)
	}
}

// dropHopByHop removes the headers that concern one connection (RFC 9110, section 7.6.1).
func dropHopByHop(h http.Header) {
	for _, list := range h["Connection"] {
		for name := range strings.SplitSeq(list, ",") {
			h.Del(strings.TrimSpace(name))
		}
	}
	for _, name := range []string{
		"Connection", "Proxy-Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization", "Te", "Trailer", "Transfer-Encoding", "Upgrade",
	} {
		delete(h, name)
	}
}
