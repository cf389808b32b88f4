package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"time"

	"github.com/spf13/cobra"

	"github.com/wholecall/wholecall/internal/app/config"
	"github.com/wholecall/wholecall/internal/app/launch"
	"github.com/wholecall/wholecall/internal/app/server"
	"github.com/wholecall/wholecall/internal/text/termtext"
)

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARG]...",
		Short: "Run a command behind a proxy of its own",
		Long: `Start a proxy on a free port and run the command with OPENAI_BASE_URL,
OPENAI_API_BASE, ANTHROPIC_BASE_URL, GOOGLE_GEMINI_BASE_URL and OLLAMA_HOST
pointing at it. Requests go on to --upstream or, without one, to where those
variables pointed before, or to each provider's own address.

Claude Code, Codex, Gemini CLI and opencode need no set-up: each keeps the
upstream and the login that it has, and none of its files is changed.

The exit status is the command's. The log goes to a file. The last lines say
what the proxy did, and what went by unguarded.`,
		Example: `  wholecall run -- claude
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
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		settings, err := config.Load(flags, os.Environ())
		if err != nil {
			return err
		}
		plan, err := launch.NewPlan(settings, os.Getenv)
		if err != nil {
			return err
		}
		defer plan.Close()
		if err := plan.AddAgent(args, os.Getenv); err != nil {
			return err
		}
		return runGuarded(cmd, plan, args)
	}
	return cmd
}

// runDrain is short, since the client of any turn still open has exited.
const runDrain = 2 * time.Second

func runGuarded(cmd *cobra.Command, plan *launch.Plan, args []string) error {
	screen := cmd.ErrOrStderr()
	log, err := openRunLog(plan.Settings, screen)
	if err != nil {
		return err
	}
	defer log.Close()
	slog.SetDefault(log.Logger) // libraries would write on the command's screen
	for _, warning := range plan.Settings.Warnings {
		fmt.Fprintln(screen, "wholecall: warning:", termtext.Line(warning))
	}

	plan.Settings.LimitHeap()
	var tally launch.Tally
	proxy, err := server.Start(cmd.Context(), plan.Settings, log.Logger, &tally)
	if err != nil {
		return err
	}
	log.Info("running", "command", args[0], "page", proxy.URL()+server.OwnPrefix+"/")
	args, variables := plan.Command(args, proxy.URL(), os.Getenv)
	child := exec.Command(args[0], args[1:]...)
	child.Stdin, child.Stdout, child.Stderr = cmd.InOrStdin(), cmd.OutOrStdout(), screen
	child.Env = append(os.Environ(), variables...)
	status, startErr := launch.Run(child)

	ctx, cancel := context.WithTimeout(cmd.Context(), runDrain)
	defer cancel()
	if err := proxy.Shutdown(ctx); err != nil {
		log.Warn("stopped", "error", err)
	}
	if startErr != nil {
		fmt.Fprintln(screen, "wholecall: cannot run the command:", startErr)
	} else {
		fmt.Fprintln(screen, "wholecall:", tally.Summary(proxy.Requests(), plan.Settings.LogFile))
		for _, what := range append(plan.Unguarded, tally.Passed()...) {
			fmt.Fprintln(screen, "wholecall: not guarded:", termtext.Line(what))
		}
	}
	if status != 0 {
		return exitStatus(status)
	}
	return nil
}

// openRunLog opens the log, and notes its place in settings. Only a place that the user chose has to work.
func openRunLog(settings *config.Settings, screen io.Writer) (log *server.Log, err error) {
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
	fmt.Fprintln(screen, "wholecall: warning: running without a log:", err)
	settings.LogFile = ""
	return server.OpenLog(settings, io.Discard)
}
