package server

import (
	"context"
	"errors"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/wholecall/wholecall/internal/app/config"
)

// Signals are those that Supervise acts on.
var Signals = []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}

// Supervise reloads at each SIGHUP, and shuts down at any other signal or when
// ctx ends. A second such signal cuts the drain short.
func (s *Server) Supervise(ctx context.Context, signals <-chan os.Signal, log *Log, load func() (*config.Settings, error)) error {
	drain := s.first.Drain
	for {
		select {
		case err := <-s.failed:
			return errors.Join(err, s.drain(ctx, drain, signals))
		case <-ctx.Done():
			return s.drain(ctx, drain, signals)
		case signal := <-signals:
			if signal != syscall.SIGHUP {
				return s.drain(ctx, drain, signals)
			}
			if settings, err := s.reload(log, load); err != nil {
				log.Error("reload failed; the old settings stay", "error", err)
			} else {
				drain = settings.Drain
			}
		}
	}
}

func (s *Server) reload(log *Log, load func() (*config.Settings, error)) (*config.Settings, error) {
	settings, err := load()
	if err != nil {
		return nil, err
	}
	restart, err := s.Reload(settings)
	if err != nil {
		return nil, err
	}
	log.Adopt(settings)
	if settings.Policy.Limits.Memory != s.memory {
		s.memory = settings.Policy.Limits.Memory
		settings.LimitHeap()
	}
	if len(restart) > 0 {
		log.Warn("some changes need a restart", "settings", strings.Join(restart, ","))
	}
	log.Info("reloaded")
	return settings, nil
}

func (s *Server) drain(ctx context.Context, limit time.Duration, signals <-chan os.Signal) error {
	s.draining.Store(true)
	s.log.Info("draining; signal again to stop at once", "open", s.open.Load(), "limit", limit.String())
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- s.Shutdown(ctx) }()
	for {
		select {
		case err := <-done:
			return err
		case signal := <-signals:
			if signal != syscall.SIGHUP {
				cancel()
			}
		}
	}
}
