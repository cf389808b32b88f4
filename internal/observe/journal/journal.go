// Package journal keeps reports of turns in SQLite or PostgreSQL, and answers
// questions about them.
//
//	Observe ─▶ queue ─▶ writer ─▶ wholecall_turns   a row for each turn     ─▶ List, Get, All
//	                       └────▶ wholecall_totals  sums by minute and hour ─▶ Stats, Timeline
//
// Both tables change in one transaction, when a turn is written and when it
// expires, so the sums always equal the turns that are there.
package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/wholecall/wholecall"
)

// The defaults for Options.
const (
	DefaultRetention = 7 * 24 * time.Hour
	DefaultMaxBytes  = 1 << 30
)

// openWait is how long Open waits to learn whether the database is one that it must refuse.
const openWait = 2 * time.Second

// ErrNoJournal is returned by OpenReader where no journal has been started.
var ErrNoJournal = errors.New("no journal")

// Options set how much a Journal keeps. The zero value is the default in every field.
type Options struct {
	Retention time.Duration // turns older than this are removed
	MaxBytes  int64         // beyond this size, the oldest turns are removed
	Log       *slog.Logger  // hears of outages and drops; nil is silent

	// Shortens applies those limits that are not the defaults to the turns that are there already.
	// Otherwise a turn stays for as long as any writer that has seen it means to keep it.
	Shortens bool
}

// A Journal stores the reports that it observes, and can be queried meanwhile.
type Journal struct {
	*Reader
	writer *writer
}

// Open starts a journal at target, a file path or a postgres:// URL. It fails
// only for what waiting cannot cure: a target that makes no sense, or a database
// that is newer or is no journal. While one is down or full, turns wait in the queue.
func Open(ctx context.Context, target string, o Options) (*Journal, error) {
	if o.Retention < 0 || o.MaxBytes < 0 {
		return nil, errors.New("a journal's retention and size cannot be negative")
	}
	o.Retention = cmp.Or(o.Retention, DefaultRetention)
	o.MaxBytes = cmp.Or(o.MaxBytes, DefaultMaxBytes)
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler)).With("journal", Redact(target))

	b, err := newBackend(target)
	if err != nil {
		return nil, describe(target, err)
	}
	s := &store{backend: b, db: b.open(true), retention: o.Retention, maxBytes: o.MaxBytes, shortens: o.Shortens}
	ctx, cancel := context.WithTimeout(ctx, openWait)
	defer cancel()
	err = s.prepare(ctx)
	if _, refused := errors.AsType[refusal](err); refused {
		return nil, errors.Join(describe(target, err), s.db.Close())
	}
	if err != nil {
		o.Log.Warn("the journal cannot be written yet; turns wait until it can", "error", err)
	}
	return &Journal{
		Reader: &Reader{backend: b, db: b.open(false), target: Redact(target)},
		writer: startWriter(s, o.Log),
	}, nil
}

// Observe queues r to be written. It never blocks: what does not fit is dropped.
func (j *Journal) Observe(r *wholecall.Report) { j.writer.queue.add(r) }

// Dropped returns how many turns have gone unrecorded since Open.
func (j *Journal) Dropped() uint64 { return j.writer.queue.dropped.Load() }

// Flush tries to write every turn observed so far. It returns the database's error if some are still waiting.
func (j *Journal) Flush(ctx context.Context) error { return describe(j.target, j.writer.flush(ctx)) }

// Close writes what is queued, waiting a few seconds at most, and closes the database.
func (j *Journal) Close() error {
	return errors.Join(j.Reader.Close(), describe(j.target, j.writer.close()))
}

// A refusal is a reason not to use a database that will not pass with time.
type refusal string

func (r refusal) Error() string { return string(r) }

// describe names the journal that an error is about.
func describe(target string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("journal %s: %w", Redact(target), err)
}
