package journal

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"
)

const (
	batchDelay   = 200 * time.Millisecond
	retryDelay   = time.Second      // while the database takes nothing
	writeWait    = 30 * time.Second // for one batch or one step of expiry
	closeWait    = 5 * time.Second
	warnInterval = time.Minute

	// sweepInterval is the least time between two looks at what has grown old,
	// and sweepPause lets other processes write between two steps of expiry.
	sweepInterval = time.Minute
	sweepPause    = 20 * time.Millisecond
)

// A writer owns the goroutine that moves turns from the queue to the store.
type writer struct {
	queue   *queue
	flushes chan chan error
	stop    chan struct{}
	done    chan struct{}
	close   func() error

	// The rest belongs to the goroutine.
	store   *store
	packer  packer
	batch   []record // taken from the queue, and not yet written
	log     *slog.Logger
	sweep   *time.Timer
	sweepAt time.Time // when sweep fires; zero if it is not set
	warned  time.Time
	told    uint64 // the drops that have been logged
	cause   error  // of the latest drop that has not been logged
	outage  bool   // the latest write failed, so turns are waiting
}

func startWriter(s *store, log *slog.Logger) *writer {
	w := &writer{
		queue: newQueue(), store: s, log: log,
		flushes: make(chan chan error), stop: make(chan struct{}), done: make(chan struct{}),
		sweep: time.NewTimer(0), sweepAt: time.Now(),
	}
	ctx, cancel := context.WithCancel(context.Background())
	w.close = sync.OnceValue(func() error {
		defer cancel()
		defer time.AfterFunc(closeWait, cancel).Stop()
		w.queue.close()
		close(w.stop)
		<-w.done
		return s.db.Close()
	})
	go w.run(ctx)
	return w
}

func (w *writer) flush(ctx context.Context) error {
	result := make(chan error, 1)
	select {
	case w.flushes <- result:
	case <-w.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// run sleeps while there is nothing to write and nothing is due to expire.
func (w *writer) run(ctx context.Context) {
	defer close(w.done)
	defer w.sweep.Stop()
	var due <-chan time.Time
	for {
		started, filled := w.queue.started, w.queue.filled
		if w.outage { // only time makes another try worth while
			started, filled = nil, nil
		}
		var result chan error
		select {
		case <-w.sweep.C:
			w.expire(ctx)
			continue
		case <-started:
			due = time.After(batchDelay)
			continue
		case <-due:
		case <-filled:
		case result = <-w.flushes:
		case <-w.stop:
			if err := w.drain(ctx); err != nil {
				w.drop(len(w.batch)+w.queue.length(), err)
			}
			w.warnOfDrops(0)
			return
		}
		err := w.drain(ctx)
		w.noteOutage(err)
		w.warnOfDrops(warnInterval)
		if err != nil {
			due = time.After(retryDelay)
		} else if w.queue.length() > 0 {
			due = time.After(batchDelay)
		}
		if result != nil {
			result <- err
		}
	}
}

// drain writes the turns that are waiting now. If the database takes no more, it returns the error and the rest go on waiting.
func (w *writer) drain(ctx context.Context) error {
	for waiting := w.queue.length(); ; {
		if err := w.writeBatch(ctx); err != nil || waiting == 0 {
			return err
		}
		room := min(batchBytes, w.store.maxBytes/32)
		for ; waiting > 0 && len(w.batch) < batchTurns && room >= 0; waiting-- {
			if rec, err := w.packer.pack(w.queue.take(), w.store.maxBytes/4); err != nil {
				w.drop(1, err)
			} else {
				w.batch = append(w.batch, rec)
				room -= rowSize(rec.labels, rec.summary, len(rec.wire))
			}
		}
	}
}

// writeBatch writes ever smaller parts of the batch until the records that the database rejects stand alone.
func (w *writer) writeBatch(ctx context.Context) error {
	for n := len(w.batch); n > 0; {
		limited, cancel := context.WithTimeout(ctx, writeWait)
		err := w.store.insert(limited, w.batch[:n])
		cancel()
		_, refused := errors.AsType[refusal](err)
		switch {
		case err == nil:
			for _, rec := range w.batch[:n] {
				w.sweepBy(time.Unix(0, rec.start).Add(w.store.retention))
			}
		case refused || n == 1 && w.store.badRecord(err): // waiting would not help
			w.drop(n, err)
		case w.store.badRecord(err):
			n /= 2
			continue
		default:
			return err
		}
		w.batch = w.batch[n:]
		n = min(2*n, len(w.batch))
	}
	w.batch = nil
	return nil
}

// noteOutage logs the start and the end of a time in which nothing can be written.
func (w *writer) noteOutage(err error) {
	switch {
	case err != nil && !w.outage:
		w.log.Warn("the journal cannot be written; turns wait until it can", "error", err)
	case err == nil && w.outage:
		w.log.Info("the journal is being written again", "dropped", w.queue.dropped.Load())
	}
	w.outage = err != nil
}

func (w *writer) drop(turns int, cause error) {
	w.queue.dropped.Add(uint64(turns))
	w.cause = cause
}

// warnOfDrops logs the drops since the last warning, unless that is more recent than interval.
func (w *writer) warnOfDrops(interval time.Duration) {
	dropped := w.queue.dropped.Load()
	if dropped == w.told || time.Since(w.warned) < interval {
		return
	}
	if w.cause == nil {
		w.cause = errors.New("too many turns were waiting to be written")
	}
	w.log.Warn("the journal dropped turns", "dropped", dropped-w.told, "error", w.cause)
	w.warned, w.told, w.cause = time.Now(), dropped, nil
}

// expire takes one step, so that new turns are written between steps.
func (w *writer) expire(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, writeWait)
	defer cancel()
	w.sweepAt = time.Time{}
	now := time.Now()
	next, err := w.store.expire(ctx, now)
	switch {
	case err != nil:
		w.log.Debug("old turns could not be removed from the journal", "error", err)
		w.sweepBy(now.Add(sweepInterval))
	case next.IsZero():
	case !next.After(now):
		w.sweepBy(time.Now().Add(sweepPause))
	default:
		rest := min(sweepInterval, w.store.retention/10)
		w.sweepBy(now.Add(max(next.Sub(now), rest)))
	}
}

// sweepBy makes sure that expire runs no later than at.
func (w *writer) sweepBy(at time.Time) {
	if w.sweepAt.IsZero() || at.Before(w.sweepAt) {
		w.sweepAt = at
		w.sweep.Reset(time.Until(at))
	}
}
