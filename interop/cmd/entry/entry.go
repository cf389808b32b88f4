// Package entry starts and ends the load and bench commands.
package entry

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// Main adds -timeout to the flags, parses them and calls run, whose context ends at that time or at
// a signal. An error from validate gives the exit status 2, and one from run gives 1.
func Main(name string, validate func() error, run func(context.Context) error) {
	exitIf := func(err error, status int) {
		if err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
			os.Exit(status)
		}
	}
	timeout := flag.Duration("timeout", 30*time.Minute, "longest that the whole run may take")
	flag.Parse()
	if flag.NArg() > 0 {
		exitIf(errors.New("it takes only flags"), 2)
	}
	exitIf(validate(), 2)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, *timeout)
	defer cancel()
	exitIf(run(ctx), 1)
}
