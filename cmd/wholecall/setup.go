package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wholecall/wholecall/internal/app/agent"
	"github.com/wholecall/wholecall/internal/app/config"
	"github.com/wholecall/wholecall/internal/app/setup"
	"github.com/wholecall/wholecall/internal/observe/journal"
)

func newSetupCommand() *cobra.Command {
	var names []string
	for _, a := range agent.All {
		if a.Find != nil {
			names = append(names, a.Name)
		}
	}
	cmd := &cobra.Command{
		Use:   "setup AGENT [--undo]",
		Short: "Point an installed agent at a running proxy, for good",
		Long: `Change an agent's own configuration so that it sends its turns to 'wholecall serve',
however it is started: by an editor, say, which 'wholecall run' cannot wrap.
AGENT is one of ` + strings.Join(names, ", ") + `.

Each change is printed, with the command that starts the proxy. Comments stay,
and a backup of each file is kept in wholecall's own folder. --undo puts the
files back.`,
		Example: `  wholecall setup codex
  wholecall setup codex --undo`,
		ValidArgs: names,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || agent.Named(args[0]) == nil || agent.Named(args[0]).Find == nil {
				return fmt.Errorf("setup needs one agent's name: %s", strings.Join(names, ", "))
			}
			return nil
		},
	}
	address := cmd.Flags().String("url", "http://"+config.Default().Listen, "the proxy's `URL`")
	undo := cmd.Flags().Bool("undo", false, "put the agent's files back")
	cmd.MarkFlagsMutuallyExclusive("url", "undo")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		proxy, err := config.ParseURL(*address)
		if err != nil {
			return fmt.Errorf("--url: %w", err)
		}
		home, err := os.UserHomeDir()
		if err != nil {
			return err
		}
		state, err := journal.DefaultPath()
		if err != nil {
			return err
		}
		a := agent.Named(args[0])
		job := setup.Job{
			Agent: a, Host: &agent.Host{Getenv: os.Getenv, Home: home, Program: []string{a.Name}},
			Record: filepath.Join(filepath.Dir(state), "setup-"+a.Name+".json"), Out: cmd.OutOrStdout(),
		}
		if *undo {
			return job.Undo()
		}
		return job.Apply(proxy)
	}
	return cmd
}
