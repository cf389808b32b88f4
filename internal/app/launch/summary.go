package launch

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/observe/journal"
)

// A Tally is a wholecall.Observer that counts turns by outcome. The zero value is ready.
type Tally struct {
	mu       sync.Mutex // guards the fields below
	outcomes map[wholecall.Outcome]int
	turns    int
	calls    int
	passed   map[string]*passage // by reason
}

// Observe counts one turn.
func (t *Tally) Observe(r *wholecall.Report) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.turns++
	t.calls += len(r.Calls)
	if t.outcomes == nil {
		t.outcomes = map[wholecall.Outcome]int{}
	}
	t.outcomes[r.Outcome]++
}

// Summary returns one line on what the proxy did, given how many requests it had and where its log is.
func (t *Tally) Summary(requests int64, log string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case requests == 0:
		return "no request came through, so nothing was guarded; if the command has a base URL in its own configuration, point that at 'wholecall serve'"
	case t.turns == 0:
		return count(int(requests), "request") + " came through, but no model turn"
	}
	var parts []string
	for _, outcome := range []wholecall.Outcome{
		wholecall.Clean, wholecall.Mended, wholecall.Retried, wholecall.Flagged, wholecall.Repaired, wholecall.Refused,
		wholecall.Failed, wholecall.Abandoned,
	} {
		if n := t.outcomes[outcome]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, outcome))
		}
	}
	line := fmt.Sprintf("%s (%s), %s delivered", count(t.turns, "turn"), strings.Join(parts, ", "), count(t.calls, "call"))
	if log != "" && t.outcomes[wholecall.Clean] < t.turns {
		line += "; log: " + log
	}
	return line
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

const maxLogBytes = 8 << 20

// DefaultLog returns the log's place beside the default journal. A log there that has grown large is moved aside.
func DefaultLog() (string, error) {
	place, err := journal.DefaultPath()
	if err != nil {
		return "", err
	}
	path := filepath.Join(filepath.Dir(place), "run.log")
	if info, err := os.Stat(path); err == nil && info.Size() > maxLogBytes {
		_ = os.Rename(path, path+".old") // if another run has it open on Windows, a later one will
	}
	return path, nil
}
