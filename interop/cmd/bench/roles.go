package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"runtime/pprof"

	"github.com/spf13/cobra"

	"github.com/wholecall/wholecall/internal/app/config"
	"github.com/wholecall/wholecall/internal/app/server"
	"github.com/wholecall/wholecall/interop/cmd/child"
)

// This program is also two of the servers that it measures. A variable tells a child which to be.
const (
	roleVariable     = "BENCH_ROLE"
	upstreamVariable = "BENCH_UPSTREAM"

	plainRole    = "plain"
	profiledRole = "profiled"
)

func (b *bench) startRole(ctx context.Context, role string) (*child.Process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, "-profile", b.profile)
	cmd.Env = append([]string{roleVariable + "=" + role, upstreamVariable + "=" + b.upstream.server.URL}, b.variables...)
	return b.workspace.Start(ctx, cmd, "")
}

// playRole serves until ctx ends.
func playRole(ctx context.Context, role string, o options) error {
	if role == profiledRole {
		return serveProfiled(ctx, os.Getenv(upstreamVariable), o.profile)
	}
	target, err := url.Parse(os.Getenv(upstreamVariable))
	if err != nil {
		return err
	}
	proxy := &httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:     &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true, ForceAttemptHTTP2: true},
		FlushInterval: -1,
	}
	plain := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Otherwise a quick first frame closes the request's body before the transport
		// has seen its end, and the transport then drops the response.
		_ = http.NewResponseController(w).EnableFullDuplex() // an HTTP/1 server always can
		proxy.ServeHTTP(w, r)
	}))
	fmt.Println(plain.URL)
	<-ctx.Done()
	return nil
}

// serveProfiled is "wholecall serve" with default settings, under the CPU profiler.
func serveProfiled(ctx context.Context, upstream, profile string) error {
	settings, err := config.Load(config.AddFlags(new(cobra.Command)), append(os.Environ(), "WHOLECALL_LISTEN=127.0.0.1:0", "WHOLECALL_UPSTREAM="+upstream))
	if err != nil {
		return err
	}
	settings.LimitHeap()
	file, err := os.Create(profile)
	if err != nil {
		return err
	}
	defer file.Close()
	proxy, err := server.Start(ctx, settings, slog.Default())
	if err != nil {
		return err
	}
	if err := pprof.StartCPUProfile(file); err != nil {
		return err
	}
	fmt.Println(proxy.URL())
	<-ctx.Done()
	pprof.StopCPUProfile()
	return errors.Join(file.Close(), proxy.Shutdown(ctx))
}

// writeProfile gives one profiled server the paced and the burst load of each script.
func (b *bench) writeProfile(ctx context.Context, scripts []*script) (err error) {
	process, err := b.startRole(ctx, profiledRole)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, process.Stop()) }()
	for _, s := range scripts {
		fmt.Fprintln(os.Stderr, "profiling", s.dialect)
		t := b.newTrial(s, process)
		if _, _, err := t.timed(ctx, b.rounds*b.paced, b.pace); err != nil {
			return err
		}
		if _, _, err := t.timed(ctx, b.rounds*b.burst, 0); err != nil {
			return err
		}
	}
	return nil
}
