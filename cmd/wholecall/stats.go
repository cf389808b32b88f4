package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/wholecall/wholecall/internal/observe/journal"
	"github.com/wholecall/wholecall/internal/offline/explain"
)

type statsCommand struct {
	journalFlags
	period period
	top    int
}

func newStatsCommand() *cobra.Command {
	var c statsCommand
	cmd := &cobra.Command{
		Use:   "stats",
		Short: "Sum up what broke, whose fault it was and what it cost",
		Long: `Sum up the journal: faults by kind and by origin; fault rates by upstream, model
and tool; the turns that were saved; the tokens and time that discarded attempts
took; and the tokens that resuming saved.

A fault counts only against what can have caused it. An outage counts against the
upstream and not the model, and a rejected request against neither. A provider's
own error, such as a rate limit, counts under the upstream's FAILED.

Rates leave out the turns in which there was no reply to judge. The worst rate
comes first, allowing for how few turns it rests on.`,
		Example: "  wholecall stats --since 1d",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if c.top < 1 {
				return errors.New("--top must be at least 1")
			}
			if err := c.period.check(); err != nil {
				return err
			}
			return c.read(cmd, func(r *journal.Reader) error { return c.sum(cmd, r) })
		},
	}
	c.add(cmd)
	c.period.add(cmd)
	cmd.Flags().IntVar(&c.top, "top", 10, "show the worst `N` rows of each table; JSON has all")
	return cmd
}

func (c *statsCommand) sum(cmd *cobra.Command, r *journal.Reader) error {
	if r == nil {
		return c.print(cmd, journal.NoStats(), noTurnsYet)
	}
	stats, err := r.Stats(cmd.Context(), c.period.since.Time, c.period.until.Time)
	if err != nil {
		return err
	}
	if stats.Turns == 0 {
		return c.print(cmd, stats, c.period.nothing())
	}
	return c.print(cmd, stats, explain.Stats(stats, c.top))
}
