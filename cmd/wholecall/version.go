package main

import (
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/wholecall/wholecall/internal/app/version"
)

func newVersionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs}
	asJSON := cmd.Flags().Bool("json", false, "print JSON, with the commit and its date")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		info := version.Get()
		if *asJSON {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(info)
		}
		_, err := fmt.Fprintf(cmd.OutOrStdout(), "wholecall %s (%s, %s)\n", info.Version, info.Go, info.Platform)
		return err
	}
	return cmd
}
