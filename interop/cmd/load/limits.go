package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/interop/cmd/meant"
)

// attempts is the server's default.
const attempts = 3

// bystanders is how many clients make healthy turns meanwhile.
const bystanders = 4

// The server works out its memory budget from GOMEMLIMIT as it does from a cgroup's limit,
// and a cgroup cannot be made without rights over the machine's own.
func limitsEnv(o options) []string {
	return append(soakEnv(o), fmt.Sprintf("GOMEMLIMIT=%dMiB", o.memory), "WHOLECALL_MAX_REQUEST_TIME="+o.requestTime.String())
}

func (r *rig) runLimits(ctx context.Context) error {
	inputs := slices.DeleteFunc(r.inputs(), func(in input) bool { return !strings.Contains(in.name, r.only) })
	if len(inputs) == 0 {
		return fmt.Errorf("no input has %q in its name", r.only)
	}
	before, err := r.baseline(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("The cap is GOMEMLIMIT=%dMiB with a check of peak resident memory, not a cgroup.\n\n", r.memory)
	fmt.Println("| Input | Sent | Delivered | Refused | By | Slowest refusal | Peak resident so far |\n|---|--:|--:|--:|---|--:|--:|")
	var healthy tally
	stop := r.keepBusy(ctx, &healthy)
	var errs []error
	var peak int64
	for _, in := range inputs {
		result := r.try(ctx, in)
		usage, err := r.server.Usage()
		peak = max(peak, usage.Peak)
		fmt.Printf("| %s | %d | %d | %d | %s | %.2f s | %.0f MiB |\n", in.name, max(in.crowd, 1),
			result.delivered, result.refused, strings.Join(result.names, ", "), result.slowest.Seconds(), inMiB(peak))
		if err := errors.Join(err, result.err(in, r.quick)); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", in.name, err))
		}
	}
	stop()
	fmt.Printf("\nHealthy turns beside them: %v.\n", &healthy)
	if peak > int64(r.memory)*mebibyte {
		errs = append(errs, fmt.Errorf("the server had %.0f MiB resident, which is past the cap", inMiB(peak)))
	}
	return errors.Join(errors.Join(errs...), healthy.err(), r.returnsTo(ctx, before, 0))
}

// keepBusy makes healthy turns until stop is called.
func (r *rig) keepBusy(ctx context.Context, t *tally) (stop func()) {
	busy, cancel := context.WithCancel(ctx)
	var clients sync.WaitGroup
	for range bystanders {
		clients.Go(func() {
			for again := true; again; again = busy.Err() == nil {
				j := r.healthyJob()
				t.judge(j, r.ask(ctx, j, nil))
				time.Sleep(20 * time.Millisecond)
			}
		})
	}
	return func() {
		cancel()
		clients.Wait()
	}
}

// try sends an input, or a crowd of it at once.
func (r *rig) try(ctx context.Context, in input) *result {
	ctx, cancel := context.WithTimeout(ctx, in.wait+r.quick+turnTime)
	defer cancel()
	if in.reply != nil {
		r.upstream.handlers.Store(in.name, in.reply)
	}
	var mu sync.Mutex // guards res
	var res result
	var clients sync.WaitGroup
	for range max(in.crowd, 1) {
		clients.Go(func() {
			start := time.Now()
			reply := r.post(ctx, in)
			took := time.Since(start)
			mu.Lock()
			defer mu.Unlock()
			res.add(in, reply, took)
		})
	}
	clients.Wait()
	return &res
}

// A result is what became of an input.
type result struct {
	delivered, refused int
	names              []string // of the limits that refused it
	slowest            time.Duration
	bad                error // about the first reply that was neither
}

func (res *result) add(in input, reply *client.Reply, took time.Duration) {
	var err error
	switch name := slices.IndexFunc(in.limits, func(limit string) bool { return strings.Contains(reply.Error, limit+".") }); {
	case name >= 0 && len(reply.Calls) == 0:
		res.refused, res.slowest = res.refused+1, max(res.slowest, took)
		if !slices.Contains(res.names, in.limits[name]) {
			res.names = append(res.names, in.limits[name])
		}
	case in.whole != nil && reply.Finished:
		if err = meant.Turn(reply, *in.whole); err == nil {
			res.delivered++
		}
	default:
		err = fmt.Errorf("not refused by %s: %s", strings.Join(in.limits, " or "), describe(reply))
	}
	if res.bad == nil {
		res.bad = err
	}
}

func (res *result) err(in input, quick time.Duration) error {
	switch {
	case res.bad != nil:
		return res.bad
	case res.refused == 0:
		return errors.New("nothing was refused")
	case res.slowest > in.wait+quick:
		return fmt.Errorf("a refusal took %.1f s", res.slowest.Seconds())
	}
	return nil
}

func describe(reply *client.Reply) string {
	if reply.Broken != nil {
		return reply.Broken.Error()
	}
	return fmt.Sprintf("%s, %d calls, error %.300q", http.StatusText(reply.Status), len(reply.Calls), reply.Error)
}
