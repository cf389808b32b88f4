package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/observe/journal"
	"github.com/wholecall/wholecall/internal/offline/explain"
	"github.com/wholecall/wholecall/internal/text/termtext"
)

type showCommand struct {
	journalFlags
	raw  bool
	part explain.Part
}

func newShowCommand() *cobra.Command {
	var c showCommand
	cmd := &cobra.Command{
		Use:   "show ID",
		Short: "Show one turn: each attempt, its damage, and what the client got",
		Long: `Show one turn: each attempt with its damage pointed at, whose fault that was,
what it cost, and what the client got. The start of an id will do.

--raw prints the first response that had a fault, for 'wholecall check' or a bug
report. It is as it came, but for asterisks over any credential or echoed prompt.
On a terminal, control characters are escaped.`,
		Example: `  wholecall show ID --raw --attempt 2 > response.sse
  wholecall show ID --raw --tools > tools.json
  wholecall check response.sse --tools tools.json`,
		Args: func(_ *cobra.Command, ids []string) error {
			if len(ids) != 1 {
				return errors.New("show takes one ID; 'wholecall turns' lists them")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, ids []string) error {
			switch {
			case cmd.Flags().Changed("attempt") && c.part.Attempt < 1:
				return errors.New("--attempt counts from 1")
			case c.part != explain.Part{} && !c.raw:
				return errors.New("--attempt, --sent, --request and --tools choose what --raw prints; add --raw")
			}
			return c.read(cmd, func(r *journal.Reader) error { return c.show(cmd, r, ids[0]) })
		},
	}
	c.add(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&c.raw, "raw", false, "print bytes as they were on the wire")
	flags.IntVar(&c.part.Attempt, "attempt", 0, "with --raw: the response to attempt `N`")
	flags.BoolVar(&c.part.Sent, "sent", false, "with --raw: what the client got")
	flags.BoolVar(&c.part.Request, "request", false, "with --raw: the request, if prompts were captured")
	flags.BoolVar(&c.part.Tools, "tools", false, "with --raw: the declared tools, for check --tools")
	cmd.MarkFlagsMutuallyExclusive("attempt", "sent", "request", "tools")
	cmd.MarkFlagsMutuallyExclusive("raw", "json")
	return cmd
}

func (c *showCommand) show(cmd *cobra.Command, r *journal.Reader, id string) error {
	report, err := findTurn(cmd, r, id)
	if err != nil {
		return err
	}
	if !c.raw {
		story := explain.Read(report)
		return c.print(cmd, story, story.Text())
	}
	body, err := explain.Export(report, c.part)
	if err != nil {
		return err
	}
	if body.Clipped {
		cmd.PrintErrln("wholecall: this body was too large to keep; here is its start")
	}
	if writesToTerminal(cmd.OutOrStdout()) {
		body.Bytes = []byte(termtext.Block(string(body.Bytes)))
	}
	_, err = cmd.OutOrStdout().Write(body.Bytes)
	return err
}

// findTurn is Get with advice. r is nil if there is no journal yet.
func findTurn(cmd *cobra.Command, r *journal.Reader, id string) (*wholecall.Report, error) {
	if r == nil {
		return nil, errors.New("no turns are recorded yet; if the proxy keeps its journal elsewhere, give --journal")
	}
	report, err := r.Get(cmd.Context(), id)
	if errors.Is(err, journal.ErrNotFound) {
		return nil, fmt.Errorf("%w; it may have expired, and 'wholecall turns' lists those that are kept", err)
	}
	return report, err
}
