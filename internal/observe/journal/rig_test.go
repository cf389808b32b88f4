package journal

import (
	"bytes"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/wholecall/wholecall"
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tempFile(t testing.TB) string { return filepath.Join(t.TempDir(), "journal.db") }

func open(t testing.TB, target string, o Options) *Journal {
	t.Helper()
	j := must(Open(t.Context(), target, o))(t)
	t.Cleanup(func() { check(t, j.Close()) })
	return j
}

func write(t testing.TB, j *Journal, reports ...*wholecall.Report) {
	t.Helper()
	for _, r := range reports {
		j.Observe(r)
	}
	check(t, j.Flush(t.Context()))
}

// bypass connects to a journal's database as another program would.
func bypass(t testing.TB, target string) (backend, *sql.DB) {
	b := must(newBackend(target))(t)
	db := b.open(true)
	t.Cleanup(func() { db.Close() })
	return b, db
}

func everything(t testing.TB, r *Reader) (all []*wholecall.Report) {
	t.Helper()
	for report, err := range r.All(t.Context(), Filter{}) {
		check(t, err)
		all = append(all, report)
	}
	return all
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened:", what)
		}
	}
}

func cleanTurn(id string) *wholecall.Report {
	return &wholecall.Report{ID: id, Start: time.Now().UTC(), Outcome: wholecall.Clean, Status: 200}
}

// traffic makes turns of which about one in every faultEvery has a fault. No model calls every tool.
func traffic(random *rand.Rand, start time.Time, faultEvery int) *wholecall.Report {
	id := make([]byte, 8)
	for i := range id {
		id[i] = 'a' + byte(random.IntN(26))
	}
	model := random.IntN(6)
	tool, upstream := fmt.Sprint("tool_", 3*model+random.IntN(8)), fmt.Sprintf("api%d.example.com", random.IntN(3))
	attempt := wholecall.Attempt{
		Start: start, Duration: time.Duration(random.IntN(5e9)), Upstream: upstream, Status: 200,
		Ending: "clean", Reason: "tool_calls", HeldBytes: 300, InputTokens: random.IntN(9000), OutputTokens: random.IntN(900),
	}
	r := &wholecall.Report{
		ID: fmt.Sprintf("%x%s", start.UnixMilli(), id), Start: start, Duration: attempt.Duration, Dialect: "chat", Model: fmt.Sprint("model-", model),
		Upstream: upstream, Stream: true, Outcome: wholecall.Clean, Status: 200,
		Calls: []wholecall.Call{{ID: "call_" + string(id), Name: tool, Bytes: 120}}, Attempts: []wholecall.Attempt{attempt},
	}
	if random.IntN(faultEvery) == 0 {
		r.Outcome, r.Attempts = wholecall.Retried, append(r.Attempts, attempt)
		r.Attempts[0].Discarded = true
		r.Faults = []wholecall.Fault{{Kind: []string{"cut-stream", "truncated"}[random.IntN(2)], Origin: wholecall.FromProvider, Attempt: 1, Call: 1, Tool: tool}}
	}
	return r
}

// A logBuffer can be read while a journal logs to it.
type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
