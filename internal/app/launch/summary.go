package launch

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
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
	wasted   int                 // tokens
	passed   map[string]*passage // by reason
}

// Observe counts one turn.
func (t *Tally) Observe(r *wholecall.Report) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.turns++
	t.calls += len(r.Calls)
	tokens, _ := r.Wasted()
	t.wasted += tokens
	if t.outcomes == nil {
		t.outcomes = map[wholecall.Outcome]int{}
	}
	t.outcomes[r.Outcome]++
}

// Lines returns what went by unguarded, and then one line on what the proxy did.
// hosts gives the addresses that went by unread, each with the reason if it was to be guarded.
func (t *Tally) Lines(hosts map[string]string, log string) (lines []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var others []string
	for _, address := range slices.Sorted(maps.Keys(hosts)) {
		if name := strings.TrimSuffix(address, ":443"); hosts[address] == "" {
			others = append(others, name)
		} else {
			lines = append(lines, "not guarded: "+name+", since "+hosts[address])
		}
	}
	for _, why := range slices.Sorted(maps.Keys(t.passed)) {
		// Agents send much to their providers that is no turn. It matters only if there was nothing else.
		if p := t.passed[why]; why != "" || t.turns == 0 {
			lines = append(lines, fmt.Sprintf("not guarded: %s (%s): %s",
				count(p.requests, "request"), cmp.Or(why, "no turn of a known API"), strings.Join(p.targets, ", ")))
		}
	}
	if t.turns == 0 {
		return append(lines, nothingGuarded(others))
	}
	return append(lines, t.summary(log))
}

func nothingGuarded(hosts []string) string {
	const start, most = "no turn came through, so nothing was guarded. ", 12
	switch {
	case len(hosts) == 0:
		return start + "For a local or plain HTTP server, add --guard HOST:PORT. For a program that ignores proxies, add --upstream URL."
	case len(hosts) > most:
		hosts = append(hosts[:most:most], "others")
	}
	return start + "These hosts went by unread: " + strings.Join(hosts, ", ") + ". If one serves the model, add it, as in --guard " + hosts[0]
}

func (t *Tally) summary(log string) string {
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
	saved := t.outcomes[wholecall.Mended] + t.outcomes[wholecall.Retried] + t.outcomes[wholecall.Repaired]
	line += fmt.Sprintf("; %s saved, %s spent on discarded attempts", count(saved, "turn"), count(t.wasted, "token"))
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
