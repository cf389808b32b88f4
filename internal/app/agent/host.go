package agent

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

// A Host is the setting in which an agent is started.
type Host struct {
	Getenv func(string) string
	Home   string

	// Dir is the working folder. It is empty when the agent is set up for all folders.
	Dir string

	// Program is the command that starts the agent, and Args the agent's own arguments.
	Program, Args []string

	// Scratch is a private folder that lasts as long as the run.
	Scratch string
}

// place returns the folder that a variable names, or else one in the home folder.
func (h *Host) place(variable string, inHome ...string) string {
	return cmp.Or(h.Getenv(variable), filepath.Join(h.Home, filepath.Join(inHome...)))
}

// flags returns the arguments that may be flags.
func (h *Host) flags() []string {
	if end := slices.Index(h.Args, "--"); end >= 0 {
		return h.Args[:end]
	}
	return h.Args
}

// has reports whether a flag without a value is given.
func (h *Host) has(names ...string) bool {
	return slices.ContainsFunc(h.flags(), func(arg string) bool { return slices.Contains(names, arg) })
}

// values returns the value of each use of a flag.
func (h *Host) values(names ...string) (found []string) {
	args := h.flags()
	for i, arg := range args {
		switch name, value, joined := strings.Cut(arg, "="); {
		case joined && slices.Contains(names, name):
			found = append(found, value)
		case slices.Contains(names, arg) && i+1 < len(args):
			found = append(found, args[i+1])
		case len(arg) > 2 && slices.Contains(names, arg[:2]):
			found = append(found, arg[2:])
		}
	}
	return found
}

// ask runs the agent with other arguments, and returns what it printed.
func (h *Host) ask(args ...string) string {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, h.Program[0], slices.Concat(h.Program[1:], args)...)
	cmd.WaitDelay = time.Second
	output, _ := cmd.CombinedOutput() // the callers look for an answer in it
	return string(output)
}

// upward returns a folder and those above it, nearest first.
func upward(dir string) (dirs []string) {
	for ; dir != "" && !slices.Contains(dirs, dir); dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return dirs
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

// perSystem returns the folder that suits this operating system.
func perSystem(linux, darwin, windows string) string {
	return cmp.Or(map[string]string{"darwin": darwin, "windows": windows}[runtime.GOOS], linux)
}

// isOn reads a switch in the environment.
func isOn(value string) bool {
	return !slices.Contains([]string{"", "0", "false", "no", "off"}, strings.ToLower(strings.TrimSpace(value)))
}
