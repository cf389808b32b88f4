package main

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wholecall/wholecall/interop/cmd/child"
)

// afterwork is how long a proxy is given for what it does after a turn, such as writing its journal.
const afterwork = 500 * time.Millisecond

type bench struct {
	options
	workspace *child.Workspace
	upstream  *upstream
	variables []string // those that a proxy is started with
}

func (b *bench) setVariables() error {
	b.variables = []string{"WHOLECALL_JOURNAL=" + b.journal}
	if !b.h2 {
		return nil
	}
	dir, err := b.workspace.Home()
	if err != nil {
		return err
	}
	file := filepath.Join(dir, "upstream.pem")
	b.variables = append(b.variables, "SSL_CERT_FILE="+file)
	return os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: b.upstream.server.Certificate().Raw}), 0o600)
}

// compare prints the table for one dialect.
func (b *bench) compare(ctx context.Context, s *script) error {
	dialect, proxies := s.dialect, b.proxies()
	rows := make([]row, len(proxies))
	for round := range b.rounds {
		fmt.Fprintf(os.Stderr, "%s: round %d of %d\n", dialect, round+1, b.rounds)
		for i := range proxies {
			i = (i + round) % len(proxies)
			f, err := b.measure(ctx, proxies[i], s)
			if err != nil {
				return fmt.Errorf("%s, %s: %w", proxies[i].name, dialect, err)
			}
			rows[i] = row{proxies[i].name, append(rows[i].rounds, f)}
		}
	}
	fmt.Printf("%s: %d bytes in, %d frames out, paced %v apart; median of %d rounds\n\n%s\n",
		dialect, len(s.request), len(s.reply.Frames), b.pace, b.rounds, table(rows))
	return nil
}

// A trial is a script and the running proxy that it is played through.
type trial struct {
	*bench
	script  *script
	process *child.Process
	client  *http.Client
}

func (b *bench) newTrial(s *script, process *child.Process) *trial {
	return &trial{b, s, process, &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: b.clients, DisableCompression: true}}}
}

// measure takes memory in a process of its own, since a heap that other work has grown would hide some.
func (b *bench) measure(ctx context.Context, p proxy, s *script) (f figures, err error) {
	if err := b.try(ctx, p, s, func(t *trial) error { return t.speeds(ctx, &f) }); err != nil {
		return f, err
	}
	err = b.try(ctx, p, s, func(t *trial) (err error) {
		f[streamMemory], err = t.memoryPerStream(ctx)
		return err
	})
	return f, err
}

// try gives work a new proxy, which has opened its connections and filled its caches.
func (b *bench) try(ctx context.Context, p proxy, s *script, work func(*trial) error) error {
	process, err := p.start(ctx)
	if err != nil {
		return err
	}
	t := b.newTrial(s, process)
	if _, _, err = t.timed(ctx, 4*b.clients, 0); err == nil {
		err = work(t)
	}
	t.client.CloseIdleConnections()
	return errors.Join(err, process.Stop())
}

func (t *trial) speeds(ctx context.Context, f *figures) (err error) {
	var paced []*play
	if paced, f[pacedCPU], err = t.timed(ctx, t.paced, t.pace); err != nil {
		return err
	}
	if f[textLag], f[releaseDelay], err = medianDelays(paced); err != nil {
		return err
	}
	_, f[burstCPU], err = t.timed(ctx, t.burst, 0)
	return err
}

// timed plays n turns, and returns them with the proxy's seconds of CPU for each.
func (t *trial) timed(ctx context.Context, n int, pace time.Duration) ([]*play, float64, error) {
	before, err := t.process.Usage()
	if err != nil {
		return nil, 0, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(t.clients)
	plays := make([]*play, n)
	for i := range plays {
		plays[i] = &play{script: t.script, pace: pace}
		group.Go(func() error { return t.upstream.perform(ctx, t.client, t.process.URL, plays[i]) })
	}
	if err := group.Wait(); err != nil {
		return nil, 0, err
	}
	time.Sleep(afterwork)
	after, err := t.process.Usage()
	if err != nil {
		return nil, 0, err
	}
	return plays, (after.CPU - before.CPU).Seconds() / float64(n), checkAll(plays)
}

// memoryPerStream holds streams open in mid-call, and returns the resident bytes that each added.
func (t *trial) memoryPerStream(ctx context.Context) (float64, error) {
	before, err := t.process.Usage()
	if err != nil {
		return 0, err
	}
	held, resume := make(chan struct{}, t.streams), make(chan struct{})
	hold := func(ctx context.Context) {
		held <- struct{}{}
		select {
		case <-resume:
		case <-ctx.Done():
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	plays := make([]*play, t.streams)
	for i := range plays {
		plays[i] = &play{script: t.script, hold: hold}
		group.Go(func() error { return t.upstream.perform(ctx, t.client, t.process.URL, plays[i]) })
		select {
		case <-held:
		case <-ctx.Done():
			return 0, group.Wait()
		}
	}
	time.Sleep(afterwork)
	after, err := t.process.Usage()
	close(resume)
	if err := errors.Join(err, group.Wait()); err != nil {
		return 0, err
	}
	return float64(after.Resident-before.Resident) / float64(t.streams), checkAll(plays)
}

func checkAll(plays []*play) error {
	for _, p := range plays {
		if err := p.check(); err != nil {
			return err
		}
	}
	return nil
}

func medianDelays(plays []*play) (lag, release float64, err error) {
	var lags, releases []time.Duration
	for _, p := range plays {
		wordLags, release, err := p.delays()
		if err != nil {
			return 0, 0, err
		}
		lags, releases = append(lags, wordLags...), append(releases, release)
	}
	return median(lags).Seconds(), median(releases).Seconds(), nil
}
