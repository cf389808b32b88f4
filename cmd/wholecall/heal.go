package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/offline/heal"
	"github.com/wholecall/wholecall/internal/text/termtext"
	"github.com/wholecall/wholecall/internal/text/textfile"
)

const healFileLimit = 256 << 20

type healCommand struct {
	options  heal.Options
	patterns []string
	cures    []string
	refusal  string
	output   string
	inPlace  bool
	asJSON   bool
}

func newHealCommand() *cobra.Command {
	var c healCommand
	cmd := &cobra.Command{
		Use:   "heal FILE",
		Short: "Mend a saved conversation that a provider refuses",
		Long: `Mend a saved request or list of messages, in JSON or JSON Lines, and list the
changes. What the proxy added when it recovered a turn is taken out too.
The dialect is detected. FILE may be - for standard input.

FILE may also be a session log of Claude Code or Codex; close that program first.
A log is also cured of what its provider always refuses, and of the refusal
that it ends in. Lines that need no change stay as they are.

The result goes to standard output, and the list then to standard error.
The exit status is 0 if the conversation was healthy, 1 if it was changed,
and 2 if it could not be read or written.`,
		Example: `  wholecall heal session.json -o healed.json
  wholecall heal session.jsonl --rollback --in-place
  wholecall heal request.json --refusal 'text content blocks must be non-empty'
  wholecall heal ~/.claude/projects/PROJECT/SESSION.jsonl --in-place`,
		Args: func(_ *cobra.Command, files []string) error {
			if len(files) != 1 {
				return errors.New("heal takes one FILE, or - for standard input")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, files []string) error { return c.run(cmd, files[0]) },
	}
	flags := cmd.Flags()
	flags.BoolVar(&c.options.Rollback, "rollback", false, "return to the last valid checkpoint, and write what is removed to a file beside the result")
	flags.StringVarP(&c.output, "output", "o", "", "write the result to `FILE`")
	flags.BoolVar(&c.inPlace, "in-place", false, "replace FILE, and keep its old contents in FILE.bak")
	flags.StringVar(&c.options.Dialect, "dialect", "", "read FILE as `NAME`: chat, responses, anthropic, gemini, ollama, bedrock or interactions")
	flags.StringArrayVar(&c.patterns, "drop-errors", nil, "remove model messages that hold only text matching `REGEXP`; may be repeated")
	flags.StringArrayVar(&c.cures, "cure", nil, "also apply the cure `KIND`: "+strings.Join(history.CureKinds[1:], ", ")+"; may be repeated")
	flags.StringVar(&c.refusal, "refusal", "", "also apply the cure for a provider's error, given as its `TEXT` or JSON")
	flags.BoolVar(&c.asJSON, "json", false, "list the changes as JSON")
	return cmd
}

// prepareCures reads --cure and --refusal.
func (c *healCommand) prepareCures() error {
	if c.options.Rollback && (len(c.cures) > 0 || c.refusal != "") {
		return errors.New("--rollback mends nothing, so it cannot be combined with --cure or --refusal")
	}
	for _, name := range c.cures {
		kind := strings.ToLower(name)
		if !slices.Contains(history.CureKinds, kind) {
			kind = "history-" + kind
		}
		if !slices.Contains(history.CureKinds, kind) {
			return fmt.Errorf("--cure: no cure is named %q; there are %s", name, strings.Join(history.CureKinds[1:], ", "))
		}
		c.options.Cures = append(c.options.Cures, core.Cure{Kind: core.FaultKind(kind)})
	}
	if c.refusal == "" {
		return nil
	}
	c.options.Refusal = apierr.ReadHTTP(http.StatusBadRequest, []byte(c.refusal)).Cures
	if c.options.Refusal == nil {
		return errors.New("--refusal: this error is about money, policy, size or the model's own output, which no change to the history cures")
	}
	return nil
}

// prepare checks the flags. Afterwards c.output names the file to write, or is empty for standard output.
func (c *healCommand) prepare(file string) error {
	if c.inPlace && (c.output != "" || file == "-") {
		return errors.New("--in-place needs a FILE, and cannot be combined with --output")
	}
	if c.output == "-" {
		c.output = ""
	}
	if c.options.Rollback && len(c.patterns) > 0 {
		return errors.New("--rollback mends nothing, so it cannot be combined with --drop-errors")
	}
	if c.options.Rollback && file == "-" && c.output == "" {
		return errors.New("--rollback on standard input needs --output, to keep what it removes beside that file")
	}
	for _, pattern := range c.patterns {
		compiled, err := regexp.Compile(pattern)
		if err != nil {
			return fmt.Errorf("--drop-errors: %w", err)
		}
		if pattern == "" {
			return errors.New("--drop-errors: an empty pattern would remove every answer")
		}
		c.options.DropErrors = append(c.options.DropErrors, compiled)
	}
	c.options.Dialect = strings.ToLower(c.options.Dialect)
	if c.inPlace {
		c.output = file
	}
	if target, err := os.Stat(c.output); err == nil {
		if !target.Mode().IsRegular() {
			return fmt.Errorf("cannot replace %s, which is not a regular file", c.output)
		}
		if source, err := os.Stat(file); err == nil && !c.inPlace && os.SameFile(source, target) {
			return errors.New("--output names FILE itself; use --in-place to replace it")
		}
	}
	return nil
}

func (c *healCommand) run(cmd *cobra.Command, file string) error {
	if err := cmp.Or(c.prepare(file), c.prepareCures()); err != nil {
		return err
	}
	data, err := textfile.Read(file, cmd.InOrStdin(), healFileLimit)
	if err != nil {
		return err
	}
	result, err := heal.File(data, c.options)
	if err != nil {
		return errors.New(termtext.Line(file + ": " + err.Error()))
	}
	// What is removed must be safe before anything is replaced.
	if result.RemovedMessages > 0 {
		if err := result.SaveRemoved(cmp.Or(c.output, file)); err != nil {
			return fmt.Errorf("keep what the rollback removes: %w", err)
		}
	}
	if c.inPlace && !c.options.Rollback && len(result.Changes) > 0 {
		if err := result.SaveBackup(file, data); err != nil {
			return fmt.Errorf("keep a copy of %s: %w", file, err)
		}
	}
	listing := cmd.OutOrStdout()
	if c.output == "" {
		_, err = listing.Write(result.Document)
		listing = cmd.ErrOrStderr()
	} else if !c.inPlace || len(result.Changes) > 0 {
		err = textfile.Write(c.output, result.Document)
	}
	if err != nil {
		return err
	}
	return c.report(listing, &result.Report)
}

func (c *healCommand) report(w io.Writer, report *heal.Report) (err error) {
	if c.asJSON {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		err = encoder.Encode(report)
	} else {
		_, err = io.WriteString(w, report.Text())
	}
	if err == nil && len(report.Changes) > 0 {
		return errFaultsFound
	}
	return err
}
