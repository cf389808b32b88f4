package config

import (
	"math"
	"os"
	"runtime/debug"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// memoryLimits are the bounds that the process started under; math.MaxInt64 means none.
type memoryLimits struct{ runtime, cgroup int64 }

// processMemory is read once, before LimitHeap changes one of its answers.
var processMemory = sync.OnceValue(func() memoryLimits {
	limits := memoryLimits{runtime: debug.SetMemoryLimit(-1), cgroup: math.MaxInt64}
	if limit, err := memlimit.FromCgroup(); err == nil && limit < math.MaxInt64 {
		limits.cgroup = int64(limit)
	}
	return limits
})

// memoryBudget leaves two thirds of the process's memory for copies, garbage and connections.
func memoryBudget(most int, limits memoryLimits) int {
	const mebibyte = 1 << 20
	third := min(limits.runtime, limits.cgroup) / 3 / mebibyte * mebibyte
	return int(min(int64(most), max(third, mebibyte)))
}

// Go's collector lets the heap grow to twice what is live: too far when that is mostly large calls,
// which cost nothing to scan, and too little when it is small. With a lower percentage and a
// ballast, which is never touched and so takes no memory, the room is 8 MiB and a quarter of what is live.
const (
	gcPercent   = 25
	ballastSize = 32 << 20
)

// ballast comes in pieces, since one that lands on a page that was used before is cleared, and so touched, all through.
var ballast = sync.OnceValue(func() (pieces [32][]byte) {
	for i := range pieces {
		pieces[i] = make([]byte, ballastSize/len(pieces))
	}
	return pieces
})

// LimitHeap makes the garbage collector work to stay near the memory budget, and inside the
// cgroup's limit, of which it knows nothing by itself. GOMEMLIMIT and GOGC override it.
func (s *Settings) LimitHeap() {
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	const (
		outsideTurns = 12 << 20 // what an idle proxy has
		leastLimit   = 64 << 20
	)
	budget := int64(s.Policy.Limits.Memory)
	limit := min(max(budget+budget/16+outsideTurns, leastLimit), processMemory().cgroup/10*9)
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(-1) // or its pieces would start several collections
		ballast()
		limit += ballastSize
		debug.SetGCPercent(gcPercent)
	}
	debug.SetMemoryLimit(limit)
}
