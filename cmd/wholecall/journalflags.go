package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/wholecall/wholecall/internal/app/config"
	"github.com/wholecall/wholecall/internal/observe/journal"
	"github.com/wholecall/wholecall/internal/offline/explain"
	"github.com/wholecall/wholecall/internal/text/termtext"
)

// journalFlags are those of every command that reads the journal.
type journalFlags struct {
	target, configFile string
	asJSON             bool
}

func (f *journalFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.target, "journal", "", "the journal's `PLACE`: a file or a postgres:// URL (default: where serve keeps it)")
	cmd.Flags().StringVar(&f.configFile, "config", "", "take the journal's place from this YAML `FILE`")
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "print the report as JSON")
}

// read runs query on the journal. Until a proxy has made the default journal, that
// is only empty, and query gets nil. One that was named and is missing is an error,
// since a typing slip must not pass for a journal without faults.
func (f *journalFlags) read(cmd *cobra.Command, query func(*journal.Reader) error) (err error) {
	defer func() {
		if _, quiet := errors.AsType[exitStatus](err); err != nil && !quiet {
			err = errors.New(termtext.Block(err.Error()))
		}
	}()
	named, err := config.JournalTarget(f.target, f.configFile, os.Environ())
	if err != nil {
		return err
	}
	if named == config.JournalOff {
		return errors.New("the journal is set to off; name the one to read with --journal")
	}
	target := named
	if target == "" {
		if target, err = journal.DefaultPath(); err != nil {
			return err
		}
	}
	reader, err := journal.OpenReader(cmd.Context(), target)
	switch {
	case errors.Is(err, journal.ErrNoJournal) && named == "":
		return query(nil)
	case errors.Is(err, journal.ErrNoJournal):
		return fmt.Errorf("%w; 'wholecall serve --journal' starts one", err)
	case err != nil:
		return err
	}
	defer reader.Close()
	return query(reader)
}

// print writes value as JSON, or else text.
func (f *journalFlags) print(cmd *cobra.Command, value any, text string) error {
	if f.asJSON {
		return explain.JSON(cmd.OutOrStdout(), value)
	}
	_, err := io.WriteString(cmd.OutOrStdout(), text)
	return err
}

const (
	noTurnsYet     = "No turns are recorded yet. Send some through 'wholecall serve' or 'wholecall run'.\n"
	noTurnsInRange = "No turns are recorded for that time.\n"
)

// A period is the flags --since and --until.
type period struct{ since, until momentFlag }

func (p *period) add(cmd *cobra.Command) {
	cmd.Flags().Var(&p.since, "since", "only turns from this time on: an age such as 90m or 2d, or 2026-03-01, or '2026-03-01 14:30'")
	cmd.Flags().Var(&p.until, "until", "only turns before this time")
}

func (p *period) check() error {
	if !p.until.IsZero() && !p.since.Before(p.until.Time) {
		return errors.New("--since must be earlier than --until")
	}
	return nil
}

// nothing says that the period has no turns.
func (p *period) nothing() string {
	if p.since.IsZero() && p.until.IsZero() {
		return noTurnsYet
	}
	return noTurnsInRange
}

// A momentFlag is a time, given as an age or as a date. Without a zone it is local.
type momentFlag struct{ time.Time }

func (m *momentFlag) Type() string { return "TIME" }

func (m *momentFlag) String() string {
	if m.IsZero() {
		return ""
	}
	return m.Format(time.RFC3339Nano)
}

func (m *momentFlag) Set(text string) error {
	text = strings.TrimSpace(text)
	if age, ok := parseAge(strings.ToLower(text)); ok {
		m.Time = time.Now().Add(-age)
		return nil
	}
	text = strings.Replace(strings.ToUpper(text), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			m.Time = t
			return nil
		}
	}
	return errors.New("want an age such as 90m or 2d, or a time such as 2026-03-01, '2026-03-01 14:30' or 2026-03-01T14:30:00Z")
}

// parseAge reads a duration that may start with a number of days.
func parseAge(text string) (time.Duration, bool) {
	const mostDays = 36_500
	var days float64
	if number, rest, found := strings.Cut(text, "d"); found {
		var err error
		if days, err = strconv.ParseFloat(number, 64); err != nil {
			return 0, false
		}
		text = cmp.Or(rest, "0")
	}
	age, err := time.ParseDuration(text)
	return age + time.Duration(days*24*float64(time.Hour)), err == nil && age >= 0 && days >= 0 && days <= mostDays
}

func writesToTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
