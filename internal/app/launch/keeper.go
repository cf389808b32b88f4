package launch

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/wholecall/wholecall/internal/app/agent"
	"github.com/wholecall/wholecall/internal/app/config"
	"github.com/wholecall/wholecall/internal/app/forward"
	"github.com/wholecall/wholecall/internal/app/server"
	"github.com/wholecall/wholecall/internal/engine/relay"
)

// A message goes from the keeper to the process that has the terminal. The first has the Command.
type message struct {
	Command, Env []string
	Lines        []string // to be printed
	Title        string   // for the terminal; empty for its own
	Last         bool
	Stays        bool // the keeper outlives the run
}

// A Keeper is the proxy of one run. Its exported fields are set by the caller.
type Keeper struct {
	Settings *config.Settings
	Guard    []string // the hosts that the user adds
	Command  []string
	Log      *slog.Logger

	server  *server.Server
	guard   http.Handler
	proxy   *forward.Proxy
	tally   Tally
	holding holding

	mu   sync.Mutex // guards plan once requests come
	plan *Plan
}

// drain is short, since the client of any turn that is still open has exited.
const drain = 2 * time.Second

// Serve tells out how to start the command, and guards it until in is closed, which means that it has ended.
// Serve returns when no process is left that could need the proxy.
func (k *Keeper) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	signal.Ignore(syscall.SIGPIPE) // the other process may have been killed
	stopped, cancel := signal.NotifyContext(ctx, syscall.SIGTERM, os.Interrupt)
	defer cancel()
	send := func(m message) { _ = json.NewEncoder(out).Encode(m) }

	a, host := k.recognize()
	var err error
	if host.Scratch, err = os.MkdirTemp("", "wholecall-run-"); err != nil {
		return err
	}
	defer os.RemoveAll(host.Scratch)
	if k.plan, err = newPlan(k.Settings, k.Guard, a, host, os.Environ()); err != nil {
		return err
	}
	if err := k.start(ctx); err != nil {
		return err
	}
	first, tidy, err := k.prepare(host)
	if err != nil {
		k.stop(ctx)
		return err
	}
	send(first)
	k.holding.show(in, k.server.Held, func(title string) { send(message{Title: title}) })

	k.proxy.StopReading()
	isNeeded := func() bool {
		if tidy != nil {
			tidy()
		}
		return outlived(k.proxy.Secret())
	}
	if !isNeeded() {
		k.stop(ctx)
		send(message{Last: true, Lines: k.lines()})
		return nil
	}
	const staying = "some processes that the command started are still running. They keep their network, but what they connect to from now on is not guarded."
	send(message{Last: true, Stays: true, Lines: append([]string{staying}, k.lines()...)})
	for stopped.Err() == nil && isNeeded() {
		select {
		case <-stopped.Done():
		case <-time.After(2 * time.Second):
		}
	}
	k.stop(ctx)
	return nil
}

func (k *Keeper) lines() []string { return k.tally.Lines(k.proxy.Passed(), k.Settings.LogFile) }

// recognize returns the agent that the command starts, or nil, and the setting in which it does.
func (k *Keeper) recognize() (*agent.Agent, *agent.Host) {
	a, args := agent.Recognize(k.Command)
	// Without these folders, the settings in them go unread.
	dir, _ := os.Getwd()
	home, _ := os.UserHomeDir()
	return a, &agent.Host{Getenv: os.Getenv, Home: home, Dir: dir, Program: k.Command[:args], Args: k.Command[args:]}
}

func (k *Keeper) start(ctx context.Context) error {
	// Nothing else runs in this process, so the transport that all upstreams share is ours to set.
	outward, proxyFor := relay.DefaultTransport(), k.plan.userProxies().ProxyFunc()
	outward.Proxy = func(r *http.Request) (*url.URL, error) { return proxyFor(r.URL) }
	outward.TLSClientConfig = &tls.Config{RootCAs: k.plan.userRoots()}

	authority, err := forward.NewAuthority(k.plan.hosts)
	if err != nil {
		return err
	}
	if k.server, err = server.Start(ctx, k.plan.settings(), k.Log, &k.tally, &k.holding); err != nil {
		return err
	}
	k.guard = k.server.Private()
	k.Log.Info("running", "command", k.Command[0], "page", k.server.URL()+server.OwnPrefix+"/")
	k.proxy = &forward.Proxy{Hosts: k.plan.hosts, Moved: k.plan.moved, Authority: authority, Outward: outward, Guard: k.serveGuarded}
	return k.proxy.Start()
}

// prepare returns how the command is to be started, and what to do when it has ended, if anything.
func (k *Keeper) prepare(host *agent.Host) (first message, tidy func(), err error) {
	var change agent.Change
	if foreground := k.plan.agent.Foreground; foreground != nil {
		if change, err = foreground(host); err != nil {
			return first, nil, err
		}
	}
	first = message{Command: slices.Concat(host.Program, change.Args, host.Args), Env: change.Env}
	for name, path := range k.plan.paths {
		first.Env = append(first.Env, name+"="+k.proxy.BaseURL()+path)
	}
	proxies, warning := k.plan.proxyVariables(k.proxy.URL())
	if trustsOnlyTheSystem(k.Command[0], runtime.GOOS) {
		warning = "on this system a Go program cannot trust our certificate, so its network is left alone. To have it guarded, add --upstream URL."
	}
	if warning != "" {
		first.Lines = []string{"warning: " + warning}
	} else {
		trust, err := k.plan.trustVariables(host.Scratch, host.Home, k.proxy.Authority.Root())
		if err != nil {
			return first, nil, err
		}
		first.Env = slices.Concat(first.Env, proxies, trust)
	}
	for _, warning := range k.Settings.Warnings {
		first.Lines = append(first.Lines, "warning: "+warning)
	}
	return first, change.Tidy, nil
}

// serveGuarded hands a request to the guard, under the prefix of the origin that it was meant for.
func (k *Keeper) serveGuarded(w http.ResponseWriter, r *http.Request, origin *url.URL) {
	if origin != nil {
		prefix, err := k.route(origin)
		if err != nil {
			http.Error(w, "wholecall: "+err.Error(), http.StatusBadGateway)
			return
		}
		r.URL = &url.URL{Path: prefix + cmp.Or(r.URL.Path, "/"), RawPath: prefix + r.URL.EscapedPath(), RawQuery: r.URL.RawQuery}
	}
	k.guard.ServeHTTP(w, r)
}

// route returns an origin's prefix, and gives the guard its routes if it has none yet.
func (k *Keeper) route(origin *url.URL) (string, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	prefix, isNew := k.plan.prefixOf(origin)
	if !isNew {
		return prefix, nil
	}
	_, err := k.server.Reload(k.plan.settings())
	if err != nil {
		k.plan.origins = k.plan.origins[:len(k.plan.origins)-1]
	}
	return prefix, err
}

func (k *Keeper) stop(ctx context.Context) {
	_ = k.proxy.Close() // its clients have gone
	ctx, cancel := context.WithTimeout(ctx, drain)
	defer cancel()
	if err := k.server.Shutdown(ctx); err != nil {
		k.Log.Warn("stopped", "error", err)
	}
}

// outlived reports whether a process of the run is left, and is not just ending.
// One look can miss a process that is being replaced by another, so it takes two to say no.
func outlived(secret string) bool {
	const looks, pause = 10, 50 * time.Millisecond
	for range looks {
		seen := anyProcessHas(secret)
		time.Sleep(pause)
		if !seen && !anyProcessHas(secret) {
			return false
		}
	}
	return true
}
