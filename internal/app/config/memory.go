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

// LimitHeap makes the garbage collector work to stay near the memory budget, and inside the
// cgroup's limit, of which it knows nothing by itself. GOGC and GOMEMLIMIT override it.
func (s *Settings) LimitHeap() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(75) // a long call leaves garbage of several times its size
	}
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	const (
		outsideTurns = 12 << 20 // what an idle proxy has
		leastLimit   = 64 << 20
	)
	budget := int64(s.Policy.Limits.Memory)
	debug.SetMemoryLimit(min(max(budget+budget/16+outsideTurns, leastLimit), processMemory().cgroup/10*9))
}
