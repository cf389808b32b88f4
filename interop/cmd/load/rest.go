package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// holdings are what the server has while no turn is open.
type holdings struct{ goroutines, descriptors, heap float64 }

// The server may end with this much more than it began with. The heap's share covers
// metric labels and the runtime's records of goroutines, which it never frees.
const (
	spareGoroutines  = 2
	spareDescriptors = 2
	spareHeap        = 3 * mebibyte
)

func (h holdings) String() string {
	return fmt.Sprintf("%.0f goroutines, %.0f descriptors, %.1f MiB of heap", h.goroutines, h.descriptors, inMiB(h.heap))
}

func (h holdings) within(most holdings) bool {
	return h.goroutines <= most.goroutines && h.descriptors <= most.descriptors && h.heap <= most.heap
}

// The metrics that are read.
const (
	goroutinesMetric  = "go_goroutines"
	descriptorsMetric = "process_open_fds"
	heapMetric        = "go_memstats_heap_alloc_bytes"
	collectionsMetric = "go_gc_duration_seconds_count"
	heldMetric        = "wholecall_held_calls"
	droppedMetric     = "wholecall_journal_dropped_total"
)

// scrape returns the server's metrics that have no labels.
func (r *rig) scrape(ctx context.Context) (map[string]float64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.server.URL+"/_wholecall/metrics", nil)
	if err != nil {
		return nil, err
	}
	response, err := r.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, 16*mebibyte))
	if err != nil {
		return nil, err
	}
	values := map[string]float64{}
	for line := range strings.SplitSeq(string(text), "\n") {
		name, value, _ := strings.Cut(line, " ")
		if n, err := strconv.ParseFloat(value, 64); err == nil {
			values[name] = n
		}
	}
	for _, name := range []string{goroutinesMetric, descriptorsMetric, heapMetric, collectionsMetric, heldMetric, droppedMetric} {
		if _, ok := values[name]; !ok {
			return nil, fmt.Errorf("the server's metrics lack %s", name)
		}
	}
	return values, nil
}

// atRest closes the idle connections on both sides of the server, and reads its holdings.
// Nothing can order a collection from outside, so it scrapes until the garbage of
// that has caused three, which also empties every sync.Pool, and takes the least seen.
func (r *rig) atRest(ctx context.Context) (holdings, error) {
	const collections, maxScrapes = 3, 20_000
	r.client.CloseIdleConnections()
	r.upstream.server.Config.SetKeepAlivesEnabled(false)
	r.upstream.server.Config.SetKeepAlivesEnabled(true)
	time.Sleep(time.Second)

	least, first := holdings{math.Inf(1), math.Inf(1), math.Inf(1)}, math.Inf(1)
	for range maxScrapes {
		m, err := r.scrape(ctx)
		if err != nil {
			return least, err
		}
		least = holdings{min(least.goroutines, m[goroutinesMetric]), min(least.descriptors, m[descriptorsMetric]), min(least.heap, m[heapMetric])}
		first = min(first, m[collectionsMetric])
		if m[collectionsMetric] >= first+collections {
			return least, nil
		}
	}
	return least, errors.New("the server never collected its garbage")
}

// baseline gives the server a few healthy turns, so that what it sets up once is not taken for a leak.
func (r *rig) baseline(ctx context.Context) (holdings, error) {
	var t tally
	for range 60 {
		j := r.healthyJob()
		t.judge(j, r.ask(ctx, j, nil))
	}
	if err := t.err(); err != nil {
		return holdings{}, err
	}
	return r.atRest(ctx)
}

// returnsTo waits for the server to be back where it began, give or take moreHeap.
func (r *rig) returnsTo(ctx context.Context, before holdings, moreHeap float64) error {
	most := holdings{before.goroutines + spareGoroutines, before.descriptors + spareDescriptors, before.heap + spareHeap + moreHeap}
	deadline := time.Now().Add(2*r.silence + 10*time.Second)
	after, err := r.atRest(ctx)
	for err == nil && !after.within(most) && time.Now().Before(deadline) {
		after, err = r.atRest(ctx)
	}
	if err != nil {
		return err
	}
	fmt.Printf("Before: %v.\nAfter: %v.\n", before, after)
	if !after.within(most) {
		return fmt.Errorf("the server kept more than %v", most)
	}
	return nil
}
