package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/offline/check"
	"github.com/wholecall/wholecall/internal/offline/inspect"
	"github.com/wholecall/wholecall/internal/text/termtext"
	"github.com/wholecall/wholecall/internal/text/textfile"
)

// checkFileLimit leaves room for a stream's framing, which outweighs its content.
const checkFileLimit = 256 << 20

type checkCommand struct {
	options   check.Options
	toolsFile string
	asJSON    bool
}

func newCheckCommand() *cobra.Command {
	var c checkCommand
	cmd := &cobra.Command{
		Use:   "check FILE",
		Short: "Give the verdict on a captured response or on bare arguments",
		Long: `Give the verdict on a captured response or on one call's bare arguments, and
point at the damage. The dialect is detected. FILE may be - for standard input.

The exit status is 0 if nothing is wrong, 1 if a fault was found, even one that
can be mended, and 2 if the input could not be judged.`,
		Example: `  wholecall check response.sse --tools request.json
  echo '{"cmd":"rm -r /srv/app' | wholecall check - --repair`,
		Args: func(_ *cobra.Command, files []string) error {
			if len(files) != 1 {
				return errors.New("check takes one FILE, or - for standard input")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, files []string) error {
			return c.run(files[0], cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&c.toolsFile, "tools", "", "check calls against the tools in `FILE`: a list of them, or a saved request")
	flags.StringVar(&c.options.Tool, "tool", "", "`NAME` of the tool that bare arguments are for")
	flags.StringVar(&c.options.Dialect, "dialect", "", "read FILE as `NAME`: "+strings.Join(inspect.Dialects(), ", ")+" or "+check.Arguments)
	flags.IntVar(&c.options.Cap, "max-tokens", 0, "the request's output token limit, to recognise a response that hit it and does not say so")
	flags.BoolVar(&c.options.Repair, "repair", false, "show what repair would make of truncated calls")
	flags.BoolVar(&c.asJSON, "json", false, "print the report as JSON")
	return cmd
}

func (c *checkCommand) run(file string, stdin io.Reader, stdout io.Writer) error {
	if file == "-" && c.toolsFile == "-" {
		return errors.New("FILE and --tools cannot both be standard input")
	}
	if c.options.Cap < 0 {
		return errors.New("--max-tokens cannot be negative")
	}
	if err := c.loadTools(stdin); err != nil {
		return fmt.Errorf("--tools: %s", termtext.Line(err.Error()))
	}
	data, err := textfile.Read(file, stdin, checkFileLimit)
	if err != nil {
		return err
	}
	c.options.Dialect = strings.ToLower(c.options.Dialect)
	report, err := check.File(data, c.options)
	if err != nil {
		return errors.New(termtext.Line(file + ": " + err.Error()))
	}
	if c.asJSON {
		encoder := json.NewEncoder(stdout)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		err = encoder.Encode(report)
	} else {
		_, err = io.WriteString(stdout, report.Text())
	}
	if err == nil && report.Verdict != check.Whole {
		return errFaultsFound
	}
	return err
}

func (c *checkCommand) loadTools(stdin io.Reader) error {
	if c.toolsFile == "" {
		return nil
	}
	doc, err := textfile.Read(c.toolsFile, stdin, wholecall.DefaultLimits().Request)
	if err != nil {
		return err
	}
	if c.options.Tools, err = check.Tools(doc); err != nil {
		return fmt.Errorf("%s: %w", c.toolsFile, err)
	}
	return nil
}
