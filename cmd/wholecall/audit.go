package main

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/spf13/cobra"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/observe/journal"
	"github.com/wholecall/wholecall/internal/offline/audit"
	"github.com/wholecall/wholecall/internal/offline/explain"
)

type auditCommand struct {
	journalFlags
	period period
}

func newAuditCommand() *cobra.Command {
	var c auditCommand
	cmd := &cobra.Command{
		Use:   "audit [ID...]",
		Short: "Check the journal's records against their own bytes",
		Long: `Judge each recorded attempt again from its bytes alone, and check that the calls
sent to the client are whole, come with a finish, and equal those of a single
attempt after the recorded edits. Turns that cannot be checked in full are
counted, with the reason.

The exit status is 0 if nothing was found, 1 if a record and its bytes disagree,
and 2 if the journal could not be read.`,
		Example: "  wholecall audit --since 1d",
		RunE: func(cmd *cobra.Command, ids []string) error {
			if len(ids) > 0 && c.period != (period{}) {
				return errors.New("give either ids, or --since and --until")
			}
			if err := c.period.check(); err != nil {
				return err
			}
			return c.read(cmd, func(r *journal.Reader) error { return c.audit(cmd, r, ids) })
		},
	}
	c.add(cmd)
	c.period.add(cmd)
	return cmd
}

func (c *auditCommand) audit(cmd *cobra.Command, r *journal.Reader, ids []string) error {
	turns, total, err := c.selection(cmd, r, ids)
	if err != nil {
		return err
	}
	progress := auditProgress{out: cmd.ErrOrStderr(), inPlace: writesToTerminal(cmd.ErrOrStderr()), total: total, last: time.Now()}
	summary, err := audit.All(turns, progress.update)
	progress.clear()
	switch {
	case err != nil:
		return err
	case summary.Turns == 0:
		return c.print(cmd, summary, c.period.nothing())
	}
	if err := c.print(cmd, summary, explain.Audit(summary)); err != nil || summary.Failed == 0 {
		return err
	}
	return errFaultsFound
}

func (c *auditCommand) selection(cmd *cobra.Command, r *journal.Reader, ids []string) (_ iter.Seq2[*wholecall.Report, error], total int, _ error) {
	if r != nil && len(ids) == 0 {
		since, until := c.period.since.Time, c.period.until.Time
		stats, err := r.Stats(cmd.Context(), since, until)
		return r.All(cmd.Context(), journal.Filter{Since: since, Until: until}), int(stats.Turns), err
	}
	return func(yield func(*wholecall.Report, error) bool) {
		for _, id := range ids {
			if !yield(findTurn(cmd, r, id)) {
				return
			}
		}
	}, len(ids), nil
}

// auditProgress speaks at each tenth of a large journal, and whenever it has been silent for a while.
type auditProgress struct {
	out     io.Writer
	inPlace bool // on one line of a terminal
	total   int
	last    time.Time
	spoke   bool
}

func (p *auditProgress) update(done int) {
	const large = 2000
	patience, format := 5*time.Second, "audited %d of %d turns\n"
	if p.inPlace {
		patience, format = time.Second/2, "\raudited %d of %d turns"
	}
	if p.total >= large && done%(p.total/10) == 0 || time.Since(p.last) >= patience {
		fmt.Fprintf(p.out, format, done, max(done, p.total))
		p.last, p.spoke = time.Now(), true
	}
}

func (p *auditProgress) clear() {
	if p.inPlace && p.spoke {
		fmt.Fprintf(p.out, "\r%48s\r", "")
	}
}
