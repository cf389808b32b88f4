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

// LimitHeap makes the garbage collector work to stay inside the cgroup's limit,
// of which it knows nothing by itself. GOMEMLIMIT overrides it.
func LimitHeap() {
	if limit := processMemory().cgroup; limit != math.MaxInt64 && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(limit / 10 * 9)
	}
}
