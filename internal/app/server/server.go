// Package server runs a wholecall.Proxy as a service: it listens, checks who is
// asking, records turns, serves the /_wholecall/ routes, reloads and drains.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/app/config"
	"github.com/wholecall/wholecall/internal/app/version"
	"github.com/wholecall/wholecall/internal/app/web"
	"github.com/wholecall/wholecall/internal/engine/websocket"
	"github.com/wholecall/wholecall/internal/observe/journal"
)

// OwnPrefix starts every path that the server answers itself.
const OwnPrefix = "/_wholecall"

// A Server is a running proxy.
type Server struct {
	first        *config.Settings // those it started with
	memory       int              // the budget that the heap is limited for
	log          *slog.Logger
	address      *net.TCPAddr
	proxy        *wholecall.Proxy
	records      *records
	own          http.Handler
	http         *http.Server
	cancel       context.CancelCauseFunc // ends every open request
	closeSockets context.CancelFunc      // closes each WebSocket once it is idle
	failed       chan error              // has the error if the listener broke
	access       atomic.Pointer[access]
	routes       atomic.Pointer[[]wholecall.Route]
	requests     atomic.Int64 // all that were given to the proxy
	open         atomic.Int64 // those that it has not finished
	draining     atomic.Bool
	private      atomic.Bool // the port serves only the own pages
}

// Start listens and serves until Shutdown. ctx bounds only the start. Observers
// are told of each turn, after the log and the journal. Those that have a method
// Unguarded(*http.Request, string) are also told of each request that is forwarded unguarded.
func Start(ctx context.Context, settings *config.Settings, log *slog.Logger, observers ...wholecall.Observer) (*Server, error) {
	routes, err := settings.ProxyRoutes()
	if err != nil {
		return nil, err
	}
	s := &Server{first: settings, memory: settings.Policy.Limits.Memory, log: log, failed: make(chan error, 1)}
	if s.proxy, err = wholecall.NewProxy(routes...); err != nil {
		return nil, err
	}
	if s.address, err = net.ResolveTCPAddr("tcp", settings.Listen); err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", settings.Listen, err)
	}
	access, err := newAccess(settings, s.address)
	if err != nil {
		return nil, err
	}
	s.access.Store(access)
	s.routes.Store(&routes)
	listener, err := listen(s.address)
	if err != nil {
		return nil, err
	}
	s.address = listener.Addr().(*net.TCPAddr)
	if err = checkLoops(routes, s.address); err == nil {
		s.records, err = openRecords(ctx, settings, log, version.Get().Version, s.proxy.Held)
	}
	if err != nil {
		listener.Close()
		return nil, err
	}
	s.records.observers = append(s.records.observers, observers...)
	s.proxy.Observer = s.records
	if s.records.journal != nil || len(observers) > 0 {
		s.proxy.Capture = settings.Captures()
	}
	s.proxy.Unguarded = s.records.unguarded
	s.own = s.ownRoutes()
	s.serve(context.WithoutCancel(ctx), listener)
	return s, nil
}

func (s *Server) serve(ctx context.Context, listener net.Listener) {
	sockets, closeSockets := context.WithCancel(ctx)
	s.closeSockets = closeSockets
	ctx, s.cancel = context.WithCancelCause(websocket.WithDrain(ctx, sockets.Done()))
	// There is no write timeout, since a turn can last for many minutes; the proxy limits silence instead.
	s.http = &http.Server{
		Handler:           http.HandlerFunc(s.handle),
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	serve := s.http.Serve
	if s.first.TLSCert != "" {
		s.http.TLSConfig = &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			return s.access.Load().certificate, nil
		}}
		serve = func(l net.Listener) error { return s.http.ServeTLS(l, "", "") }
	}
	go func() {
		if err := serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.failed <- err
		}
	}()
}

// handle is no ServeMux, which would clean paths and redirect.
func (s *Server) handle(w http.ResponseWriter, r *http.Request) {
	rest, own := strings.CutPrefix(r.URL.Path, OwnPrefix)
	own = own && (rest == "" || rest[0] == '/')
	admitted := s.access.Load().admit(w, r, own)
	switch {
	case admitted == nil:
	case own || s.private.Load():
		s.own.ServeHTTP(w, admitted)
	case r.Header.Get("Upgrade") != "": // a socket can outlive the token that opened it
		stillAllowed := func() bool { return s.access.Load().allows(r) }
		s.guard(w, admitted.WithContext(websocket.WithAccess(r.Context(), stillAllowed)))
	default:
		s.guard(w, admitted)
	}
}

// Private keeps the port for the server's own pages, and returns the proxy's
// handler to a caller that admits requests by itself.
func (s *Server) Private() http.Handler {
	s.private.Store(true)
	return http.HandlerFunc(s.guard)
}

// guard gives an admitted request to the proxy.
func (s *Server) guard(w http.ResponseWriter, r *http.Request) {
	// Counted before the check, so that Shutdown either sees this request or it sees Shutdown.
	s.open.Add(1)
	defer s.open.Add(-1)
	if s.draining.Load() {
		w.Header().Set("Retry-After", "1")
		refuse(w, http.StatusServiceUnavailable, "overloaded_error", "this proxy is shutting down; try again")
		return
	}
	s.requests.Add(1)
	s.proxy.ServeHTTP(w, r)
}

func (s *Server) ownRoutes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+healthPath, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET "+readyPath, func(w http.ResponseWriter, _ *http.Request) {
		if s.draining.Load() {
			http.Error(w, "draining", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	mux.Handle("GET "+OwnPrefix+"/metrics", s.records.metrics)
	mux.Handle("/", web.New(web.Sources{Journal: s.records.journal, Held: s.proxy.Held, Open: s.proxy.OpenTurns, Prefixes: s.prefixes}))
	return mux
}

// prefixes returns those of the routes that this port serves.
func (s *Server) prefixes() (all []string) {
	if s.private.Load() {
		return nil
	}
	for _, route := range *s.routes.Load() {
		all = append(all, route.Prefix)
	}
	return all
}

// URL returns the server's address as a URL without a path, for a client on this machine.
func (s *Server) URL() string {
	scheme, address := "http://", *s.address
	if s.first.TLSCert != "" {
		scheme = "https://"
	}
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return scheme + address.String()
}

// Journal returns the journal, or nil if none is kept.
func (s *Server) Journal() *journal.Journal { return s.records.journal }

// Held returns the calls that are being held.
func (s *Server) Held() []wholecall.HeldCall { return s.proxy.Held() }

// Requests returns how many requests the proxy has been given, turns or not.
func (s *Server) Requests() int64 { return s.requests.Load() }

// Reload applies settings to the requests that start from now on, or else
// changes nothing. It returns the keys whose new values need a restart.
func (s *Server) Reload(settings *config.Settings) (restart []string, err error) {
	routes, err := settings.ProxyRoutes()
	if err != nil {
		return nil, err
	}
	if err := checkLoops(routes, s.address); err != nil {
		return nil, err
	}
	access, err := newAccess(settings, s.address)
	if err != nil {
		return nil, err
	}
	restart = s.first.NeedRestart(settings)
	if slices.Contains(restart, "tls_cert") {
		access.certificate = s.access.Load().certificate
	}
	if err := s.proxy.SetRoutes(routes...); err != nil {
		return nil, err
	}
	s.access.Store(access)
	s.routes.Store(&routes)
	return restart, nil
}

const (
	lastWrites  = time.Second      // how long finished and cancelled requests get to leave
	lastReports = 10 * time.Second // and their reports to be taken
)

// Shutdown waits for open requests until ctx ends, ends those that are left with an error, and
// closes the journal. Meanwhile the port stays open, so that the readiness probe
// and new requests get a 503. The error says how many requests were cut.
func (s *Server) Shutdown(ctx context.Context) error {
	s.draining.Store(true)
	s.http.SetKeepAlivesEnabled(false)
	s.closeSockets()
	cut := s.waitIdle(ctx)
	s.cancel(http.ErrServerClosed)

	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWrites)
	defer cancel()
	if s.http.Shutdown(grace) != nil {
		s.http.Close()
	}
	s.waitIdle(grace) // the http.Server does not wait for upgraded connections
	observed, stopWaiting := context.WithTimeout(context.WithoutCancel(ctx), lastReports)
	defer stopWaiting()
	if s.proxy.Flush(observed) != nil {
		s.log.Warn("some turns were still being recorded")
	}
	s.records.close(context.WithoutCancel(ctx))
	if cut > 0 {
		return fmt.Errorf("open requests were cut: %d", cut)
	}
	return nil
}

// waitIdle returns how many requests are still open. It polls, so that a request pays for a counter only.
func (s *Server) waitIdle(ctx context.Context) int64 {
	for s.open.Load() > 0 {
		select {
		case <-ctx.Done():
			return s.open.Load()
		case <-time.After(5 * time.Millisecond):
		}
	}
	return 0
}
