package server

import (
	"context"
	"fmt"
	"hash/maphash"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/app/config"
	"github.com/wholecall/wholecall/internal/text/termtext"
)

// A Log is a logger made to the log_* settings.
type Log struct {
	*slog.Logger
	level slog.LevelVar
	file  *os.File
}

// OpenLog returns a Log that writes to the settings' file, or else to fallback.
func OpenLog(settings *config.Settings, fallback io.Writer) (*Log, error) {
	l, out := new(Log), fallback
	if path := settings.LogFile; path != "" {
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if err == nil {
			l.file, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		}
		if err != nil {
			return nil, fmt.Errorf("log_file: %w", err)
		}
		out = l.file
	}
	options := &slog.HandlerOptions{Level: &l.level}
	if settings.LogFormat == "json" {
		l.Logger = slog.New(slog.NewJSONHandler(out, options))
	} else {
		l.Logger = slog.New(slog.NewTextHandler(out, options))
	}
	l.Adopt(settings)
	return l, nil
}

// Adopt takes the level from settings, and logs their warnings.
func (l *Log) Adopt(settings *config.Settings) {
	_ = l.level.UnmarshalText([]byte(settings.LogLevel)) // config allows only slog's names
	for _, warning := range settings.Warnings {
		l.Warn(warning)
	}
}

// Close closes the log's file, if it has one.
func (l *Log) Close() error {
	if l.file == nil {
		return nil
	}
	return l.file.Close()
}

// A turnLog writes one line for each turn that is not clean, and one for each new warning.
type turnLog struct {
	log    *slog.Logger
	seed   maphash.Seed
	warned *lru.Cache[uint64, struct{}]
}

func newTurnLog(log *slog.Logger) *turnLog {
	warned, _ := lru.New[uint64, struct{}](1024) // fails only for a size below 1
	return &turnLog{log: log, seed: maphash.MakeSeed(), warned: warned}
}

func (t *turnLog) Observe(r *wholecall.Report) {
	for _, warning := range r.Warnings {
		if seen, _ := t.warned.ContainsOrAdd(maphash.String(t.seed, warning), struct{}{}); !seen {
			t.log.Warn(clip(warning), "turn", r.ID)
		}
	}
	level := slog.LevelWarn
	switch r.Outcome {
	case wholecall.Clean:
		level = slog.LevelDebug
	case wholecall.Mended, wholecall.Retried, wholecall.Abandoned:
		level = slog.LevelInfo
	}
	if ctx := context.Background(); t.log.Enabled(ctx, level) {
		t.log.LogAttrs(ctx, level, "turn", turnAttrs(r)...)
	}
}

func turnAttrs(r *wholecall.Report) []slog.Attr {
	var tools []string
	for _, f := range r.Faults {
		if f.Tool != "" && !slices.Contains(tools, f.Tool) {
			tools = append(tools, f.Tool)
		}
	}
	held := 0
	for _, a := range r.Attempts {
		held = max(held, a.HeldBytes)
	}
	wasted, _ := r.Wasted()
	attrs := []slog.Attr{
		slog.String("turn", r.ID),
		slog.String("outcome", string(r.Outcome)),
		slog.String("faults", strings.Join(r.FaultKinds(), ",")),
		slog.String("tool", clip(strings.Join(tools, ","))),
		slog.Int("attempts", len(r.Attempts)),
		slog.Int("held_bytes", held),
		slog.Int("wasted_tokens", wasted),
		slog.String("model", clip(r.Model)),
		slog.String("upstream", r.Upstream),
		slog.Int("status", r.Status),
	}
	if r.Message != "" {
		attrs = append(attrs, slog.String("message", clip(r.Message)))
	}
	return attrs
}

// clip bounds text that a client or a model chose.
func clip(text string) string { return termtext.Clip(text, 1000) }
