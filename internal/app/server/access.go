package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/wholecall/wholecall/internal/app/config"
	"github.com/wholecall/wholecall/internal/app/web"
	"github.com/wholecall/wholecall/internal/text/glob"
)

const (
	tokenHeader = "Wholecall-Token"
	healthPath  = OwnPrefix + "/healthz"
	readyPath   = OwnPrefix + "/readyz"
)

// keyHeaders are where the SDKs put an API key.
var keyHeaders = []string{"Authorization", "X-Api-Key", "Api-Key", "X-Goog-Api-Key"}

// access decides who may use the server. It never changes; a reload replaces it.
type access struct {
	loopback    bool
	hosts       []string // globs, in lower case
	origins     []string // globs of scheme://name, in lower case, which open no Host
	token       []byte   // its SHA-256, so that comparing does not give away its length; nil if there is none
	certificate *tls.Certificate
}

func newAccess(settings *config.Settings, address *net.TCPAddr) (*access, error) {
	a := &access{loopback: address.IP.IsLoopback()}
	if settings.Token != "" {
		sum := sha256.Sum256([]byte(settings.Token))
		a.token = sum[:]
	} else if !a.loopback {
		return nil, fmt.Errorf("listening on %s, beyond loopback, needs a token: set WHOLECALL_TOKEN, or listen on 127.0.0.1", address)
	}
	for _, host := range settings.AllowHosts {
		a.allow(host)
	}
	if settings.TLSCert != "" {
		certificate, err := tls.LoadX509KeyPair(settings.TLSCert, settings.TLSKey)
		if err != nil {
			return nil, fmt.Errorf("tls_cert %s with tls_key %s: %w", settings.TLSCert, settings.TLSKey, err)
		}
		a.certificate = &certificate
	}
	return a, nil
}

// allow accepts a name or a web address as Host and as Origin. A URL that
// has another scheme, such as an editor's, or that names no site, is only an Origin.
func (a *access) allow(pattern string) {
	scheme, rest, isURL := strings.Cut(strings.ToLower(pattern), "://")
	rest, _, _ = strings.Cut(rest, "/")
	switch name := hostName(rest); {
	case !isURL:
		a.hosts = append(a.hosts, hostName(pattern))
	case (scheme == "http" || scheme == "https") && strings.Trim(name, "*?.") != "":
		a.hosts = append(a.hosts, name)
	default:
		a.origins = append(a.origins, scheme+"://"+name)
	}
}

// admit returns r without the token in it, or answers it and returns nil.
func (a *access) admit(w http.ResponseWriter, r *http.Request, own bool) *http.Request {
	if header, value := a.foreign(r); header != "" {
		refuse(w, http.StatusForbidden, "permission_error",
			fmt.Sprintf("the %s %q is not this machine; to accept it, add its name to allow_host", header, value))
		return nil
	}
	if a.token == nil && r.Header[tokenHeader] == nil {
		return r
	}
	r = r.Clone(r.Context())
	if a.takeToken(r, own) || a.token == nil || r.URL.Path == healthPath || r.URL.Path == readyPath {
		return r
	}
	if own && web.WantsPage(r) {
		web.AskForToken(w)
		return nil
	}
	// The page asks for the token with its own form, and a Basic challenge would make the browser ask at each of its requests.
	challenge := "Bearer"
	if own && r.Header.Get("Wholecall-Page") == "" {
		challenge = `Basic realm="wholecall: give the token as the password"`
	}
	w.Header().Set("WWW-Authenticate", challenge)
	refuse(w, http.StatusUnauthorized, "authentication_error",
		"this proxy's token is missing or wrong; send it in a "+tokenHeader+" header, or as the API key")
	return nil
}

// allows reports whether admit would let r through to the proxy.
func (a *access) allows(r *http.Request) bool {
	header, _ := a.foreign(r)
	return header == "" && (a.token == nil || a.takeToken(r.Clone(r.Context()), false))
}

// foreign returns the header that shows r to come from a web page elsewhere.
// Any page can make a browser call loopback, and by DNS rebinding read the answer too.
func (a *access) foreign(r *http.Request) (header, value string) {
	if !a.loopback {
		return "", ""
	}
	if !a.isLocal(r.Host) {
		return "Host", r.Host
	}
	for _, origin := range r.Header["Origin"] {
		if u, err := url.Parse(origin); err != nil || !a.isLocal(u.Host) && !matchesAny(a.origins, u.Scheme+"://"+hostName(u.Host)) {
			return "Origin", origin
		}
	}
	return "", ""
}

func (a *access) isLocal(host string) bool {
	name := hostName(host)
	if name == "localhost" {
		return true
	}
	if ip, err := netip.ParseAddr(name); err == nil && ip.IsLoopback() {
		return true
	}
	return matchesAny(a.hosts, name)
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return glob.Match(pattern, name) })
}

func hostName(host string) string {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return strings.ToLower(strings.Trim(host, "[]"))
}

func (a *access) isToken(text string) bool {
	sum := sha256.Sum256([]byte(text))
	return subtle.ConstantTimeCompare(sum[:], a.token) == 1
}

// takeToken removes the token from every place in r that has it, and reports whether any counted.
func (a *access) takeToken(r *http.Request, own bool) bool {
	found := slices.ContainsFunc(r.Header[tokenHeader], a.isToken)
	delete(r.Header, tokenHeader)

	if user, password, ok := r.BasicAuth(); ok && (a.isToken(password) || a.isToken(user)) {
		delete(r.Header, "Authorization")
		// A browser adds these by itself, whichever page is asking, so they open only what is read-only.
		found = found || own
	}
	for _, name := range keyHeaders {
		if slices.ContainsFunc(r.Header[name], func(value string) bool { return a.isToken(withoutScheme(value)) }) {
			delete(r.Header, name)
			found = true
		}
	}
	if strings.Contains(r.URL.RawQuery, "key=") {
		pairs := strings.Split(r.URL.RawQuery, "&")
		kept := slices.DeleteFunc(pairs, a.isTokenPair)
		found = found || len(kept) < len(pairs)
		r.URL.RawQuery = strings.Join(kept, "&")
		r.RequestURI = r.URL.RequestURI()
	}
	return found
}

func (a *access) isTokenPair(pair string) bool {
	name, value, _ := strings.Cut(pair, "=")
	plain, _ := url.QueryUnescape(value)
	return (name == "key" || name == "api-key") && (a.isToken(plain) || a.isToken(value))
}

func withoutScheme(value string) string {
	if scheme, rest, ok := strings.Cut(value, " "); ok && strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(rest)
	}
	return value
}

// refuse answers in a shape from which the SDKs of OpenAI, Anthropic and Gemini all show the message.
func refuse(w http.ResponseWriter, status int, kind, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	body := map[string]any{"type": "error", "error": map[string]any{"type": kind, "message": "wholecall: " + message}}
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}
