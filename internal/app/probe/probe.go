// Package probe grades a server's tool calling with real requests whose right answers are known.
//
// Each trial is one guarded turn. Its first attempt is the client's request byte for byte, so the response to
// it is what a client without wholecall gets: one request measures both, and chance cannot tell them apart.
package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// Options say how hard to probe.
type Options struct {
	Rounds      int           // times that each case is sent, streamed and not
	Concurrency int           // trials under way at once on a server
	MaxTokens   int           // the limit on a reply
	Silence     time.Duration // the longest wait for a byte

	// Tolerate is the share of trials that may have a fault in a server that passes.
	Tolerate float64

	// Progress, if set, is told of each finished trial, never twice at once.
	Progress func(done, total int)
}

// Validate names the first option that is out of range.
func (o Options) Validate() error {
	const mostRounds, mostAtOnce = 1000, 256
	switch {
	case o.Rounds < 1 || o.Rounds > mostRounds:
		return fmt.Errorf("--rounds must be from 1 to %d", mostRounds)
	case o.Concurrency < 1 || o.Concurrency > mostAtOnce:
		return fmt.Errorf("--concurrency must be from 1 to %d", mostAtOnce)
	case o.MaxTokens < 1 || o.Silence <= 0:
		return errors.New("--max-tokens and --max-silence must be above 0")
	case !(o.Tolerate >= 0 && o.Tolerate <= 1):
		return errors.New("--tolerate must be from 0 to 1, such as 0.05 for 5%")
	}
	return nil
}

// A job is one trial to be made.
type job struct {
	probeCase
	stream   bool
	settings Settings
}

func (o Options) jobs() (jobs []job) {
	for range o.Rounds {
		for _, c := range graded {
			jobs = append(jobs, job{probeCase: c, stream: true}, job{probeCase: c})
		}
	}
	return append(jobs, job{probeCase: poisoned, stream: true}, job{probeCase: poisoned})
}

// Spending is what a probe costs on each server. Tokens are bytes divided by three, since JSON is dense.
type Spending struct {
	Requests     int `json:"requests"`
	InputTokens  int `json:"input_tokens"`
	OutputTokens int `json:"output_tokens"`
}

// Estimate returns the cost on a healthy server, and the most that a faulty one can be asked for or write.
func (o Options) Estimate() (healthy, most Spending) {
	const bytesPerToken, template, requestsPerTrial = 3, 150, 6 // three attempts and three cures
	for _, j := range o.jobs() {
		request := j.request("chat", "", j.stream, o.MaxTokens)
		_, body, _ := request.Build() // fails only for an unknown dialect
		output := 0
		for _, c := range j.calls {
			output += len(c.Name+c.Args)/bytesPerToken + 10
		}
		input := len(body)/bytesPerToken + template
		one := Spending{1, input, min(output, request.Cap)}
		healthy = healthy.plus(one)
		if j.cap > 0 { // the guard asks once more, with a higher limit
			healthy = healthy.plus(one)
		}
		tries := attempts
		if j.poisoned {
			tries = requestsPerTrial
		} else if j.stream {
			tries *= 1 + len(alternatives)
		}
		most = most.plus(Spending{tries, tries * (input + output), tries * request.Cap})
	}
	return healthy, most
}

// progress counts the trials on all servers.
type progress struct {
	tell func(done, total int) // nil if nobody listens

	mu          sync.Mutex // guards done and total
	done, total int
}

func (p *progress) expect(more int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.total += more
}

func (p *progress) finished() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done++
	if p.tell != nil {
		p.tell(p.done, p.total)
	}
}

// Run probes the targets side by side. One that cannot be probed has an Error, and does not stop the others.
func Run(ctx context.Context, targets []Target, o Options) Report {
	jobs, report := o.jobs(), Report{Servers: make([]Result, len(targets))}
	progress := &progress{tell: o.Progress, total: len(jobs) * len(targets)}
	var wg sync.WaitGroup
	for i, target := range targets {
		wg.Go(func() {
			s := newServer(target, o)
			made, err := s.try(ctx, jobs, progress.finished)
			if err == nil {
				var more trials
				more, err = s.tryAlternatives(ctx, jobs, made, progress)
				made = append(made, more...)
			}
			report.Servers[i] = summarize(target, made, o.Tolerate)
			if err != nil {
				report.Servers[i].Error, report.Servers[i].Passed = err.Error(), false
			}
		})
	}
	wg.Wait()
	return report
}

// try makes the trials, and returns those that were finished. The first goes alone, so that a wrong key or address costs one request.
func (s *server) try(ctx context.Context, jobs []job, finished func()) ([]trial, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var wg sync.WaitGroup
	results, slots := make([]*trial, len(jobs)), make(chan struct{}, s.Concurrency)
	for i, j := range jobs {
		slots <- struct{}{}
		if ctx.Err() != nil {
			break
		}
		wg.Go(func() {
			defer func() { <-slots }()
			t, err := s.trial(ctx, j)
			if err = cmp.Or(ctx.Err(), err); err != nil {
				stop(err)
				return
			}
			results[i] = &t
			finished()
		})
		if i == 0 {
			wg.Wait()
		}
	}
	wg.Wait()

	var trials []trial
	for _, t := range results {
		if t != nil {
			trials = append(trials, *t)
		}
	}
	if len(trials) < len(jobs) {
		return trials, fmt.Errorf("stopped after %d of %d trials: %w", len(trials), len(jobs), context.Cause(ctx))
	}
	return trials, nil
}
