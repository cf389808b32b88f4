// Command wholecall guards the tool calls between an LLM agent and its provider.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

// An exitStatus ends the program with that status and no further message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// errFaultsFound is returned by a command whose report lists faults.
// Any error that is no exitStatus is printed, and means status 2.
const errFaultsFound = exitStatus(1)

func main() { os.Exit(execute(context.Background(), os.Args[1:])) }

func execute(ctx context.Context, args []string) int {
	root := &cobra.Command{
		Use:           "wholecall",
		Short:         "Tool calls arrive whole and once, or not at all",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nRun '%s --help' for usage", err, cmd.CommandPath())
	})
	cobra.EnableCommandSorting = false
	root.AddCommand(
		newDemoCommand(), newRunCommand(), newServeCommand(), newSetupCommand(), newConfigCommand(),
		newTurnsCommand(), newShowCommand(), newStatsCommand(), newAuditCommand(),
		newCheckCommand(), newHealCommand(), newMockCommand(), newProbeCommand(), newReportCommand(), newVersionCommand(),
	)
	root.SetArgs(args)

	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	fmt.Fprintln(os.Stderr, "wholecall:", err)
	return 2
}
