package relay

import (
	"net/http"
	"net/textproto"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/wire/credential"
)

// A Target is an upstream.
type Target struct {
	Name       string
	URL        *url.URL // nil to send a request where it says
	Key, Model string
	Header     http.Header
	EOFIsClean bool
	Fallback   bool // the client's credentials are not meant for it
	Transport  http.RoundTripper

	freshOnce sync.Once
	fresh     http.RoundTripper

	mu        sync.Mutex // guards the fields below
	failures  int        // in a row
	restUntil time.Time
}

const (
	restAfter = 3
	restFor   = 30 * time.Second
)

// record notes whether an attempt got a whole response.
func (t *Target) record(ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if ok {
		t.failures, t.restUntil = 0, time.Time{}
	} else if t.failures++; t.failures >= restAfter {
		t.restUntil = time.Now().Add(restFor)
	}
}

func (t *Target) resting() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return time.Now().Before(t.restUntil)
}

// ready returns the targets that are not resting, or all of them if none is left.
func ready(targets []*Target) []*Target {
	if len(targets) > 1 {
		if awake := slices.DeleteFunc(slices.Clone(targets), (*Target).resting); len(awake) > 0 {
			return awake
		}
	}
	return targets
}

// freshTransport returns a transport that reuses no connection, where one can be made.
// A retry on a pooled connection may meet the same broken server, or a dead socket.
func (t *Target) freshTransport() http.RoundTripper {
	t.freshOnce.Do(func() {
		t.fresh = t.Transport
		if pooled, ok := t.Transport.(*http.Transport); ok {
			fresh := pooled.Clone()
			fresh.DisableKeepAlives = true
			if _, h2 := fresh.TLSNextProto["h2"]; h2 { // that hook would share the original's connections
				fresh.TLSNextProto, fresh.ForceAttemptHTTP2 = nil, true
			}
			t.fresh = fresh
		}
	})
	return t.fresh
}

var versionSegment = regexp.MustCompile(`/v\d+[a-z0-9]*(/|$)`)

// Address points out, a copy of a client's request, at the target. path is escaped,
// and d is nil for a request that is no turn.
func (t *Target) Address(out *http.Request, path string, d core.Dialect) {
	switch {
	case t.Fallback:
		credential.DropAll(out.Header, out.URL)
	case t.Key != "":
		credential.DropKeys(out.Header, out.URL)
	}

	base := strings.TrimSuffix(t.URL.EscapedPath(), "/")
	if rest, ok := strings.CutPrefix(path, "/v1/"); ok && versionSegment.MatchString(base) {
		path = "/" + rest
	}
	u := url.URL{Scheme: t.URL.Scheme, Host: t.URL.Host, RawPath: base + path, RawQuery: joinQueries(t.URL.RawQuery, out.URL.RawQuery)}
	u.Path, _ = url.PathUnescape(u.RawPath) // both parts came from parsed URLs
	out.URL, out.Host = &u, ""

	switch password, _ := t.URL.User.Password(); {
	case t.Key != "" && d != nil:
		d.Authorize(out.Header, u.RawPath, t.Key)
	case t.Key != "":
		authorizeOther(out.Header, u.RawPath, t.Key)
	case t.URL.User != nil:
		out.SetBasicAuth(t.URL.User.Username(), password)
	}
	for name, values := range t.Header {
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
