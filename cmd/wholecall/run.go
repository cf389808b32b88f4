package main

import (
	"errors"
	"io"
	"log/slog"
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/wholecall/wholecall/internal/app/config"
	"github.com/wholecall/wholecall/internal/app/launch"
	"github.com/wholecall/wholecall/internal/app/server"
)

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARG]...",
		Short: "Run a command behind a proxy of its own",
		Long: `Run a command, and guard the tool calls that it gets from its model. Its
requests go where they would have gone, and none of its files is changed.

The command gets a proxy of its own in HTTPS_PROXY. That proxy decrypts only
the well-known hosts of models, the hosts that the command's variables or
settings name, and those of --guard. All else passes through unread. The
certificate's key exists only in memory, and only for this run.

With --upstream, the turns go to that URL instead, and the usual base URL
variables lead there. Use it too for a program that ignores proxies.

The exit status is the command's. The log goes to a file. The last lines say
what went by unguarded, and what the proxy did.`,
		Example: `  wholecall run -- claude
  wholecall run --guard llm.example.com -- python agent.py
  wholecall run --upstream http://localhost:8080/v1 -- python agent.py`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("run needs a command, as in: wholecall run -- python agent.py")
			}
			return nil
		},
	}
	cmd.Flags().SetInterspersed(false) // what follows the command's name is the command's
	flags := config.AddFlags(cmd, "listen", "token", "tls_cert", "tls_key", "drain")
	guard := cmd.Flags().StringSlice("guard", nil, "also guard the requests to this `HOST[:PORT]` (can be repeated)")
	isKeeper := cmd.Flags().Bool(keeperFlag, false, "")
	cmd.Flags().Lookup(keeperFlag).Hidden = true
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !*isKeeper {
			return runGuarded()
		}
		settings, err := config.Load(flags, os.Environ())
		if err != nil {
			return err
		}
		log, err := openRunLog(settings)
		if err != nil {
			return err
		}
		defer log.Close()
		slog.SetDefault(log.Logger)
		settings.LimitHeap()
		keeper := launch.Keeper{Settings: settings, Guard: *guard, Command: args, Log: log.Logger}
		return keeper.Serve(cmd.Context(), os.Stdin, os.Stdout)
	}
	return cmd
}

// keeperFlag marks the second process of a run, which gets the same arguments and is the proxy.
const keeperFlag = "keeper"

func runGuarded() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	status, err := launch.Guarded(exec.Command(self, append([]string{"--" + keeperFlag + "=true"}, os.Args[1:]...)...))
	if status != 0 {
		return exitStatus(status)
	}
	return err
}

// openRunLog opens the log, and notes its place in settings. Only a place that the user chose has to work.
func openRunLog(settings *config.Settings) (log *server.Log, err error) {
	if settings.LogFile != "" {
		return server.OpenLog(settings, io.Discard)
	}
	settings.LogFile, err = launch.DefaultLog()
	if err == nil {
		log, err = server.OpenLog(settings, io.Discard)
	}
	if err == nil {
		return log, nil
	}
	settings.LogFile, settings.Warnings = "", append(settings.Warnings, "running without a log: "+err.Error())
	return server.OpenLog(settings, io.Discard)
}
