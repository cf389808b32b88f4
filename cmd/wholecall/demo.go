package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/wholecall/wholecall/internal/app/demo"
)

func newDemoCommand() *cobra.Command {
	var asJSON, open bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Show faults without and with wholecall; needs no key",
		Long: `Play faulty turns from a mock upstream to a client, directly and through the proxy,
and show what the client got. The exit status is 1 if a guarded result is wrong.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runDemo(cmd, asJSON, open) },
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "write the results as JSON")
	cmd.Flags().BoolVar(&open, "open", false, "then keep the proxy running, and open its web page on these turns")
	return cmd
}

func runDemo(cmd *cobra.Command, asJSON, open bool) error {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	journal := ""
	if open {
		dir, err := os.MkdirTemp("", "wholecall-demo-")
		if err != nil {
			return fmt.Errorf("making a place for the demo's journal: %w", err)
		}
		defer os.RemoveAll(dir)
		journal = filepath.Join(dir, "journal.db")
	}
	d, err := demo.Start(ctx, journal)
	if err != nil {
		return err
	}
	defer d.Close()

	report, err := d.Run(ctx)
	if err != nil {
		return err
	}
	if !asJSON {
		report.Print(cmd.OutOrStdout())
	} else if err := json.NewEncoder(cmd.OutOrStdout()).Encode(report); err != nil {
		return err
	}
	if open {
		showDemoPage(ctx, cmd, d.PageURL(), asJSON)
	}
	if !report.Right {
		return errFaultsFound
	}
	return nil
}

// showDemoPage returns when ctx ends. It opens a browser only for a person at a terminal.
func showDemoPage(ctx context.Context, cmd *cobra.Command, url string, asJSON bool) {
	out := cmd.OutOrStdout()
	if asJSON {
		out = cmd.ErrOrStderr()
	}
	fmt.Fprintf(out, "\nThese turns are at %s until you press Ctrl-C.\n", url)
	if term.IsTerminal(int(os.Stdout.Fd())) {
		if err := demo.OpenBrowser(url); err != nil {
			fmt.Fprintf(cmd.ErrOrStderr(), "No browser could be opened (%v), so open that address yourself.\n", err)
		}
	}
	<-ctx.Done()
}
