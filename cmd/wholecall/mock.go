package main

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/wholecall/wholecall/internal/app/mock"
	"github.com/wholecall/wholecall/internal/offline/report"
	"github.com/wholecall/wholecall/internal/text/textfile"
)

func newMockCommand() *cobra.Command {
	var (
		options mock.Options
		printer mock.Printer
		listen  string
		rate    float64
		list    bool
		file    string
	)
	cmd := &cobra.Command{
		Use:   "mock",
		Short: "Run a faulty upstream, to test any agent against",
		Long: `Mock answers any dialect with a call built from the request's own tool schemas,
and answers the result in text. With --upstream it relays a real provider instead.
A prompt can dictate calls, each on a line as: NAME {"key":"value"}

Faults hit only turns that have a call: all of them, unless --every or --rate says
otherwise. Without --fault, those two flags use a mix of the most common faults.`,
		Example: `  wholecall mock --fault truncated --every 3
  wholecall mock --rate 0.2 --seed 7 --upstream http://127.0.0.1:11434`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			printer.Out = cmd.OutOrStdout()
			switch given := cmd.Flags().Changed; {
			case given("report"):
				return playReport(cmd, listen, file, &printer)
			case list:
				printer.List()
				return nil
			case given("rate") && given("every"):
				return errors.New("give --rate or --every, not both")
			case given("every") && options.Every < 1:
				return fmt.Errorf("--every must be at least 1, not %d", options.Every)
			case given("seed") && !given("rate"):
				return errors.New("--seed has no effect without --rate")
			case given("rate"):
				options.Rate = &rate
			}
			return serveMock(cmd, listen, options, &printer)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&listen, "listen", "127.0.0.1:8788", "`address` to listen on; port 0 picks a free one")
	flags.StringSliceVar(&options.Faults, "fault", nil, "`kind` of fault to inject; several take turns")
	flags.IntVar(&options.Every, "every", 0, "damage each `N`th turn that has a call")
	flags.Float64Var(&rate, "rate", 0, "damage a turn that has a call with probability `P`, from 0 to 1")
	flags.Uint64Var(&options.Seed, "seed", 1, "`number` that fixes which requests --rate picks")
	flags.StringVar(&options.Upstream, "upstream", "", "base `URL` of a real provider to relay")
	flags.BoolVar(&options.StoreDropped, "store-dropped", false, "keep a stored turn even if its connection was lost")
	flags.BoolVar(&list, "list", false, "explain each fault and exit")
	flags.StringVar(&file, "report", "", "play the recording in this `FILE`, which 'wholecall report' made")
	flags.BoolVar(&printer.JSON, "json", false, "write JSON, one value a line")
	for _, other := range []string{"fault", "every", "rate", "seed", "upstream", "store-dropped", "list"} {
		cmd.MarkFlagsMutuallyExclusive("report", other)
	}
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("fault", cobra.FixedCompletions(mock.Completions(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func serveMock(cmd *cobra.Command, address string, options mock.Options, printer *mock.Printer) error {
	upstream, err := mock.New(options)
	if err != nil {
		return err
	}
	upstream.Observe = printer.Exchange
	return listenAsMock(cmd, address, upstream, printer.Listening)
}

func playReport(cmd *cobra.Command, address, file string, printer *mock.Printer) error {
	const largest = 256 << 20
	text, err := textfile.Read(file, cmd.InOrStdin(), largest)
	if err != nil {
		return err
	}
	recording, err := report.Read(text)
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	player := &mock.Player{Recording: recording}
	turn, err := player.Judge(cmd.Context())
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return listenAsMock(cmd, address, player, func(url string) {
		printer.Listening(url)
		printer.Played(player, turn, url)
	})
}

// listenAsMock serves a handler until the command is interrupted. It tells announce the base URL.
func listenAsMock(cmd *cobra.Command, address string, handler http.Handler, announce func(url string)) error {
	if address == "" { // which net.Listen would take for every interface
		return errors.New("--listen needs an address, such as 127.0.0.1:8788")
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	announce("http://" + listener.Addr().String())
	return mock.Serve(ctx, listener, handler)
}
