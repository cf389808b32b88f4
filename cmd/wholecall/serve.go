package main

import (
	"fmt"
	"os"
	"os/signal"

	"github.com/spf13/cobra"

	"github.com/wholecall/wholecall/internal/app/config"
	"github.com/wholecall/wholecall/internal/app/server"
)

func newServeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve --upstream URL",
		Short: "Run the proxy",
		Long: `Run the proxy, and print the base URL to give to clients.

The upstream is the provider or server that requests are forwarded to. A turn is
one request to the model and its reply.

Every flag is also a variable (--on-spent is WHOLECALL_ON_SPENT) and a key in
the YAML file (on_spent). A flag wins over a variable, and that over the file.

SIGHUP reloads the file. SIGTERM or Ctrl-C stops the proxy once its open turns
have finished, and a second one stops it at once.`,
		Example: `  wholecall serve --upstream https://api.openai.com/v1
  wholecall serve --upstream http://localhost:11434 --listen 127.0.0.1:9000
  wholecall serve --config wholecall.yaml`,
		Args: onlySettings,
	}
	flags := config.AddFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return serve(cmd, func() (*config.Settings, error) { return config.Load(flags, os.Environ()) })
	}
	return cmd
}

// onlySettings refuses arguments without repeating them, since a stray one may be a secret.
func onlySettings(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	return fmt.Errorf("%s takes only flags: write --upstream URL, --config FILE, or a switch with =, as in --heal=false", cmd.Name())
}

func serve(cmd *cobra.Command, load func() (*config.Settings, error)) error {
	settings, err := load()
	if err != nil {
		return err
	}
	log, err := server.OpenLog(settings, cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	defer log.Close()
	settings.IsService = true
	settings.LimitHeap()

	// Signals are caught before the first line is printed, since its reader may send one at once.
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, server.Signals...)
	defer signal.Stop(signals)

	proxy, err := server.Start(cmd.Context(), settings, log.Logger)
	if err != nil {
		return err
	}
	fmt.Fprintf(cmd.OutOrStdout(), "wholecall: the base URL is %s or, for OpenAI clients, %[1]s/v1\n", proxy.URL())
	if err := proxy.Supervise(cmd.Context(), signals, log, load); err != nil {
		log.Error("stopped", "error", err)
		return errFaultsFound
	}
	return nil
}
