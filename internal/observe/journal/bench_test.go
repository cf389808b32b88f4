package journal

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/wholecall/wholecall"
)

// load writes n turns at even steps up to now.
func load(b *testing.B, j *Journal, n int, step time.Duration) {
	random, start := rand.New(rand.NewPCG(1, 2)), time.Now().Add(-time.Duration(n)*step)
	for i := range n {
		j.Observe(traffic(random, start.Add(time.Duration(i)*step), 20))
		if i%batchTurns == 0 {
			write(b, j)
		}
	}
	write(b, j)
	if j.Dropped() > 0 {
		b.Fatalf("%d turns were dropped", j.Dropped())
	}
}

// BenchmarkWrite includes the making of each report.
func BenchmarkWrite(b *testing.B) {
	j := open(b, tempFile(b), Options{})
	b.ReportAllocs()
	b.ResetTimer()
	measureCPU(b, func() int {
		load(b, j, b.N, time.Millisecond)
		return b.N
	})
}

// BenchmarkMillionTurns opens the journal for each query, as a command does.
func BenchmarkMillionTurns(b *testing.B) {
	const turns = 1_000_000
	path := tempFile(b)
	j := open(b, path, Options{})
	load(b, j, turns, 6*24*time.Hour/turns)
	check(b, j.Close())
	b.Logf("the file takes %d MiB", sizeOnDisk(path)>>20)

	query := func(name string, do func(*testing.B, *Reader)) {
		b.Run(name, func(b *testing.B) {
			measureCPU(b, func() (n int) {
				for ; b.Loop(); n++ {
					r := must(OpenReader(b.Context(), path))(b)
					do(b, r)
					check(b, r.Close())
				}
				return n
			})
		})
	}
	for _, test := range []struct {
		name   string
		filter Filter
		want   int
	}{
		{"newest", Filter{}, DefaultLimit},
		{"rare", Filter{Fault: "truncated", Model: "model-2", Tool: "tool_7", Upstream: "api1.example.com"}, DefaultLimit},
		{"unknown name", Filter{Tool: "none"}, 0},
		{"common names that never meet", Filter{Model: "model-0", Tool: "tool_15"}, 0},
		{"a fault in a clean turn", Filter{Outcome: wholecall.Clean, Fault: "truncated"}, 0},
	} {
		query("turns/"+test.name, func(b *testing.B, r *Reader) {
			if got := len(must(r.List(b.Context(), test.filter))(b).Turns); got != test.want {
				b.Fatalf("%d turns", got)
			}
		})
	}
	query("stats/all", func(b *testing.B, r *Reader) {
		if got := must(r.Stats(b.Context(), time.Time{}, time.Time{}))(b).Turns; got != turns {
			b.Fatalf("%d turns", got)
		}
	})
	query("stats/five days", func(b *testing.B, r *Reader) {
		until := time.Now().Add(-12 * time.Hour)
		if got := must(r.Stats(b.Context(), until.Add(-5*24*time.Hour), until))(b).Turns; got < turns*5/6 || got > turns*5/6+1 {
			b.Fatalf("%d turns", got)
		}
	})
}

// measureCPU reports the processor time of each of the operations that run counts.
// On a busy machine it says more than the time on the clock.
func measureCPU(b *testing.B, run func() (operations int)) {
	before := cpuTime()
	if n := run(); cpuTime() > 0 {
		b.ReportMetric(float64(cpuTime()-before)/float64(n), "cpu-ns/op")
	}
}
