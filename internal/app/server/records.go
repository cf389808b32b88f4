package server

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/app/config"
	"github.com/wholecall/wholecall/internal/observe/journal"
	"github.com/wholecall/wholecall/internal/observe/metrics"
	"github.com/wholecall/wholecall/internal/observe/tracing"
)

// records is everything that hears of a finished turn.
type records struct {
	log       *slog.Logger
	journal   *journal.Journal // nil if none is kept
	tracer    *tracing.Tracer  // nil unless OTEL_* asks for one
	metrics   *metrics.Metrics
	observers []wholecall.Observer
}

func openRecords(ctx context.Context, settings *config.Settings, log *slog.Logger, version string, held func() []wholecall.HeldCall) (*records, error) {
	r := &records{log: log, observers: []wholecall.Observer{newTurnLog(log)}}
	var err error
	if r.journal, err = openJournal(ctx, settings, log); err != nil {
		if settings.Journal != "" {
			return nil, err
		}
		log.Warn("serving without a journal; set journal to another place, or to off", "error", err)
	}
	sources := metrics.Sources{Held: held}
	if r.journal != nil {
		sources.JournalDropped = r.journal.Dropped
		r.observers = append(r.observers, r.journal)
	}
	r.metrics = metrics.New(sources)
	r.observers = append(r.observers, r.metrics)

	// The OTEL_* variables are often meant for the agent, so they never stop the proxy.
	if r.tracer, err = tracing.Start(ctx, version); err != nil {
		log.Warn("serving without traces", "error", err)
	} else if r.tracer != nil {
		r.observers = append(r.observers, r.tracer)
	}
	return r, nil
}

func openJournal(ctx context.Context, settings *config.Settings, log *slog.Logger) (j *journal.Journal, err error) {
	target := settings.Journal
	switch target {
	case config.JournalOff:
		return nil, nil
	case "":
		if target, err = journal.DefaultPath(); err != nil {
			return nil, err
		}
	}
	log.Debug("opening the journal", "journal", journal.Redact(target))
	return journal.Open(ctx, target, journal.Options{
		Retention: settings.JournalRetention,
		MaxBytes:  int64(settings.JournalSize),
		Shortens:  settings.IsService,
		Log:       log,
	})
}

func (r *records) Observe(report *wholecall.Report) {
	for _, observer := range r.observers {
		observer.Observe(report)
	}
}

func (r *records) unguarded(request *http.Request, why string) {
	if why != "" {
		r.log.Warn("forwarding a request unguarded, since " + why)
	}
	for _, observer := range r.observers {
		if counter, ok := observer.(interface{ Unguarded(*http.Request, string) }); ok {
			counter.Unguarded(request, why)
		}
	}
}

func (r *records) close(ctx context.Context) {
	if r.journal != nil {
		if err := r.journal.Close(); err != nil {
			r.log.Warn("closing the journal", "error", err)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	if err := r.tracer.Shutdown(ctx); err != nil {
		r.log.Warn("exporting the last traces", "error", err)
	}
}
