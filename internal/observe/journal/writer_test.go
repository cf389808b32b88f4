package journal

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/testkit/pgtest"
)

func TestTurnsAreWrittenSoonAndExpireUnprompted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := open(t, tempFile(t), Options{})
		after := func(wait time.Duration) int {
			time.Sleep(wait)
			synctest.Wait()
			return len(everything(t, j.Reader))
		}
		for n := 1; n <= 3; n++ {
			j.Observe(cleanTurn(fmt.Sprint("turn", n)))
			if after(time.Second/4) != n {
				t.Fatalf("turn %d was not written within a quarter of a second", n)
			}
		}
		if idle := time.Until(j.writer.sweepAt); idle < DefaultRetention-time.Second {
			t.Errorf("the idle writer will wake in %v", idle)
		}
		write(t, j) // orders that look at the writer before its next move
		if got := after(DefaultRetention - time.Minute); got != 3 {
			t.Errorf("%d turns are left before their time", got)
		}
		if got := after(3 * time.Minute); got != 0 || !j.writer.sweepAt.IsZero() {
			t.Errorf("%d turns are left after their time, and the writer will wake at %v", got, j.writer.sweepAt)
		}
	})
}

func TestQueueIsBounded(t *testing.T) {
	q := newQueue()
	for range maxQueueTurns + 5 {
		q.add(cleanTurn("a"))
	}
	if dropped, kept := q.dropped.Load(), q.length(); dropped != 5 || kept != maxQueueTurns {
		t.Errorf("%d dropped and %d kept", dropped, kept)
	}

	q = newQueue()
	large := cleanTurn("large")
	large.Wire = &wholecall.Wire{Request: make([]byte, maxQueueBytes*2/3)}
	q.add(large)
	q.add(large)
	if got := q.reports; got[0].Wire == nil || got[1].Wire != nil || len(got[1].Warnings) != 1 || large.Warnings != nil {
		t.Errorf("the second large turn should lose only its bytes: %q", got[1].Warnings)
	}
}

func TestClosedJournalCountsDrops(t *testing.T) {
	j := open(t, tempFile(t), Options{})
	check(t, j.Close())
	write(t, j, cleanTurn("late"))
	if j.Dropped() != 1 {
		t.Errorf("%d dropped", j.Dropped())
	}
}

func TestDatabaseOutages(t *testing.T) {
	server := pgtest.Start(t)
	target := server.NewDatabase(t)
	server.Stop()
	var log logBuffer
	j := open(t, target, Options{Log: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))})

	for outage := 1; outage <= 2; outage++ { // from the start, and then later
		for n := range 5 {
			j.Observe(cleanTurn(fmt.Sprint("waiting", outage, "-", n)))
			if err := j.Flush(t.Context()); err == nil || strings.Contains(err.Error(), pgtest.Password) {
				t.Error(err)
			}
		}
		server.Resume()
		eventually(t, "the turns are written unprompted", func() bool {
			page, _ := j.List(t.Context(), Filter{})
			return len(page.Turns) == 5*outage
		})
		server.Stop()
	}
	j.Observe(cleanTurn("lost"))
	check(t, j.Close())
	if j.Dropped() != 1 {
		t.Errorf("%d turns were dropped", j.Dropped())
	}
	text := log.String()
	if n := strings.Count(text, "dropped turns"); n != 1 || !strings.Contains(text, "written again") || strings.Contains(text, pgtest.Password) {
		t.Errorf("the log:\n%s", text)
	}
}
