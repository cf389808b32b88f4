package child

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Usage is what a process has used so far.
type Usage struct {
	CPU            time.Duration // user and system, over all threads
	Resident, Peak int64         // bytes
}

// Usage reads the process's use of CPU and memory.
func (p *Process) Usage() (u Usage, err error) {
	dir := fmt.Sprintf("/proc/%d", p.cmd.Process.Pid)
	if u.CPU, err = cpuTime(dir); err != nil {
		return u, err
	}
	status, err := os.ReadFile(filepath.Join(dir, "status"))
	if err != nil {
		return u, err
	}
	for name, size := range map[string]*int64{"VmRSS:": &u.Resident, "VmHWM:": &u.Peak} {
		_, rest, _ := strings.Cut(string(status), name)
		if _, err := fmt.Sscan(rest, size); err != nil {
			return u, fmt.Errorf("reading %s in %s/status: %w", name, dir, err)
		}
		*size <<= 10
	}
	return u, nil
}

// cpuTime reads the scheduler's count in nanoseconds, since /proc/PID/stat has only ticks of 10 ms.
func cpuTime(dir string) (total time.Duration, err error) {
	threads, _ := filepath.Glob(filepath.Join(dir, "task", "*", "schedstat")) // the pattern is well formed
	for _, thread := range threads {
		text, err := os.ReadFile(thread)
		if err != nil {
			return 0, err
		}
		var ran time.Duration
		if _, err := fmt.Sscan(string(text), &ran); err != nil {
			return 0, fmt.Errorf("reading %s: %w", thread, err)
		}
		total += ran
	}
	if total == 0 {
		return 0, fmt.Errorf("%s has no schedstat: the process has died, or the kernel keeps none", dir)
	}
	return total, nil
}
