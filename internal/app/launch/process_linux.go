package launch

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// endWithParent tells the child if we are killed, since the user meant to end them both.
func endWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGTERM }

// anyProcessHas reports whether a process of this user may have a text in its environment.
// Some programs that hold keys hide theirs. Such a process counts if it is younger than this one.
func anyProcessHas(text string) bool {
	since, owner := startOf("/proc/self"), fmt.Appendf(nil, "\nUid:\t%d\t", os.Getuid())
	processes, _ := filepath.Glob("/proc/[0-9]*") // the pattern is well formed
	for _, dir := range processes {
		if startOf(dir) < since {
			continue
		}
		environ, err := os.ReadFile(dir + "/environ")
		if bytes.Contains(environ, []byte(text)) {
			return true
		}
		if status, _ := os.ReadFile(dir + "/status"); errors.Is(err, fs.ErrPermission) && bytes.Contains(status, owner) {
			return true
		}
	}
	return false
}

// startOf returns when a process started, in ticks of the clock, or -1 if it has ended.
func startOf(dir string) int {
	const state, start = 0, 19 // among the fields that follow the name, which may hold anything
	stat, _ := os.ReadFile(dir + "/stat")
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= start || fields[state] == "Z" {
		return -1
	}
	ticks, _ := strconv.Atoi(fields[start])
	return ticks
}
