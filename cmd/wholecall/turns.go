package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/observe/journal"
	"github.com/wholecall/wholecall/internal/offline/explain"
)

type turnsCommand struct {
	journalFlags
	period period
	filter journal.Filter
}

var (
	turnOutcomes = []string{"clean", "mended", "retried", "flagged", "repaired", "refused", "failed", "abandoned"}
	faultOrigins = []string{"provider", "model", "client", "guard"}
)

func newTurnsCommand() *cobra.Command {
	var c turnsCommand
	cmd := &cobra.Command{
		Use:   "turns",
		Short: "List the turns in the journal, newest first",
		Example: `  wholecall turns --since 2h --outcome refused
  wholecall turns --fault truncated --tool write_file --json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := c.settleFilter(); err != nil {
				return err
			}
			return c.read(cmd, func(r *journal.Reader) error { return c.list(cmd, r) })
		},
	}
	c.add(cmd)
	c.period.add(cmd)
	flags := cmd.Flags()
	flags.StringVar((*string)(&c.filter.Outcome), "outcome", "", "only turns with this `OUTCOME`: "+strings.Join(turnOutcomes, ", "))
	flags.StringVar(&c.filter.Fault, "fault", "", "only turns with a fault of this `KIND`, such as cut-stream")
	flags.StringVar((*string)(&c.filter.Origin), "origin", "", "only turns with a fault of this `PARTY`: "+strings.Join(faultOrigins, ", "))
	flags.StringVar(&c.filter.Model, "model", "", "only turns that asked for the model of this `NAME`")
	flags.StringVar(&c.filter.Upstream, "upstream", "", "only turns that tried the upstream of this `NAME`")
	flags.StringVar(&c.filter.Tool, "tool", "", "only turns that delivered, or had a fault in, a call to this `NAME`")
	flags.BoolVar(&c.filter.Partial, "partial", false, "let --fault, --model, --upstream and --tool match any part of a name")
	flags.IntVarP(&c.filter.Limit, "limit", "n", journal.DefaultLimit, "list at most `N` turns")
	flags.StringVar(&c.filter.Cursor, "cursor", "", "go on from the `CURSOR` with which an earlier list ended")
	// These fail only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("outcome", cobra.FixedCompletions(turnOutcomes, cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("origin", cobra.FixedCompletions(faultOrigins, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (c *turnsCommand) settleFilter() error {
	f := &c.filter
	f.Since, f.Until, f.Fault = c.period.since.Time, c.period.until.Time, strings.ToLower(f.Fault)
	f.Outcome, f.Origin = wholecall.Outcome(strings.ToLower(string(f.Outcome))), wholecall.Origin(strings.ToLower(string(f.Origin)))
	switch {
	case f.Outcome != "" && !slices.Contains(turnOutcomes, string(f.Outcome)):
		return fmt.Errorf("--outcome %q: want one of %s", f.Outcome, strings.Join(turnOutcomes, ", "))
	case f.Origin != "" && !slices.Contains(faultOrigins, string(f.Origin)):
		return fmt.Errorf("--origin %q: want one of %s", f.Origin, strings.Join(faultOrigins, ", "))
	case f.Limit < 1 || f.Limit > journal.MaxLimit:
		return fmt.Errorf("--limit must be from 1 to %d; --cursor goes on from there", journal.MaxLimit)
	}
	return c.period.check()
}

func (c *turnsCommand) list(cmd *cobra.Command, r *journal.Reader) error {
	if r == nil {
		return c.print(cmd, journal.Page{Turns: []*wholecall.Report{}}, noTurnsYet)
	}
	page, err := r.List(cmd.Context(), c.filter)
	switch {
	case err != nil:
		return err
	case len(page.Turns) == 0 && c.filter == journal.Filter{Limit: c.filter.Limit, Partial: c.filter.Partial}:
		return c.print(cmd, page, noTurnsYet)
	case len(page.Turns) == 0:
		return c.print(cmd, page, "No turns match. 'wholecall stats' lists the faults, upstreams, models and tools that are recorded.\n")
	}
	if err := c.print(cmd, page, explain.Turns(page.Turns)); err != nil {
		return err
	}
	if page.Next != "" && !c.asJSON {
		cmd.PrintErrf("For older turns, raise --limit or add --cursor %s\n", page.Next)
	}
	return nil
}
