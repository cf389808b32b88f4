// Bench plays a coding agent's turn through httputil.ReverseProxy, nginx and
// wholecall, and prints what each costs as a Markdown table. It needs Linux.
//
//	go run -C interop ./cmd/bench [-dialect NAME|all] [-h2] [-source DIR] [-journal URL]
//	go run -C interop ./cmd/bench -profile cpu.prof
//
// Each round starts every proxy afresh, in an order that rotates; the table has
// the median of the rounds. Every reply is checked, after the clock has stopped.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/wholecall/wholecall/internal/testkit/provider"
	"github.com/wholecall/wholecall/interop/cmd/child"
	"github.com/wholecall/wholecall/interop/cmd/entry"
)

type options struct {
	binary, dialect, profile string
	source, journal          string
	h2                       bool

	rounds, paced, burst, streams, clients int
	pace                                   time.Duration
}

func main() {
	var o options
	flag.StringVar(&o.binary, "binary", "", "wholecall binary to measure; by default one is built")
	flag.StringVar(&o.dialect, "dialect", provider.Chat, "all, or one of "+strings.Join(provider.Dialects, ", "))
	flag.StringVar(&o.profile, "profile", "", "in place of the table, write a CPU profile of wholecall to this file")
	flag.BoolVar(&o.h2, "h2", false, "serve the upstream over HTTPS and HTTP/2")
	flag.StringVar(&o.source, "source", "", "folder of Go files to fill the history with, in place of repeated text")
	flag.StringVar(&o.journal, "journal", "", "wholecall's journal, such as a postgres:// URL; by default a new SQLite file")
	flag.IntVar(&o.rounds, "rounds", 5, "rounds to take the median of")
	flag.IntVar(&o.paced, "paced", 32, "paced turns in a round")
	flag.IntVar(&o.burst, "burst", 400, "unpaced turns in a round")
	flag.IntVar(&o.streams, "streams", 500, "streams held open to measure memory")
	flag.IntVar(&o.clients, "clients", 8, "turns under way at once")
	flag.DurationVar(&o.pace, "pace", 2*time.Millisecond, "time between the frames of a paced turn")
	entry.Main("bench", o.validate, o.run)
}

func (o *options) validate() error {
	switch {
	case o.dialect != "all" && !slices.Contains(provider.Dialects, o.dialect):
		return fmt.Errorf("there is no dialect named %q", o.dialect)
	case min(o.rounds, o.paced, o.burst, o.streams, o.clients) < 1:
		return errors.New("every count must be at least 1")
	}
	return nil
}

func (o *options) run(ctx context.Context) error {
	if role := os.Getenv(roleVariable); role != "" {
		return playRole(ctx, role, *o)
	}

	if o.profile != "" {
		o.binary = os.Args[0] // the profiled server is this program, so nothing need be built
	}
	workspace, err := child.NewWorkspace(ctx, o.binary)
	if err != nil {
		return err
	}
	defer workspace.Close()
	scripts, err := o.scripts()
	if err != nil {
		return err
	}
	b := &bench{options: *o, workspace: workspace, upstream: newUpstream(o.h2)}
	defer b.upstream.close()
	if err := b.setVariables(); err != nil {
		return err
	}

	if o.profile != "" {
		return b.writeProfile(ctx, scripts)
	}
	for _, s := range scripts {
		if err := b.compare(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

// scripts returns one for each dialect that is to be played.
func (o *options) scripts() (scripts []*script, err error) {
	code := strings.Repeat(sourceCode(24), historyBytes/len(sourceCode(24))+1)
	if o.source != "" {
		if code, err = readSource(o.source); err != nil {
			return nil, err
		}
	}
	for _, dialect := range provider.Dialects {
		if o.dialect == "all" || o.dialect == dialect {
			s, err := newScript(dialect, code)
			if err != nil {
				return nil, err
			}
			scripts = append(scripts, s)
		}
	}
	return scripts, nil
}
