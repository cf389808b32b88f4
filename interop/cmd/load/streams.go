package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/wholecall/wholecall/internal/testkit/provider"
)

const (
	// opening is how many streams are being opened at a time, which keeps within the kernel's backlog.
	opening = 64

	// heapPerStream is what the runtime keeps for good of a stream's goroutines and descriptors.
	heapPerStream = 4 << 10
)

func (r *rig) runStreams(ctx context.Context) error {
	before, err := r.baseline(ctx)
	if err != nil {
		return err
	}
	idle, err := r.server.Usage()
	if err != nil {
		return err
	}
	var t tally
	var clients sync.WaitGroup
	resume, slots := make(chan struct{}), make(chan struct{}, opening)
	calls := 0 // that the server must come to hold
	for range r.streams {
		slots <- struct{}{}
		j := r.healthyJob()
		j.turn.Resume, j.asked = resume, sync.OnceFunc(func() { <-slots })
		if j.dialect != provider.Gemini && j.dialect != provider.Ollama { // theirs come in one frame, perhaps the last
			calls++
		}
		clients.Go(func() {
			defer j.asked()
			t.judge(j, r.ask(ctx, j, nil))
		})
	}
	err = r.awaitHeld(ctx, &t, calls, idle.Resident)
	close(resume)
	clients.Wait()
	fmt.Printf("Turns: %v.\n", &t)
	return errors.Join(err, t.err(), r.returnsTo(ctx, before, float64(r.streams*heapPerStream)))
}

// awaitHeld waits until the server itself shows every stream open, with its call held.
func (r *rig) awaitHeld(ctx context.Context, t *tally, calls int, idle int64) error {
	for range 60 {
		time.Sleep(time.Second)
		m, err := r.scrape(ctx)
		if err != nil {
			return err
		}
		if int(m[heldMetric]) < calls || int(m[descriptorsMetric]) < 2*r.streams {
			continue
		}
		usage, err := r.server.Usage()
		if err != nil {
			return err
		}
		fmt.Printf("Open at once: %d streams, %.0f held calls, %.0f goroutines, %.0f descriptors, %.0f MiB resident (%d kB a stream).\n",
			r.streams-t.ended(), m[heldMetric], m[goroutinesMetric], m[descriptorsMetric], inMiB(usage.Resident), (usage.Resident-idle)/int64(r.streams)/1000)
		if n := t.ended(); n > 0 {
			return fmt.Errorf("%d streams ended before they were let go", n)
		}
		return nil
	}
	return fmt.Errorf("the server never had %d streams open at once", r.streams)
}
