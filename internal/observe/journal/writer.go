package journal

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/wholecall/wholecall"
)

const (
	batchDelay   = 200 * time.Millisecond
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
	log     *slog.Logger
	sweep   *time.Timer
	sweepAt time.Time // when sweep fires; zero if it is not set
	warned  time.Time
	told    uint64 // the drops that have been logged
	cause   error  // of the latest drop that has not been logged
	outage  bool   // one has been logged, and its end has not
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
		var result chan error
		select {
		case <-w.sweep.C:
			w.expire(ctx)
			continue
		case <-w.queue.started:
			due = time.After(batchDelay)
			continue
		case <-due:
		case <-w.queue.filled:
		case result = <-w.flushes:
		case <-w.stop:
			w.warnOfDrops(w.drain(ctx), 0)
			return
		}
		err := w.drain(ctx)
		w.warnOfDrops(err, warnInterval)
		if result != nil {
			result <- err
		}
	}
}

// drain writes or drops all that is queued, and returns the error of a database that took no more.
func (w *writer) drain(ctx context.Context) error {
	reports := w.queue.take()
	for len(reports) > 0 {
		var batch []record
		batch, reports = w.nextBatch(reports)
		if err := w.write(ctx, batch); err != nil {
			w.drop(len(reports), err)
			return err
		}
	}
	return nil
}

func (w *writer) nextBatch(reports []*wholecall.Report) (batch []record, rest []*wholecall.Report) {
	batch = make([]record, 0, min(len(reports), batchTurns))
	room := min(batchBytes, w.store.maxBytes/32)
	for len(reports) > 0 && len(batch) < batchTurns && room >= 0 {
		if rec, err := w.packer.pack(reports[0], w.store.maxBytes/4); err != nil {
			w.drop(1, err)
		} else {
			batch = append(batch, rec)
			room -= rowSize(rec.labels, rec.summary, len(rec.wire))
		}
		reports[0], reports = nil, reports[1:]
	}
	return batch, reports
}

// write halves a batch until the records that the database rejects stand alone.
func (w *writer) write(ctx context.Context, batch []record) error {
	if len(batch) == 0 {
		return nil
	}
	limited, cancel := context.WithTimeout(ctx, writeWait)
	defer cancel()
	err := w.store.insert(limited, batch)
	switch {
	case err == nil:
		w.wrote(batch)
		return nil
	case !w.store.badRecord(err):
		w.drop(len(batch), err)
		return err
	case len(batch) == 1:
		w.drop(1, err)
		return nil
	}
	half := len(batch) / 2
	if err := w.write(ctx, batch[:half]); err != nil {
		w.drop(len(batch)-half, err)
		return err
	}
	return w.write(ctx, batch[half:])
}

func (w *writer) wrote(batch []record) {
	if w.outage {
		w.outage = false
		w.log.Info("the journal is being written again", "dropped", w.queue.dropped.Load())
	}
	oldest := batch[0].start
	for _, rec := range batch {
		oldest = min(oldest, rec.start)
	}
	w.sweepBy(time.Unix(0, oldest).Add(w.store.retention))
}

func (w *writer) drop(turns int, cause error) {
	w.queue.dropped.Add(uint64(turns))
	w.cause = cause
}

// warnOfDrops logs the drops since the last warning, unless that is more recent than interval.
func (w *writer) warnOfDrops(outage error, interval time.Duration) {
	dropped := w.queue.dropped.Load()
	if dropped == w.told || time.Since(w.warned) < interval {
		return
	}
	if w.cause == nil {
		w.cause = errors.New("turns come faster than they can be written")
	}
	w.log.Warn("the journal dropped turns", "dropped", dropped-w.told, "error", w.cause)
	w.warned, w.told, w.cause, w.outage = time.Now(), dropped, nil, outage != nil
}

// expire takes one step, so that new turns are written between steps.
func (w *writer) expire(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, writeWait)
	defer cancel()
	w.sweepAt = time.Time{}
	now := time.Now()
	more, oldest, err := w.store.expire(ctx, now)
	switch {
	case err != nil:
		w.log.Debug("old turns could not be removed from the journal", "error", err)
		w.sweepBy(now.Add(sweepInterval))
	case more:
		w.sweepBy(time.Now().Add(sweepPause))
	case !oldest.IsZero():
		rest := min(sweepInterval, w.store.retention/10)
		w.sweepBy(now.Add(max(oldest.Add(w.store.retention).Sub(now), rest)))
	}
}

// sweepBy makes sure that expire runs no later than at.
func (w *writer) sweepBy(at time.Time) {
	if w.sweepAt.IsZero() || at.Before(w.sweepAt) {
		w.sweepAt = at
		w.sweep.Reset(time.Until(at))
	}
}
