// Model has an agent do a fixed set of tool tasks on a trained model, without and with wholecall,
// and prints how it went as a Markdown table. Start llama-server first; convert.py makes its model.
//
//	go run -C interop ./cmd/model -server http://127.0.0.1:8080 [-rounds N] [-v]
//
// No fault is injected. If time runs out, the table has the rounds that were finished.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/interop/cmd/entry"
)

// limits are the agent's caps on output tokens: one that every right call fits, and one that the longer ones do not.
var limits = []int{256, 48}

// A setup is what stands between the agent and the server.
type setup struct {
	name   string
	policy *wholecall.Policy // nil for nothing
}

var setups = []setup{
	{"without wholecall", nil},
	{"defaults", &wholecall.Policy{}},
	{"`max_tokens_ceiling: 0`", &wholecall.Policy{KeepMaxTokens: true}},
}

type options struct {
	server       string
	rounds, seed int
	verbose      bool

	out, progress io.Writer
}

func main() {
	o := options{out: os.Stdout, progress: os.Stderr}
	flag.StringVar(&o.server, "server", "", "base URL of a running llama-server")
	flag.IntVar(&o.rounds, "rounds", 3, "times that each task is run, with other seeds")
	flag.IntVar(&o.seed, "seed", 1, "seed of the first round")
	flag.BoolVar(&o.verbose, "v", false, "show every reply, and what wholecall did")
	entry.Main("model", o.validate, o.run)
}

func (o *options) validate() error {
	switch {
	case o.server == "":
		return errors.New("give -server, such as http://127.0.0.1:8080")
	case o.rounds < 1 || o.seed < 0:
		return errors.New("-rounds must be at least 1, and -seed not negative")
	}
	return nil
}

func (o *options) run(ctx context.Context) error {
	cells := make([][]cell, len(limits))
	for i := range cells {
		for range setups {
			cells[i] = append(cells[i], make(cell, len(tasks)))
		}
	}
	for round := range o.rounds {
		err := o.round(ctx, round, cells)
		if err != nil && round == 0 {
			return err
		}
		if err != nil {
			keepRounds(cells, round)
			printTable(o.out, cells)
			return fmt.Errorf("round %d was not finished: %w", round+1, err)
		}
	}
	printTable(o.out, cells)
	return nil
}

func keepRounds(cells [][]cell, rounds int) {
	for _, row := range cells {
		for _, c := range row {
			for i := range c {
				c[i] = c[i][:rounds]
			}
		}
	}
}

// round runs every task once in every cell.
func (o *options) round(ctx context.Context, round int, cells [][]cell) error {
	const seedsPerRun = 100 // more than the requests of any run
	for n, t := range tasks {
		fmt.Fprintf(o.progress, "round %d, task %d of %d\n", round+1, n+1, len(tasks))
		seed, answers := ((o.seed+round)*len(tasks)+n)*seedsPerRun, map[string]answer{}
		for i, limit := range limits {
			for j, s := range setups {
				r, err := o.attempt(ctx, s, &meter{seed: seed, answers: answers}, t, limit)
				if err != nil {
					return err
				}
				cells[i][j][n] = append(cells[i][j][n], r)
			}
		}
	}
	return nil
}

func (o *options) attempt(ctx context.Context, s setup, m *meter, t task, limit int) (result, error) {
	c := &http.Client{Transport: m}
	if s.policy != nil {
		guard := &wholecall.Transport{Base: m, Policy: *s.policy}
		if o.verbose {
			guard.Observer = wholecall.ObserverFunc(func(r *wholecall.Report) { fmt.Fprintf(o.progress, "    %s %+v\n", r.Outcome, r.Faults) })
		}
		c.Transport = guard
	}
	r, err := work(ctx, c, o.server, t, limit)
	r.spent = m.spent
	if o.verbose {
		fmt.Fprintf(o.progress, "  limit %d, %s: done %v, wrong %d, %+v\n    %s\n", limit, s.name, r.done, r.wrong, r.spent, strings.Join(r.log, "\n    "))
	}
	return r, err
}
