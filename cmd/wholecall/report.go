package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/wholecall/wholecall/internal/app/mock"
	"github.com/wholecall/wholecall/internal/app/version"
	"github.com/wholecall/wholecall/internal/observe/journal"
	"github.com/wholecall/wholecall/internal/offline/report"
	"github.com/wholecall/wholecall/internal/text/textfile"
)

type reportCommand struct {
	journalFlags
	output     string
	keepValues bool
}

func newReportCommand() *cobra.Command {
	var c reportCommand
	cmd := &cobra.Command{
		Use:   "report ID",
		Short: "Write a masked report of one turn, to send to whoever is at fault",
		Long: `Write one Markdown file for a bug tracker: what broke, the events that show it,
and a recording that 'wholecall mock --report' plays again.

It holds no prompt, credential or upstream address. In arguments, text and error
messages, words and numbers are overwritten; lengths, punctuation and markup stay,
and so do the names of the model, the tools and their parameters.`,
		Example: `  wholecall report ID
  wholecall report ID --keep-values --output -`,
		Args: func(_ *cobra.Command, ids []string) error {
			if len(ids) != 1 {
				return errors.New("report takes one ID; 'wholecall turns' lists them")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, ids []string) error {
			return c.read(cmd, func(r *journal.Reader) error { return c.write(cmd, r, ids[0]) })
		},
	}
	c.add(cmd)
	cmd.Flags().StringVarP(&c.output, "output", "o", "", "write to this `FILE`, or - for standard output (default: wholecall-ID.md)")
	cmd.Flags().BoolVar(&c.keepValues, "keep-values", false, "do not mask the values in arguments")
	return cmd
}

func (c *reportCommand) write(cmd *cobra.Command, r *journal.Reader, id string) error {
	turn, err := findTurn(cmd, r, id)
	if err != nil {
		return err
	}
	masked, err := report.New(turn, c.keepValues)
	if err != nil {
		return err
	}
	if masked.Faithful && !masked.Recording.Cured {
		played, err := (&mock.Player{Recording: &masked.Recording}).Judge(cmd.Context())
		masked.Faithful = err == nil && report.Verdict(played) == masked.Recording.Verdict
	}
	markdown, err := masked.Markdown(version.Get().Version)
	if err != nil {
		return err
	}
	if !masked.Faithful {
		cmd.PrintErrln("wholecall: the recording does not get this turn's verdict; if the fault lies in a value, --keep-values keeps it")
	}
	result := struct {
		File     string `json:"file"`
		Verdict  string `json:"verdict"`
		Faithful bool   `json:"faithful"`
		Markdown string `json:"markdown,omitempty"`
	}{cmp.Or(c.output, "wholecall-"+turn.ID+".md"), masked.Recording.Verdict, masked.Faithful, ""}
	if result.File == "-" {
		result.Markdown = string(markdown)
		return c.print(cmd, result, result.Markdown)
	}
	if err := textfile.Write(result.File, markdown); err != nil {
		return err
	}
	return c.print(cmd, result, fmt.Sprintf("Wrote %s: %s. Read it before you send it.\n", result.File, result.Verdict))
}
