package journal_test

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wholecall/wholecall/internal/testkit/pgtest"
)

func testKilled(t *testing.T, c command) {
	journal, upstream := filepath.Join(t.TempDir(), "journal.db"), flakyUpstream(t)
	kept := 0
	for range 3 {
		p := c.serve(t, upstream, journal)
		p.awaitRecord(t, p.turns(t, 1))
		var load sync.WaitGroup
		for range 8 {
			load.Go(func() {
				for {
					if _, err := request.Do(t.Context(), nil, p.url); err != nil {
						return
					}
				}
			})
		}
		var id string
		eventually(t, "the load is recorded", func() bool {
			out := c.output(t, "turns", "--journal", journal, "--limit", "10000")
			id, _, _ = strings.Cut(string(bytes.SplitN(out, []byte("\n"), 3)[1]), " ")
			return bytes.Count(out, []byte("\n")) > kept+200
		})
		p.stop(t, os.Kill)
		load.Wait()

		before := kept
		kept = c.verified(t, journal)
		if kept < before+200 {
			t.Fatalf("%d turns are left of more than %d", kept, before+200)
		}
		c.output(t, "show", id, "--journal", journal)
	}
}

func testDiskFull(t *testing.T, c command) {
	const each = 40
	journal := filepath.Join(t.TempDir(), "journal.db")
	p := c.serve(t, flakyUpstream(t), journal)
	p.awaitRecord(t, p.turns(t, each))

	lift := limitFileSize(t, p.cmd.Process.Pid, 4096)
	id := p.turns(t, each)
	time.Sleep(time.Second) // several batches' time
	if _, status := p.get(t, "api/turns/"+id); status == http.StatusOK {
		t.Error("a turn was written to a full disk")
	}
	lift()
	p.awaitRecord(t, p.turns(t, each))

	dropped, log := p.dropped(t), p.stop(t, os.Interrupt)
	if kept := c.verified(t, journal); kept != 3*each || dropped != 0 {
		t.Errorf("%d turns kept and %d dropped", kept, dropped)
	}
	if strings.Contains(log, "dropped turns") {
		t.Errorf("the log:\n%s", log)
	}
}

func testDatabaseDown(t *testing.T, c command) {
	const each = 20
	server := pgtest.Start(t)
	journal, upstream := server.NewDatabase(t), flakyUpstream(t)
	server.Stop()
	proxies := []*proxy{c.serve(t, upstream, journal), c.serve(t, upstream, journal)}

	for outage := 1; outage <= 2; outage++ { // from the start, and then later
		server.Stop()
		for _, p := range proxies {
			p.turns(t, each)
			if page, _ := p.get(t, "api/turns"); bytes.Contains(page, []byte(pgtest.Password)) {
				t.Errorf("the page shows the password: %s", page)
			}
		}
		server.Resume()
		first, second := proxies[0].turns(t, each), proxies[1].turns(t, each)
		proxies[0].awaitRecord(t, second)
		proxies[1].awaitRecord(t, first)
	}
	for _, p := range proxies {
		if log := p.stop(t, os.Interrupt); strings.Contains(log, pgtest.Password) {
			t.Errorf("the log shows the password:\n%s", log)
		}
	}
	if kept := c.verified(t, journal); kept != 8*each {
		t.Errorf("%d turns are kept", kept)
	}
}
