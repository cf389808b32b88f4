package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/wholecall/wholecall/internal/app/probe"
	"github.com/wholecall/wholecall/internal/offline/explain"
	"github.com/wholecall/wholecall/internal/text/termtext"
)

type probeCommand struct {
	probe.Options
	servers        probe.Servers
	asJSON, dryRun bool
}

func newProbeCommand() *cobra.Command {
	var c probeCommand
	cmd := &cobra.Command{
		Use:   "probe --upstream URL --model MODEL",
		Short: "Grade a server's tool calling, and suggest settings",
		Long: `Send a server real requests whose right calls are known, streamed and not, and show
how many arrive right without and with wholecall, what went wrong, and what to set.
If streams have faults, it tries other settings too, and names the best.
The requests cost tokens; --dry-run says how many.

Repeat --upstream or --model to compare several. The exit status is 1 if a server has
more faults than --tolerate allows, and 2 if one could not be probed.`,
		Example: `  wholecall probe --upstream http://127.0.0.1:11434 --model qwen3 --model llama3.2
  wholecall probe --upstream https://api.openai.com/v1 --model gpt-5-mini --key-env OPENAI_API_KEY`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&c.servers.URLs, "upstream", nil, "base `URL` of a server")
	flags.StringArrayVar(&c.servers.Models, "model", nil, "`MODEL` to ask for: one for all servers, or one for each")
	flags.StringArrayVar(&c.servers.Dialects, "dialect", nil, "`API` to speak, for all or for each: "+strings.Join(probe.Dialects, ", ")+" (default chat)")
	flags.StringArrayVar(&c.servers.KeyNames, "key-env", nil, "`NAME` of the variable that holds the API key: one for each --upstream, with - for none")
	flags.IntVar(&c.Rounds, "rounds", 3, "send each case `N` times, streamed and not")
	flags.IntVar(&c.Concurrency, "concurrency", 4, "keep `N` requests under way on each server")
	flags.IntVar(&c.MaxTokens, "max-tokens", 2048, "limit each reply to `N` tokens")
	flags.DurationVar(&c.Silence, "max-silence", 2*time.Minute, "longest wait for a server's next byte")
	flags.Float64Var(&c.Tolerate, "tolerate", 0, "`SHARE` of trials, from 0 to 1, that may have a fault with exit status 0")
	flags.BoolVar(&c.dryRun, "dry-run", false, "say what would be spent, and send nothing")
	flags.BoolVar(&c.asJSON, "json", false, "print the results as JSON")
	return cmd
}

func (c *probeCommand) run(cmd *cobra.Command) error {
	targets, err := c.servers.Targets(os.Getenv)
	if err = errors.Join(err, c.Validate()); err != nil {
		return err
	}
	healthy, most := c.Estimate()
	plan := fmt.Sprintf("This costs each server about %s.\nIf every turn is retried in full: %s.\n", healthy, most)
	switch out := cmd.OutOrStdout(); {
	case c.dryRun && c.asJSON:
		return explain.JSON(out, map[string]probe.Spending{"healthy": healthy, "most": most})
	case c.dryRun:
		_, err = io.WriteString(out, plan)
		return err
	}
	cmd.PrintErr(plan)

	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	c.Progress = showProgress(cmd.ErrOrStderr())
	report := probe.Run(ctx, targets, c.Options)
	cmd.PrintErrln()
	if c.asJSON {
		err = explain.JSON(cmd.OutOrStdout(), report)
	} else {
		_, err = io.WriteString(cmd.OutOrStdout(), report.Text())
	}
	for _, s := range report.Servers {
		if s.Error != "" {
			err = errors.Join(err, errors.New(termtext.Line(s.Upstream+": "+s.Error)))
		}
	}
	if err == nil && slices.ContainsFunc(report.Servers, func(s probe.Result) bool { return !s.Passed }) {
		return errFaultsFound
	}
	return err
}

// showProgress rewrites one line on a terminal, and elsewhere writes one for each tenth.
func showProgress(w io.Writer) func(done, total int) {
	onTerminal := writesToTerminal(w)
	return func(done, total int) {
		switch {
		case onTerminal:
			fmt.Fprintf(w, "\r%d of %d trials", done, total)
		case done*10/total > (done-1)*10/total:
			fmt.Fprintf(w, "%d of %d trials\n", done, total)
		}
	}
}
