// Load checks that "wholecall serve" holds up. It needs Linux, and has three phases:
//
//	streams  many streams are held open in mid-call, and then all finish whole
//	soak     many turns, some with faults, signed reasoning, stored history or bad clients, give no wrong call and leave nothing behind
//	limits   input past each limit is refused by name, while healthy turns beside it succeed
//
// Each phase has a server of its own. The exit status is 1 if anything failed.
//
//	go run -C interop ./cmd/load [-phases streams,soak,limits]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"strings"
	"time"

	"github.com/wholecall/wholecall/interop/cmd/child"
	"github.com/wholecall/wholecall/interop/cmd/entry"
)

type options struct {
	binary, phases, only string

	streams, turns, clients, memory int
	seed                            uint64

	silence, requestTime, quick time.Duration
}

// A phase says how its server differs from the default, and what to do to it.
type phase struct {
	env func(options) []string
	run func(*rig, context.Context) error
}

var phases = map[string]phase{
	"streams": {func(options) []string { return nil }, (*rig).runStreams},
	"soak":    {soakEnv, (*rig).runSoak},
	"limits":  {limitsEnv, (*rig).runLimits},
}

func main() {
	var o options
	flag.StringVar(&o.binary, "binary", "", "wholecall binary to test; by default one is built")
	flag.StringVar(&o.phases, "phases", "streams,soak,limits", "phases to run, in order")
	flag.IntVar(&o.streams, "streams", 5000, "streams: how many are open at once")
	flag.IntVar(&o.turns, "turns", 200_000, "soak: how many turns")
	flag.IntVar(&o.clients, "clients", 128, "soak: how many are under way at once")
	flag.Uint64Var(&o.seed, "seed", 1, "soak: picks each turn's dialect, fault and client")
	flag.IntVar(&o.memory, "memory", 512, "limits: the server's GOMEMLIMIT, and the most it may have resident, in MiB")
	flag.StringVar(&o.only, "only", "", "limits: try only the inputs with this in their name")
	flag.DurationVar(&o.quick, "quick", 10*time.Second, "limits: longest that a refusal may take, beyond the time limits that it waits for")
	flag.DurationVar(&o.requestTime, "request-time", 5*time.Second, "limits: the server's max_request_time")
	flag.DurationVar(&o.silence, "silence", 5*time.Second, "soak and limits: the server's max_silence")
	entry.Main("load", o.validate, o.run)
}

func (o *options) validate() error {
	for name := range strings.SplitSeq(o.phases, ",") {
		if _, ok := phases[name]; !ok {
			return fmt.Errorf("there is no phase named %q; there are streams, soak and limits", name)
		}
	}
	if min(o.streams, o.turns, o.clients, o.memory) < 1 {
		return errors.New("every count must be at least 1")
	}
	return nil
}

func (o *options) run(ctx context.Context) error {
	workspace, err := child.NewWorkspace(ctx, o.binary)
	if err != nil {
		return err
	}
	defer workspace.Close()

	var failed []string
	for name := range strings.SplitSeq(o.phases, ",") {
		fmt.Printf("## %s\n\n", name)
		start := time.Now()
		if err := errors.Join(runPhase(ctx, *o, workspace, phases[name]), ctx.Err()); err != nil {
			failed = append(failed, name)
			fmt.Printf("FAILED after %.0f s:\n%v\n\n", time.Since(start).Seconds(), err)
		} else {
			fmt.Printf("Passed in %.0f s.\n\n", time.Since(start).Seconds())
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("failed: %s", strings.Join(failed, ", "))
	}
	return nil
}

func runPhase(ctx context.Context, o options, workspace *child.Workspace, p phase) (err error) {
	r := &rig{options: o, upstream: newUpstream(), client: newClient()}
	defer r.upstream.close()
	if r.server, err = workspace.Serve(ctx, r.upstream.server.URL, p.env(o)...); err != nil {
		return err
	}
	return errors.Join(p.run(r, ctx), r.server.Stop())
}
