// Package forward is the HTTP proxy that "wholecall run" gives its command. It reads the
// requests to a list of hosts, and hands them to a guard. All else passes through unread.
package forward

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"
)

// A Proxy serves only clients that know its secret. Set its fields before Start.
type Proxy struct {
	Hosts Hosts

	// Moved are the hosts whose requests the guard sends elsewhere, so that they are never probed.
	Moved Hosts

	Authority *Authority

	// Outward has the user's own proxy and roots.
	Outward *http.Transport

	// Guard answers a request that was meant for origin, which is nil if it was sent below BaseURL.
	Guard func(w http.ResponseWriter, r *http.Request, origin *url.URL)

	secret string
	server *http.Server
	opened *queue // the connections whose requests are read

	mu       sync.Mutex        // guards the fields below, and Authority after Start
	passed   map[string]string // by address: why it was not read, or "" if it is not among the Hosts
	probed   map[string]string // by address: why it cannot be opened, or ""
	refusals map[client]int    // the handshakes that failed since the last that did not
}

type originKey struct{}

// Start listens on a free port of this machine.
func (p *Proxy) Start() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	p.secret, p.opened = strings.ToLower(rand.Text()), newQueue(listener.Addr())
	p.passed, p.probed, p.refusals = map[string]string{}, map[string]string{}, map[client]int{}
	p.server = &http.Server{
		Handler:           http.HandlerFunc(p.handle),
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          quiet,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			if c, ok := conn.(*openedConn); ok {
				return context.WithValue(ctx, originKey{}, c.origin)
			}
			return ctx
		},
	}
	for _, l := range []net.Listener{listener, p.opened} {
		go func() { _ = p.server.Serve(l) }() // it returns at Close
	}
	return nil
}

// quiet drops the complaints of net/http, which are about clients that hung up.
var quiet = log.New(io.Discard, "", 0)

// Secret returns the text that both of the proxy's URLs contain.
func (p *Proxy) Secret() string { return p.secret }

// URL returns the value for HTTPS_PROXY.
func (p *Proxy) URL() string { return "http://wholecall:" + p.secret + "@" + p.opened.Addr().String() }

// BaseURL returns the start of a base URL, for clients that follow no proxy.
func (p *Proxy) BaseURL() string { return "http://" + p.opened.Addr().String() + "/" + p.secret }

// Passed returns the addresses that went by unread, each with the reason if it is among the Hosts.
func (p *Proxy) Passed() map[string]string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.passed)
}

// StopReading lets go of the Authority. From now on, every host passes through unread.
func (p *Proxy) StopReading() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.Authority = nil
}

func (p *Proxy) authority() *Authority {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.Authority
}

func (p *Proxy) reads(address string) bool { return p.authority() != nil && p.Hosts.Has(address) }

// Close stops listening, and ends the requests that are open.
func (p *Proxy) Close() error { return p.server.Close() }

func (p *Proxy) handle(w http.ResponseWriter, r *http.Request) {
	origin, _ := r.Context().Value(originKey{}).(*url.URL)
	switch {
	case origin != nil:
		p.Guard(w, r, origin)
	case r.URL.Host == "":
		p.serveBaseURL(w, r)
	case !p.admits(r):
		w.Header().Set("Proxy-Authenticate", `Basic realm="wholecall"`)
		http.Error(w, notYours, http.StatusProxyAuthRequired)
	case r.Method == http.MethodConnect:
		p.connect(w, r)
	case p.reads(Address(r.URL)):
		r.Header.Del("Proxy-Authorization")
		r.Header.Del("Proxy-Connection")
		p.Guard(w, r, originOf(r.URL.Scheme, r.URL.Host))
	default:
		p.pass(w, r)
	}
}

const notYours = "wholecall: this proxy serves only the command that 'wholecall run' started"

func (p *Proxy) isSecret(text string) bool {
	return subtle.ConstantTimeCompare([]byte(text), []byte(p.secret)) == 1
}

func (p *Proxy) admits(r *http.Request) bool {
	login := http.Request{Header: http.Header{"Authorization": r.Header["Proxy-Authorization"]}}
	_, password, _ := login.BasicAuth()
	return p.isSecret(password)
}

func (p *Proxy) serveBaseURL(w http.ResponseWriter, r *http.Request) {
	if first, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/"); !p.isSecret(first) {
		http.Error(w, notYours, http.StatusForbidden)
		return
	}
	guard := func(w http.ResponseWriter, r *http.Request) { p.Guard(w, r, nil) }
	http.StripPrefix("/"+p.secret, http.HandlerFunc(guard)).ServeHTTP(w, r)
}

// originOf leaves a default port out, as clients do in the Host header, which a signature may cover.
func originOf(scheme, address string) *url.URL {
	return &url.URL{Scheme: scheme, Host: strings.TrimSuffix(address, ":"+defaultPorts[scheme])}
}

// pass forwards a plain request as it came.
func (p *Proxy) pass(w http.ResponseWriter, r *http.Request) {
	p.note(Address(r.URL), "")
	_ = http.NewResponseController(w).EnableFullDuplex() // HTTP/1 has it
	plain := httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { // ReverseProxy has dropped these
			r.Out.URL.RawQuery = r.In.URL.RawQuery
			for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
				r.Out.Header[name] = r.In.Header[name]
			}
		},
		Transport: p.Outward, FlushInterval: -1, ErrorLog: quiet,
		// A script that waits for a server to start would take a 502 for that server's answer.
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}
	plain.ServeHTTP(w, r)
}

// note records an address that went by unread.
func (p *Proxy) note(address, why string) {
	const most = 1000
	isOther := !p.Hosts.Has(address) && address != p.opened.Addr().String()
	p.mu.Lock()
	defer p.mu.Unlock()
	if why != "" || isOther && len(p.passed) < most {
		p.passed[address] = why
	}
}
