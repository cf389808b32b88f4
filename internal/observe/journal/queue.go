package journal

import (
	"sync"
	"sync/atomic"

	"github.com/wholecall/wholecall"
)

const (
	maxQueueTurns = 16 << 10
	maxQueueBytes = 64 << 20

	// A batch is written as soon as it has this many turns or bytes.
	batchTurns = 1024
	batchBytes = 4 << 20
)

// A queue carries reports from any goroutine to the writer.
type queue struct {
	started, filled chan struct{} // a batch has got its first turn; is full
	dropped         atomic.Uint64

	mu      sync.Mutex // guards the rest
	reports []*wholecall.Report
	bytes   int
	closed  bool
}

func newQueue() *queue {
	return &queue{started: make(chan struct{}, 1), filled: make(chan struct{}, 1)}
}

func (q *queue) add(r *wholecall.Report) {
	size := weigh(r)
	q.mu.Lock()
	defer q.mu.Unlock()
	// One turn may exceed the limit if little else is waiting, or the largest could never be kept.
	fits := q.bytes+size <= maxQueueBytes || q.bytes < batchBytes
	if !fits && r.Wire != nil {
		r = withoutWire(r, "the journal was falling behind")
		size = weigh(r)
		fits = q.bytes+size <= maxQueueBytes
	}
	if !fits || q.closed || len(q.reports) == maxQueueTurns {
		q.dropped.Add(1)
		return
	}
	q.reports, q.bytes = append(q.reports, r), q.bytes+size
	if len(q.reports) == 1 {
		signal(q.started)
	}
	if len(q.reports) >= batchTurns || q.bytes >= batchBytes {
		signal(q.filled)
	}
}

func (q *queue) length() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.reports)
}

// take removes the oldest report. There must be one.
func (q *queue) take() *wholecall.Report {
	q.mu.Lock()
	defer q.mu.Unlock()
	r := q.reports[0]
	q.reports[0], q.reports, q.bytes = nil, q.reports[1:], q.bytes-weigh(r)
	return r
}

func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// weigh estimates the memory that r keeps alive.
func weigh(r *wholecall.Report) int {
	const perItem = 128
	size := perItem*(2+len(r.Faults)+len(r.Calls)+len(r.Attempts)) + len(r.Model) + len(r.Message) + len(r.TraceState)
	for _, f := range r.Faults {
		size += len(f.Tool) + len(f.Detail) + len(f.Path)
	}
	for _, c := range r.Calls {
		size += len(c.ID) + len(c.Name)
	}
	for _, a := range r.Attempts {
		size += len(a.Reason)
	}
	for _, warning := range r.Warnings {
		size += len(warning)
	}
	if w := r.Wire; w != nil {
		size += len(w.Request) + len(w.Sent.Bytes)
		for _, body := range w.Responses {
			size += len(body.Bytes)
		}
		for _, tool := range w.Tools {
			size += len(tool.Name) + len(tool.Schema) + len(tool.Grammar.Definition)
		}
	}
	return size
}
