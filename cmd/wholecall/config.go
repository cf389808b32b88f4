package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/wholecall/wholecall/internal/app/config"
)

func newConfigCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Check and print the effective settings",
		Long: `Print the settings that result from flags, WHOLECALL_* variables and the YAML
file, with secrets hidden. The output is itself a configuration file.`,
		Example: `  wholecall config --config wholecall.yaml
  wholecall config --upstream https://api.openai.com/v1 > wholecall.yaml`,
		Args: onlySettings,
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON in place of YAML")
	flags := config.AddFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		settings, err := config.Load(flags, os.Environ())
		if err != nil {
			return err
		}
		for _, warning := range settings.Warnings {
			fmt.Fprintln(cmd.ErrOrStderr(), "wholecall: warning:", warning)
		}
		return settings.Print(cmd.OutOrStdout(), *asJSON)
	}
	return cmd
}
