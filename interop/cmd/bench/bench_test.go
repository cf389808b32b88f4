package main

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/wholecall/wholecall/internal/testkit/provider"
)

// replayed returns a play whose frames left a second apart, each to arrive after delay.
func replayed(t *testing.T, dialect string, delay time.Duration) *play {
	t.Helper()
	s, err := newScript(dialect, sourceCode(2000))
	if err != nil {
		t.Fatal(err)
	}
	p := &play{script: s, contentType: s.reply.ContentType}
	for i, frame := range s.reply.Frames {
		at := time.Unix(int64(i), 0)
		p.sent, p.body = append(p.sent, at), append(p.body, frame...)
		p.arrivals = append(p.arrivals, arrival{len(p.body), at.Add(delay)})
	}
	return p
}

func TestEveryDialectIsCheckedAndTimed(t *testing.T) {
	for _, dialect := range provider.Dialects {
		p := replayed(t, dialect, 250*time.Millisecond)
		if err := p.check(); err != nil {
			t.Errorf("%s: %v", dialect, err)
		}
		if lag, release, err := medianDelays([]*play{p}); lag != 0.25 || release != 0.25 || err != nil {
			t.Errorf("%s: lag %v, release %v, error %v; want 0.25 s for both", dialect, lag, release, err)
		}
		p.body = bytes.ReplaceAll(p.body, []byte("key"), []byte("kez"))
		if p.check() == nil {
			t.Errorf("%s: changed arguments passed the check", dialect)
		}
	}
}

func TestAHistoryOfRealSourceDoesNotRepeatItself(t *testing.T) {
	scripts, err := (&options{dialect: "all", source: "../../../internal/app/config"}).scripts()
	if err != nil || len(scripts) != len(provider.Dialects) {
		t.Fatalf("%d scripts, %v", len(scripts), err)
	}
	for _, s := range scripts {
		if n := bytes.Count(s.request, []byte("func AddFlags(")); n != 1 || len(s.request) < historyBytes {
			t.Errorf("%s: %d bytes, with a function %d times", s.dialect, len(s.request), n)
		}
	}
	if _, err := readSource(t.TempDir()); err == nil {
		t.Error("an empty folder filled a history")
	}
}

func TestTableGivesMediansAndRatios(t *testing.T) {
	got := table([]row{
		{"plain", []figures{{pacedCPU: 0.004}, {pacedCPU: 0.9}, {pacedCPU: 0.001}}},
		{"guard", []figures{{pacedCPU: 0.001}, {pacedCPU: 0.003}}},
	})
	for _, want := range []string{"| plain | 4.00 ms |", "| guard | 2.00 ms (0.50×) |"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}
